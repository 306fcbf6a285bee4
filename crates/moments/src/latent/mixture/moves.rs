//! Moves that drop one component and split another.
//!
//! EM cannot carry a spare component across empty space to two clusters that share one.

use polyad_tensor_core::{Matrix, Random, vector};

use super::Model;
use super::density::to_posteriors;
use super::em::Numbers;
use super::kinds::Shape;
use super::search::{Candidate, Search};
use crate::{Result, samples};

/// A move must raise the merit by this much.
const LEAST_GAIN: f64 = 1e-4;
/// The steps of EM that halve a component.
const SPLIT_STEPS: usize = 4;

/// The halves of a component, and what they add to the mean `log p` of all rows.
struct Split {
    component: usize,
    halves: Numbers,
    gain: f64,
}

/// What the rows say of each component.
struct Claims {
    /// The rows for which it is the likeliest.
    rows: Vec<Vec<usize>>,
    /// What the mean `log p` would lose without it.
    losses: Vec<f64>,
}

impl Search<'_> {
    /// Makes the most promising moves until `patience` of them in a row have failed.
    pub(super) fn improve(
        &self,
        mut best: Candidate,
        patience: usize,
        random: &mut Random,
    ) -> Result<Candidate> {
        let count = best.model.weights.len();
        let mut failures = 0;
        let mut moves_left = 3 * count;
        while count > 1 && failures < patience && moves_left > 0 {
            let claims = self.claims(&best.model)?;
            let splits = self.splits(&claims, random)?;
            let mut moves = Vec::new();
            for split in &splits {
                let others = (0..count).filter(|&dropped| dropped != split.component);
                moves.extend(others.map(|dropped| (split, dropped)));
            }
            if moves.is_empty() {
                break;
            }
            let promise = |(split, dropped): &(&Split, usize)| split.gain - claims.losses[*dropped];
            moves.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
            // The splits are random, so some of the patience is kept for new ones.
            for (split, dropped) in moves.into_iter().take(patience.div_ceil(2)) {
                let mut tried = self.trial(self.moved(&best.model, split, dropped)?)?;
                if tried.merit > best.merit + LEAST_GAIN {
                    tried = self.finish(tried.model)?;
                }
                if tried.merit > best.merit + LEAST_GAIN {
                    best = tried;
                    failures = 0;
                    moves_left -= 1;
                    break;
                }
                failures += 1;
            }
        }
        Ok(best)
    }

    /// `model` with `more` components, the halves of those that gain most, if so many can be split.
    pub(super) fn grown(
        &self,
        model: &Model,
        more: usize,
        random: &mut Random,
    ) -> Result<Option<Model>> {
        let mut splits = self.splits(&self.claims(model)?, random)?;
        if splits.len() < more {
            return Ok(None);
        }
        splits.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        let count = model.weights.len();
        let old = model.numbers()?;
        let sources = Vec::from_iter((0..count + more).map(|c| c % count));
        let mut numbers = Numbers {
            weights: sources.iter().map(|&c| old.weights[c]).collect(),
            means: samples::take(old.means.view(), &sources)?,
            spreads: samples::take(old.spreads.view(), &sources)?,
        };
        for (split, place) in splits.iter().zip(count..count + more) {
            split.apply(&mut numbers, place);
        }
        self.em.assemble(numbers).map(Some)
    }

    fn moved(&self, model: &Model, split: &Split, dropped: usize) -> Result<Model> {
        let mut numbers = model.numbers()?;
        split.apply(&mut numbers, dropped);
        self.em.assemble(numbers)
    }

    fn claims(&self, model: &Model) -> Result<Claims> {
        let density = model.density()?;
        let joint: Matrix = density.joint(&density.panel(self.sample.x.clone())?)?;
        let mut rows = vec![Vec::new(); joint.cols()];
        // The others would share its weight.
        let remaining = model.weights.iter().map(|weight| (1.0 - weight).max(1e-10));
        let mut losses = Vec::from_iter(remaining.map(f64::ln));
        for (row, (logs, weight)) in joint.iter_rows().zip(&self.sample.weights).enumerate() {
            let owner = samples::arg_max(logs);
            rows[owner].push(row);
            let mut posteriors = logs.to_vec();
            let with_all = to_posteriors(&mut posteriors);
            let mut others = logs.to_vec();
            others[owner] = f64::MIN;
            losses[owner] += weight * (with_all - to_posteriors(&mut others));
            for c in (0..logs.len()).filter(|&c| c != owner && posteriors[c] > 0.0) {
                losses[c] -= weight * (-posteriors[c]).ln_1p();
            }
        }
        Ok(Claims { rows, losses })
    }

    /// A split of each component that has more than one row.
    fn splits(&self, claims: &Claims, random: &mut Random) -> Result<Vec<Split>> {
        let mut splits = Vec::new();
        for (component, rows) in claims.rows.iter().enumerate() {
            if rows.len() < 2 {
                continue;
            }
            let own = self.sample.select(rows)?;
            let local = Search {
                sample: &own,
                max_steps: SPLIT_STEPS,
                ..*self
            };
            let whole = self.em.labelled(&own, &vec![0; rows.len()], 1)?;
            let trials = local.trials(
                2,
                1 + usize::from(self.em.shape != Shape::Spherical),
                random,
            )?;
            let halves = trials
                .into_iter()
                .max_by(|a, b| a.merit.total_cmp(&b.merit));
            let halves = halves.expect("there is a start");
            let before = vector::dot(&whole.log_density(own.x.view())?, &own.weights);
            splits.push(Split {
                component,
                halves: halves.model.numbers()?,
                gain: (halves.merit - before) * own.population / self.sample.population,
            });
        }
        Ok(splits)
    }
}

impl Split {
    /// Puts one half in the place of the component, and the other in the place `spare`.
    fn apply(&self, numbers: &mut Numbers, spare: usize) {
        let weight = numbers.weights[self.component];
        for (half, place) in [self.component, spare].into_iter().enumerate() {
            numbers.weights[place] = weight * self.halves.weights[half];
            numbers
                .means
                .row_mut(place)
                .copy_from_slice(self.halves.means.row(half));
            numbers
                .spreads
                .row_mut(place)
                .copy_from_slice(self.halves.spreads.row(half));
        }
    }
}
