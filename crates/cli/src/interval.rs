//! `--interval`: the share of outcomes that a prediction interval covers.

use polyad_catalog::Call;

pub(crate) fn share(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(value) if 0.0 < value && value < 1.0 => Ok(value),
        _ => Err("expected a number between 0 and 1, such as 0.9"),
    }
}

/// `call` with the `share` that `--interval` gave, if any.
pub(crate) fn with_coverage(call: Call<'_>, share: Option<f64>) -> Call<'_> {
    share
        .into_iter()
        .fold(call, |call, share| call.with_param("coverage", share))
}
