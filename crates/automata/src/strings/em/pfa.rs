//! A probabilistic automaton in `f32`, and the two steps of EM on it.

use std::ops::Range;

use polyad_tensor_core::parallel::{reduce, vectorize};
use polyad_tensor_core::{Matrix, MatrixMut, MatrixRef, memory, vector};

use crate::strings::kernel::{combine_inline, dot_inline};
use crate::strings::stochastic::Component;
use crate::{Repair, Result, StochasticWa, Wa};

/// About the most symbols whose forward and backward vectors are held at once.
const CHUNK: usize = 1 << 13;

/// The weights of an automaton, or expected counts of their use. States are padded with zeros to a
/// multiple of 8, the `width`.
#[derive(Clone)]
pub(super) struct Pfa {
    pub states: usize,
    pub width: usize,
    pub initial: Vec<f32>,
    pub stop: Vec<f32>,
    /// Symbol, from, to.
    pub moves: Vec<f32>,
}

impl Pfa {
    pub(super) fn zeros(states: usize, symbols: usize) -> Result<Self> {
        let width = states.next_multiple_of(8);
        let moves = memory::zeros(&[symbols, width, width])?;
        Ok(Self {
            states,
            width,
            initial: vec![0.0; width],
            stop: vec![0.0; width],
            moves,
        })
    }

    fn symbols(&self) -> usize {
        self.moves.len() / (self.width * self.width)
    }

    #[inline(always)]
    fn block(&self, symbol: u32) -> &[f32] {
        &self.moves[symbol as usize * self.width * self.width..][..self.width * self.width]
    }

    /// `self ← keep·self + take·other`.
    pub(super) fn blend(&mut self, keep: f32, take: f32, other: &Self) {
        for (own, other) in [
            (&mut self.initial, &other.initial),
            (&mut self.stop, &other.stop),
            (&mut self.moves, &other.moves),
        ] {
            // Counts that only decay would end as slow subnormal numbers; so little is lost beside
            // the prior.
            own.iter_mut()
                .zip(other)
                .for_each(|(own, other)| *own = (keep * *own + take * other).max(1e-20));
        }
    }

    /// The M-step: the automaton of these counts, after one pseudo-count is spread over each
    /// distribution.
    pub(super) fn maximize(&self) -> Self {
        let states = self.states;
        let width = self.width;
        let tokens = (self.symbols() + 1) as f32;
        let mut pfa = self.clone();
        let prior = 1.0 / (tokens * states as f32);
        let mut totals: Vec<f64> = self
            .stop
            .iter()
            .map(|&count| f64::from(count) + 1.0)
            .collect();
        for (row, from) in self.moves.chunks_exact(width).zip((0..width).cycle()) {
            totals[from] += f64::from(row[..states].iter().sum::<f32>());
        }
        let scales: Vec<f32> = totals
            .iter()
            .enumerate()
            .map(|(q, total)| {
                if q < states {
                    total.recip() as f32
                } else {
                    0.0
                }
            })
            .collect();
        for (row, scale) in pfa.moves.chunks_exact_mut(width).zip(scales.iter().cycle()) {
            row[..states]
                .iter_mut()
                .for_each(|count| *count = (*count + prior) * scale);
            row[states..].fill(0.0);
        }
        pfa.stop
            .iter_mut()
            .zip(&scales)
            .for_each(|(count, scale)| *count = (*count + 1.0 / tokens) * scale);
        let starts = self.initial[..states].iter().sum::<f32>() + 1.0;
        pfa.initial.iter_mut().enumerate().for_each(|(q, count)| {
            *count = if q < states {
                (*count + 1.0 / states as f32) / starts
            } else {
                0.0
            }
        });
        pfa
    }

