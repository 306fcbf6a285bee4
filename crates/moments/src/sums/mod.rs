//! Mergeable moments.

mod cross;
pub(crate) mod powers;

pub use cross::CrossMoments;
use polyad_tensor_core::passes::{Statistics, Update};
use polyad_tensor_core::{Matrix, MatrixRef, Tensor, record};

use crate::error::check_model;
use crate::{Error, Projection, Result};

/// The mean and the central moments of samples that come in batches, up to order 4.
///
/// The sums hold `(d + 1)^order` numbers. They are taken about the mean, so a large offset costs no
/// digits. For orders 3 and 4 of many dimensions, [project](Self::projected) first.
///
/// ```
/// use polyad_moments::{Moments, tensor_core::MatrixRef};
///
/// let mut first = Moments::new(3)?;
/// let mut second = Moments::new(3)?;
/// first.update(MatrixRef::new(2, 1, &[0.0, 0.0])?)?;
/// second.update(MatrixRef::new(1, 1, &[3.0])?)?;
/// first.merge(&second)?;
/// assert_eq!(
///     (
///         first.mean()?[0],
///         first.central(2)?[[0, 0]],
///         first.central(3)?[[0, 0, 0]]
///     ),
///     (1.0, 2.0, 2.0)
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Moments {
    /// With no labels.
    sums: CrossMoments,
}

record!(
    Moments { sums: CrossMoments }
    => |sums: CrossMoments| {
        check_model("moments", sums.outputs() == 0, &[]).map(|()| Moments { sums })
    }
);

impl Moments {
    /// Empty sums for the moments up to `order`.
    ///
    /// # Errors
    /// An order that is not from 1 to 4.
    pub fn new(order: usize) -> Result<Self> {
        Ok(Self {
            sums: CrossMoments::new(order)?,
        })
    }

    /// Empty sums that apply `projection` to each sample before they add it.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn projected(order: usize, projection: Projection) -> Result<Self> {
        Ok(Self {
            sums: CrossMoments::projected(order, projection)?,
        })
    }

    /// The moments up to `order` of the rows of `x`.
    ///
    /// # Errors
    /// As [`new`](Self::new) and [`update`](Self::update).
    pub fn of(order: usize, x: MatrixRef<'_>) -> Result<Self> {
        let mut moments = Self::new(order)?;
        moments.update(x).map(|()| moments)
    }

    /// Adds the rows of `x`.
    ///
    /// # Errors
    /// No rows; an entry that is not finite; a number of columns that differs from earlier batches;
    /// sums that overflow, or do not fit in memory.
    pub fn update(&mut self, x: MatrixRef<'_>) -> Result<()> {
        self.sums.add(x, None)
    }

    /// Adds the samples of `other`.
    ///
    /// # Errors
    /// Sums that differ in their order, projection or number of columns.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.sums.merge(&other.sums)
    }

    /// Those of the inputs of labelled samples.
    pub(crate) fn of_inputs(labelled: &CrossMoments) -> Self {
        Self {
            sums: labelled.without_labels(),
        }
    }

    /// The number of samples.
    pub fn count(&self) -> u64 {
        self.sums.count()
    }

    /// The mean `μ`.
    ///
    /// # Errors
    /// No samples.
    pub fn mean(&self) -> Result<Vec<f64>> {
        self.sums.mean()
    }

    /// The mean of `(x − μ)^⊗order`.
    ///
    /// # Errors
    /// No samples; an order above that of the sums.
    pub fn central(&self, order: usize) -> Result<Tensor> {
        self.sums.central(order)
    }

    /// The central moment of order 2, which divides by the number of samples.
    ///
    /// # Errors
    /// As [`central`](Self::central).
    pub fn covariance(&self) -> Result<Matrix> {
        Ok(self.central(2)?.into_matrix())
    }
}

impl Statistics for Moments {
    type Error = Error;

    fn merge(&mut self, other: &Self) -> Result<()> {
        Self::merge(self, other)
    }
}

impl Update<MatrixRef<'_>> for Moments {
    fn update(&mut self, x: MatrixRef<'_>) -> Result<()> {
        Self::update(self, x)
    }
}
