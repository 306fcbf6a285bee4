//! The two halves of a step of EM.

use polyad_tensor_core::{Matrix, MatrixRef, vector};

use super::ranges;
use crate::latent::sums::flatten;
use crate::{Error, LatentSums, Result, SphericalMixture, samples};

fn shapes(model: &SphericalMixture) -> [[usize; 2]; 3] {
    [
        model.means.shape(),
        [model.weights.len(), model.views.len() + 1],
        [1, 1],
    ]
}

/// Under each component's posterior, the sums of the centred samples, of 1 and of their squared
/// lengths; and the log-likelihood.
pub(in crate::latent) fn terms(model: &SphericalMixture, x: MatrixRef<'_>) -> Result<Vec<f64>> {
    samples::check_width(x, model.means.cols())?;
    Ok(flatten(samples::sum(
        x.rows(),
        shapes(model),
        |rows, [firsts, seconds, total]| {
            let centered = samples::shifted(x.row_range(rows), model.center())?;
            let (posteriors, logs, squares) = model.expect(&centered)?;
            firsts
                .view_mut()
                .add_product(1.0, posteriors.t(), centered.view());
            seconds.view_mut().add_product(
                1.0,
                posteriors.t(),
                samples::with_ones(&squares)?.view(),
            );
            total[[0, 0]] += logs.iter().sum::<f64>();
            Ok::<_, Error>(())
        },
    )?))
}

/// The next mixture, whose variances are at least the `floors` of their views, and the mean
/// log-likelihood of this one.
pub(super) fn maximize(
    model: &SphericalMixture,
    sums: &LatentSums,
    floors: &[f64],
) -> Result<(SphericalMixture, f64)> {
    let ([firsts, seconds, total], mut next) = (sums.means(shapes(model))?, model.clone());
    next.weights = seconds.view().column(0);
    // A component without samples stays where it is.
    for c in (0..next.weights.len()).filter(|&c| seconds[[c, 0]] * sums.total() > 1e-8) {
        let mean = Vec::from_iter(firsts.row(c).iter().map(|first| first / seconds[[c, 0]]));
        for (view, range) in ranges(&model.views).enumerate() {
            let spread = seconds[[c, view + 1]] / seconds[[c, 0]]
                - vector::dot(&mean[range.clone()], &mean[range.clone()]);
            next.variances[[c, view]] = (spread / range.len() as f64).max(floors[view]);
        }
        next.means
            .row_mut(c)
            .iter_mut()
            .zip(mean.iter().zip(model.center()))
            .for_each(|(entry, (mean, center))| *entry = mean + center);
    }
    Ok((next, total[[0, 0]]))
}

/// The mean variance of the columns of each view.
pub(super) fn view_variances(covariance: &Matrix, views: &[usize]) -> Result<Vec<f64>> {
    let variances = Vec::from_iter(ranges(views).map(|range| {
        covariance.diagonal()[range.clone()].iter().sum::<f64>() / range.len() as f64
    }));
    if variances
        .iter()
        .all(|variance| (1e-9 * variance).is_normal())
    {
        Ok(variances)
    } else {
        Err(Error::Constant { what: "samples" })
    }
}
