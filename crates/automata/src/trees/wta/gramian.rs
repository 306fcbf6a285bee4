//! Sums over all trees: totals, inner products, and the singular value form.

use polyad_tensor_core::{Matrix, MatrixRef, linalg, vector};

use super::Wta;
use super::rules::Rules;
use crate::error::check_parameter;
use crate::trees::scaled::{finite, peak};
use crate::{Error, Result};

/// A sum has converged when a round changes it by less than this share.
const TOLERANCE: f64 = 1e-12;
/// Eigenvalues of a Gramian below this share of the largest are rounding errors.
const GRAMIAN_FLOOR: f64 = 1e-13;
/// So are singular values below this share of the largest.
const HANKEL_FLOOR: f64 = 1e-10;

impl Wta {
    /// `Σₜ f(t)` over all trees, taken in order of depth.
    ///
    /// # Errors
    /// [`Error::DivergentTrees`].
    pub fn total(&self) -> Result<f64> {
        finite(vector::dot(&self.root, &self.state_totals()?))
    }

    /// `Σₜ v(t)`.
    pub(in crate::trees) fn state_totals(&self) -> Result<Vec<f64>> {
        let leaves = self.leaves.t().matvec(&vec![1.0; self.alphabet_size()])?;
        let step = |z: &Matrix| row(self.rules.joined(z.as_slice(), z.as_slice()));
        Ok(fixed_point(&row(leaves)?, self.rules.size(), "its values", step)?.into_vec())
    }

    /// The outside vectors of the left and of the right child of any node of any tree, summed, as
    /// a function of the sibling's vector.
    pub(in crate::trees) fn sibling_contexts(&self) -> Result<impl Fn(usize, &[f64]) -> Vec<f64>> {
        let totals = self.state_totals()?;
        let sides = self.rules.downwards()?;
        let above = fixed_point(
            &row(self.root.clone())?,
            self.rules.size(),
            "their sizes",
            |above| {
                let [mut left, right] = sides
                    .each_ref()
                    .map(|side| side.joined(&totals, above.as_slice()));
                vector::add_scaled(&mut left, 1.0, &right);
                row(left)
            },
        )?;
        Ok(move |side: usize, sibling: &[f64]| sides[side].joined(sibling, above.as_slice()))
    }

    /// `Σₜ f(t) · g(t)` over all trees. A round of the iteration takes `6n⁴` flops for `n` dense
    /// states, and at most the product of the numbers of rules if both automata are sparse.
    ///
    /// # Errors
    /// Alphabets that differ; [`Error::DivergentTrees`].
    pub fn inner(&self, other: &Self) -> Result<f64> {
        finite(vector::dot(
            &self.root,
            &self.gramian(other)?.view().matvec(&other.root)?,
        ))
    }

    /// The root of `Σₜ (f(t) − g(t))²`. It comes from inner products, so below `1e-7` of the norms
    /// it is noise.
    ///
    /// # Errors
    /// As [`inner`](Self::inner).
    pub fn distance(&self, other: &Self) -> Result<f64> {
        Ok(
            (self.inner(self)? - 2.0 * self.inner(other)? + other.inner(other)?)
                .max(0.0)
                .sqrt(),
        )
    }

    /// The singular value tree automaton (Rabusseau, Balle and Cohen, 2016) and the singular values
    /// of the infinite Hankel matrix, from the largest down. It is minimal, and its states are
    /// ordered by how much they matter. The zero function has one state and no values.
    ///
    /// # Errors
    /// [`Error::DivergentTrees`]; a result too large for memory.
    pub fn singular_value_form(&self) -> Result<(Self, Vec<f64>)> {
        self.balanced(usize::MAX)
    }

    /// The same function with the fewest states: the singular value form.
    ///
    /// # Errors
    /// As [`singular_value_form`](Self::singular_value_form).
    pub fn minimize(&self) -> Result<Self> {
        self.truncate(usize::MAX)
    }

    /// The first `states` states of the singular value form, or all if it has fewer.
    ///
    /// # Errors
    /// No states; as [`singular_value_form`](Self::singular_value_form).
    pub fn truncate(&self, states: usize) -> Result<Self> {
        check_parameter(
            "the number of states",
            states as f64,
            states > 0,
            "at least 1",
        )?;
        Ok(self.balanced(states)?.0)
    }

