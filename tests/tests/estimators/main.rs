//! What must hold for every estimator of every crate.

mod automata;
mod case;
mod dense;
mod moments;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use polyad_tensor_core::{Matrix, Observer};

use crate::case::{Case, Outcome};

/// Runs `check` on every case, and reports all that fail.
fn check_all(check: impl Fn(&Case) -> Result<()>) {
    let cases = [dense::cases(), automata::cases(), moments::cases()]
        .into_iter()
        .flatten();
    let failures =
        cases.filter_map(|case| Some(format!("{}: {:#}", case.name, check(&case).err()?)));
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn fit(case: &Case, rows: &Matrix) -> Result<Outcome> {
    (case.fit)(rows, Observer::default())
}

fn changed(case: &Case, change: impl Fn(usize, usize, f64) -> f64) -> Result<Matrix> {
    let rows = &case.rows;
    Ok(Matrix::from_fn(rows.rows(), rows.cols(), |i, j| {
        change(i, j, rows[[i, j]])
    })?)
}

#[test]
fn the_same_seed_gives_the_same_bits_also_from_a_file() {
    check_all(|case| {
        let first = fit(case, &case.rows)?;
        let second = fit(case, &case.rows)?;
        ensure!(
            first.file == second.file && first.answer == second.answer,
            "two fits differ"
        );
        ensure!(
            first.answer == first.answer_from_file,
            "the loaded model differs"
        );
        Ok(())
    });
}

#[test]
fn empty_input_and_numbers_that_are_not_finite_are_refused() {
    check_all(|case| {
        let error = |rows: &Matrix| fit(case, rows).err().map(|error| error.to_string());
        let last = case.rows.cols() - 1;
        ensure!(
            error(&Matrix::zeros(0, last + 1)?).is_some(),
            "no samples are accepted"
        );
        let places = [(0, f64::NAN), (last, f64::NAN), (last, f64::INFINITY)];
        for (column, bad) in places.into_iter().filter(|_| case.degree.is_some()) {
            let message = error(&changed(case, |i, j, value| {
                if (i, j) == (3, column) { bad } else { value }
            })?);
            if case.takes_gaps && bad.is_nan() {
                ensure!(message.is_none(), "a gap gives {message:?}");
                continue;
            }
            let is_named = message.as_ref().is_some_and(|message| {
                message.contains("NaN") || message.contains("inf") || message.contains("finite")
            });
            ensure!(is_named, "{bad} in column {column} gives {message:?}");
        }
        Ok(())
    });
}

#[test]
fn constant_and_duplicated_columns_are_survived() {
    check_all(|case| {
        let rows = &case.rows;
        let entry = |i, j| match j {
            0 => 3.0,
            1 => rows[[i, 0]],
            _ => rows[[i, j - 2]],
        };
        let answer = fit(case, &Matrix::from_fn(rows.rows(), rows.cols() + 2, entry)?)?.answer;
        ensure!(
            answer.iter().all(|value| value.is_finite()),
            "the answer is not finite"
        );
        Ok(())
    });
}

#[test]
fn rescaled_data_gives_the_rescaled_answer_or_an_error() {
    check_all(|case| {
        let Some(degree) = case.degree else {
            return Ok(());
        };
        let expected = fit(case, &case.rows)?.answer;
        let size = expected
            .iter()
            .fold(0.0, |size: f64, value| size.max(value.abs()));
        ensure!(size > 0.0, "the case has no answer to compare");
        for scale in [1e-100, 1e100] {
            if let Ok(Outcome { answer, .. }) =
                fit(case, &changed(case, |_, _, value| scale * value)?)
            {
                let gaps = answer
                    .iter()
                    .zip(&expected)
                    .map(|(found, expected)| (found / scale.powi(degree) - expected).abs());
                let gap = gaps.max_by(f64::total_cmp).unwrap_or(f64::NAN) / size;
                // Iterative fits stop at a tolerance, and rounding can move the step at which they
                // do.
                ensure!(
                    answer.len() == expected.len() && gap < 1e-4,
                    "at {scale:e} the answer is off by {gap:e}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn cancelling_works_at_the_start_and_part_way() {
    check_all(|case| {
        let run = |allowed: usize| {
            let reports = Arc::new(AtomicUsize::new(0));
            let counter = reports.clone();
            let observer = Observer::new(move |_| match counter.fetch_add(1, Ordering::Relaxed) {
                before if before < allowed => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            });
            (
                (case.fit)(&case.rows, observer).map(drop),
                reports.load(Ordering::Relaxed),
            )
        };
        let (result, reports) = run(usize::MAX);
        result?;
        ensure!(
            (reports > 0) == case.is_observed,
            "the fit made {reports} reports"
        );
        for allowed in [0, reports / 2].into_iter().filter(|_| case.is_observed) {
            let result = run(allowed).0.map_err(|error| error.to_string());
            ensure!(
                result
                    .as_ref()
                    .is_err_and(|message| message.contains("cancel")),
                "after {allowed} reports: {result:?}"
            );
        }
        Ok(())
    });
}
