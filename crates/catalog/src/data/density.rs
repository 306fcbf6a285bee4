//! How large a sparse tensor may be and still be made dense.

use anyhow::{Result, ensure};
use polyad_tensor_core::ShapeDisplay;

/// A tensor that stores one entry in so many is computed with as a dense one.
pub(super) const FILL: f64 = 20.0;
/// So is one of so few entries.
pub(super) const TINY: f64 = (1 << 14) as f64;
/// A method that needs a dense tensor may have so many entries more than a well-filled one has.
const SMALL: f64 = (1 << 26) as f64;

/// The number of entries of a dense tensor of this `shape`.
pub(crate) fn cells(shape: &[usize]) -> f64 {
    shape.iter().map(|&size| size as f64).product()
}

/// Refuses to make a tensor dense that is far larger than its `listed` entries.
pub(super) fn check_small(shape: &[usize], listed: usize) -> Result<()> {
    ensure!(
        cells(shape) <= SMALL + FILL * listed as f64,
        "this needs a dense tensor, but a sparse one of shape {} with {listed} entries is too large for that; CP takes it as it is, and so does Tucker if it has no gaps",
        ShapeDisplay(shape)
    );
    Ok(())
}
