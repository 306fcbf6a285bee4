use polyad_tensor_core::{Matrix, linalg, record};

use crate::error::check_parameter;
use crate::strings::folds::{Fold, Folds, perplexity, rounds};
use crate::strings::{Component, Joint, best_rank};
use crate::{Backoff, Error, Repair, Result, SpectralParams, StochasticWa, Strings, VectorWa};

/// Several distributions over strings, learnt together so that they share `α` and the transitions.
///
/// Their Hankel matrices stand side by side, and one SVD serves all. A task with few strings gains
/// from related ones; unrelated ones only add states.
///
/// ```
/// use polyad_automata::{SequenceModel, StochasticWa, Strings};
///
/// // Both tasks alternate 0 and 1, but they stop after different symbols.
/// let task = |extra: usize| {
///     Strings::from_iter(
///         2,
///         (0..200)
///             .map(move |n| Vec::from_iter((0..2 * (n % 2) + extra).map(|i| i as u32 % 2))),
///     )
/// };
/// let model = StochasticWa::params()
///     .fit_tasks(&[task(1)?, task(2)?])?
///     .model;
/// assert!(
///     model.task(0)?.distribution(&[0])?[2] > 0.49
///         && model.task(1)?.distribution(&[0])?[2] < 0.01
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct MultitaskWa {
    automaton: VectorWa,
    /// `τ` for each task, as columns.
    continuations: Matrix,
    singular_values: Vec<f64>,
    /// For each task, the Gram matrix of its part of the Hankel matrix in the left singular
    /// vectors.
    grams: Vec<Matrix>,
}

record!(
    MultitaskWa {
        automaton: VectorWa,
        continuations: Matrix,
        singular_values: Vec<f64>,
        grams: Vec<Matrix>,
    }
    => |automaton, continuations, singular_values, grams| {
        MultitaskWa {
            automaton,
            continuations,
            singular_values,
            grams,
        }
        .checked()
    }
);

/// Automata learnt together, and what their fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MultitaskFit {
    /// The model.
    pub model: MultitaskWa,
    /// Each rank that was tried, with the geometric mean of the tasks' held-out perplexities. Empty
    /// if the rank was given.
    pub candidates: Vec<(usize, f64)>,
    /// One for each task if the rank was chosen.
    backoffs: Vec<Option<Backoff>>,
}

impl MultitaskFit {
    /// The distribution of one task, with the [backoff](SpectralParams::backoff) that a chosen rank
    /// gives it. [`MultitaskWa::task`] is its automaton alone.
    ///
    /// # Errors
    /// No such task.
    pub fn task(&self, task: usize) -> Result<StochasticWa> {
        let backoff = self.backoffs.get(task).cloned().flatten();
        self.model.task(task)?.with_backoff(backoff)
    }
}

impl MultitaskWa {
    fn checked(self) -> Result<Self> {
        let [rank, tasks] = self.automaton.terminals().shape();
        let sizes = self.continuations.shape() == [rank, tasks]
            && [self.singular_values.len(), self.grams.len()] == [rank, tasks]
            && self.grams.iter().all(|gram| gram.shape() == [rank; 2]);
        let numbers = self
            .grams
            .iter()
            .chain([&self.continuations])
            .all(Matrix::is_finite)
            && self
                .singular_values
                .iter()
                .all(|&value| value > 0.0 && value.is_finite());
        if sizes && numbers && rank > 0 {
            Ok(self)
        } else {
            Err(Error::InvalidModel {
                what: "automata of several tasks",
                reason: "sizes disagree, or a number is out of range",
            })
        }
    }

    /// The model of the leading `rank` states, or of all if those are fewer.
    fn leading(joint: &Joint, rank: usize) -> Result<Self> {
        let rank = rank.min(joint.values.len());
        let wa = joint.shared.leading(rank);
        let top = |rows: &Matrix| rows.view().row_range(0..rank).to_matrix();
        Self {
            automaton: VectorWa::new(
                wa.initial().to_vec(),
                wa.transitions().to_vec(),
                top(&joint.terminals),
            )?,
            continuations: top(&joint.continuations),
            singular_values: joint.values[..rank].to_vec(),
            grams: joint
                .grams
                .iter()
                .map(|gram| top(gram).view().columns(0..rank).to_matrix())
                .collect(),
        }
        .checked()
    }

    /// The shared automaton, whose outputs are the probabilities of all tasks before any repair.
    pub fn automaton(&self) -> &VectorWa {
        &self.automaton
    }

    /// The number of tasks.
    pub fn tasks(&self) -> usize {
        self.grams.len()
    }

