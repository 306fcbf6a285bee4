use polyad_tensor_core::{Matrix, linalg, record};

use crate::error::check_parameter;
use crate::strings::{Component, Joint};
use crate::{
    Error, Repair, Result, SequenceModel, SpectralParams, StochasticWa, Strings, VectorWa,
};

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

    /// The model of the leading `rank` states.
    fn leading(joint: &Joint, rank: usize) -> Result<Self> {
        let (wa, top) = (joint.shared.leading(rank), |rows: &Matrix| {
            rows.view().row_range(0..rank).to_matrix()
        });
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

    /// The probabilities of all tasks, before any repair.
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

    /// The same with only the `rank` states that this task uses most, which sheds those of
    /// unrelated tasks.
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
    /// Learns the distributions of several samples together. Without a rank, it is chosen on every
    /// tenth string of each.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), for any of the samples; no samples; different alphabets; refining.
    pub fn fit_tasks(&self, tasks: &[Strings]) -> Result<MultitaskFit> {
        let mut candidates = Vec::new();
        if self.given_rank().is_none() {
            let (train, held_out): (Vec<_>, Vec<_>) = tasks.iter().map(Strings::hold_out).unzip();
            let joint = self.join(&train, None)?;
            for rank in joint.ranks() {
                let model = MultitaskWa::leading(&joint, rank)?;
                let logs = held_out
                    .iter()
                    .enumerate()
                    .map(|(task, strings)| Ok(model.task(task)?.score(strings)?.perplexity.ln()))
                    .sum::<Result<f64>>()?;
                candidates.push((rank, (logs / tasks.len() as f64).exp()));
            }
        }
        let joint = self.join(
            tasks,
            candidates
                .iter()
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .map(|best| best.0),
        )?;
        Ok(MultitaskFit {
            model: MultitaskWa::leading(&joint, joint.values.len())?,
            candidates,
        })
    }
}
