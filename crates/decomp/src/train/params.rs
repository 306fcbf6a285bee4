//! TT-SVD and rounding: the same forward sweep of truncations, on a dense tensor or on cores.

use polyad_tensor_core::{
    Matrix, MatrixRef, Observer, Real, Tensor, TensorRef, mode_product, vector,
};

use super::algebra::times_power;
use super::{core_of_columns, flat};
use crate::data::{Data, Mask, with_data};
use crate::target::{Budget, check_max_error, enforce, is_resolved};
use crate::{Error, ModeBasis, Result, TensorTrain};

/// The parameters of a tensor-train decomposition. Start from [`TensorTrain::params`].
///
/// With neither [`ranks`](Self::ranks) nor [`max_error`](Self::max_error), each cut keeps the
/// singular values that stand above its noise.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct TensorTrainParams {
    ranks: Option<Vec<usize>>,
    max_error: Option<f64>,
    observer: Observer,
}

/// A tensor train, and how close it is.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TensorTrainFit<T: Real = f64> {
    /// The train. All cores but the last have orthonormal columns with their largest entry
    /// positive.
    pub model: TensorTrain<T>,
    /// `‖X − X̂‖/‖X‖`.
    pub error: f64,
    /// Whether `ranks` kept the error above `max_error`.
    pub capped: bool,
}

impl TensorTrain {
    /// The default parameters.
    pub fn params() -> TensorTrainParams {
        TensorTrainParams::default()
    }
}

impl TensorTrainParams {
    /// The rank at each cut between two modes; the 1s at both ends may be written too. A rank above
    /// what its cut can have is lowered. If [`max_error`](Self::max_error) is set too, the ranks
    /// are upper limits.
    pub fn ranks(self, ranks: impl Into<Vec<usize>>) -> Self {
        Self {
            ranks: Some(ranks.into()),
            ..self
        }
    }

    /// Chooses small ranks at which `‖X − X̂‖/‖X‖` is at most this.
    pub fn max_error(self, max_error: f64) -> Self {
        Self {
            max_error: Some(max_error),
            ..self
        }
    }

