//! Automata that share their states between several functions on strings.

mod tasks;

use polyad_tensor_core::{Matrix, record};
pub use tasks::{MultitaskFit, MultitaskWa};

use crate::error::check_parameter;
use crate::{Error, Result, Wa};

/// A weighted automaton with a vector for its value: `f(x) = αᵀ·A[x₁] ⋯ A[xₘ]·Ω`.
///
/// ```
/// use polyad_automata::{VectorWa, tensor_core::Matrix};
///
/// // The length of a string, and the constant 1.
/// let step = Matrix::from_vec(2, 2, vec![1.0, 1.0, 0.0, 1.0])?;
/// let wa = VectorWa::new(
///     vec![1.0, 0.0],
///     vec![step],
///     Matrix::from_vec(2, 2, vec![0.0, 1.0, 1.0, 0.0])?,
/// )?;
/// assert!(
///     (wa.value(&[0; 7])?[0] - 7.0).abs() < 1e-12 && wa.output(1)?.minimize()?.states() == 1
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct VectorWa {
    /// With no terminal weights of its own.
    shared: Wa,
    terminals: Matrix,
}

record!(
    VectorWa { shared: Wa, terminals: Matrix }
    => |shared: Wa, terminals| {
        VectorWa::new(
            shared.initial().to_vec(),
            shared.transitions().to_vec(),
            terminals,
        )
    }
);

impl VectorWa {
    /// The automaton with a column of `terminals` for each output.
    ///
    /// # Errors
    /// As [`Wa::new`]; no outputs.
    pub fn new(initial: Vec<f64>, transitions: Vec<Matrix>, terminals: Matrix) -> Result<Self> {
        if terminals.cols() == 0 || !terminals.is_finite() {
            return Err(Error::InvalidModel {
                what: "a vector-valued automaton",
                reason: "it has no output, or a weight is not finite",
            });
        }
        Ok(Self {
            shared: Wa::new(initial, transitions, vec![0.0; terminals.rows()])?,
            terminals,
        })
    }

    /// The initial vector `α`.
    pub fn initial(&self) -> &[f64] {
        self.shared.initial()
    }

    /// The transition matrix `A[a]` of each symbol `a`.
    pub fn transitions(&self) -> &[Matrix] {
        self.shared.transitions()
    }

    /// The terminal matrix `Ω`, with a column for each output.
    pub fn terminals(&self) -> &Matrix {
        &self.terminals
    }

    /// The vector `f(string)`, with an entry for each output.
    ///
    /// # Errors
    /// A symbol outside the alphabet.
    pub fn value(&self, string: &[u32]) -> Result<Vec<f64>> {
        let (state, log) = self.shared.embed(string)?;
        Ok(self
            .terminals
            .t()
            .matvec(&state)?
            .iter()
            .map(|value| value.signum() * (value.abs().ln() + log).exp())
            .collect())
    }

    /// The automaton of one output.
    ///
    /// # Errors
    /// No such output.
    pub fn output(&self, output: usize) -> Result<Wa> {
        check_parameter(
            "the output",
            output as f64,
            output < self.terminals.cols(),
            "below the number of outputs",
        )?;
        Wa::new(
            self.initial().to_vec(),
            self.transitions().to_vec(),
            self.terminals.view().column(output),
        )
    }
}