    /// The E-step: the expected counts on `strings`.
    pub(super) fn expect(&self, strings: &[&[u32]]) -> Result<Self> {
        // Each task has counts of its own, which it must earn.
        let length =
            strings.iter().map(|string| string.len() + 1).sum::<usize>() / strings.len().max(1);
        let grain = (1000 + 4 * self.symbols()) / length.max(1);
        let part = |range: Range<usize>| {
            let mut counts = Self::zeros(self.states, self.symbols())?;
            strings[range]
                .chunks(CHUNK.div_ceil(length.max(1)))
                .try_for_each(|chunk| self.add_expected(chunk, &mut counts))?;
            Ok(counts)
        };
        let mut counts = reduce(strings.len(), grain, part, |first: Result<Self>, second| {
            let mut sum = first?;
            sum.blend(1.0, 1.0, &second?);
            Ok(sum)
        })?;
        counts
            .moves
            .iter_mut()
            .zip(&self.moves)
            .for_each(|(count, weight)| *count *= weight);
        Ok(counts)
    }

    /// Adds the counts of starting and stopping, and `Σ forward ⊗ backward` for the moves. The
    /// vectors are stored by symbol, so that each symbol's sum is one matrix product.
    fn add_expected(&self, strings: &[&[u32]], counts: &mut Self) -> Result<()> {
        let width = self.width;
        let mut bounds = vec![0; self.symbols() + 1];
        strings
            .iter()
            .copied()
            .flatten()
            .for_each(|&symbol| bounds[symbol as usize + 1] += 1);
        (1..bounds.len()).for_each(|symbol| bounds[symbol] += bounds[symbol - 1]);
        let mut free = bounds.clone();
        let total = bounds[self.symbols()];
        let mut forwards = memory::zeros::<f32>(&[total, width])?;
        let mut backwards = memory::zeros::<f32>(&[total, width])?;
        let mut state = vec![0.0; width];
        let mut steps = Vec::new();
        vectorize(
            #[inline(always)]
            || {
                for string in strings {
                    state.copy_from_slice(&self.initial);
                    for &symbol in *string {
                        let slot = free[symbol as usize] * width;
                        free[symbol as usize] += 1;
                        forwards[slot..slot + width].copy_from_slice(&state);
                        steps.push((
                            symbol,
                            slot,
                            self.step(&mut state, &forwards[slot..slot + width], symbol)
                                .recip(),
                        ));
                    }
                    let ending = dot_inline(&state, &self.stop).recip();
                    for ((entry, stop), count) in
                        state.iter_mut().zip(&self.stop).zip(&mut counts.stop)
                    {
                        *count += std::mem::replace(entry, stop * ending) * stop * ending;
                    }
                    while let Some((symbol, slot, scale)) = steps.pop() {
                        let backward = &mut backwards[slot..slot + width];
                        backward
                            .iter_mut()
                            .zip(&state)
                            .for_each(|(backward, entry)| *backward = entry * scale);
                        for (entry, row) in
                            state.iter_mut().zip(self.block(symbol).chunks_exact(width))
                        {
                            *entry = dot_inline(row, backward);
                        }
                    }
                    counts
                        .initial
                        .iter_mut()
                        .zip(self.initial.iter().zip(&state))
                        .for_each(|(count, (a, b))| *count += a * b);
                }
            },
        );
        for (block, bounds) in counts
            .moves
            .chunks_exact_mut(width * width)
            .zip(bounds.windows(2))
        {
            let rows = |vectors| {
                Ok::<_, crate::Error>(
                    MatrixRef::new(total, width, vectors)?.row_range(bounds[0]..bounds[1]),
                )
            };
            MatrixMut::new(width, width, block)?.add_product(
                1.0,
                rows(&forwards)?.t(),
                rows(&backwards)?,
            );
        }
        Ok(())
    }

    /// Sets `state` to the distribution after `symbol`, and returns that symbol's probability.
    #[inline(always)]
    fn step(&self, state: &mut [f32], before: &[f32], symbol: u32) -> f32 {
        combine_inline::<f32, 32, 8>(state, before, self.block(symbol));
        let mut sums = [0.0; 8];
        state
            .as_chunks::<8>()
            .0
            .iter()
            .for_each(|chunk| (0..8).for_each(|lane| sums[lane] += chunk[lane]));
        let total: f32 = sums.iter().sum();
        let scale = total.recip();
        state.iter_mut().for_each(|entry| *entry *= scale);
        total
    }

