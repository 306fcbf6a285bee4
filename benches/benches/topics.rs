//! The time and the memory of LDA on a million documents.

use anyhow::Result;
use peak_alloc::PeakAlloc;
use polyad_moments::Topics;
use polyad_tensor_core::Random;
use xtask::corpus::{draw, sparse_topics};
use xtask::measure::timed;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn main() -> Result<()> {
    let random = &mut Random::new(0);
    let counts = draw(
        &sparse_topics(20, 50_000, random)?,
        1.0,
        1_000_000,
        50,
        random,
    )?
    .0;
    let (fit, time) = timed(|| Topics::params(20).fit(&counts))?;
    let peak = ALLOCATOR.peak_usage_as_gb();
    let score = fit.model.score(&counts.filter(|index| index < 10_000))?;
    println!(
        "a million documents of 50 tokens, 50,000 words, 20 topics: {time:.1?}, peak {peak:.2} GB \
         with the input; {score:.0?}"
    );
    Ok(())
}