    /// The automaton of the first `states` states, or of all if there are fewer. On a singular
    /// value form this is [`truncate`](Self::truncate) without its cost.
    ///
    /// # Errors
    /// No states.
    pub fn leading(&self, states: usize) -> Result<Self> {
        check_parameter(
            "the number of states",
            states as f64,
            states > 0,
            "at least 1",
        )?;
        let states = states.min(self.states());
        let rules = match &self.rules {
            Rules::Dense(tensor) => Rules::Dense(tensor.view().corner(&[states; 3])?.to_tensor()?),
            Rules::Sparse(_) => Rules::Sparse(
                self.rules()
                    .filter(|rule| rule.parent.max(rule.left).max(rule.right) < states)
                    .collect(),
            ),
        };
        Self::checked(
            self.root[..states].to_vec(),
            rules,
            self.leaves.view().columns(0..states).to_matrix(),
        )
    }

    fn balanced(&self, limit: usize) -> Result<(Self, Vec<f64>)> {
        let subtrees = self.gramian(self)?;
        let [left, right] = self.rules.downwards()?;
        let root = MatrixRef::from_row(&self.root).gram()?;
        let contexts = fixed_point(&root, self.pair_cost(self), "its squares", |contexts| {
            let mut next = left.pair(&left, &subtrees, contexts)?;
            next.add_scaled(1.0, &right.pair(&right, &subtrees, contexts)?);
            Ok(next)
        })?;
        let subtrees = square_root(&subtrees)?;
        let contexts = square_root(&contexts)?;
        let svd = linalg::svd(contexts.t().matmul(subtrees.view())?.view())?;
        let values = Vec::from_iter(
            svd.values
                .iter()
                .copied()
                .take_while(|&value| value > HANKEL_FLOOR * svd.values[0]),
        );
        let n = values.len().min(limit);
        if n == 0 {
            return Ok((
                Self::from_rules(
                    vec![0.0],
                    Vec::new(),
                    Matrix::zeros(self.alphabet_size(), 1)?,
                )?,
                values,
            ));
        }
        let scales = Vec::from_iter(values[..n].iter().map(|value| value.sqrt().recip()));
        let mut up = contexts.view().matmul(svd.u.view().columns(0..n))?;
        let mut down = subtrees.view().matmul(svd.v.view().columns(0..n))?;
        up.scale_columns(&scales);
        down.scale_columns(&scales);
        let tensor = up
            .t()
            .matmul(self.rules.project(down.view(), down.view())?.view())?
            .into_tensor(&[n; 3])?;
        Ok((
            Self::new(
                down.t().matvec(&self.root)?,
                tensor,
                self.leaves.view().matmul(up.view())?,
            )?,
            values,
        ))
    }

    /// `Σₜ v(t) · v'(t)ᵀ`.
    fn gramian(&self, other: &Self) -> Result<Matrix> {
        let left = self.alphabet_size();
        let right = other.alphabet_size();
        if left != right {
            return Err(Error::AlphabetMismatch { left, right });
        }
        let leaves = self.leaves.t().matmul(other.leaves.view())?;
        fixed_point(&leaves, self.pair_cost(other), "its squares", |gram| {
            self.rules.pair(&other.rules, gram, gram)
        })
    }

    fn pair_cost(&self, other: &Self) -> usize {
        (self.rules.size() + other.rules.size()).saturating_mul(self.states() + other.states())
    }
}

fn row(values: Vec<f64>) -> Result<Matrix> {
    Ok(Matrix::from_vec(1, values.len(), values)?)
}

/// The limit of `x ← base + step(x)` from `base`. Steps of a low `cost`, in flops, get more rounds,
/// which a sum at the edge of convergence needs.
fn fixed_point(
    base: &Matrix,
    cost: usize,
    what: &'static str,
    step: impl Fn(&Matrix) -> Result<Matrix>,
) -> Result<Matrix> {
    let mut sum = base.clone();
    let mut earlier = f64::INFINITY;
    for _ in 0..(1_000_000_000 / (cost + 400)).max(3000) {
        // The next step would overflow.
        if peak(sum.as_slice()) > 1e100 {
            break;
        }
        let mut next = step(&sum)?;
        next.add_scaled(1.0, base);
        sum.add_scaled(-1.0, &next);
        let change = peak(sum.as_slice());
        let size = peak(next.as_slice());
        // Within the tolerance, rounds go on for as long as they gain quickly.
        if size.is_finite()
            && change <= TOLERANCE * size
            && (change <= f64::EPSILON * size || change > 0.95 * earlier)
        {
            return Ok(next);
        }
        (sum, earlier) = (next, change);
    }
    Err(Error::DivergentTrees { what })
}

/// `L` with `L·Lᵀ = gram`, which may be singular.
fn square_root(gram: &Matrix) -> Result<Matrix> {
    let mut eigen = linalg::symmetric_eigen(gram.view())?;
    let floor = GRAMIAN_FLOOR * peak(&eigen.values);
    eigen.vectors.scale_columns(&Vec::from_iter(
        eigen
            .values
            .iter()
            .map(|&value| if value > floor { value.sqrt() } else { 0.0 }),
    ));
    Ok(eigen.vectors)
}
