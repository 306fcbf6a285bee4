//! The spectral start. The ordinary weighted automaton of a trace holds each irreducible block of
//! size `d` exactly `d` times, and an eigenvector of a combination of its matrices generates one
//! copy.

use polyad_tensor_core::{Matrix, Observer, Random, linalg, vector};

use super::algebra::beside;
use super::necklaces::{Necklace, Necklaces, misfit, weighted_values};
use super::{CircularStart, CircularWa};
use crate::{Result, Strings, Wa};

const COMBINATIONS: usize = 10;
/// How many eigenvectors of each combination are tried.
const EIGENVECTORS: usize = 16;
/// Candidates are compared on so many of the shortest necklaces.
const JUDGES: usize = 200;
/// The Hankel block needs no more rows than this for each unit of its rank.
const OVERSAMPLING: usize = 4;
/// A smaller share is rounding: of the singular values of an orbit, or of a block's values.
const NEGLIGIBLE: f64 = 1e-6;

/// The start, or why there is none.
pub(super) fn start(
    data: &Necklaces,
    states: usize,
    random: &mut Random,
    observer: &Observer,
) -> Result<Result<CircularWa, CircularStart>> {
    let growth = data.growth();
    let Some(regular) = ordinary(data, states, growth)? else {
        return Ok(Err(CircularStart::MissingStrings));
    };
    let judges = &data.list[..data.list.len().min(JUDGES)];
    let mut candidates = Vec::new();
    let mut blocks = Vec::new();
    for round in 0..COMBINATIONS {
        observer.report("spectral start", round, COMBINATIONS, None)?;
        let element = combination(&regular, random)?;
        let Ok(vectors) = linalg::real_eigenvectors(element.view()) else {
            continue;
        };
        let mut order = Vec::from_iter(0..vectors.cols());
        random.shuffle(&mut order);
        for j in order.into_iter().take(EIGENVECTORS) {
            let mut v = vectors.view().column(j);
            if !vector::normalize(&mut v).is_normal() {
                continue;
            }
            let (span, closed) = orbit(&regular, v, states)?;
            let block = regular.projected(&span)?.scaled(growth)?;
            if block.states() == states {
                candidates.push(block.clone());
            }
            if closed {
                blocks.push(block);
            }
        }
    }
    candidates.extend(assemble(blocks, judges, states)?);
    let judged = candidates
        .into_iter()
        .map(|model| (misfit(&model, judges), model));
    let best = judged
        .filter(|(misfit, _)| misfit.is_finite())
        .min_by(|a, b| a.0.total_cmp(&b.0));
    Ok(best.map(|(_, model)| model).ok_or(CircularStart::NoBlocks))
}

/// The matrices of the weighted automaton of `f / growthᵐ`, if enough short strings have values.
/// The empty string has the trace of the identity.
fn ordinary(data: &Necklaces, states: usize, growth: f64) -> Result<Option<CircularWa>> {
    let symbols = data.symbols.len();
    let complete = data.complete_length();
    let rank = if symbols == 1 {
        states
    } else {
        states * states
    };
    if complete < 3 {
        return Ok(None);
    }
    let mut length = 1;
    let mut rows = 1 + symbols;
    while 2 * length + 3 <= complete && rows < OVERSAMPLING * rank {
        (length, rows) = (length + 1, 1 + symbols * rows);
    }
    let function = |word: &[u32]| {
        data.value(word).map_or(states as f64, |value| {
            value / growth.powi(word.len() as i32)
        })
    };
    let basis = Strings::up_to(symbols, length)?;
    // Values of wildly different sizes can overflow here, and then give no start.
    let Ok(wa) = Wa::from_function(function, &basis, &basis, None) else {
        return Ok(None);
    };
    if wa.states() == rows && rows < rank {
        return Ok(None);
    }
    let kept = 0..wa.states().min(rank);
    let leading = |a: &Matrix| {
        a.view()
            .row_range(kept.clone())
            .columns(kept.clone())
            .to_matrix()
    };
    CircularWa::new(wa.transitions().iter().map(leading).collect()).map(Some)
}

/// A random combination of the products of one and of two matrices.
fn combination(model: &CircularWa, random: &mut Random) -> Result<Matrix> {
    let mut draw = || model.random_combination(random);
    let mut sum = draw()?;
    let left = draw()?;
    let right = draw()?;
    sum.view_mut().add_product(1.0, left.view(), right.view());
    Ok(sum)
}

/// At most `most` leading directions of the images of `v` under short words, and whether those are
/// all.
fn orbit(model: &CircularWa, v: Vec<f64>, most: usize) -> Result<(Matrix, bool)> {
    let size = v.len();
    let mut images = Matrix::from_vec(size, 1, v)?;
    for _ in 0..(most - 1).max(3) {
        let mut parts = model
            .transitions()
            .iter()
            .map(|m| m.view().matmul(images.view()))
            .collect::<Result<Vec<_>, _>>()?;
        let cols = images.cols();
        parts.push(images);
        // The triangle has the same left singular pairs, and at most `size` columns.
        images = linalg::qr(beside(&parts, size, cols)?.t())?
            .r
            .t()
            .to_matrix();
        vector::normalize(images.as_mut_slice());
    }
    let svd = linalg::svd(images.view())?;
    let rank = svd
        .values
        .iter()
        .take_while(|&&value| value > NEGLIGIBLE * svd.values[0])
        .count();
    Ok((
        svd.u.view().columns(0..rank.min(most)).to_matrix(),
        rank <= most,
    ))
}

/// The sum of the distinct blocks, each as often as fits the values best, if it has at most
/// `states` states. Smaller blocks come first, so that a sum of blocks already taken is seen to add
/// nothing.
fn assemble(
    mut blocks: Vec<CircularWa>,
    judges: &[Necklace],
    states: usize,
) -> Result<Option<CircularWa>> {
    blocks.sort_by_key(CircularWa::states);
    let targets = Vec::from_iter(
        judges
            .iter()
            .map(|necklace| necklace.weight * necklace.value),
    );
    let mut distinct = Vec::new();
    let mut directions = Vec::<Vec<f64>>::new();
    for block in blocks {
        let values = weighted_values(&block, judges);
        let mut new = values.clone();
        for direction in directions.iter().chain(&directions) {
            let overlap = vector::dot(direction, &new);
            vector::add_scaled(&mut new, -overlap, direction);
        }
        if vector::normalize(&mut new)
            > NEGLIGIBLE * vector::norm(&values).max(vector::norm(&targets))
        {
            directions.push(new);
            distinct.push((block, values));
        }
    }
    let Some((first, _)) = distinct.first() else {
        return Ok(None);
    };
    let design = Matrix::from_fn(judges.len(), distinct.len(), |i, j| distinct[j].1[i])?;
    let multiplicities = linalg::pseudo_inverse(design.view())?
        .view()
        .matvec(&targets)?;
    let mut sum = CircularWa::zero(first.alphabet_size(), 0)?;
    for ((block, _), multiplicity) in distinct.iter().zip(multiplicities) {
        for _ in 0..multiplicity.round() as usize {
            if sum.states() + block.states() > states {
                return Ok(None);
            }
            sum = sum.sum(block)?;
        }
    }
    sum.sum(&CircularWa::zero(
        sum.alphabet_size(),
        states - sum.states(),
    )?)
    .map(Some)
}
