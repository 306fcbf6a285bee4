//! The tensor of a tree automaton, dense or sparse, and its contractions.

use polyad_tensor_core::{Matrix, MatrixRef, Tensor, mode_products, parallel, vector};
use serde::{Deserialize, Serialize};

use crate::Result;

/// The entry `T[parent, left, right]`: in a grammar, the probability of `parent → left right`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct BinaryRule {
    /// The state of the node.
    pub parent: usize,
    /// The state of its left child.
    pub left: usize,
    /// The state of its right child.
    pub right: usize,
    /// The weight of the rule.
    pub weight: f64,
}

/// Model files hold this and [`BinaryRule`] as they are.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Rules {
    Dense(Tensor),
    Sparse(Vec<BinaryRule>),
}

/// Runs of rules with the same left child, which one zero lets a contraction skip.
pub(super) fn by_left(rules: &[BinaryRule]) -> Vec<&[BinaryRule]> {
    rules.chunk_by(|a, b| a.left == b.left).collect()
}

impl Rules {
    pub(super) fn sparse(mut rules: Vec<BinaryRule>) -> Self {
        rules.sort_by_key(|rule| rule.left);
        Self::Sparse(rules)
    }

    pub(super) fn fit(&self, states: usize) -> bool {
        match self {
            Self::Dense(tensor) => tensor.shape() == [states; 3],
            Self::Sparse(rules) => rules
                .iter()
                .all(|rule| rule.parent.max(rule.left).max(rule.right) < states),
        }
    }

    /// The number of stored entries.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Dense(tensor) => tensor.len(),
            Self::Sparse(rules) => rules.len(),
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = BinaryRule> {
        let entry = move |i: usize| match self {
            Self::Dense(tensor) => {
                let n = tensor.shape()[0];
                BinaryRule {
                    parent: i / n / n,
                    left: i / n % n,
                    right: i % n,
                    weight: tensor.as_slice()[i],
                }
            }
            Self::Sparse(rules) => rules[i],
        };
        (0..self.size())
            .map(entry)
            .filter(|rule| rule.weight != 0.0)
    }

    pub(super) fn times(&self, factor: f64) -> Self {
        let mut scaled = self.clone();
        match &mut scaled {
            Self::Dense(tensor) => vector::scale(tensor.as_mut_slice(), factor),
            Self::Sparse(rules) => rules.iter_mut().for_each(|rule| rule.weight *= factor),
        }
        scaled
    }

    /// The rules as the left and as the right child sees them: they join its sibling, first, with
    /// the outside vector of its parent.
    pub(super) fn downwards(&self) -> Result<[Self; 2]> {
        let permuted = |modes: [usize; 3]| -> Result<Self> {
            Ok(match self {
                Self::Dense(tensor) => Self::Dense(tensor.view().permute(&modes)?.to_tensor()?),
                Self::Sparse(rules) => Self::sparse(Vec::from_iter(rules.iter().map(|rule| {
                    let [parent, left, right] =
                        modes.map(|mode| [rule.parent, rule.left, rule.right][mode]);
                    BinaryRule {
                        parent,
                        left,
                        right,
                        ..*rule
                    }
                }))),
            })
        };
        Ok([permuted([1, 2, 0])?, permuted([2, 1, 0])?])
    }

    /// `out[i] = Σ T[i, j, k] · left[j] · right[k]`.
    pub(super) fn join(&self, out: &mut [f64], left: &[f64], right: &[f64]) {
        match self {
            Self::Dense(tensor) => {
                // Rows are short, so one long product for each parent is much faster than one for
                // each row.
                let mut pairs = Vec::with_capacity(left.len() * right.len());
                left.iter()
                    .for_each(|left| pairs.extend(right.iter().map(|right| left * right)));
                for (out, slice) in out.iter_mut().zip(tensor.as_slice().chunks(pairs.len())) {
                    *out = vector::dot(slice, &pairs);
                }
            }
            Self::Sparse(rules) => {
                out.fill(0.0);
                rules.iter().for_each(|rule| {
                    out[rule.parent] += rule.weight * left[rule.left] * right[rule.right]
                });
            }
        }
    }

    pub(super) fn joined(&self, left: &[f64], right: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; left.len()];
        self.join(&mut out, left, right);
        out
    }

    /// `out[i, (J, K)] = Σ T[i, j, k] · x[j, J] · y[k, K]`.
    pub(super) fn project(&self, x: MatrixRef<'_>, y: MatrixRef<'_>) -> Result<Matrix> {
        match self {
            Self::Dense(tensor) => {
                Ok(mode_products(tensor.view(), &[(1, x.t()), (2, y.t())])?.into_matrix())
            }
            Self::Sparse(rules) => {
                let x = x.to_matrix();
                let y = y.to_matrix();
                let mut out = Matrix::zeros(x.rows(), x.cols().saturating_mul(y.cols()))?;
                for rule in rules {
                    for (row, x) in out
                        .row_mut(rule.parent)
                        .chunks_mut(y.cols())
                        .zip(x.row(rule.left))
                    {
                        vector::add_scaled(row, rule.weight * x, y.row(rule.right));
                    }
                }
                Ok(out)
            }
        }
    }

    /// `out[i, I] = Σ T[i, j, k] · other[I, J, K] · x[j, J] · y[k, K]`.
    pub(super) fn pair(&self, other: &Self, x: &Matrix, y: &Matrix) -> Result<Matrix> {
        match (self, other) {
            (_, Self::Dense(tensor)) => Ok(self
                .project(x.view(), y.view())?
                .view()
                .matmul(tensor.view().as_matrix(1)?.t())?),
            (Self::Dense(tensor), _) => Ok(tensor
                .view()
                .as_matrix(1)?
                .matmul(other.project(x.t(), y.t())?.t())?),
            (Self::Sparse(ours), Self::Sparse(theirs)) => {
                let mut out = Matrix::zeros(x.rows(), x.cols())?;
                let groups = by_left(theirs);
                let grain = parallel::grain(theirs.len().saturating_mul(ours.len() / x.rows() + 1));
                parallel::for_rows(out.as_mut_slice(), x.cols(), grain, |parents, rows| {
                    for rule in ours.iter().filter(|rule| parents.contains(&rule.parent)) {
                        let out = &mut rows[(rule.parent - parents.start) * x.cols()..];
                        let x = x.row(rule.left);
                        let y = y.row(rule.right);
                        for group in groups.iter().filter(|group| x[group[0].left] != 0.0) {
                            let weight = rule.weight * x[group[0].left];
                            group.iter().for_each(|other| {
                                out[other.parent] += weight * other.weight * y[other.right]
                            });
                        }
                    }
                });
                Ok(out)
            }
        }
    }
}
