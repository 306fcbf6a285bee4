//! The floating-point formats that Rust has no type for.

/// IEEE half precision: a sign, 5 bits of exponent and 10 of fraction.
pub(super) fn half(bits: u16) -> f64 {
    let exponent = i32::from(bits >> 10 & 0x1f);
    let fraction = bits & 0x3ff;
    let size = match exponent {
        0 => f64::from(fraction) * power_of_two(-24),
        0x1f if fraction == 0 => f64::INFINITY,
        0x1f => f64::NAN,
        _ => f64::from(fraction | 0x400) * power_of_two(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

/// The x87 long double in the low 80 bits: a sign, 15 bits of exponent and 64 of significand.
/// `None` if it is finite but beyond `f64`.
pub(super) fn extended(bits: u128) -> Option<f64> {
    let exponent = (bits >> 64 & 0x7fff) as i32;
    let significand = bits as u64;
    let size = match exponent {
        0x7fff if significand << 1 == 0 => f64::INFINITY,
        0x7fff => f64::NAN,
        _ => {
            // In two steps, as the whole power may be out of range when the product is not.
            let power = (exponent - 16383 - 63).clamp(-2000, 2000);
            let size =
                significand as f64 * power_of_two(power / 2) * power_of_two(power - power / 2);
            size.is_finite().then_some(size)?
        }
    };
    Some(if bits >> 79 & 1 == 1 { -size } else { size })
}

/// `2^power`, exactly, for a power from -1022 to 1023.
fn power_of_two(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}
