//! Synthetic documents.

use anyhow::Result;
use polyad_moments::Counts;
use polyad_tensor_core::{Matrix, Random};

/// `count` distributions over `size` words, each with most of its mass on a few in a hundred.
///
/// # Errors
/// Too many for memory.
pub fn sparse_topics(count: usize, size: usize, random: &mut Random) -> Result<Matrix> {
    let mut topics = Matrix::from_fn(count, size, |_, _| {
        random.uniform().powi(20) * -(1.0 - random.uniform()).ln()
    })?;
    topics.scale_rows(&Vec::from_iter(
        topics
            .iter_rows()
            .map(|row| row.iter().sum::<f64>().recip()),
    ));
    Ok(topics)
}

/// Documents of `length` tokens under LDA with even weights, and the topic of each one's first
/// token.
///
/// # Errors
/// Topics without words.
pub fn draw(
    topics: &Matrix,
    concentration: f64,
    count: usize,
    length: usize,
    random: &mut Random,
) -> Result<(Counts, Vec<u32>)> {
    let mut totals = topics.clone();
    totals
        .iter_rows_mut()
        .for_each(|row| (1..row.len()).for_each(|word| row[word] += row[word - 1]));
    let mut counts = Counts::new(topics.cols())?;
    let mut firsts = Vec::new();
    for _ in 0..count {
        // Pólya's urn: a token takes a fresh topic, or that of an earlier one.
        let mut drawn = vec![random.below(topics.rows())];
        (1..length).for_each(|n| {
            drawn.push(
                if random.uniform() * (concentration + n as f64) < concentration {
                    random.below(topics.rows())
                } else {
                    drawn[random.below(n)]
                },
            )
        });
        firsts.push(drawn[0] as u32);
        counts.push(drawn.iter().map(|&topic| (topic, random.uniform())).map(
            |(topic, share)| {
                (
                    totals
                        .row(topic)
                        .partition_point(|&total| total < share)
                        .min(topics.cols() - 1) as u32,
                    1,
                )
            },
        ))?;
    }
    Ok((counts, firsts))
}