    /// An observer that sees each cut, and can cancel the fit.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Decomposes `x` by TT-SVD, whose error is within `√(order − 1)` of the best at its ranks.
    ///
    /// # Errors
    /// Ranks that are 0, or too many or few; a `max_error` below the precision of `T`; an entry
    /// that is not finite, with its index.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>) -> Result<TensorTrainFit<T>> {
        with_data(x, Mask::NONE, |data| {
            let ranks = self.checked_ranks::<T>(x.shape())?;
            let entries = data.x.to_contiguous()?;
            let fit = enforce::<T, _>(self.max_error, |max_error| {
                let (model, squares) = self.tt_svd(
                    Data {
                        x: entries.view(),
                        ..data
                    },
                    ranks,
                    max_error,
                )?;
                let error = match data.relative(squares.sqrt()) {
                    error if is_resolved::<T>(error * error, max_error) => error,
                    _ => data.error_of(|mode, range| model.expand_part(mode, range))?,
                };
                Ok(self.judge(model, error, ranks))
            })?;
            Ok(TensorTrainFit {
                model: fit.model.scale(data.scale)?,
                ..fit
            })
        })
    }

    /// Lowers the ranks of `train`, in `O(order · I · r³)`. The error is relative to `train`.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); neither ranks nor `max_error`; a norm beyond the range of `T`.
    pub fn round<T: Real>(&self, train: &TensorTrain<T>) -> Result<TensorTrainFit<T>> {
        let ranks = self.checked_ranks::<T>(&train.shape())?;
        if ranks.is_none() && self.max_error.is_none() {
            return Err(Error::Unsupported("rounding needs ranks or a max_error"));
        }
        let (orthogonal, exponent) = train.right_orthogonal()?;
        enforce::<T, _>(self.max_error, |max_error| {
            let (mut cores, error) = self.truncate(&orthogonal, ranks, max_error)?;
            let end = cores
                .pop()
                .expect("a train has cores")
                .rescale(times_power(1.0, exponent)?)?;
            let cores = cores
                .into_iter()
                .chain([end])
                .map(|core| core.into_cast().into_finite());
            Ok(self.judge(
                TensorTrain {
                    cores: cores.collect::<Result<_, _>>()?,
                },
                error,
                ranks,
            ))
        })
    }

    /// The truncated cores of a right-orthogonal train, and their relative error.
    fn truncate(
        &self,
        orthogonal: &[Tensor],
        ranks: Option<&[usize]>,
        max_error: Option<f64>,
    ) -> Result<(Vec<Tensor>, f64)> {
        let last = orthogonal.len() - 1;
        let norm = orthogonal[0].view().norm();
        let mut budget = Budget::new(max_error, norm, last);
        let mut cores = Vec::new();
        let mut carry = Matrix::identity(1)?;
        let mut squares = 0.0;
        for (k, core) in orthogonal[..last].iter().enumerate() {
            let core = mode_product(core.view(), carry.view(), 0)?;
            let basis = self
                .cut(flat(&core, 2), k, ranks, &mut budget, norm)?
                .vectors;
            carry = basis.t().matmul(flat(&core, 2))?;
            // The residual keeps the digits that the discarded eigenvalues of a Gram matrix lack.
            let mut residual = flat(&core, 2).to_matrix();
            residual
                .view_mut()
                .add_product(-1.0, basis.view(), carry.view());
            squares += vector::dot(residual.as_slice(), residual.as_slice());
            cores.push(core_of_columns(basis, core.shape()[1])?);
        }
        cores.push(mode_product(orthogonal[last].view(), carry.view(), 0)?);
        Ok((
            cores,
            if norm > 0.0 {
                squares.sqrt() / norm
            } else {
                0.0
            },
        ))
    }

    /// The train, and the squared singular values that it leaves out.
    fn tt_svd<T: Real>(
        &self,
        data: Data<'_, T>,
        ranks: Option<&[usize]>,
        max_error: Option<f64>,
    ) -> Result<(TensorTrain<T>, f64)> {
        let (&last_size, sizes) = data.x.shape().split_last().expect("the data has modes");
        let mut budget =
            Budget::new(max_error, data.norm, sizes.len()).or_noise(data.x, ranks.is_some())?;
        let mut cores = Vec::<Tensor<T>>::new();
        let mut squares = 0.0;
        let mut rest = None::<Matrix<T>>;
        for (k, &size) in sizes.iter().enumerate() {
            let matrix = match &rest {
                Some(rest) => {
                    MatrixRef::new(rest.rows() * size, rest.cols() / size, rest.as_slice())?
                }
                None => data.x.as_matrix(1)?,
            };
            let basis = self.cut(matrix, k, ranks, &mut budget, data.norm)?;
            squares += basis.discarded;
            rest = Some(basis.vectors.t().matmul(matrix)?);
            cores.push(core_of_columns(basis.vectors, size)?);
        }
        let rest = rest.expect("the data has at least two modes");
        let shape = [rest.rows(), last_size, 1];
        cores.push(rest.into_tensor(&shape)?);
        Ok((TensorTrain { cores }, squares))
    }

    /// The columns to keep of the matrix at cut `k`.
    fn cut<T: Real>(
        &self,
        matrix: MatrixRef<'_, T>,
        k: usize,
        ranks: Option<&[usize]>,
        budget: &mut Budget,
        norm: f64,
    ) -> Result<ModeBasis<T>> {
        self.observer
            .report("TT-SVD", k, k + budget.steps(), None)?;
        let keep = budget.keep::<T>(
            ranks.map(|ranks| ranks[k]),
            matrix.rows().min(matrix.cols()),
            matrix.shape(),
        );
        let basis = ModeBasis::of(matrix.as_tensor()?, 0, keep, norm)?;
        budget.spend(basis.discarded);
        Ok(basis)
    }

    fn judge<T: Real>(
        &self,
        model: TensorTrain<T>,
        error: f64,
        ranks: Option<&[usize]>,
    ) -> (TensorTrainFit<T>, f64, bool) {
        let at_limit = ranks.is_some_and(|ranks| {
            ranks
                .iter()
                .zip(model.ranks())
                .any(|(&limit, rank)| rank == limit)
        });
        let capped = at_limit && self.max_error.is_some_and(|bound| error > bound);
        (
            TensorTrainFit {
                model,
                error,
                capped,
            },
            error,
            capped,
        )
    }

    /// The ranks at the cuts.
    fn checked_ranks<T: Real>(&self, shape: &[usize]) -> Result<Option<&[usize]>> {
        check_max_error::<T>(self.max_error)?;
        let ranks = match self.ranks.as_deref() {
            None => return Ok(None),
            Some([1, inner @ .., 1]) if inner.len() + 1 == shape.len() => inner,
            Some(ranks) => ranks,
        };
        if ranks.len() + 1 != shape.len() {
            return Err(Error::RankCount {
                shape: shape.to_vec(),
                expected: shape.len() - 1,
                found: ranks.len(),
            });
        }
        if ranks.contains(&0) {
            Err(Error::ZeroRank)
        } else {
            Ok(Some(ranks))
        }
    }
}
