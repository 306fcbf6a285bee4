//! A measured number and the bound that it should keep: a guard, or evidence about a claim.

use std::fmt;

#[derive(Debug, Clone)]
pub(crate) struct Check {
    pub(crate) statement: String,
    pub(crate) measured: f64,
    pub(crate) bound: Bound,
}

#[derive(Debug, Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Bound {
    AtMost(f64),
    AtLeast(f64),
    /// Strictly less, for "better than", which a tie does not satisfy.
    Below(f64),
    CloseTo {
        target: f64,
        tolerance: f64,
    },
}

impl Check {
    pub(crate) fn holds(&self) -> bool {
        let slack = match self.bound {
            Bound::Below(bound) if self.measured == bound => return false,
            Bound::AtMost(bound) | Bound::Below(bound) => bound - self.measured,
            Bound::AtLeast(bound) => self.measured - bound,
            Bound::CloseTo { target, tolerance } => tolerance - (self.measured - target).abs(),
        };
        slack.is_finite() && slack >= 0.0
    }

    /// The measured number, with enough digits to compare it with the bound.
    pub(crate) fn measured_text(&self) -> String {
        rounded(self.measured, self.bound.digits())
    }
}

impl Bound {
    /// Four significant digits, or as many as reach two places beyond the tolerance.
    fn digits(self) -> usize {
        match self {
            Self::CloseTo { target, tolerance } => {
                ((target / tolerance).abs().log10().ceil() + 2.0).clamp(4.0, 16.0) as usize
            }
            Self::AtMost(_) | Self::AtLeast(_) | Self::Below(_) => 4,
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |value| rounded(value, self.digits());
        match *self {
            Self::AtMost(bound) => write!(f, "≤ {}", show(bound)),
            Self::Below(bound) => write!(f, "< {}", show(bound)),
            Self::AtLeast(bound) => write!(f, "≥ {}", show(bound)),
            Self::CloseTo { target, tolerance } => {
                write!(f, "{} ± {}", show(target), rounded(tolerance, 2))
            }
        }
    }
}

/// `value` to so many significant digits, without trailing zeros.
fn rounded(value: f64, digits: usize) -> String {
    let decimals = digits.saturating_sub(1);
    let value: f64 = format!("{value:.decimals$e}").parse().unwrap_or(value);
    if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(measured: f64, bound: Bound) -> Check {
        Check {
            statement: String::new(),
            measured,
            bound,
        }
    }

    fn close_to(target: f64, tolerance: f64) -> Bound {
        Bound::CloseTo { target, tolerance }
    }

    #[test]
    fn checks_hold_up_to_their_bound_and_no_further() {
        let cases = [
            (Bound::AtMost(1.0), 1.0, 1.001),
            (Bound::AtLeast(1.0), 1.0, 0.999),
            (Bound::Below(1.0), 0.999, 1.0),
            (close_to(1.0, 0.5), 1.5, 1.501),
            (close_to(1.0, 0.5), 0.5, 0.499),
        ];
        for (bound, inside, outside) in cases {
            assert!(check(inside, bound).holds());
            for bad in [outside, f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
                assert!(!check(bad, bound).holds(), "{bad} {bound}");
            }
        }
        assert!(!check(0.0, Bound::AtMost(f64::NAN)).holds());
    }

    #[test]
    fn the_digits_shown_follow_the_tolerance() {
        let tight = check(0.123456789012, close_to(0.1234568, 1e-6));
        assert_eq!(tight.measured_text(), "0.12345679");
        assert_eq!(tight.bound.to_string(), "0.1234568 ± 1e-6");
        assert_eq!(
            check(0.123456, Bound::AtMost(1.0)).measured_text(),
            "0.1235"
        );
    }
}
