//! How the time and the memory of a Stein classifier grow with the samples.

use anyhow::Result;
use peak_alloc::PeakAlloc;
use polyad_moments::{SteinClassifier, SteinFeatures};
use xtask::data::{Store, mnist};
use xtask::measure::timed;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn main() -> Result<()> {
    let store = Store::from_env();
    if !store.has(&mnist::SET) {
        println!("skipped; run `cargo xtask reproduce mnist --download` for its data");
        return Ok(());
    }
    let (x, y) = mnist::read(&store.folder(&mnist::SET), "train")?;
    for count in [y.len() / 4, y.len() / 2, y.len()] {
        let before = ALLOCATOR.current_usage_as_mb();
        ALLOCATOR.reset_peak_usage();
        let (_, time) = timed(|| {
            SteinClassifier::params(SteinFeatures::params(300).dimensions(50))
                .ridge(60.0 / count as f64)
                .fit(x.view().row_range(0..count), &y[..count])
        })?;
        println!(
            "{count} images: {time:.2?}, {:.1} MB beyond the input",
            ALLOCATOR.peak_usage_as_mb() - before
        );
    }
    Ok(())
}
