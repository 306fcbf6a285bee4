//! Tucker of a sparse tensor whose absent entries are zeros.
//!
//! The fit sees only the indices in use, and its model is spread over the whole shape afterwards.

use polyad_tensor_core::{Matrix, Precision, Real, SparseTensor, Tensor, mode_products, vector};

use super::{TuckerFit, TuckerParams, least_error, present, spectra, views};
use crate::error::check_shape;
use crate::source::{Absent, Source, Sparse, projected};
use crate::{Error, Result, Tucker};

impl TuckerParams {
    /// As [`fit`](Self::fit), for a tensor whose absent entries are zeros. Only the indices in use
    /// cost time, and the others get rows of zeros unless a rank exceeds the number in use.
    ///
    /// With neither ranks nor `max_error`, each mode keeps the singular values that stand above the
    /// rest of its spectrum: at most 32, and at most 16, 9 and 6 if four, five and six modes are
    /// compressed. A sweep takes up to `2·Πₖ rₖ / rₙ` flops an entry for each mode `n`. The
    /// arithmetic is in `f64` at either precision. The [error](TuckerFit::error) is exact if the
    /// indices in use span few cells, and otherwise has the resolution of [`Tucker::error_sparse`].
    ///
    /// ```
    /// use polyad_decomp::Tucker;
    /// use polyad_decomp::tensor_core::{Repeats, SparseTensor};
    ///
    /// // Two blocks of 3 × 3 × 3 ones among 10¹⁵ cells.
    /// let block = (0..27).flat_map(|i| [i / 9, i / 3 % 3, i % 3]);
    /// let at: Vec<usize> = block.clone().chain(block.map(|i| i + 70_000)).collect();
    /// let x = SparseTensor::new(&[100_000; 3], &at, &[1.0f64; 54], Repeats::Refuse)?;
    ///
    /// let fit = Tucker::params().fit_sparse(&x)?;
    /// assert_eq!(fit.model.ranks(), [2, 2, 2]);
    /// assert!((fit.model.values_at(&x)?[0] - 1.0).abs() < 1e-12);
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit`](Self::fit); [`missing`](Self::missing), which only CP supports for a sparse
    /// tensor; a `max_error` that needs a rank above 1024; a core or a factor that does not fit in
    /// memory.
    pub fn fit_sparse<T: Real>(&self, x: &SparseTensor<T>) -> Result<TuckerFit<T>> {
        if self.missing {
            return Err(Error::Unsupported(
                "Tucker takes the absent entries of a sparse tensor as zeros; if they are unknown, fit CP instead",
            ));
        }
        self.check::<T>(x.shape())?;
        let fit = match T::PRECISION {
            Precision::Double => self.fit_in_use(x)?,
            // A difference of squares in `f32` could not tell an error of 1e-3 from none.
            Precision::Single => {
                let fit = self.fit_in_use(&x.with_values::<f64>(vector::cast(x.values()))?)?;
                let rounding = if x.norm() > 0.0 { T::EPSILON } else { 0.0 };
                TuckerFit {
                    model: fit.model.cast()?,
                    error: fit.error.max(rounding),
                    sweeps: fit.sweeps,
                    stop: fit.stop,
                    mode_order: fit.mode_order,
                    capped: fit.capped,
                    empty_slices: fit.empty_slices,
                }
            }
        };
        // Only ranks that were asked for are worth a direction that holds nothing.
        let asked = self.ranks.as_deref().filter(|_| self.max_error.is_none());
        Ok(TuckerFit {
            model: spread(&fit.model, x, asked.unwrap_or(fit.model.ranks()))?,
            ..fit
        })
    }

    /// The fit of `x` without its empty slices.
    fn fit_in_use<T: Real>(&self, x: &SparseTensor<T>) -> Result<TuckerFit<T>> {
        Sparse::with_compact(x, Absent::Zero, |sparse| {
            let source = Source::Sparse(sparse);
            let ranks = match (&self.ranks, self.max_error) {
                (Some(ranks), _) => {
                    let sizes = ranks.iter().zip(source.shape());
                    Some(sizes.map(|(&rank, &size)| rank.min(size)).collect())
                }
                (None, Some(_)) => None,
                (None, None) => Some(spectra::ranks(self, &source)?),
            };
            let params = Self {
                ranks,
                ..self.clone()
            };
            params.fit_source(&source)
        })
    }
}

impl<T: Real> Tucker<T> {
    /// As [`transform`](Self::transform), for a tensor whose absent entries are zeros.
    ///
    /// # Errors
    /// A size that differs from the model's in another mode; a result that does not fit in memory.
    pub fn transform_sparse(&self, x: &SparseTensor<T>, mode: usize) -> Result<Tensor<T>> {
        check_shape(&self.shape(), x.shape(), Some(mode))?;
        let mut others = views(&self.factors);
        others[mode] = None;
        self.coordinates(projected::compress(x, &others)?, mode)
    }

    /// The model's values at the stored entries of `x`, in the order that `x` stores them.
    ///
    /// # Errors
    /// A shape that differs from the model's.
    pub fn values_at(&self, x: &SparseTensor<T>) -> Result<Vec<T>> {
        check_shape(&self.shape(), x.shape(), None)?;
        projected::expand_at(x, &self.core, &views(&self.factors))
    }

    /// `‖X − X̂‖/‖X‖` over all cells, for a tensor whose absent entries are zeros.
    ///
    /// It comes from `‖X‖² − 2⟨X, X̂⟩ + ‖X̂‖²`, which cannot resolve an error below 1.2e-7. A smaller
    /// one is reported as that bound.
    ///
    /// # Errors
    /// A shape that differs from the model's.
    pub fn error_sparse(&self, x: &SparseTensor<T>) -> Result<f64> {
        check_shape(&self.shape(), x.shape(), None)?;
        let scale = x.norm().max(self.norm());
        if scale == 0.0 {
            return Ok(0.0);
        }
        let scaled = |values: &[T]| Vec::from_iter(values.iter().map(|v| v.to_f64() / scale));
        let x = x.with_values(scaled(x.values()))?;
        let core = Tensor::from_vec(self.ranks(), scaled(self.core.as_slice()))?;
        let factors = self.cast::<f64>()?.factors;

        // `‖X̂‖ = ‖S‖` fails for non-negative factors, and for those that were rounded to `f32`.
        let grams = present(&factors).map(|(mode, u)| Ok((mode, u.gram()?)));
        let grams = grams.collect::<Result<Vec<_>>>()?;
        let grams = Vec::from_iter(grams.iter().map(|(mode, gram)| (*mode, gram.view())));
        let mut weights = mode_products(core.view(), &grams)?;
        let projection = projected::compress(&x, &views(&factors))?;
        vector::add_scaled(weights.as_mut_slice(), -2.0, projection.as_slice());
        let squares = x.norm().powi(2) + vector::dot(core.as_slice(), weights.as_slice());
        Ok((squares.max(0.0).sqrt() / x.norm()).max(least_error::<f64>()))
    }
}

/// The model of `x`, from that of its indices in use. Where one of `ranks` exceeds their number,
/// the further columns are unit vectors at other indices, with zeros in the core.
fn spread<T: Real>(model: &Tucker<T>, x: &SparseTensor<T>, ranks: &[usize]) -> Result<Tucker<T>> {
    let mut factors = Vec::new();
    let mut shape = Vec::new();
    // For each mode, the slice of the new core that each slice of the old one becomes.
    let mut slices = Vec::new();
    for (mode, factor) in model.factors.iter().enumerate() {
        let size = x.shape()[mode];
        let used = if x.entry_count() > 0 {
            x.used(mode)
        } else {
            &[0]
        };
        let Some(factor) = factor else {
            factors.push(None);
            shape.push(size);
            slices.push(used.to_vec());
            continue;
        };
        let mut whole = Matrix::zeros(size, ranks[mode])?;
        for (&index, row) in used.iter().zip(factor.iter_rows()) {
            whole.row_mut(index)[..row.len()].copy_from_slice(row);
        }
        let unused = (0..size).filter(|index| used.binary_search(index).is_err());
        for (column, index) in (factor.cols()..ranks[mode]).zip(unused) {
            whole[[index, column]] = T::ONE;
        }
        factors.push(Some(whole));
        shape.push(ranks[mode]);
        slices.push(Vec::from_iter(0..factor.cols()));
    }
    let mut core = Tensor::zeros(&shape)?;
    let mut offsets = vec![0];
    for (slices, &size) in slices.iter().zip(&shape) {
        let along = |offset| slices.iter().map(move |slice| offset * size + slice);
        offsets = offsets.into_iter().flat_map(along).collect();
    }
    for (offset, &value) in offsets.into_iter().zip(model.core.as_slice()) {
        core.as_mut_slice()[offset] = value;
    }
    model.alike(core, factors)
}