    /// The number of shared states.
    pub fn rank(&self) -> usize {
        self.singular_values.len()
    }

    /// The leading singular values of the joint Hankel matrix.
    pub fn singular_values(&self) -> &[f64] {
        &self.singular_values
    }

    /// The distribution of one task.
    ///
    /// # Errors
    /// No such task.
    pub fn task(&self, task: usize) -> Result<StochasticWa> {
        let part = Component {
            wa: self.automaton.output(task)?,
            continuation: self.continuations.view().column(task),
        };
        StochasticWa::from_components(vec![part], Repair::Absolute, self.singular_values.clone())
    }

    /// The distribution of one task, with only the `rank` states that this task uses most. This
    /// drops the states of unrelated tasks.
    ///
    /// # Errors
    /// No such task; a rank of 0, or above the shared one.
    pub fn projected_task(&self, task: usize, rank: usize) -> Result<StochasticWa> {
        let wa = self.automaton.output(task)?;
        check_parameter(
            "the rank of a task",
            rank as f64,
            (1..=self.rank()).contains(&rank),
            "from 1 to the shared rank",
        )?;
        let kept = linalg::symmetric_eigen(self.grams[task].view())?.vectors;
        let left = Matrix::from_fn(rank, self.rank(), |i, j| {
            kept[[j, i]] * self.singular_values[j]
        })?;
        let right = Matrix::from_fn(self.rank(), rank, |i, j| {
            kept[[i, j]] / self.singular_values[i]
        })?;
        let part = Component {
            wa: wa.conjugated(&left, &right)?,
            continuation: left
                .view()
                .matvec(&self.continuations.view().column(task))?,
        };
        StochasticWa::from_components(vec![part], Repair::Absolute, self.singular_values.clone())
    }
}

impl SpectralParams {
    /// Learns the distributions of several samples together. Without a rank, it is chosen on
    /// held-out tokens of each.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), for any of the samples; no samples; different alphabets; refining.
    pub fn fit_tasks(&self, tasks: &[Strings]) -> Result<MultitaskFit> {
        if let Some(rank) = self.given_rank() {
            return Ok(MultitaskFit {
                model: MultitaskWa::leading(&self.join(tasks, None)?, rank)?,
                candidates: Vec::new(),
                backoffs: Vec::new(),
            });
        }
        if tasks.is_empty() {
            return Err(Error::NoStrings);
        }
        let samples = tasks.iter().map(Folds::new).collect::<Result<Vec<_>>>()?;
        let tasks = Vec::from_iter(samples.iter().map(|sample| sample.strings().clone()));
        let rounds = rounds(tasks.iter().map(Strings::token_count).sum());
        let folds = (samples.iter())
            .map(|sample| (0..rounds).map(|round| sample.round(round)).collect())
            .collect::<Result<Vec<Vec<Fold>>>>()?;
        let join = |round: usize| {
            let train = Vec::from_iter(folds.iter().map(|own| own[round].train.clone()));
            self.join(&train, None)
        };
        let joints = (0..rounds).map(join).collect::<Result<Vec<_>>>()?;
        // For each task, what the automata of a rank give its held-out tokens.
        let try_rank = |rank: usize| -> Result<Vec<Vec<f64>>> {
            let mut found = vec![Vec::new(); tasks.len()];
            for (round, joint) in joints.iter().enumerate() {
                let model = MultitaskWa::leading(joint, rank)?;
                for (task, own) in found.iter_mut().enumerate() {
                    own.extend(
                        folds[task][round]
                            .held_out
                            .probabilities(&model.task(task)?),
                    );
                }
            }
            Ok(found)
        };

        let highest = joints
            .iter()
            .map(|joint| joint.values.len())
            .fold(1, usize::max);
        let mut ranks = Vec::from_iter(Joint::RANKS.iter().map(|&rank| rank.min(highest)));
        ranks.dedup();
        let mut candidates = Vec::new();
        for rank in ranks {
            let logs: f64 = try_rank(rank)?.iter().map(|own| perplexity(own).ln()).sum();
            candidates.push((rank, (logs / tasks.len() as f64).exp()));
        }
        let rank = best_rank(&candidates);
        let backoffs = (try_rank(rank)?.iter().enumerate())
            .map(|(task, own)| self.choose_backoff(&tasks[task], &folds[task], own))
            .collect::<Result<_>>()?;
        drop(joints);
        Ok(MultitaskFit {
            model: MultitaskWa::leading(&self.join(&tasks, Some(rank))?, rank)?,
            candidates,
            backoffs,
        })
    }
}
