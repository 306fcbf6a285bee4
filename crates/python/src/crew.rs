//! The threads that serve a call.
//!
//! Each call in progress has a pool to itself, which is kept for a later one. So a call can be
//! stopped or left behind without harm to the others, and a forked child, which inherits none of
//! the threads, starts its own.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;
use std::{mem, process, thread};

use anyhow::Result;
use polyad_tensor_core::memory::{self, Allocator, Shortfall};
use polyad_tensor_core::supervision::{self, Supervisor};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{out_of_memory, raise};

/// How often the waiting thread looks for a signal and for progress.
const POLL: Duration = Duration::from_millis(50);
/// How long the waiting thread waits for cancelled work, before it leaves that work behind.
const GRACE: Duration = Duration::from_millis(300);
/// How many pools are kept between calls.
const KEPT: usize = 8;
/// The memory that a pool sets aside, so that it can wind up when there is no other.
const RESERVE: usize = 4 << 20;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator { on_refusal: starve };

/// The pools that await a call. This mutex is locked only under the interpreter's lock, and
/// therefore never during a fork.
static IDLE: Mutex<Vec<Crew>> = Mutex::new(Vec::new());

thread_local! {
    /// What this thread shares with its pool. It is unset on threads outside the pools.
    static OWN: OnceCell<Arc<Shared>> = const { OnceCell::new() };
}

/// What a pool's threads share with the thread that waits for them.
#[derive(Default)]
struct Shared {
    supervisor: Arc<Supervisor>,
    reserve: Mutex<Vec<u8>>,
    /// The bytes of the largest infallible allocation that the system refused, or 0.
    starved: AtomicUsize,
}

/// Handles an infallible allocation of `bytes` that the system refused, and returns whether the
/// allocator should try again.
///
/// An allocator cannot unwind, and a null pointer would abort the interpreter. So a pool's thread
/// frees the reserve, cancels its work and retries until memory is free. Meanwhile the waiting
/// thread raises the error in Python. Any other thread returns `false`, and the process aborts.
fn starve(bytes: usize) -> bool {
    let cancel = |shared: &Arc<Shared>| {
        drop(mem::take(&mut *lock(&shared.reserve)));
        shared.starved.fetch_max(bytes, Ordering::Relaxed);
        shared.supervisor.cancel();
    };
    let is_working = OWN.try_with(|own| own.get().map(cancel)) == Ok(Some(()));
    if is_working {
        thread::sleep(POLL);
    }
    is_working
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A pool of threads that serves one call at a time.
pub(crate) struct Crew {
    pool: ThreadPool,
    shared: Arc<Shared>,
    /// The id of the process that started the threads, which differs in a forked child.
    process: u32,
}

impl Crew {
    pub(crate) fn hire(py: Python<'_>) -> PyResult<Self> {
        loop {
            let idle = lock(&IDLE).pop();
            match idle {
                Some(crew) if crew.process == process::id() => return Ok(crew),
                // Its threads are the parent's, and may have held its locks.
                Some(inherited) => mem::forget(inherited),
                None => return Self::start().map_err(|error| out_of_memory(py, error)),
            }
        }
    }

    fn start() -> Result<Self> {
        let shared = Arc::<Shared>::default();
        memory::reserve(&mut lock(&shared.reserve), RESERVE)
            .map_err(|_| anyhow::anyhow!("starting work needs {}", Shortfall(RESERVE as f64)))?;
        let own = shared.clone();
        let pool = ThreadPoolBuilder::new()
            .start_handler(move |_| {
                own.supervisor.enlist();
                OWN.with(|slot| {
                    slot.get_or_init(|| own.clone());
                });
            })
            .build()
            .map_err(|error| {
                anyhow::anyhow!(
                    "cannot start threads ({error}); RAYON_NUM_THREADS can ask for fewer"
                )
            })?;
        Ok(Self {
            pool,
            shared,
            process: process::id(),
        })
    }

    pub(crate) fn supervisor(&self) -> Arc<Supervisor> {
        self.shared.supervisor.clone()
    }

    /// Runs `work` without the interpreter's lock. Only the calling thread can see signals, so it
    /// waits, and calls `attend` every [`POLL`]. A signal, an error from `attend` or a refused
    /// infallible allocation cancels the work. Work that cannot stop within [`GRACE`], such as a
    /// factorization, is left to end by itself.
    pub(crate) fn run<R: Send + 'static>(
        self,
        py: Python<'_>,
        attend: impl Fn() -> PyResult<()>,
        work: impl FnOnce() -> Result<R> + Send + 'static,
    ) -> PyResult<R> {
        let (sender, mut receiver) = mpsc::sync_channel(1);
        self.pool.spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| supervision::catch(work)?));
            // Nobody listens if the work was left behind.
            let _ = sender.send(outcome);
        });
        let mut wait = |time| {
            let receiver = &mut receiver;
            py.detach(move || receiver.recv_timeout(time).ok())
        };
        let outcome = loop {
            let outcome = wait(POLL);
            match (self.check(py).and_then(|()| attend()), outcome) {
                (Ok(()), Some(outcome)) => break outcome,
                (Ok(()), None) => {}
                (Err(interruption), outcome) => {
                    self.shared.supervisor.cancel();
                    outcome.or_else(|| wait(GRACE));
                    return Err(interruption);
                }
            }
        };
        // A fallible allocation that is refused fails the work with an ordinary error, which
        // Python must see as a lack of memory.
        let was_refused = self.shared.supervisor.take_refusal();
        self.dismiss();
        match outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            Err(error) if was_refused => Err(out_of_memory(py, error)),
            result => result.map_err(raise),
        }
    }

    fn check(&self, py: Python<'_>) -> PyResult<()> {
        py.check_signals()?;
        match self.shared.starved.load(Ordering::Relaxed) {
            0 => Ok(()),
            bytes => {
                let error = anyhow::anyhow!("a step needs {}", Shortfall(bytes as f64));
                Err(out_of_memory(py, error))
            }
        }
    }

    fn dismiss(self) {
        let mut idle = lock(&IDLE);
        if idle.len() < KEPT && !self.shared.supervisor.is_cancelled() {
            idle.push(self);
        }
    }
}

/// Runs `work`, which shows no progress, as [`Crew::run`] does.
pub(crate) fn run<R: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<R> + Send + 'static,
) -> PyResult<R> {
    Crew::hire(py)?.run(py, || Ok(()), work)
}
