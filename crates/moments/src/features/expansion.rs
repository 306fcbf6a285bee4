//! The inputs of a classifier's head: its features, and what it puts beside them.

use polyad_tensor_core::{Matrix, MatrixRef};

use crate::{GaussianMixture, Result, SteinFeatures, samples};

/// The scales at which the whitened input and the posteriors join the features. They decide how
/// hard the ridge presses on each.
const INPUT_SCALE: f64 = 0.3;
const POSTERIOR_SCALE: f64 = 3.0;

/// All that the head sees of a panel.
pub(super) fn expand(
    features: &SteinFeatures,
    mixture: Option<&GaussianMixture>,
    x: MatrixRef<'_>,
) -> Result<Matrix> {
    let z = features.whitening.apply(x)?;
    let posteriors = mixture.map_or(Ok(Matrix::zeros(z.rows(), 0)?), |mixture| {
        mixture
            .density()?
            .at(z.view())
            .map(|found| found.posteriors)
    })?;
    // Posteriors far below rounding would be slow subnormal numbers once they are multiplied.
    let posteriors = samples::mapped(posteriors, |p| {
        if p > 1e-30 { POSTERIOR_SCALE * p } else { 0.0 }
    });
    Ok(samples::beside(&[
        &features.bent(&z)?,
        &samples::mapped(z, |z| INPUT_SCALE * z),
        &posteriors,
    ])?)
}
