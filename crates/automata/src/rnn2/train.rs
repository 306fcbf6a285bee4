//! Alternating least squares on a Hankel tensor in tensor-train form.

use polyad_decomp::TensorTrain;
use polyad_tensor_core::{Matrix, Observer, Random, Tensor, linalg, vector};

use super::sample::{Sample, least_norm};
use crate::Result;

const MAX_SWEEPS: usize = 50;
const RANDOM_STARTS: usize = 2;
/// A sweep must lower the squared error by this share.
const TOLERANCE: f64 = 1e-4;

/// The best tensor from the TT-SVD of the correlation, and from random trains of the same ranks.
pub(super) fn alternate(
    sample: &Sample<'_>,
    rank: usize,
    random: &mut Random,
    observer: &Observer,
) -> Result<Matrix> {
    let first = sample
        .train(sample.correlation()?.view(), rank)?
        .cores()
        .to_vec();
    let mut best = descend(sample, first.clone(), observer)?;
    for _ in (0..RANDOM_STARTS).filter(|_| sample.length > 1) {
        if best.error > 1e-20 {
            let run = descend(
                sample,
                first
                    .iter()
                    .map(|core| random.normal_tensor(core.shape()))
                    .collect::<Result<_, _>>()?,
                observer,
            )?;
            best = if run.error < best.error { run } else { best };
        }
    }
    Ok(Matrix::from_vec(
        sample.size(),
        sample.outputs,
        TensorTrain::new(best.cores)?.reconstruct()?.into_vec(),
    )?)
}

/// Where the sweeps from one start ended.
struct Run {
    /// The mean squared error.
    error: f64,
    /// Each is `left × size × right`. The last one's mode is the output.
    cores: Vec<Tensor>,
}

fn descend(sample: &Sample<'_>, mut cores: Vec<Tensor>, observer: &Observer) -> Result<Run> {
    let count = sample.examples.len();
    let outputs = sample.outputs;
    let mut error = f64::INFINITY;
    let y = Matrix::from_fn(count, outputs, |i, o| sample.examples[i].1[o])?;
    let flat = Matrix::from_vec(count * outputs, 1, y.as_slice().to_vec())?;
    for sweep in 0..MAX_SWEEPS {
        observer.report("ALS", sweep, MAX_SWEEPS, None)?;
        let rights = rights(sample, &cores)?;
        let mut left = Matrix::from_fn(count, 1, |_, _| 1.0)?;
        for (t, right) in rights.iter().enumerate() {
            let pairs = pairs(&left, |i| sample.examples[i].0.row(t), sample.inputs)?;
            let design = self::pairs(
                &Matrix::from_fn(count * outputs, pairs.cols(), |i, j| {
                    pairs[[i / outputs, j]]
                })?,
                |i| right.row(i),
                right.cols(),
            )?;
            let solved = least_norm(design.view().gram()?, design.t().matmul(flat.view())?)?;
            // The next core is solved anew, so only the span of this one counts.
            let span = linalg::qr(
                Matrix::from_vec(pairs.cols(), right.cols(), solved.into_vec())?.view(),
            )?
            .q;
            left = pairs.view().matmul(span.view())?;
            cores[t] =
                span.into_tensor(&[pairs.cols() / sample.inputs, sample.inputs, left.cols()])?;
        }
        let last = least_norm(left.view().gram()?, left.t().matmul(y.view())?)?;
        let mut residuals = y.clone();
        residuals
            .view_mut()
            .add_product(-1.0, left.view(), last.view());
        cores[sample.length] = last.into_tensor(&[left.cols(), outputs, 1])?;
        let before = std::mem::replace(
            &mut error,
            vector::norm(residuals.as_slice()).powi(2) / flat.rows() as f64,
        );
        if error > (1.0 - TOLERANCE) * before || error < 1e-26 {
            break;
        }
    }
    Ok(Run { error, cores })
}

/// Row `i` is the Kronecker product of row `i` of `left` with `right(i)`, which has this `width`.
pub(super) fn pairs<'a>(
    left: &Matrix,
    right: impl Fn(usize) -> &'a [f64],
    width: usize,
) -> Result<Matrix> {
    let mut entries = Vec::with_capacity(left.as_slice().len() * width);
    for (i, row) in left.iter_rows().enumerate() {
        let right = right(i);
        row.iter()
            .for_each(|left| entries.extend(right.iter().map(|right| left * right)));
    }
    Ok(Matrix::from_vec(left.rows(), left.cols() * width, entries)?)
}

/// For each input core, what the cores after it make of each example and output.
fn rights(sample: &Sample<'_>, cores: &[Tensor]) -> Result<Vec<Matrix>> {
    let last = &cores[sample.length];
    let rows = sample.examples.len() * sample.outputs;
    let mut rights = vec![Matrix::from_fn(rows, last.shape()[0], |i, r| {
        last[[r, i % sample.outputs, 0]]
    })?];
    for t in (1..sample.length).rev() {
        let inputs = Matrix::from_fn(rows, sample.inputs, |i, k| {
            sample.examples[i / sample.outputs].0[[t, k]]
        })?;
        let right = &rights[rights.len() - 1];
        rights.push(
            pairs(&inputs, |i| right.row(i), right.cols())?
                .view()
                .matmul(cores[t].view().as_matrix(1)?.t())?,
        );
    }
    rights.reverse();
    Ok(rights)
}
