//! From cross-moments `Σ λ·u^⊗m` to the subspace of the `u`, and to each of them.
//!
//! The weights `λ` have mixed signs and some vanish at each order, so no moment can whiten another.

use polyad_decomp::{SymmetricCp, leading_eigen, symmetrize};
use polyad_tensor_core::{Matrix, MatrixRef, Tensor, TensorRef, mode_gram, mode_products, vector};

use crate::error::check_supported;
use crate::score::Space;
use crate::sums::powers;
use crate::{Error, Evidence, Result, SteinMoment, samples};

/// The rounds in which the subspace is found again from the moments projected on it.
const REFINEMENTS: usize = 8;

pub(super) fn check_width(what: &'static str, count: usize, space: &Space) -> Result<()> {
    crate::error::check_positive("the number of components", count)?;
    check_supported(
        what,
        count,
        space.dimension(),
        "that is how many directions the inputs vary in, so ask for fewer",
    )
}

/// The moment with each output in units of its own noise.
fn in_noise_units(moment: &SteinMoment) -> Result<Tensor> {
    let floor = (1e-12 * moment.moment.view().norm()).max(f64::MIN_POSITIVE);
    let mut rows = moment.moment.clone().into_matrix();
    rows.scale_rows(&Vec::from_iter(
        (0..rows.rows()).map(|output| moment.deviation(output).max(floor).recip()),
    ));
    Ok(rows.into_tensor(moment.moment.shape())?)
}

/// `x` with its modes from `first` on in the coordinates of `basis`.
fn project(x: TensorRef<'_>, first: usize, basis: &Matrix) -> Result<Tensor> {
    Ok(mode_products(
        x,
        &Vec::from_iter((first..x.order()).map(|mode| (mode, basis.t()))),
    )?)
}

/// An orthonormal basis of the `rank` directions that best explain all `moments`, and the strength
/// of each.
pub(super) fn subspace(moments: &[&SteinMoment], rank: usize) -> Result<(Matrix, Vec<f64>)> {
    let none = Matrix::zeros(moments[0].moment.shape()[1], 0)?;
    subspace_around(moments, rank, &none)
}

/// The same, where the basis begins with the orthonormal columns of `given`.
pub(super) fn subspace_around(
    moments: &[&SteinMoment],
    rank: usize,
    given: &Matrix,
) -> Result<(Matrix, Vec<f64>)> {
    let tensors = moments
        .iter()
        .map(|moment| in_noise_units(moment))
        .collect::<Result<Vec<_>>>()?;
    let size = given.rows();
    let mut complement = Matrix::identity(size)?;
    complement
        .view_mut()
        .add_product(-1.0, given.view(), given.t());
    let mut basis = given.clone();
    let mut gram = Matrix::zeros(size, size)?;
    for round in 0..=REFINEMENTS {
        gram = Matrix::zeros(size, size)?;
        for tensor in &tensors {
            let projected = (round > 0)
                .then(|| project(tensor.view(), 2, &basis))
                .transpose()?;
            gram.add_scaled(
                1.0,
                &mode_gram(projected.as_ref().unwrap_or(tensor).view(), 1)?,
            );
        }
        if rank > given.cols() {
            // The given directions get a negative eigenvalue, and so come after all others.
            let mut rest = complement
                .view()
                .matmul(gram.view())?
                .view()
                .matmul(complement.view())?;
            rest.view_mut().add_product(-1.0, given.view(), given.t());
            let more = leading_eigen(rest.view(), rank - given.cols())?.vectors;
            basis = samples::beside(&[given, &more])?;
        }
    }
    let columns = tensors
        .iter()
        .map(|tensor| tensor.shape()[0] * rank.pow(tensor.order() as u32 - 2))
        .sum();
    let squares = basis
        .t()
        .matmul(gram.view().matmul(basis.view())?.view())?
        .diagonal();
    let strength = |square: &f64| square.max(0.0).sqrt() / noise_floor(size, columns);
    Ok((basis, squares.iter().map(strength).collect()))
}

/// About the most that noise of unit deviation gives as a singular value, once a subspace of `size`
/// dimensions was chosen to favour it and the unfolding has this many `columns`.
fn noise_floor(size: usize, columns: usize) -> f64 {
    1.7 * (size as f64).sqrt() + 0.7 * (columns as f64).sqrt() + 2.0
}

/// A moment of one output within a subspace, in units of its noise.
pub(super) struct Core {
    tensor: Tensor,
    pub evidence: Evidence,
}

impl Core {
    fn new(tensor: Tensor, size: usize) -> Result<Self> {
        let rank = tensor.shape()[0];
        let squares = leading_eigen(mode_gram(tensor.view(), 0)?.view(), rank)?.values;
        // Entries off the diagonal have less noise than those on it.
        let floor = noise_floor(
            size,
            tensor.len() / rank / (2..tensor.order()).product::<usize>().max(1),
        );
        Ok(Self {
            evidence: Evidence {
                order: tensor.order(),
                strengths: squares
                    .iter()
                    .map(|square| square.max(0.0).sqrt() / floor)
                    .collect(),
            },
            tensor,
        })
    }

    pub(super) fn cubic(moment: &SteinMoment, basis: &Matrix) -> Result<Self> {
        Self::new(
            project(in_noise_units(moment)?.view().select(0, 0)?, 0, basis)?,
            basis.rows(),
        )
    }

    /// The moment of order 4 under the Gaussian score, with the control variates of `cubic`.
    pub(super) fn quartic(
        space: &Space,
        cubic: &SteinMoment,
        basis: &Matrix,
        x: MatrixRef<'_>,
        y: &[f64],
    ) -> Result<Self> {
        let rank = basis.cols();
        polyad_tensor_core::memory::checked_len::<[f64; 8]>(&[rank; 4])?;
        let shapes = [powers::packed_shape(rank, 4, 1), [rank, rank], [1, 2]];
        let [packed, mut second, totals] =
            samples::sum(x.rows(), shapes, |rows, [packed, second, totals]| {
                let z = space.whitening.apply(x.row_range(rows.clone()))?;
                let r = cubic.residuals(&z, Matrix::from_vec(rows.len(), 1, y[rows].to_vec())?)?;
                let t = z.view().matmul(basis.view())?;
                powers::add(packed, &t, &r, 4)?;
                powers::add(second, &t, &r, 2)?;
                vector::add_scaled(
                    totals.as_mut_slice(),
                    1.0,
                    &[
                        r.as_slice().iter().sum(),
                        vector::dot(r.as_slice(), r.as_slice()),
                    ],
                );
                Ok::<_, Error>(())
            })?;
        second.add_diagonal(-totals[[0, 0]] / 2.0);
        let hermite = powers::less_pairings(
            &powers::unpack(&packed, rank, 4)?.reshape(&[rank; 4])?,
            second.view(),
            Matrix::identity(rank)?.view(),
        )?;
        Self::new(
            hermite.rescale((24.0 * totals[[0, 1]]).sqrt().max(1e-100).recip())?,
            basis.rows(),
        )
    }

    /// The unit directions in the whole space, as rows.
    pub(super) fn directions(&self, basis: &Matrix, space: &Space) -> Result<Matrix> {
        let params = SymmetricCp::params(basis.cols())
            .max_steps(100)
            .tolerance(1e-6)
            .seed(space.seed)
            .observer(space.observer.clone());
        Ok(params
            .fit(symmetrize(self.tensor.view())?.view())?
            .model
            .vectors()
            .t()
            .matmul(basis.t())?)
    }
}
