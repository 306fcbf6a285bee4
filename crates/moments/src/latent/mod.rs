//! Latent variable models by the method of moments.
//!
//! Each model turns its samples into `M₂ = Σ w·a⊗a` and `M₃ = Σ w·a⊗a⊗a`, which `whitening` solves.

mod components;
mod dictionary;
mod ica;
mod mixture;
mod sums;
mod topics;
mod whitening;

pub use components::Components;
pub use dictionary::{Dictionary, DictionaryFit, DictionaryParams};
pub use ica::{Ica, IcaFit, IcaParams, IcaPlan};
pub use mixture::{
    CountTrial, CovarianceKind, Diagonal, DiagonalMixture, Full, GaussianMixture,
    GaussianMixtureFit, GaussianMixtureParams, Mixture, MixtureFit, MixtureParams, MixturePlan,
    MixtureStart, Spherical, SphericalMixture, SphericalMixtureFit, SphericalMixtureParams,
    SphericalMixturePlan,
};
use polyad_tensor_core::Observer;
use polyad_tensor_core::passes::{Plan, Step, Update};
pub use sums::LatentSums;
pub use topics::{
    Counts, TopicScore, TopicTree, TopicTreeParams, Topics, TopicsFit, TopicsParams, TopicsPlan,
};

use crate::Result;

/// How many eigenvalues beyond those of the components a fit reports.
const SPARE: usize = 10;

/// Runs `plan` on one batch.
fn run<P: Plan<Statistics = LatentSums>, Batch: Copy>(
    mut plan: P,
    batch: Batch,
    observer: &Observer,
) -> Result<P::Output>
where
    LatentSums: Update<Batch, Error = crate::Error>,
{
    for pass in 0.. {
        let mut sums = plan.start();
        observer.report(sums.stage(), pass, pass + 1, None)?;
        Update::update(&mut sums, batch)?;
        match plan.step(sums)? {
            Step::Again(next) => plan = next,
            Step::Done(output) => return Ok(output),
        }
    }
    unreachable!("every plan has a limit on its steps")
}
