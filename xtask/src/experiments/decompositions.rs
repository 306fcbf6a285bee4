//! CP, Tucker and tensor trains on real tensors, and the power method under noise.

use std::path::Path;

use anyhow::Result;
use polyad_decomp::{Cp, SymmetricCp, SymmetricMethod, TensorTrain, Tucker, symmetrize};
use polyad_io::plot::{Chart, Series};
use polyad_io::{ArrayFile, ReadOptions};
use polyad_tensor_core::{Matrix, Random, Tensor, TensorRef, linalg, mode_vector_product, vector};

use crate::data::tensors::{self, COVID, IL2, INDIAN_PINES};
use crate::measure::{largest, mean, timed};
use crate::outcome::{Best, Gallery, Outcome, Picture, Table, fixed, row, scientific, talks};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "decompositions",
    title: "Decomposing real tensors, and the power method under noise",
    protocol: "Real tensors are decomposed with default settings, without centring or scaling. The \
        error is ‖X − X̂‖/‖X‖ over the observed entries, from an explicit reconstruction. For the \
        power method, a symmetric tensor of side 30 has 10 orthonormal components with weights from \
        1 to 2, plus symmetrised Gaussian noise of a given share of its norm.",
    data: &[Need::Optional(&tensors::SET, "the real tensors")],
    run,
};

#[derive(Clone, Copy)]
enum Model {
    Cp(usize),
    NonnegativeCp(usize),
    Tucker([usize; 3]),
    NonnegativeTucker([usize; 3]),
    Train([usize; 2]),
}

/// The data's name and file, the model, and the errors of TensorLy 0.10.0: the best of up to six
/// long runs, and with its defaults.
const CASES: [(&str, &str, Model, f64, Option<f64>); 10] = [
    ("COVID-19", COVID, Model::Cp(1), 0.570817, Some(0.570817)),
    ("COVID-19", COVID, Model::Cp(2), 0.505898, Some(0.505900)),
    ("COVID-19", COVID, Model::Cp(3), 0.469700, Some(0.470651)),
    ("COVID-19", COVID, Model::Tucker([6, 3, 3]), 0.415760, None),
    ("IL-2", IL2, Model::Cp(2), 0.318245, Some(0.318245)),
    ("IL-2", IL2, Model::Cp(3), 0.236330, Some(0.238159)),
    (
        "IL-2",
        IL2,
        Model::NonnegativeCp(3),
        0.249790,
        Some(0.360709),
    ),
    (
        "Indian Pines",
        INDIAN_PINES,
        Model::Tucker([30, 30, 10]),
        0.048319,
        Some(0.048325),
    ),
    (
        "Indian Pines",
        INDIAN_PINES,
        Model::NonnegativeTucker([6, 6, 3]),
        0.088311,
        Some(0.110074),
    ),
    (
        "Indian Pines",
        INDIAN_PINES,
        Model::Train([30, 10]),
        0.044508,
        Some(0.044508),
    ),
];

const NOISES: [f64; 6] = [1e-4, 1e-3, 1e-2, 0.1, 0.3, 1.0];
const SIDE: usize = 30;
const COMPONENTS: usize = 10;

fn run(context: &Context) -> Result<Outcome> {
    let mut outcome = Outcome::new();
    if context.has(&tensors::SET) {
        real_tensors(context, &context.folder(&tensors::SET)?, &mut outcome)?;
    }
    power_method(context, &mut outcome)?;
    Ok(outcome)
}

impl Model {
    fn name(self) -> String {
        match self {
            Self::Cp(rank) => format!("CP, rank {rank}"),
            Self::NonnegativeCp(rank) => format!("non-negative CP, rank {rank}"),
            Self::Tucker(ranks) => format!("Tucker {ranks:?}"),
            Self::NonnegativeTucker(ranks) => format!("non-negative Tucker {ranks:?}"),
            Self::Train(ranks) => format!("tensor train {ranks:?}"),
        }
    }

