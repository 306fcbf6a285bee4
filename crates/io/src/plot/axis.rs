//! The range of an axis, and where a value lies on it.

use serde::Serialize;

use super::ticks::{self, Tick};

/// The share of the data's range that is left free at each end.
const MARGIN: f64 = 0.04;
/// Linear values are divided by this, so that no range with its margins overflows.
const HEADROOM: f64 = 4.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Scale {
    Linear,
    Log,
}

impl Scale {
    pub(super) fn shows(self, value: f64) -> bool {
        self.apply(value).is_finite()
    }

    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Linear => value / HEADROOM,
            Self::Log => value.log10(),
        }
    }
}

pub(super) struct Axis {
    scale: Scale,
    /// The ends, with the scale applied.
    low: f64,
    high: f64,
    pub(super) ticks: Vec<Tick>,
}

impl Axis {
    /// An axis over `values`, all of which `scale` shows.
    pub(super) fn new(scale: Scale, values: impl Iterator<Item = f64> + Clone) -> Self {
        let whole = values.clone().all(|value| value.fract() == 0.0);
        let scaled = values.map(|value| scale.apply(value));
        let low = scaled.clone().reduce(f64::min).unwrap_or(0.0);
        let high = scaled.reduce(f64::max).unwrap_or(0.0);

        let size = low.abs().max(high.abs());
        let margin = match scale {
            Scale::Log if high - low < 1e-9 => 0.5,
            Scale::Linear if size < 1e-290 => 1.0 / HEADROOM,
            Scale::Linear if high - low < 1e-9 * size => 0.5 * size,
            _ => MARGIN * (high - low),
        };
        let low = low - margin;
        let high = high + margin;
        let ticks = match scale {
            Scale::Linear => ticks::linear(low * HEADROOM, high * HEADROOM, whole),
            Scale::Log => ticks::logarithmic(low, high, whole),
        };
        Self {
            scale,
            low,
            high,
            ticks,
        }
    }

    /// The pixel of `value`, on an axis drawn from `start` to `end`.
    pub(super) fn place(&self, value: f64, start: f64, end: f64) -> f64 {
        let share = (self.scale.apply(value) - self.low) / (self.high - self.low);
        start + share * (end - start)
    }
}