    /// The mean log-probability of the tokens that count in held-out `pieces`.
    pub(super) fn likelihood(&self, pieces: &[(&[u32], Range<usize>)]) -> f64 {
        let part = |range: Range<usize>| {
            let mut state = vec![0.0; self.width];
            let mut before = vec![0.0; self.width];
            let mut sum = 0.0;
            vectorize(
                #[inline(always)]
                || {
                    for (piece, scored) in &pieces[range] {
                        before.copy_from_slice(&self.initial);
                        for (position, &symbol) in piece.iter().enumerate() {
                            let probability = self.step(&mut state, &before, symbol);
                            if scored.contains(&position) {
                                sum += f64::from(probability.ln());
                            }
                            std::mem::swap(&mut state, &mut before);
                        }
                        if scored.contains(&piece.len()) {
                            sum += f64::from(dot_inline(&before, &self.stop).ln());
                        }
                    }
                },
            );
            sum
        };
        let tokens: usize = pieces.iter().map(|(_, scored)| scored.len()).sum();
        reduce(pieces.len(), 200, part, |a, b| a + b) / tokens as f64
    }

    /// The distribution that it is.
    pub(super) fn to_model(&self) -> Result<StochasticWa> {
        StochasticWa::from_components(vec![self.component(1.0)?], Repair::Exact, Vec::new())
    }

    /// The automaton in `f64`, normalised there, with a total mass of `share`.
    pub(super) fn component(&self, share: f64) -> Result<Component> {
        let block = |symbol| {
            Matrix::from_fn(self.states, self.states, |i, j| {
                f64::from(self.block(symbol as u32)[i * self.width + j])
            })
        };
        let mut transitions: Vec<Matrix> =
            (0..self.symbols()).map(block).collect::<Result<_, _>>()?;
        let mut initial: Vec<f64> = vector::cast(&self.initial[..self.states]);
        let mut stop: Vec<f64> = vector::cast(&self.stop[..self.states]);
        let scales: Vec<f64> = (0..self.states)
            .map(|q| (stop[q] + transitions.iter().flat_map(|a| a.row(q)).sum::<f64>()).recip())
            .collect();
        transitions.iter_mut().for_each(|a| a.scale_rows(&scales));
        stop.iter_mut()
            .zip(&scales)
            .for_each(|(stop, scale)| *stop *= scale);
        let total: f64 = initial.iter().sum();
        vector::scale(&mut initial, share / total);
        Ok(Component {
            wa: Wa::new(initial, transitions, stop)?,
            continuation: vec![1.0; self.states],
        })
    }
}

#[cfg(test)]
mod tests {
    use polyad_tensor_core::Random;

    use crate::strings::em::start;

    #[test]
    fn expected_counts_add_up_to_the_cuts() {
        let random = &mut Random::new(0);
        // Enough strings for several tasks, and one that is longer than a chunk.
        let lengths = (0..600).map(|n| n % 9).chain([10_000]);
        let strings =
            Vec::from_iter(lengths.map(|length| {
                Vec::from_iter((0..length).map(|_| (3.0 * random.uniform()) as u32))
            }));
        let strings = Vec::from_iter(strings.iter().map(Vec::as_slice));
        let check = |counts: &[f32], expected: usize| {
            let total: f64 = counts.iter().copied().map(f64::from).sum();
            assert!(
                (total / expected as f64 - 1.0).abs() < 1e-4,
                "{total} for {expected}"
            );
        };
        for states in [1, 5, 8, 43] {
            let pfa = start::random(states, 3, random).unwrap().maximize();
            let counts = pfa.expect(&strings).unwrap();
            check(&counts.initial, strings.len());
            check(&counts.stop, strings.len());
            for symbol in 0..3 {
                check(
                    counts.block(symbol),
                    strings
                        .iter()
                        .copied()
                        .flatten()
                        .filter(|&&found| found == symbol)
                        .count(),
                );
            }
        }
    }
}
