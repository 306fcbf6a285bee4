//! Second-order recurrent networks on sequences of vectors.

mod examples;
mod hankel;
mod params;
mod refine;
mod sample;
mod sequences;
mod spectral;
mod train;

pub use examples::Targets;
pub use hankel::Recovery;
pub use params::{Rnn2Fit, Rnn2Params};
pub use polyad_optim::Activation;
use polyad_tensor_core::{
    self as tensor_core, Matrix, MatrixRef, Precision, Tensor, record, vector,
};
use rayon::prelude::*;
pub use sequences::Sequences;

use crate::{Error, Result, Wa};

/// A second-order RNN: `h₀ = initial`, `hₜ[j] = σ(Σᵢₖ hₜ₋₁[i]·xₜ[k]·A[i, k, j])`, and the output
/// `hₜ·O`.
///
/// With the linear activation it is a weighted automaton on vectors, and is learnt by the spectral
/// method. It has no biases: give each input a constant entry if the task needs them.
///
/// ```
/// use polyad_automata::{
///     Rnn2, Sequences,
///     tensor_core::{Matrix, Random},
/// };
///
/// // Learn to add up numbers from sequences of at most five.
/// let (mut random, mut sequences, mut sums) =
///     (Random::new(0), Sequences::new(2)?, Vec::new());
/// for n in 0..300 {
///     let steps = Matrix::from_fn(
///         1 + n % 5,
///         2,
///         |_, k| if k == 0 { random.normal() } else { 1.0 },
///     )?;
///     sums.push(steps.view().column(0).iter().sum());
///     sequences.push(steps.view())?;
/// }
/// let model = Rnn2::params()
///     .rank(2)
///     .fit(&sequences, Matrix::from_vec(300, 1, sums)?.view())?
///     .model;
/// assert!(
///     (model.run(Matrix::from_fn(100, 2, |_, _| 1.0)?.view())?[[99, 0]] - 100.0).abs() < 1e-6
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Rnn2 {
    initial: Vec<f64>,
    transitions: Tensor,
    outputs: Matrix,
    activation: Activation,
}

record!(
    Rnn2 { initial: Vec<f64>, transitions: Tensor, outputs: Matrix, activation: Activation }
    => Rnn2::new
);

impl Rnn2 {
    /// The network of `n` states with `transitions` of shape `n × inputs × n`, and `outputs` of `n`
    /// rows.
    ///
    /// # Errors
    /// Sizes that disagree or are 0; a weight that is not finite.
    pub fn new(
        initial: Vec<f64>,
        transitions: Tensor,
        outputs: Matrix,
        activation: Activation,
    ) -> Result<Self> {
        let states = initial.len();
        let reason = if !matches!(*transitions.shape(), [from, _, to] if [from, to, outputs.rows()] == [states; 3])
            || outputs.cols() == 0
        {
            "it needs an output, and the same number of states in every part"
        } else if !(outputs.is_finite()
            && initial
                .iter()
                .chain(transitions.as_slice())
                .all(|weight| weight.is_finite()))
        {
            "a weight is not finite"
        } else {
            return Ok(Self {
                initial,
                transitions,
                outputs,
                activation,
            });
        };
        Err(Error::InvalidModel {
            what: "a second-order RNN",
            reason,
        })
    }

    /// The linear network that computes `wa` when each symbol is given as its row of the identity
    /// matrix.
    ///
    /// # Errors
    /// An automaton without states.
    pub fn from_wa(wa: &Wa) -> Result<Self> {
        let transitions = Tensor::from_fn(&[wa.states(), wa.alphabet_size(), wa.states()], |i| {
            wa.transitions()[i[1]][[i[0], i[2]]]
        })?;
        Self::new(
            wa.initial().to_vec(),
            transitions,
            Matrix::from_vec(wa.states(), 1, wa.terminal().to_vec())?,
            Activation::Linear,
        )
    }

