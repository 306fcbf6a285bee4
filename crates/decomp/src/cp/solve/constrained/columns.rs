//! The constraints on one column, each as the map from its free problem to its allowed solution.

use super::smooth::Roughness;
use super::system::Column;

/// The steps that reconcile smoothness with the other constraints.
const SPLITTING_STEPS: usize = 60;

/// All that is asked of one column.
pub(super) struct Demands<'a> {
    pub nonnegative: bool,
    pub unimodal: bool,
    /// The objective has `2·threshold·‖a‖₁` added.
    pub threshold: f64,
    /// And this weight times the column's roughness.
    pub smoothing: Option<(&'a Roughness, f64)>,
}

/// Neighbouring entries that share one value.
#[derive(Clone, Copy)]
struct Block {
    len: usize,
    curvature: f64,
    pull: f64,
}

impl Demands<'_> {
    /// An allowed column that is at least as good as the allowed `current` one.
    pub(super) fn solve(&self, column: &Column, current: Vec<f64>) -> Vec<f64> {
        let Some((roughness, weight)) = self.smoothing else {
            return self.shape(column);
        };
        if !self.nonnegative && !self.unimodal && self.threshold == 0.0 {
            return roughness
                .factor(&column.curvatures, weight)
                .solve(column.pulls.clone());
        }
        let found = self.split(column, roughness, weight);
        if self.objective(column, &found) <= self.objective(column, &current) {
            found
        } else {
            current
        }
    }

    /// The best value for a block: thresholded softly, and cut off at zero.
    fn value(&self, block: Block) -> f64 {
        let size = (block.pull.abs() - block.len as f64 * self.threshold).max(0.0);
        if size == 0.0 || (self.nonnegative && block.pull < 0.0) {
            return 0.0;
        }
        size.copysign(block.pull) / block.curvature
    }

    /// The exact solution without smoothing.
    fn shape(&self, column: &Column) -> Vec<f64> {
        let entries = column.curvatures.iter().zip(&column.pulls);
        let entries = entries.map(|(&curvature, &pull)| Block {
            len: 1,
            curvature,
            pull,
        });
        if !self.unimodal {
            return entries.map(|entry| self.value(entry)).collect();
        }
        let len = entries.len();
        let (_, rising) = self.rising(entries.clone());
        let (_, falling) = self.rising(entries.clone().rev());
        let gain = |split: usize| rising[split] + falling[len - split];
        let split = (0..=len)
            .max_by(|&a, &b| gain(a).total_cmp(&gain(b)))
            .unwrap_or(0);
        let (mut blocks, _) = self.rising(entries.clone().take(split));
        let (tail, _) = self.rising(entries.skip(split).rev());
        blocks.extend(tail.into_iter().rev());
        let values = |block: Block| std::iter::repeat_n(self.value(block), block.len);
        blocks.into_iter().flat_map(values).collect()
    }

    /// The best rising column, by pooling adjacent violators, and by how much the best rising start
    /// of each length lowers the objective.
    fn rising(&self, entries: impl Iterator<Item = Block>) -> (Vec<Block>, Vec<f64>) {
        let mut blocks: Vec<Block> = Vec::new();
        let mut gains = vec![0.0];
        for mut block in entries {
            while let Some(last) = blocks.pop_if(|last| self.value(*last) > self.value(block)) {
                block.len += last.len;
                block.curvature += last.curvature;
                block.pull += last.pull;
            }
            let before = gains[gains.len() - block.len];
            gains.push(before + block.curvature * self.value(block).powi(2));
            blocks.push(block);
        }
        (blocks, gains)
    }

    /// Alternates between smoothing and shaping (ADMM), and ends on a shaped column.
    fn split(&self, column: &Column, roughness: &Roughness, weight: f64) -> Vec<f64> {
        let len = column.pulls.len();
        // The coupling lies between the curvature of the misfit and the highest of the roughness.
        let mean = column.curvatures.iter().sum::<f64>() / len as f64;
        let coupling = (mean * (mean + weight)).sqrt();
        let coupled = Vec::from_iter(
            column
                .curvatures
                .iter()
                .map(|curvature| curvature + coupling),
        );
        let smoother = roughness.factor(&coupled, weight);
        let mut shaped = roughness
            .factor(&column.curvatures, weight)
            .solve(column.pulls.clone());
        let mut dual = vec![0.0; len];
        let mut nearest = Column {
            curvatures: vec![coupling; len],
            pulls: vec![0.0; len],
        };
        for _ in 0..SPLITTING_STEPS {
            let pulls = (0..len).map(|i| column.pulls[i] + coupling * (shaped[i] - dual[i]));
            let smooth = smoother.solve(pulls.collect());
            (0..len).for_each(|i| nearest.pulls[i] = coupling * (smooth[i] + dual[i]));
            shaped = self.shape(&nearest);
            (0..len).for_each(|i| dual[i] += smooth[i] - shaped[i]);
        }
        shaped
    }

    fn objective(&self, column: &Column, values: &[f64]) -> f64 {
        let term = |(i, value): (usize, &f64)| {
            value * (column.curvatures[i] * value - 2.0 * column.pulls[i])
                + 2.0 * self.threshold * value.abs()
        };
        let rough = self
            .smoothing
            .map_or(0.0, |(roughness, weight)| weight * roughness.of(values));
        values.iter().enumerate().map(term).sum::<f64>() + rough
    }
}
