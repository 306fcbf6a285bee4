//! Round values along an axis, and their labels.

/// The most intervals between ticks.
const INTERVALS: f64 = 7.0;

pub(super) struct Tick {
    pub(super) value: f64,
    pub(super) label: String,
}

/// Multiples of 1, 2 or 5 times a power of ten from `low` to `high`; only integers if `whole`.
pub(super) fn linear(low: f64, high: f64, whole: bool) -> Vec<Tick> {
    let low = low.max(f64::MIN);
    let high = high.min(f64::MAX);
    let least = (high / INTERVALS - low / INTERVALS).max(if whole { 1.0 } else { 1e-300 });
    let decade = least.log10().floor() as i32;
    let (digit, power) = [(1, decade), (2, decade), (5, decade)]
        .into_iter()
        .find(|&(digit, power)| decimal(digit, power) >= least)
        .unwrap_or((1, decade + 1));
    let step = decimal(digit, power);

    let plain = (1e-3..1e6).contains(&low.abs().max(high.abs()));
    let decimals = (-power).max(0) as usize;
    ((low / step).ceil() as i64..=(high / step).floor() as i64)
        .map(|multiple| {
            let value = decimal(multiple * digit, power);
            let label = if plain {
                format!("{value:.decimals$}")
            } else if multiple == 0 {
                "0".to_owned()
            } else {
                format!("{value:e}")
            };
            Tick { value, label }
        })
        .collect()
}

/// Ticks from `10^low` to `10^high`: at decades, at 1, 2 and 5 times them, or evenly spaced,
/// whichever the range has room for.
pub(super) fn logarithmic(low: f64, high: f64, whole: bool) -> Vec<Tick> {
    let digits: &[i64] = if high - low > 2.7 { &[1] } else { &[1, 2, 5] };
    let stride = ((high - low) / (INTERVALS + 1.0)).ceil().max(1.0) as i32;
    let values: Vec<f64> = (low.floor() as i32..=high.floor() as i32)
        .filter(|power| power % stride == 0)
        .flat_map(|power| digits.iter().map(move |&digit| decimal(digit, power)))
        .filter(|value| (low..=high).contains(&value.log10()))
        .collect();
    if values.len() < 3 && high - low < 2.0 {
        let mut ticks = linear(10f64.powf(low), 10f64.powf(high), whole);
        ticks.retain(|tick| tick.value > 0.0);
        return ticks;
    }
    let plain = values.iter().all(|value| (1e-4..=1e5).contains(value));
    let tick = |value: f64| {
        let label = if plain || value == 1.0 {
            format!("{value}")
        } else {
            format!("{value:e}")
        };
        Tick { value, label }
    };
    values.into_iter().map(tick).collect()
}

/// The number nearest to `digits · 10^power`. A product would print as 0.30000000000000004.
fn decimal(digits: i64, power: i32) -> f64 {
    format!("{digits}e{power}").parse().unwrap_or(f64::NAN)
}
