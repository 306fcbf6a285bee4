//! The parameters of a Tucker fit, and its result.

use polyad_tensor_core::{Observer, Real, Stop};

use crate::error::{check_rank, check_tolerance};
use crate::target::check_max_error;
use crate::{EmptySlice, Error, Result, Tucker};

/// How the first factors of a Tucker decomposition are found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TuckerStart {
    /// [`Sequential`](Self::Sequential), randomized in the modes where that is much cheaper and
    /// sweeps follow.
    #[default]
    Auto,
    /// The HOSVD: each factor holds the leading singular vectors of an unfolding of the data.
    Hosvd,
    /// The sequentially truncated HOSVD: each mode is compressed before the next is looked at.
    Sequential,
    /// [`Sequential`](Self::Sequential) with randomized range finding, where the ranks are given.
    Randomized,
}

/// The parameters of a Tucker decomposition. Start from [`Tucker::params`].
///
/// With neither [`ranks`](Self::ranks) nor [`max_error`](Self::max_error), each mode keeps the
/// singular values that stand above its noise.
#[derive(Debug, Clone)]
#[must_use]
pub struct TuckerParams {
    pub(super) ranks: Option<Vec<usize>>,
    pub(super) max_error: Option<f64>,
    pub(super) uncompressed: Vec<usize>,
    pub(super) nonnegative: bool,
    pub(super) start: TuckerStart,
    pub(super) max_sweeps: Option<usize>,
    pub(super) tolerance: f64,
    pub(super) seed: u64,
    pub(super) missing: bool,
    pub(super) observer: Observer,
}

/// A Tucker decomposition, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TuckerFit<T: Real = f64> {
    /// The decomposition. In each mode the core's slices are orthogonal and fall in norm, and each
    /// factor column has its largest entry positive. In a non-negative model the slices only fall
    /// in norm, and the columns have unit length.
    pub model: Tucker<T>,
    /// `‖X − X̂‖/‖X‖` over the observed entries.
    pub error: f64,
    /// The number of sweeps over the data that were run.
    pub sweeps: usize,
    /// Why the fit stopped.
    pub stop: Stop,
    /// The compressed modes, in the order that the start took them.
    pub mode_order: Vec<usize>,
    /// Whether `ranks` kept the error above `max_error`.
    pub capped: bool,
    /// The slices without an observed entry. Each got the mean row of its factor.
    pub empty_slices: Vec<EmptySlice>,
}

impl Tucker {
    /// The default parameters.
    pub fn params() -> TuckerParams {
        TuckerParams {
            ranks: None,
            max_error: None,
            uncompressed: Vec::new(),
            nonnegative: false,
            start: TuckerStart::Auto,
            max_sweeps: None,
            tolerance: 1e-6,
            seed: 0,
            missing: false,
            observer: Observer::default(),
        }
    }
}

impl TuckerParams {
    /// One rank for each mode. If [`max_error`](Self::max_error) is set too, the ranks are upper
    /// limits.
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

    /// Modes that get no factor, such as the samples. Their entries in `ranks` are not used.
    pub fn uncompressed(self, modes: impl Into<Vec<usize>>) -> Self {
        Self {
            uncompressed: modes.into(),
            ..self
        }
    }

    /// Whether the core and the factors are non-negative instead of orthonormal. Default: false.
    ///
    /// An orthonormal model is fitted first, and supplies the ranks if they are not given; they
    /// rise further if `max_error` needs it. Several non-negative starts are fitted to that model,
    /// and the best is refined on the data by hierarchical ALS, with projected gradient steps for
    /// the core.
    ///
    /// ```
    /// use polyad_decomp::{Tucker, tensor_core::Tensor};
    ///
    /// // Trips by station, day and hour: a rush hour on weekdays, and a broad peak at weekends.
    /// let peak = |hour: usize, at: f64, width: f64| (-((hour as f64 - at) / width).powi(2)).exp();
    /// let trips = Tensor::from_fn(&[9, 7, 24], |i| match i[1] {
    ///     0..5 => i[0] as f64 * peak(i[2], 8.0, 1.0),
    ///     _ => (8 - i[0]) as f64 * peak(i[2], 15.0, 2.0),
    /// })?;
    /// let fit = Tucker::params().nonnegative(true).fit(trips.view())?;
    /// assert!(fit.model.ranks() == [2, 2, 2] && fit.error < 1e-6);
    ///
    /// let hours = fit.model.factors()[2].as_ref().expect("the mode is compressed");
    /// assert!(hours[[8, 0]] > 0.8 && hours[[15, 1]] > 0.6);
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    pub fn nonnegative(self, nonnegative: bool) -> Self {
        Self {
            nonnegative,
            ..self
        }
    }

    /// How the first factors are found.
    pub fn start(self, start: TuckerStart) -> Self {
        Self { start, ..self }
    }

    /// The most sweeps over the data; 0 keeps the start. Default: 100, and 2000 if there are gaps.
    /// A non-negative model gets 2000, or 200 if its core has more than 4096 entries.
    pub fn max_sweeps(self, max_sweeps: usize) -> Self {
        Self {
            max_sweeps: Some(max_sweeps),
            ..self
        }
    }

    /// Stop once a sweep lowers the error by less than this share of it. Default: 1e-6.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the randomized start. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether NaN marks a gap, instead of being an error. Default: false.
    pub fn missing(self, missing: bool) -> Self {
        Self { missing, ..self }
    }

    /// An observer that sees the error after each sweep, and can cancel the fit.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    pub(super) fn check<T: Real>(&self, shape: &[usize]) -> Result<()> {
        check_tolerance(self.tolerance)?;
        check_max_error::<T>(self.max_error)?;
        let order = shape.len();
        if let Some(&mode) = self.uncompressed.iter().find(|&&mode| mode >= order) {
            return Err(polyad_tensor_core::Error::NoSuchMode { mode, order }.into());
        }
        match &self.ranks {
            Some(ranks) if ranks.len() != order => Err(Error::RankCount {
                shape: shape.to_vec(),
                expected: order,
                found: ranks.len(),
            }),
            Some(ranks) => self
                .modes(order)
                .try_for_each(|mode| check_rank(mode, ranks[mode], shape[mode])),
            None => Ok(()),
        }
    }

    /// Whether the ranks are left to the fit, at least below some limits.
    pub(super) fn chooses_ranks(&self) -> bool {
        self.ranks.is_none() || self.max_error.is_some()
    }

    /// The modes that are compressed.
    pub(super) fn modes(&self, order: usize) -> impl Iterator<Item = usize> {
        (0..order).filter(|mode| !self.uncompressed.contains(mode))
    }
}
