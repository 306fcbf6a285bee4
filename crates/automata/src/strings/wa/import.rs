//! Automata from probabilistic models, and from the values of a function.

use polyad_tensor_core::{Matrix, linalg};

use crate::error::{check_parameter, check_symbols};
use crate::{Error, Result, Strings, Wa};

/// Published models have a few digits, so their rows sum to 1 only roughly.
const SLACK: f64 = 1e-4;
/// Singular values below this share of the largest do not count towards the Hankel rank.
pub(in crate::strings) const RANK_TOLERANCE: f64 = 1e-10;

impl Wa {
    /// A probabilistic automaton: in state `q` it stops with probability `stop[q]`, and otherwise
    /// emits `a` with probability `emissions[q, a]` and moves by row `q` of `transitions[a]`.
    ///
    /// # Errors
    /// Sizes that differ; probabilities that are negative or, in a distribution that is used, do
    /// not sum to 1.
    pub fn from_pfa(
        initial: Vec<f64>,
        stop: Vec<f64>,
        emissions: &Matrix,
        mut transitions: Vec<Matrix>,
    ) -> Result<Self> {
        let invalid = |reason| {
            Err(Error::InvalidModel {
                what: "a probabilistic automaton",
                reason,
            })
        };
        let states = initial.len();
        if stop.len() != states
            || emissions.shape() != [states, transitions.len()]
            || transitions.iter().any(|a| a.shape() != [states; 2])
        {
            return invalid("the numbers of states or symbols differ");
        }
        let is_distribution = |row: &[f64]| {
            row.iter().all(|&p| p >= 0.0) && (row.iter().sum::<f64>() - 1.0).abs() < SLACK
        };
        let moves_on = |q: usize| {
            is_distribution(emissions.row(q))
                && transitions
                    .iter()
                    .zip(emissions.row(q))
                    .all(|(a, &p)| p == 0.0 || is_distribution(a.row(q)))
        };
        // A state that nothing leads to may be left blank.
        let is_used = |q: usize| {
            initial[q] > 0.0
                || transitions
                    .iter()
                    .any(|a| (0..states).any(|from| a[[from, q]] != 0.0))
        };
        if !is_distribution(&initial)
            || (0..states).any(|q| {
                !(0.0..=1.0).contains(&stop[q]) || (stop[q] < 1.0 && !moves_on(q) && is_used(q))
            })
        {
            return invalid("a probability is negative, or a distribution does not sum to 1");
        }
        for (symbol, a) in transitions.iter_mut().enumerate() {
            a.scale_rows(
                &(0..states)
                    .map(|q| (1.0 - stop[q]) * emissions[[q, symbol]])
                    .collect::<Vec<_>>(),
            );
        }
        Self::new(initial, transitions, stop)
    }

    /// A hidden Markov model, whose moves do not depend on the symbol. Without `stop` it runs for
    /// ever, and the automaton gives the probability of a prefix.
    ///
    /// # Errors
    /// As [`from_pfa`](Self::from_pfa).
    pub fn from_hmm(
        initial: Vec<f64>,
        stop: Option<Vec<f64>>,
        emissions: &Matrix,
        transitions: &Matrix,
    ) -> Result<Self> {
        let states = initial.len();
        let wa = Self::from_pfa(
            initial,
            stop.clone().unwrap_or(vec![0.0; states]),
            emissions,
            vec![transitions.clone(); emissions.cols()],
        )?;
        Ok(Self {
            terminal: stop.unwrap_or(vec![1.0; states]),
            ..wa
        })
    }

    /// Learns any real function on strings from its values on `u·v` and `u·a·v`, for the given
    /// prefixes `u` and suffixes `v`, by the SVD of that Hankel block.
    ///
    /// If the block has the rank of the whole Hankel matrix, the result is the function itself, on
    /// all strings. Without a `rank`, the numerical rank of the block is used.
    ///
    /// ```
    /// use polyad_automata::{Strings, Wa};
    ///
    /// let binary = |string: &[u32]| {
    ///     string
    ///         .iter()
    ///         .fold(0.0, |number, &bit| 2.0 * number + f64::from(bit))
    /// };
    /// let basis = Strings::up_to(2, 1)?;
    /// let wa = Wa::from_function(binary, &basis, &basis, None)?;
    /// assert!(wa.states() == 2 && (wa.value(&[1, 0, 1, 1, 0, 1])? - 45.0).abs() < 1e-9);
    /// # Ok::<(), polyad_automata::Error>(())
    /// ```
    ///
    /// # Errors
    /// No prefixes or suffixes; a value that is not finite; a rank of 0 or above the block's.
    pub fn from_function(
        function: impl Fn(&[u32]) -> f64,
        prefixes: &Strings,
        suffixes: &Strings,
        rank: Option<usize>,
    ) -> Result<Self> {
        if prefixes.is_empty() || suffixes.is_empty() {
            return Err(Error::NoStrings);
        }
        check_parameter("the rank", 0.0, rank != Some(0), "at least 1")?;
        suffixes
            .iter()
            .try_for_each(|suffix| check_symbols(suffix, prefixes.alphabet_size()))?;
        let block = |middle: &[u32]| {
            Matrix::from_fn(prefixes.len(), suffixes.len(), |i, j| {
                function(&[prefixes.get(i), middle, suffixes.get(j)].concat())
            })
        };
        let svd = linalg::svd(block(&[])?.view())?;
        let hankel_rank = svd
            .values
            .iter()
            .take_while(|&&value| value > RANK_TOLERANCE * svd.values[0])
            .count();
        let rank = rank.unwrap_or(hankel_rank);
        if rank > hankel_rank {
            return Err(Error::RankTooLarge { rank, hankel_rank });
        }
        let mut left = svd.u.view().columns(0..rank).t().to_matrix();
        let right = svd.v.view().columns(0..rank);
        left.scale_rows(
            &svd.values[..rank]
                .iter()
                .map(|value| value.recip())
                .collect::<Vec<_>>(),
        );
        let transition = |symbol| {
            left.view()
                .matmul(block(&[symbol])?.view())?
                .view()
                .matmul(right)
        };
        let transitions = (0..prefixes.alphabet_size() as u32)
            .map(transition)
            .collect::<Result<_, _>>()?;
        let values = |strings: &Strings| strings.iter().map(&function).collect::<Vec<_>>();
        Self::new(
            right.t().matvec(&values(suffixes))?,
            transitions,
            left.view().matvec(&values(prefixes))?,
        )
    }
}
