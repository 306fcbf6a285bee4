//! Rank-one tensors, and their contractions with a dense one.

use polyad_tensor_core::{Random, vector};

const POWER_STEPS: usize = 30;

/// `weight · v₀ ⊗ v₁ ⊗ ⋯`, for vectors of unit length. The first is that of the outputs, and the
/// others are those of the modes of an input.
#[derive(Debug, Clone)]
pub(super) struct Component {
    pub weight: f64,
    pub vectors: Vec<Vec<f64>>,
}

impl Component {
    /// The outer product of `vectors` of any length.
    pub(super) fn of(mut vectors: Vec<Vec<f64>>) -> Self {
        let lengths = vectors.iter_mut().map(|entries| vector::normalize(entries));
        Self {
            weight: lengths.product(),
            vectors,
        }
    }

    /// The component that is closest to a `tensor` of this `shape`, by the power method.
    pub(super) fn leading(tensor: &[f64], shape: &[usize], random: &mut Random) -> Self {
        let draw = |&size: &usize| Vec::from_iter((0..size).map(|_| random.normal()));
        let mut found = Self::of(shape.iter().map(draw).collect());
        for _ in 0..POWER_STEPS {
            let before = found.weight;
            for mode in 0..shape.len() {
                found.vectors[mode] = contract_others(tensor, &found.vectors, mode);
                found.weight = vector::normalize(&mut found.vectors[mode]);
            }
            if (found.weight - before).abs() <= 1e-4 * found.weight {
                break;
            }
        }
        found
    }

    /// The length of each vector if they share the weight equally.
    pub(super) fn balanced_length(&self) -> f64 {
        self.weight.powf((self.vectors.len() as f64).recip())
    }
}

/// The entries of the outer product of `vectors`, in row-major order.
pub(super) fn outer(vectors: &[impl AsRef<[f64]>]) -> Vec<f64> {
    vectors.iter().fold(vec![1.0], |heads, tail| {
        let tail = tail.as_ref();
        let mut product = Vec::with_capacity(heads.len() * tail.len());
        for head in heads {
            product.extend(tail.iter().map(|entry| head * entry));
        }
        product
    })
}

/// Contracts every mode of `tensor` but `mode` with its one of `vectors`.
pub(super) fn contract_others(
    tensor: &[f64],
    vectors: &[impl AsRef<[f64]>],
    mode: usize,
) -> Vec<f64> {
    let before = outer(&vectors[..mode]);
    let after = outer(&vectors[mode + 1..]);
    let mut slab = vec![0.0; tensor.len() / before.len()];
    for (part, &share) in tensor.chunks_exact(slab.len()).zip(&before) {
        vector::add_scaled(&mut slab, share, part);
    }
    if let [only] = after[..] {
        vector::scale(&mut slab, only);
        return slab;
    }
    let fibres = slab.chunks_exact(after.len());
    fibres.map(|fibre| vector::dot(fibre, &after)).collect()
}