    fn approximate(self, x: TensorRef<'_>) -> Result<Tensor> {
        Ok(match self {
            Self::Cp(rank) => Cp::params(rank).missing(true).fit(x)?.model.reconstruct()?,
            Self::NonnegativeCp(rank) => Cp::params(rank)
                .missing(true)
                .nonnegative(true)
                .fit(x)?
                .model
                .reconstruct()?,
            Self::Tucker(ranks) => Tucker::params().ranks(ranks).fit(x)?.model.reconstruct()?,
            Self::NonnegativeTucker(ranks) => Tucker::params()
                .ranks(ranks)
                .nonnegative(true)
                .fit(x)?
                .model
                .reconstruct()?,
            Self::Train(ranks) => TensorTrain::params()
                .ranks(ranks)
                .fit(x)?
                .model
                .reconstruct()?,
        })
    }
}

fn real_tensors(context: &Context, folder: &Path, outcome: &mut Outcome) -> Result<()> {
    let headings = [
        "data",
        "model",
        "Polyad",
        "TensorLy's best",
        "its defaults",
        "the mean",
        "time",
    ];
    let caption =
        "Relative errors, and the time to fit and reconstruct. The baseline is the mean entry.";
    let mut table = Table::new(caption, headings);
    let mut pictures = Vec::new();
    let mut labels = Vec::new();
    for (name, file, model, best, default) in context.progress(CASES) {
        context.status(name);
        let x: Tensor = ArrayFile::open(folder.join(file), &ReadOptions::default())?.read()?;
        let (approximation, time) = timed(|| model.approximate(x.view()))?;
        let error = error_of(&x, approximation.as_slice().iter().copied());
        let level = mean(x.as_slice().iter().copied().filter(|value| !value.is_nan()));
        let baseline = error_of(&x, std::iter::repeat(level));
        table.push(row![
            name,
            model.name(),
            fixed(error, 6),
            fixed(best, 6),
            default.map(|error| fixed(error, 6)),
            fixed(baseline, 4),
            time
        ]);
        // Shrinkage in gaps and holding back diverging components cost a little error, by design.
        let is_guarded = matches!(model, Model::Cp(_) | Model::NonnegativeCp(_));
        let allowance = if is_guarded { 1e-3 } else { 1e-4 };
        outcome.at_most(
            format!(
                "{name}, {}: at most {allowance:e} above TensorLy's best",
                model.name()
            ),
            error,
            best + allowance,
        );
        if file == INDIAN_PINES {
            if pictures.is_empty() {
                labels.push("data".to_owned());
                pictures.push(false_colour(&x, &x)?);
            }
            labels.push(model.name());
            pictures.push(false_colour(&approximation, &x)?.label(format!("error {error:.4}")));
        }
    }
    outcome.table(table);
    let mut gallery = Gallery::new("Bands 50, 27 and 17 as red, green and blue.", labels);
    gallery.push("Indian Pines", pictures);
    outcome.gallery(gallery);
    Ok(())
}

/// The relative error over the entries of `x` that are not NaN.
fn error_of(x: &Tensor, model: impl Iterator<Item = f64>) -> f64 {
    let pairs = x
        .as_slice()
        .iter()
        .zip(model)
        .filter(|(entry, _)| !entry.is_nan());
    let (gap, size) = pairs.fold((0.0, 0.0), |(gap, size), (entry, value)| {
        (gap + (entry - value).powi(2), size + entry * entry)
    });
    (gap / size).sqrt()
}

/// Three bands of `image`, each stretched over two standard deviations of that band of `reference`.
fn false_colour(image: &Tensor, reference: &Tensor) -> Result<Picture> {
    const BANDS: [usize; 3] = [50, 27, 17];
    let mut pixels = image.view().take(2, &BANDS)?;
    for (channel, band) in BANDS.into_iter().enumerate() {
        let band = reference.view().select(2, band)?;
        let level = mean(band.iter());
        let spread = mean(band.iter().map(|value| (value - level).powi(2))).sqrt();
        pixels.as_mut_slice()[channel..]
            .iter_mut()
            .step_by(3)
            .for_each(|value| *value = 0.5 + (*value - level) / (4.0 * spread));
    }
    Picture::new(pixels.view())
}