    /// The automaton of one `output`: the inverse of [`from_wa`](Self::from_wa).
    ///
    /// # Errors
    /// An activation that is not linear; no such output.
    pub fn to_wa(&self, output: usize) -> Result<Wa> {
        crate::error::check_parameter(
            "the output",
            output as f64,
            output < self.outputs.cols(),
            "below the number of outputs",
        )?;
        if self.activation != Activation::Linear {
            return Err(Error::Unsupported(
                "only a linear second-order RNN is a weighted automaton",
            ));
        }
        let slice = |k| {
            Matrix::from_fn(self.states(), self.states(), |i, j| {
                self.transitions[[i, k, j]]
            })
        };
        Wa::new(
            self.initial.clone(),
            (0..self.inputs()).map(slice).collect::<Result<_, _>>()?,
            self.outputs.view().column(output),
        )
    }

    /// The length of a state.
    pub fn states(&self) -> usize {
        self.initial.len()
    }

    /// The length of an input.
    pub fn inputs(&self) -> usize {
        self.transitions.shape()[1]
    }

    /// The initial state `h₀`.
    pub fn initial(&self) -> &[f64] {
        &self.initial
    }

    /// The transition tensor `A`, of shape `states × inputs × states`.
    pub fn transitions(&self) -> &Tensor {
        &self.transitions
    }

    /// The output matrix `O`, with a column for each output.
    pub fn outputs(&self) -> &Matrix {
        &self.outputs
    }

    /// The activation `σ`.
    pub fn activation(&self) -> Activation {
        self.activation
    }

    /// The states from `h₀` on, as rows.
    fn trace(&self, steps: MatrixRef<'_>) -> Result<Matrix> {
        sequences::check_steps(steps, self.inputs())?;
        let mut states = Matrix::zeros(steps.rows() + 1, self.states())?;
        states.row_mut(0).copy_from_slice(&self.initial);
        for t in 0..steps.rows() {
            let (before, after) =
                states.as_mut_slice()[t * self.states()..].split_at_mut(self.states());
            let after = &mut after[..before.len()];
            for (place, row) in self
                .transitions
                .as_slice()
                .chunks_exact(before.len())
                .enumerate()
            {
                vector::add_scaled(
                    after,
                    before[place / steps.cols()] * steps[[t, place % steps.cols()]],
                    row,
                );
            }
            after
                .iter_mut()
                .for_each(|entry| *entry = self.activation.apply(*entry));
        }
        finite(states)
    }

    /// The output after each row of `steps`, as rows.
    ///
    /// # Errors
    /// Inputs of another length, or that are not finite; outputs that overflow.
    pub fn run(&self, steps: MatrixRef<'_>) -> Result<Matrix> {
        finite(
            self.trace(steps)?
                .view()
                .row_range(1..steps.rows() + 1)
                .matmul(self.outputs.view())?,
        )
    }

    /// The last state of each sequence, as rows.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn transform(&self, sequences: &Sequences) -> Result<Matrix> {
        let mut states = Matrix::zeros(sequences.len(), self.states())?;
        states
            .as_mut_slice()
            .par_chunks_mut(self.states())
            .enumerate()
            .try_for_each(|(index, state)| {
                let steps = sequences.get(index);
                self.trace(steps)
                    .map(|trace| state.copy_from_slice(trace.row(steps.rows())))
            })?;
        Ok(states)
    }

    /// The last output of each sequence, as rows.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn predict(&self, sequences: &Sequences) -> Result<Matrix> {
        finite(
            self.transform(sequences)?
                .view()
                .matmul(self.outputs.view())?,
        )
    }

    /// The mean squared error divided by the mean square of the targets, so that always answering 0
    /// scores 1.
    ///
    /// # Errors
    /// As [`run`](Self::run); targets that do not fit the sequences or the outputs, or are all 0.
    pub fn score<'a>(&self, sequences: &Sequences, targets: impl Into<Targets<'a>>) -> Result<f64> {
        let examples = examples::Examples::new(sequences, targets.into())?;
        sequences::check_width("targets", self.outputs.cols(), examples.outputs)?;
        sequences::check_width("inputs", self.inputs(), sequences.dimension())?;
        let error = refine::Problem::new(&examples, self.states(), self.activation, usize::MAX)
            .loss(&refine::pack(self))?;
        Ok(finite(Matrix::from_vec(1, 1, vec![error])?)?[[0, 0]])
    }
}

fn finite(values: Matrix) -> Result<Matrix> {
    if values.is_finite() {
        Ok(values)
    } else {
        Err(tensor_core::Error::Overflow {
            precision: Precision::Double,
        }
        .into())
    }
}
