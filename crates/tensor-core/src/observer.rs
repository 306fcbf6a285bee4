use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::{Error, Result};

/// How far a fit has come.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What the fit is doing, in a few words.
    pub stage: &'static str,
    /// The steps of this stage that are done.
    pub step: usize,
    /// The most steps that this stage can take.
    pub total: usize,
    /// The current error, where the stage has one.
    pub error: Option<f64>,
}

type Callback = dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync;

/// Sees the progress of a fit, and can cancel it. The default does neither.
///
/// A fit that is cancelled returns [`Error::Cancelled`]. The callback may be called from any
/// thread.
///
/// ```
/// use polyad_tensor_core::Observer;
/// use std::ops::ControlFlow;
///
/// let impatient = Observer::new(|progress| match progress.step {
///     ..10 => ControlFlow::Continue(()),
///     _ => ControlFlow::Break(()),
/// });
/// assert!(impatient.report("sweeps", 3, 100, None).is_ok());
/// assert!(impatient.report("sweeps", 10, 100, None).is_err());
/// ```
#[derive(Clone, Default)]
pub struct Observer(Option<Arc<Callback>>);

impl Observer {
    /// An observer that calls `callback` at each step, and cancels when that breaks.
    pub fn new(callback: impl Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(callback)))
    }

    /// Tells the observer of a step. Algorithms call this.
    ///
    /// # Errors
    /// [`Error::Cancelled`] if the observer cancels.
    pub fn report(
        &self,
        stage: &'static str,
        step: usize,
        total: usize,
        error: Option<f64>,
    ) -> Result<()> {
        match &self.0 {
            Some(callback)
                if callback(&Progress {
                    stage,
                    step,
                    total,
                    error,
                })
                .is_break() =>
            {
                Err(Error::Cancelled)
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() {
            "Observer(..)"
        } else {
            "Observer(none)"
        })
    }
}

/// Why a fit stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The method is not iterative, or no iteration was asked for.
    Direct,
    /// The last step gained less than the tolerance.
    Converged,
    /// The limit on steps came first; more steps would lower the error further.
    Limit,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Direct => "direct",
            Self::Converged => "converged",
            Self::Limit => "step limit reached",
        })
    }
}