/// The errors of the power method, of least squares, and of the baseline: the eigenvectors of one
/// random mixture of slices.
fn recover(noise: f64, seed: u64) -> Result<[f64; 3]> {
    let mut random = Random::new(seed);
    let weights = (0..COMPONENTS)
        .map(|r| 1.0 + r as f64 / (COMPONENTS - 1) as f64)
        .collect();
    let planted = SymmetricCp::new(3, weights, random.orthonormal(SIDE, COMPONENTS)?)?;
    let mut x = planted.reconstruct()?;
    let disturbance = symmetrize(random.normal_tensor::<f64>(&[SIDE; 3])?.view())?;
    let size = noise * x.view().norm() / disturbance.view().norm();
    vector::add_scaled(x.as_mut_slice(), size, disturbance.as_slice());

    let fit = |method| {
        SymmetricCp::params(COMPONENTS)
            .method(method)
            .seed(seed)
            .fit(x.view())
    };
    let slice = mode_vector_product(x.view(), random.orthonormal(SIDE, 1)?.as_slice(), 2)?;
    let baseline = linalg::svd(slice.into_matrix().view())?
        .u
        .view()
        .columns(0..COMPONENTS)
        .to_matrix();
    let error = |found: &Matrix| -> Result<f64> {
        let cosines = planted.vectors().t().matmul(found.view())?;
        Ok(mean(cosines.iter_rows().map(|row| {
            (2.0 - 2.0 * largest(row.iter().map(|cosine| cosine.abs())))
                .max(0.0)
                .sqrt()
        })))
    };
    Ok([
        error(fit(SymmetricMethod::Power)?.model.vectors())?,
        error(fit(SymmetricMethod::LeastSquares)?.model.vectors())?,
        error(&baseline)?,
    ])
}

fn power_method(context: &Context, outcome: &mut Outcome) -> Result<()> {
    const METHODS: [&str; 3] = ["power method", "least squares", "one random slice"];
    let seeds = context.full_or_quick(5, 2);
    let mut errors = Vec::new();
    for noise in context.progress(NOISES) {
        context.status("power method");
        let draws = (0..seeds)
            .map(|seed| recover(noise, seed))
            .collect::<Result<Vec<_>>>()?;
        errors.push([0, 1, 2].map(|method| mean(draws.iter().map(|draw| draw[method]))));
    }
    let caption = format!(
        "The distance from a planted vector to the nearest one found, as the mean of {seeds} seeds."
    );
    let mut table =
        Table::new(caption, ["noise"].into_iter().chain(METHODS)).best_in_rows(Best::Lowest, 1..4);
    for (&noise, errors) in NOISES.iter().zip(&errors) {
        table.push(
            [noise]
                .iter()
                .chain(errors)
                .map(|&value| scientific(value, 2)),
        );
    }
    outcome.table(table);
    let line = |method: usize| {
        Series::line(
            METHODS[method],
            NOISES
                .into_iter()
                .zip(errors.iter().map(|errors| errors[method])),
        )
        .markers()
    };
    let chart = Chart::new("Recovery under noise")
        .x_label("noise / signal")
        .y_label("error of a vector")
        .log_x()
        .log_y();
    outcome.chart(
        "The error grows in proportion to the noise.",
        &(0..3).map(line).fold(chart, Chart::series),
    )?;

    // Unit vectors at a distance d have a cosine of 1 − d²/2.
    outcome.evidence(
        &talks::TENSOR_RECOVERY,
        "the cosine that the power method's mean error amounts to, under the heaviest noise",
        1.0 - largest(errors.iter().map(|errors| errors[0])).powi(2) / 2.0,
        talks::RECOVERED,
    );
    let slope = (errors[3][0] / errors[0][0]).ln() / (NOISES[3] / NOISES[0]).ln();
    outcome.close_to(
        "the power method's error is linear in the noise (log-log slope)",
        slope,
        1.0,
        0.05,
    );
    outcome.at_most(
        "it beats one random slice at every noise (largest ratio)",
        largest(errors.iter().map(|errors| errors[0] / errors[2])),
        0.5,
    );
    Ok(())
}
