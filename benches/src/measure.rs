//! Time, memory, and the most that one core can do.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Result, ensure};
use polyad_tensor_core::Observer;
use pulp::{Simd, WithSimd};
use serde_json::{Value, json};

/// Runs are repeated until they have taken this long, as the peers' are.
const SECONDS: f64 = 1.0;

pub(crate) struct Runs {
    /// Rising.
    seconds: Vec<f64>,
    peak_bytes: Option<u64>,
    /// The peak during the fit alone, with its input but without what reading that took.
    fit_bytes: Option<u64>,
    error: f64,
}

impl Runs {
    pub(crate) fn new<R>(
        fit: impl Fn() -> Result<R>,
        error: impl Fn(R) -> Result<f64>,
    ) -> Result<Self> {
        let mut seconds = Vec::new();
        let first = Instant::now();
        loop {
            let start = Instant::now();
            let result = fit()?;
            seconds.push(start.elapsed().as_secs_f64());
            if first.elapsed().as_secs_f64() >= SECONDS {
                seconds.sort_by(f64::total_cmp);
                return Ok(Self {
                    seconds,
                    peak_bytes: peak_bytes(),
                    fit_bytes: None,
                    error: error(result)?,
                });
            }
        }
    }

    /// The sweeps of one fit, which returns its error. The first, which sorts, does not count.
    pub(crate) fn of_sweeps(fit: impl FnOnce(Observer) -> Result<f64>) -> Result<Self> {
        let (clock, ends) = mpsc::channel();
        let observer = Observer::new(move |progress| {
            if progress.stage == "ALS" {
                clock.send(Instant::now()).ok();
            }
            ControlFlow::Continue(())
        });
        let reading = peak_bytes();
        // This makes Linux forget the process's peak so far.
        let is_reset = std::fs::write("/proc/self/clear_refs", "5").is_ok();
        let error = fit(observer)?;
        let ends = Vec::from_iter(ends.try_iter());
        let sweeps = ends.windows(2).map(|pair| pair[1] - pair[0]);
        let mut seconds = Vec::from_iter(sweeps.map(|sweep| sweep.as_secs_f64()));
        ensure!(!seconds.is_empty(), "the fit ended after one sweep");
        seconds.sort_by(f64::total_cmp);
        Ok(Self {
            seconds,
            peak_bytes: peak_bytes().max(reading),
            fit_bytes: peak_bytes().filter(|_| is_reset),
            error,
        })
    }

    pub(crate) fn fastest(&self) -> Value {
        self.report(0)
    }

    pub(crate) fn median(&self) -> Value {
        self.report(self.seconds.len() / 2)
    }

    fn report(&self, run: usize) -> Value {
        json!({
            "seconds": self.seconds[run],
            "peak_bytes": self.peak_bytes,
            "fit_bytes": self.fit_bytes,
            "error": self.error,
        })
    }
}

/// The most memory that the whole process has held, input included. Only Linux tells.
fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(1024 * kilobytes.parse::<u64>().ok()?)
}

/// The flops a second of one core that multiplies and adds in registers, in `f64`.
pub(crate) fn peak_flops() -> f64 {
    (0..30)
        .map(|_| polyad_tensor_core::processor::instructions().dispatch(Peak))
        .fold(0.0, f64::max)
}

struct Peak;

impl WithSimd for Peak {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        const ROUNDS: usize = 2_000_000;
        let half = simd.splat_f64s(black_box(0.5));
        let start = Instant::now();
        let mut sums = black_box([half; 12]);
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f64s(*sum, half, half);
            }
        }
        let entries = size_of_val(&black_box(sums)) / size_of::<f64>();
        (2 * entries * ROUNDS) as f64 / start.elapsed().as_secs_f64()
    }
}
