//! Sums over all trees with the same leaves.

use polyad_tensor_core::{Matrix, vector};

use super::rules::{Rules, by_left};
use super::{BinaryRule, Wta};
use crate::Result;
use crate::error::check_symbols;
use crate::trees::chart::{ChartRules, Split, TreeChart};

impl Wta {
    /// The sign of the sum of `f` over all trees whose leaves are `symbols`, and the log of its
    /// magnitude. With `m` symbols and `n` dense states it takes about `m³n²/3 + m²n³` flops.
    ///
    /// # Errors
    /// No symbols, or one outside the alphabet; a chart too large for memory.
    pub fn inside(&self, symbols: &[u32]) -> Result<(f64, f64)> {
        Ok(TreeChart::inside_only(&self.chart_rules(symbols)?, symbols)?.log_total())
    }

    /// Both the [inside](Self::inside) and the outside pass, which give the marginal of every span.
    ///
    /// # Errors
    /// As [`inside`](Self::inside).
    pub fn chart(&self, symbols: &[u32]) -> Result<TreeChart> {
        TreeChart::new(&self.chart_rules(symbols)?, symbols)
    }

    fn chart_rules(&self, symbols: &[u32]) -> Result<Prepared<'_>> {
        check_symbols(symbols, self.alphabet_size())?;
        let groups = match &self.rules {
            Rules::Sparse(rules) => by_left(rules),
            Rules::Dense(_) => Vec::new(),
        };
        let signed = self.rules().any(|rule| rule.weight < 0.0)
            || self.leaves.as_slice().iter().any(|&weight| weight < 0.0);
        Ok(Prepared {
            wta: self,
            groups,
            signed,
        })
    }
}

struct Prepared<'a> {
    wta: &'a Wta,
    groups: Vec<&'a [BinaryRule]>,
    /// Whether an inside weight of 0 may hide terms that cancel.
    signed: bool,
}

impl ChartRules for Prepared<'_> {
    fn root(&self) -> &[f64] {
        &self.wta.root
    }

    fn leaf(&self, _: usize, symbol: u32, out: &mut [f64]) {
        out.copy_from_slice(self.wta.leaves.row(symbol as usize));
    }

    fn up(&self, _: usize, splits: &[Split], inside: &Matrix, out: &mut [f64]) {
        let n = out.len();
        if let Rules::Dense(tensor) = &self.wta.rules {
            let mut pairs = vec![0.0; n * n];
            for split in splits {
                for (row, left) in pairs.chunks_mut(n).zip(inside.row(split.left)) {
                    vector::add_scaled(row, split.weight * left, inside.row(split.right));
                }
            }
            return out
                .iter_mut()
                .zip(tensor.as_slice().chunks(n * n))
                .for_each(|(out, slice)| *out = vector::dot(slice, &pairs));
        }
        for split in splits {
            let left = inside.row(split.left);
            let right = inside.row(split.right);
            for group in self
                .groups
                .iter()
                .filter(|group| left[group[0].left] != 0.0)
            {
                let weight = split.weight * left[group[0].left];
                group
                    .iter()
                    .for_each(|rule| out[rule.parent] += weight * rule.weight * right[rule.right]);
            }
        }
    }

    fn down(
        &self,
        _: usize,
        splits: &[Split],
        inside: &Matrix,
        above: &[f64],
        outside: &mut Matrix,
    ) {
        let n = above.len();
        if let Rules::Dense(tensor) = &self.wta.rules {
            let mut pairs = vec![0.0; n * n];
            above
                .iter()
                .zip(tensor.as_slice().chunks(n * n))
                .for_each(|(&above, slice)| vector::add_scaled(&mut pairs, above, slice));
            for split in splits {
                for (j, row) in pairs.chunks(n).enumerate() {
                    outside[[split.left, j]] +=
                        split.weight * vector::dot(row, inside.row(split.right));
                    vector::add_scaled(
                        outside.row_mut(split.right),
                        split.weight * inside[[split.left, j]],
                        row,
                    );
                }
            }
            return;
        }
        for split in splits {
            let left = inside.row(split.left);
            let right = inside.row(split.right);
            for group in self
                .groups
                .iter()
                .filter(|group| self.signed || left[group[0].left] != 0.0)
            {
                let j = group[0].left;
                let mut to_left = 0.0;
                let to_right = outside.row_mut(split.right);
                for rule in *group {
                    let weight = split.weight * rule.weight * above[rule.parent];
                    to_left += weight * right[rule.right];
                    to_right[rule.right] += weight * left[j];
                }
                outside[[split.left, j]] += to_left;
            }
        }
    }
}
