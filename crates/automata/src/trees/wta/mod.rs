//! The weighted tree automaton, as a function on trees.

mod chart;
mod gramian;
mod rules;
mod sample;

use polyad_tensor_core::{Matrix, Tensor, record, vector};

pub use self::rules::BinaryRule;
use self::rules::Rules;
pub(super) use self::sample::draw_many;
use super::scaled::{log_form, rescale};
use super::{Tree, TreeNode};
use crate::error::{check_parameter, check_symbols};
use crate::{Error, Result};

/// A weighted tree automaton: `f(t) = α · v(t)`, where `v` of a leaf `s` is `ω[s]`, and
/// `v((l r))[i] = Σⱼₖ T[i, j, k] · v(l)[j] · v(r)[k]`.
///
/// ```
/// use polyad_automata::{
///     Tree, Wta,
///     tensor_core::{Matrix, Tensor},
/// };
///
/// // A node branches with probability 0.4.
/// let wta = Wta::new(
///     vec![1.0],
///     Tensor::from_vec(&[1, 1, 1], vec![0.4])?,
///     Matrix::from_vec(1, 1, vec![0.6])?,
/// )?;
/// assert!((wta.value(&Tree::leaf(0).join(&Tree::leaf(0)))? - 0.4 * 0.36).abs() < 1e-12);
/// assert!((wta.total()? - 1.0).abs() < 1e-9);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Wta {
    root: Vec<f64>,
    rules: Rules,
    leaves: Matrix,
}

record!(Wta { root: Vec<f64>, rules: Rules, leaves: Matrix } => Wta::checked);

impl Wta {
    /// Joins `α`, `T` (parent × left × right) and `ω` (symbols × states).
    ///
    /// # Errors
    /// [`Error::InvalidModel`] if there is no state or symbol, the sizes differ, or a number is not
    /// finite.
    pub fn new(root: Vec<f64>, tensor: Tensor, leaves: Matrix) -> Result<Self> {
        Self::checked(root, Rules::Dense(tensor), leaves)
    }

    /// An automaton whose `T` is the sum of `rules`, and is kept sparse. A probabilistic grammar in
    /// Chomsky form is the case with a state for each non-terminal and `leaves[s, i] = P(i → s)`.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn from_rules(root: Vec<f64>, rules: Vec<BinaryRule>, leaves: Matrix) -> Result<Self> {
        Self::checked(root, Rules::sparse(rules), leaves)
    }

    fn checked(root: Vec<f64>, rules: Rules, leaves: Matrix) -> Result<Self> {
        let reason = if root.is_empty()
            || leaves.rows() == 0
            || leaves.cols() != root.len()
            || !rules.fit(root.len())
        {
            "it needs at least one state and one symbol, and the same number of states in every part"
        } else if !(leaves.is_finite()
            && root.iter().all(|weight| weight.is_finite())
            && rules.entries().all(|rule| rule.weight.is_finite()))
        {
            "a weight is not finite"
        } else {
            return Ok(Self {
                root,
                rules,
                leaves,
            });
        };
        Err(Error::InvalidModel {
            what: "a tree automaton",
            reason,
        })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.root.len()
    }

    /// The number of symbols.
    pub fn alphabet_size(&self) -> usize {
        self.leaves.rows()
    }

    /// The weight `α` of each state at the root.
    pub fn root(&self) -> &[f64] {
        &self.root
    }

    /// A dense copy of `T`: parent × left × right.
    ///
    /// # Errors
    /// A sparse automaton with too many states for that.
    pub fn tensor(&self) -> Result<Tensor> {
        let mut tensor = Tensor::zeros(&[self.states(); 3])?;
        self.rules()
            .for_each(|rule| tensor[[rule.parent, rule.left, rule.right]] += rule.weight);
        Ok(tensor)
    }

    /// The entries of `T` that are not zero.
    pub fn rules(&self) -> impl Iterator<Item = BinaryRule> {
        self.rules.entries()
    }

    /// The vectors `ω` of the leaves, with a row for each symbol.
    pub fn leaves(&self) -> &Matrix {
        &self.leaves
    }

    /// `f(tree)`, which for a large tree may round to 0 or infinity; [`log_value`](Self::log_value)
    /// does not.
    ///
    /// # Errors
    /// As [`embed`](Self::embed).
    pub fn value(&self, tree: &Tree) -> Result<f64> {
        self.log_value(tree).map(|(sign, log)| sign * log.exp())
    }

    /// The sign of `f(tree)`, as −1, 0 or 1, and the natural log of its magnitude.
    ///
    /// # Errors
    /// As [`embed`](Self::embed).
    pub fn log_value(&self, tree: &Tree) -> Result<(f64, f64)> {
        let (state, log) = self.embed(tree)?;
        log_form(vector::dot(&state, &self.root), log)
    }

    /// The root's vector `v(tree)`, scaled so that its largest magnitude is 1 unless it is zero,
    /// and the log of the factor that was taken out. Takes about two flops for each entry of `T`
    /// and each inner node.
    ///
    /// # Errors
    /// A symbol outside the alphabet; weights so large that one step overflows.
    pub fn embed(&self, tree: &Tree) -> Result<(Vec<f64>, f64)> {
        let n = self.states();
        let mut stack = Vec::new();
        let mut state = vec![0.0; n];
        let mut log = 0.0;
        for &node in tree.nodes() {
            if let TreeNode::Leaf(symbol) = node {
                check_symbols(&[symbol], self.alphabet_size())?;
                state.copy_from_slice(self.leaves.row(symbol as usize));
            } else {
                let below = stack.len() - 2 * n;
                let (left, right) = stack[below..].split_at(n);
                self.rules.join(&mut state, left, right);
                stack.truncate(below);
            }
            log += rescale(&mut state)?;
            stack.extend_from_slice(&state);
        }
        Ok((state, log))
    }

    /// The vector of a node whose children have these.
    pub(super) fn join(&self, left: &[f64], right: &[f64]) -> Vec<f64> {
        self.rules.joined(left, right)
    }

    /// An estimate, from a sample, of `Σₜ (f(t) − p(t))² − Σₜ p(t)²`, where `p` is the distribution
    /// of the sample. Lower is better and 0 is the loss of the zero function. Unlike a likelihood,
    /// it allows negative values.
    ///
    /// # Errors
    /// No trees; as [`value`](Self::value) and [`inner`](Self::inner).
    pub fn loss(&self, trees: &[Tree]) -> Result<f64> {
        if trees.is_empty() {
            return Err(Error::NoTrees);
        }
        let squares = self.inner(self)?;
        let values = trees.iter().map(|tree| self.value(tree));
        Ok(squares - 2.0 * values.sum::<Result<f64>>()? / trees.len() as f64)
    }

    /// The automaton of `f(t) · factor^(inner nodes of t)`. Truncating it with a factor above 1
    /// favours large trees; the inverse factor then restores the scale.
    ///
    /// # Errors
    /// A factor that is not positive, or that makes a weight overflow.
    pub fn weigh_nodes(&self, factor: f64) -> Result<Self> {
        check_parameter("the factor", factor, factor > 0.0, "positive")?;
        Self::checked(
            self.root.clone(),
            self.rules.times(factor),
            self.leaves.clone(),
        )
    }
}
