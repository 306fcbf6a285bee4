//! Conversions to and from other array libraries. None copies, unless its doc says so.

#[cfg(feature = "faer-0_24")]
mod faer_0_24;
#[cfg(feature = "ndarray-0_17")]
mod ndarray_0_17;
