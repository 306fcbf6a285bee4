//! Bars and stripes: the exact model, and how far a learnt one reaches beyond the sizes that it
//! saw.

use anyhow::Result;
use polyad_automata::{Picture, PictureModel};
use polyad_tensor_core::{Matrix, Random, Tensor};
use rayon::prelude::*;

use crate::Context;
use crate::measure::{largest, mean, median, smallest};
use crate::outcome::{Outcome, Table, fixed, percent, row};

/// Training pictures of each of the nine sizes from 2x2 to 4x4.
const PER_SIZE: usize = 1000;
const TEST_SIDES: [usize; 3] = [4, 5, 6];

pub(super) fn run(context: &Context, outcome: &mut Outcome) -> Result<()> {
    context.status("bars and stripes");
    exact(
        context.full_or_quick(&[(2, 2), (3, 3), (2, 6), (4, 4)][..], &[(2, 2), (3, 4)]),
        outcome,
    )?;
    learnt(
        context.full_or_quick(5, 1),
        context.full_or_quick(1000, 200),
        outcome,
    )
}

/// 1 if all rows are equal, plus 1 if all columns are.
fn target(picture: &Picture) -> f64 {
    let rows = || picture.cells().chunks(picture.width());
    f64::from(rows().all(|row| row == &picture.cells()[..row.len()]))
        + f64::from(rows().all(|row| row.iter().all(|&cell| cell == row[0])))
}

/// Half are bars or stripes, a quarter are those with one cell flipped, and a quarter are uniform.
fn draw(count: usize, height: usize, width: usize, random: &mut Random) -> Result<Vec<Picture>> {
    let picture = |index: usize| {
        let mut cells = Vec::from_iter((0..height * width).map(|_| random.below(2) as u32));
        if index % 4 < 3 {
            let upright = random.below(2) == 0;
            cells = (0..cells.len())
                .map(|at| cells[if upright { at % width } else { at / width }])
                .collect();
        }
        if index % 4 == 2 {
            cells[random.below(height * width)] ^= 1;
        }
        Ok(Picture::new(height, width, cells)?)
    };
    (0..count).map(picture).collect()
}

fn exact(sizes: &[(usize, usize)], outcome: &mut Outcome) -> Result<()> {
    // A cell passes its colour on either along its column or along its row.
    let tiles = Tensor::from_fn(&[2, 3, 3, 3, 3], |i| {
        f64::from(i[1..] == [i[0] + 1, 0, i[0] + 1, 0] || i[1..] == [0, i[0] + 1, 0, i[0] + 1])
    })?;
    let model = PictureModel::new(tiles, Matrix::from_fn(4, 3, |_, _| 1.0)?)?;
    let mut table = Table::new(
        "The exact 3-state model of bars and stripes, summed over all pictures of a size.",
        ["size", "pictures", "sum", "2^height + 2^width"],
    );
    let mut gaps = Vec::new();
    for &(height, width) in sizes {
        let picture = |bits: u32| {
            Picture::new(
                height,
                width,
                (0..height * width).map(|i| bits >> i & 1).collect(),
            )
        };
        let pictures = (0..1 << (height * width))
            .map(picture)
            .collect::<Result<Vec<_>, _>>()?;
        let values = model.predict(&pictures)?;
        let sum = values.iter().sum::<f64>();
        let expected = (1usize << height) + (1 << width);
        gaps.extend(
            values
                .iter()
                .zip(&pictures)
                .map(|(value, picture)| (value - target(picture)).abs()),
        );
        gaps.push((sum - expected as f64).abs());
        table.push(row![
            format!("{height}x{width}"),
            pictures.len(),
            fixed(sum, 0),
            expected
        ]);
    }
    outcome.table(table);
    outcome.at_most(
        "3 states give every value and sum of bars and stripes (largest error)",
        largest(gaps),
        0.0,
    );
    Ok(())
}

/// For each of [`TEST_SIDES`]: the accuracy, the mean squared error, and both for the mean training
/// value.
fn trial(seed: u64, tests: usize) -> Result<Vec<[f64; 4]>> {
    let mut random = Random::stream(seed, 1);
    let mut training = Vec::new();
    for size in 0..9 {
        training.extend(draw(PER_SIZE, 2 + size / 3, 2 + size % 3, &mut random)?);
    }
    let values = Vec::from_iter(training.iter().map(target));
    let model = PictureModel::params()
        .seed(seed)
        .fit(&training, &values)?
        .model;
    let constant = mean(values);
    let test = |side| {
        let pictures = draw(tests, side, side, &mut random)?;
        let judge = |predictions: Vec<f64>| {
            let pairs = || predictions.iter().zip(pictures.iter().map(target));
            (
                mean(pairs().map(|(&found, truth)| f64::from((found > 0.5) == (truth > 0.5)))),
                mean(pairs().map(|(found, truth)| (found - truth).powi(2))),
            )
        };
        let (accuracy, error) = judge(model.predict(&pictures)?);
        let (baseline_accuracy, baseline_error) = judge(vec![constant; tests]);
        Ok([accuracy, error, baseline_accuracy, baseline_error])
    };
    TEST_SIDES.into_iter().map(test).collect()
}

fn learnt(runs: u64, tests: usize, outcome: &mut Outcome) -> Result<()> {
    let trials = (0..runs)
        .into_par_iter()
        .map(|seed| trial(seed, tests))
        .collect::<Result<Vec<_>>>()?;
    let caption = format!(
        "Bars and stripes, learnt with the defaults from {PER_SIZE} pictures of each size from \
         2x2 to 4x4, and tested on {tests}: median of {runs}. Half are positive, a quarter have \
         one cell flipped, and a quarter are uniform; a value above 0.5 is a yes. Only the larger \
         sizes are new, since there are just 30 positive 4x4 pictures. The baseline is the mean \
         training value."
    );
    let mut table = Table::new(
        caption,
        [
            "size",
            "accuracy",
            "worst run",
            "baseline",
            "MSE",
            "baseline MSE",
        ],
    );
    for (index, side) in TEST_SIDES.into_iter().enumerate() {
        let column = |measure: usize| trials.iter().map(move |trial| trial[index][measure]);
        let [accuracy, error, baseline, baseline_error] =
            [0, 1, 2, 3].map(|measure| median(column(measure)));
        table.push(row![
            format!("{side}x{side}"),
            percent(accuracy, 1),
            percent(smallest(column(0)), 1),
            percent(baseline, 1),
            fixed(error, 4),
            fixed(baseline_error, 4)
        ]);
        if side <= 5 {
            outcome.at_least(
                format!("bars and stripes are recognised on {side}x{side} (median accuracy)"),
                accuracy,
                0.99,
            );
        }
    }
    outcome.table(table);
    Ok(())
}
