//! Stopping work from outside, wherever it is.
//!
//! An [`Observer`](crate::Observer) cancels between the steps of a fit, but one step can take
//! minutes. A program that must answer sooner [enlists](Supervisor::enlist) the threads of a pool.
//! The kernels then unwind those threads, with an [`Error`] for a payload, as soon as the work is
//! cancelled or an allocation that has no error to return is refused.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

thread_local! {
    static SUPERVISOR: OnceCell<Arc<Supervisor>> = const { OnceCell::new() };
}

/// What a program and its working threads tell each other.
#[derive(Debug, Default)]
pub struct Supervisor {
    is_cancelled: AtomicBool,
    was_refused: AtomicBool,
}

impl Supervisor {
    /// Supervises the calling thread for the rest of its life. All its work must then run within
    /// [`catch`], or be a parallel task of such work.
    pub fn enlist(self: &Arc<Self>) {
        SUPERVISOR.with(|own| {
            own.get_or_init(|| self.clone());
        });
    }

    /// Stops all present and future work of the enlisted threads.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    /// Whether the threads were refused memory since this was last asked.
    pub fn take_refusal(&self) -> bool {
        self.was_refused.swap(false, Ordering::Relaxed)
    }
}

/// Runs `work`, which must leave nothing half changed that outlives it.
///
/// # Errors
/// The one with which a kernel unwound. Any other panic goes on.
pub fn catch<R>(work: impl FnOnce() -> R) -> Result<R> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| match payload.downcast() {
        Ok(error) => *error,
        Err(other) => resume_unwind(other),
    })
}

fn ask(question: impl FnOnce(&Supervisor) -> bool) -> bool {
    SUPERVISOR.with(|own| own.get().is_some_and(|own| question(own)))
}

/// Unwinds if the calling thread's work was cancelled.
pub(crate) fn checkpoint() {
    if ask(Supervisor::is_cancelled) {
        unwind(Error::Cancelled);
    }
}

pub(crate) fn note_refusal() {
    ask(|supervisor| supervisor.was_refused.swap(true, Ordering::Relaxed));
}

/// Leaves for [`catch`] without a word or, on a thread that nobody supervises, panics.
#[cold]
pub(crate) fn unwind(error: Error) -> ! {
    if ask(|_| true) {
        resume_unwind(Box::new(error));
    }
    panic!("{error}")
}
