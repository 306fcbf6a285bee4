//! Raising the likelihood of a spectral automaton by EM.

use polyad_tensor_core::{Observer, Random};
use rayon::prelude::*;

use super::{FINAL_PASSES, STEPS, passes, start, stepwise};
use crate::strings::blend::Blend;
use crate::strings::folds::{Fold, Folds};
use crate::{Repair, Result, SequenceModel, StochasticWa, Strings};

/// The automata that refining mixes, and about the most weights that each may have.
const MIXTURE: usize = 3;
const MAX_WEIGHTS: usize = 1 << 21;
/// The share that the spectral automaton of a large sample may keep beside them.
const SPECTRAL_SHARE: f64 = 0.5;

/// A refined model, and how its like did on tokens that it had not learnt from.
pub(in crate::strings) struct Refined {
    pub model: StochasticWa,
    pub folds: Vec<Fold>,
    /// One for each held-out token of the folds.
    pub probabilities: Vec<f64>,
}

/// An equal mixture of automata that EM reaches from the states of `model`, or their average with
/// `model` itself if that helps held-out tokens. `refit` gives `model` as other strings would have.
pub(in crate::strings) fn refine(
    model: &StochasticWa,
    refit: impl Fn(&Strings) -> Result<StochasticWa> + Sync,
    sample: &Folds<'_>,
    seed: u64,
    observer: &Observer,
) -> Result<Refined> {
    let most = ((MAX_WEIGHTS / model.alphabet_size()).isqrt() / 8 * 8).clamp(16, 96);
    let states = (2 * model.states()).next_multiple_of(8).clamp(16, most);
    let all = Vec::from_iter(sample.strings().iter());
    let run = |member: usize| {
        // Each member holds out another fold, so that together they have learnt from every string.
        let fold = sample.fold(member)?;
        let train = Vec::from_iter(fold.train.iter());
        let mut random = Random::stream(seed, member as u64);
        let start = start::spectral(model, &train, states, &mut random)?.maximize();
        let (pfa, _) = stepwise(start, &fold, STEPS, &mut random, observer)?;
        let trial = if member < sample.rounds() {
            let alone = passes(pfa.clone(), &train, FINAL_PASSES, observer)?.to_model()?;
            Some(Trial {
                refined: fold.held_out.probabilities(&alone),
                spectral: fold.held_out.probabilities(&refit(&fold.train)?),
                fold,
            })
        } else {
            None
        };
        let pfa = passes(pfa, &all, FINAL_PASSES, observer)?;
        Ok((pfa.component(1.0 / MIXTURE as f64)?, trial))
    };
    let members = (0..MIXTURE).into_par_iter().map(run);
    let (components, trials): (Vec<_>, Vec<_>) = members.collect::<Result<_>>()?;
    let mixture =
        StochasticWa::from_components(components, Repair::Exact, model.singular_values().to_vec())?;

    let mut folds = Vec::new();
    let mut refined = Vec::new();
    let mut spectral = Vec::new();
    for trial in trials.into_iter().flatten() {
        folds.push(trial.fold);
        refined.extend(trial.refined);
        spectral.extend(trial.spectral);
    }
    // EM can overfit a small sample badly, and the spectral automaton then deserves nearly all.
    let blend = if sample.is_small() {
        Blend::likeliest(&refined, &spectral)
    } else {
        Blend::new(&refined, &spectral, SPECTRAL_SHARE)
    };
    let helps = blend.share > SPECTRAL_SHARE || blend.clearly_beats(&refined);
    let (model, probabilities) = if helps {
        (mixture.average(model, blend.share)?, blend.probabilities)
    } else {
        (mixture, refined)
    };
    Ok(Refined {
        model,
        folds,
        probabilities,
    })
}

/// What two automata that learnt from the rest of a fold gave its held-out tokens.
struct Trial {
    fold: Fold,
    refined: Vec<f64>,
    spectral: Vec<f64>,
}
