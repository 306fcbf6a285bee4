//! Features of subtrees and of their contexts, and the projections that spectral learning takes
//! from them.

use std::hash::Hash;

use polyad_decomp::{LinearOperator, TruncatedSvd};
use polyad_tensor_core::{self as tensor_core, CompressedRows, Matrix, MatrixRef, vector};
use rustc_hash::FxHashMap;

use crate::Result;

/// Added to a count before it scales its feature, so that rare features do not dominate.
const DAMPING: f64 = 5.0;
/// Singular values below this share of the largest are rounding errors.
const FLOOR: f64 = 1e-9;

/// Numbers keys in the order of their first appearance.
#[derive(Debug)]
pub(super) struct Numbering<K> {
    numbers: FxHashMap<K, usize>,
    pub keys: Vec<K>,
}

impl<K: Clone + Eq + Hash> Numbering<K> {
    pub(super) fn new() -> Self {
        Self {
            numbers: FxHashMap::default(),
            keys: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, key: K) -> usize {
        *self.numbers.entry(key).or_insert_with_key(|key| {
            self.keys.push(key.clone());
            self.keys.len() - 1
        })
    }

    pub(super) fn get(&self, key: &K) -> Option<usize> {
        self.numbers.get(key).copied()
    }
}

/// Indicator features on one side of a node.
#[derive(Default)]
struct Side {
    /// A row for each node.
    features: CompressedRows<usize>,
    counts: Vec<f64>,
}

impl Side {
    fn push(&mut self, features: impl IntoIterator<Item = usize>, weight: f64) {
        self.features.push(features.into_iter().inspect(|&feature| {
            self.counts.resize(self.counts.len().max(feature + 1), 0.0);
            self.counts[feature] += weight.abs();
        }));
    }

    fn scale(&self, mut rows: Matrix) -> Matrix {
        rows.scale_rows(&Vec::from_iter(
            self.counts
                .iter()
                .map(|count| (count + DAMPING).sqrt().recip()),
        ));
        rows
    }

    /// Adds the `rows` of the features of `node` to `sum`.
    fn gather(&self, node: usize, rows: &Matrix, sum: &mut [f64]) {
        self.features
            .row(node)
            .iter()
            .for_each(|&feature| vector::add_scaled(sum, 1.0, rows.row(feature)));
    }
}

/// The sum of `weight · φ(subtree) · ψ(context)ᵀ` over nodes, with scaled features. It is never
/// formed.
#[derive(Default)]
pub(super) struct Cooccurrence {
    sides: [Side; 2],
    weights: Vec<f64>,
}

/// With `U·D·Vᵀ` for a [`Cooccurrence`]: the rows of `U` and of `V·D⁻¹`, which take features as
/// they were before scaling, and `D`.
pub(super) struct Projections {
    pub subtrees: Matrix,
    pub contexts: Matrix,
    pub values: Vec<f64>,
}

impl Cooccurrence {
    pub(super) fn push(
        &mut self,
        subtree: impl IntoIterator<Item = usize>,
        context: impl IntoIterator<Item = usize>,
        weight: f64,
    ) {
        self.sides[0].push(subtree, weight);
        self.sides[1].push(context, weight);
        self.weights.push(weight);
    }

    /// At most `rank` directions, and no more than the matrix has.
    pub(super) fn project(&self, rank: usize, seed: u64) -> Result<Projections> {
        let [rows, cols] = self.shape();
        let svd = TruncatedSvd::params(rank.min(rows).min(cols))
            .seed(seed)
            .fit(self)?;
        let values = Vec::from_iter(
            svd.values
                .iter()
                .copied()
                .take_while(|&value| value > FLOOR * svd.values[0]),
        );
        let kept = |side: usize, vectors: &Matrix| {
            self.sides[side].scale(vectors.view().columns(0..values.len()).to_matrix())
        };
        let subtrees = kept(0, &svd.u);
        let mut contexts = kept(1, &svd.v);
        contexts.scale_columns(&Vec::from_iter(values.iter().map(|value| value.recip())));
        Ok(Projections {
            subtrees,
            contexts,
            values,
        })
    }

    /// The projected subtree and the projected context of each node, as rows.
    pub(super) fn embed(&self, projections: &Projections) -> Result<[Matrix; 2]> {
        let embed = |side: &Side, rows: &Matrix| -> Result<Matrix> {
            let mut out = Matrix::zeros(self.weights.len(), rows.cols())?;
            out.iter_rows_mut()
                .enumerate()
                .for_each(|(node, sum)| side.gather(node, rows, sum));
            Ok(out)
        };
        Ok([
            embed(&self.sides[0], &projections.subtrees)?,
            embed(&self.sides[1], &projections.contexts)?,
        ])
    }

    fn multiply(&self, to: usize, z: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        let from = &self.sides[1 - to];
        let to = &self.sides[to];
        let mut sum = vec![0.0; z.cols()];
        let z = from.scale(z.to_matrix());
        let mut out = Matrix::zeros(to.counts.len(), z.cols())?;
        for (node, &weight) in self.weights.iter().enumerate() {
            sum.fill(0.0);
            from.gather(node, &z, &mut sum);
            to.features
                .row(node)
                .iter()
                .for_each(|&feature| vector::add_scaled(out.row_mut(feature), weight, &sum));
        }
        Ok(to.scale(out))
    }
}

impl LinearOperator for Cooccurrence {
    fn shape(&self) -> [usize; 2] {
        self.sides.each_ref().map(|side| side.counts.len())
    }

    fn apply(&self, z: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        self.multiply(0, z)
    }

    fn apply_transpose(&self, z: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        self.multiply(1, z)
    }
}

/// `out[i, j, k] += weight · x[i] · y[j] · z[k]`.
pub(super) fn add_outer(out: &mut [f64], weight: f64, [x, y, z]: [&[f64]; 3]) {
    for (slice, x) in out.chunks_mut(y.len() * z.len()).zip(x) {
        slice
            .chunks_mut(z.len())
            .zip(y)
            .for_each(|(row, y)| vector::add_scaled(row, weight * x * y, z));
    }
}
