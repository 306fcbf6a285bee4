//! What the outputs are to predict, and the loss if they miss it.

use polyad_optim::softmax;
use polyad_tensor_core::Matrix;

/// The targets of all samples.
pub(super) enum Targets<'a> {
    /// Numbers of unit variance, with a row for each sample. The loss is half the squared error.
    Numbers(Matrix),
    /// Classes from 0 to `count − 1`. The loss is the cross-entropy.
    Classes { labels: &'a [u32], count: usize },
}

impl Targets<'_> {
    /// The number of outputs. Two classes need only one, the log-odds of the second.
    pub(super) fn outputs(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.cols(),
            Self::Classes { count: 2, .. } => 1,
            Self::Classes { count, .. } => *count,
        }
    }

    /// The loss of these `outputs` for `sample`. They are replaced by its gradient.
    pub(super) fn loss(&self, sample: usize, outputs: &mut [f64]) -> f64 {
        match self {
            Self::Numbers(numbers) => {
                let mut squares = 0.0;
                for (output, target) in outputs.iter_mut().zip(numbers.row(sample)) {
                    *output -= target;
                    squares += *output * *output;
                }
                0.5 * squares
            }
            Self::Classes { labels, count: 2 } => {
                let mut pair = [0.0, outputs[0]];
                let loss = cross_entropy(&mut pair, labels[sample]);
                outputs[0] = pair[1];
                loss
            }
            Self::Classes { labels, .. } => cross_entropy(outputs, labels[sample]),
        }
    }

    /// The mean loss as it is reported: for numbers, the mean squared error.
    pub(super) fn reported(&self, loss: f64) -> f64 {
        match self {
            Self::Numbers(numbers) => 2.0 * loss / numbers.cols() as f64,
            Self::Classes { .. } => loss,
        }
    }

    /// The second derivative of the loss of `sample` along a `direction` of unit length, where its
    /// gradient is `slopes`.
    pub(super) fn curvature(&self, sample: usize, slopes: &[f64], direction: &[f64]) -> f64 {
        if let Self::Numbers(_) = self {
            return 1.0;
        }
        let mut mean = 0.0;
        let mut square = 0.0;
        for (output, step) in direction.iter().enumerate() {
            let probability = self.probability(sample, slopes, output);
            mean += probability * step;
            square += probability * step * step;
        }
        (square - mean * mean).max(0.0)
    }

    /// The same along one `output`.
    pub(super) fn output_curvature(&self, sample: usize, slopes: &[f64], output: usize) -> f64 {
        if let Self::Numbers(_) = self {
            return 1.0;
        }
        let probability = self.probability(sample, slopes, output);
        (probability * (1.0 - probability)).max(0.0)
    }

    fn probability(&self, sample: usize, slopes: &[f64], output: usize) -> f64 {
        let class = output + usize::from(slopes.len() == 1);
        slopes[output] + f64::from(self.class(sample) == Some(class))
    }

    pub(super) fn class(&self, sample: usize) -> Option<usize> {
        match self {
            Self::Numbers(_) => None,
            Self::Classes { labels, .. } => Some(labels[sample] as usize),
        }
    }

    /// The best constant outputs for the samples `rows`.
    pub(super) fn constant(&self, rows: &[usize]) -> Vec<f64> {
        match self {
            Self::Numbers(numbers) => {
                let total = |column| rows.iter().map(|&row| numbers[[row, column]]).sum::<f64>();
                let mean = |column| total(column) / rows.len() as f64;
                (0..numbers.cols()).map(mean).collect()
            }
            Self::Classes { labels, count } => {
                let sizes = class_sizes(rows.iter().map(|&row| labels[row]), *count);
                // A fold may lack a class.
                let logs = Vec::from_iter(sizes.iter().map(|&size| (size as f64).max(0.01).ln()));
                match logs[..] {
                    [first, second] => vec![second - first],
                    _ => logs,
                }
            }
        }
    }
}

/// How many of `labels` are of each of `count` classes.
pub(super) fn class_sizes(labels: impl IntoIterator<Item = u32>, count: usize) -> Vec<usize> {
    let mut sizes = vec![0; count];
    for label in labels {
        sizes[label as usize] += 1;
    }
    sizes
}

fn cross_entropy(outputs: &mut [f64], class: u32) -> f64 {
    let own = outputs[class as usize];
    let loss = softmax(outputs) - own;
    outputs[class as usize] -= 1.0;
    loss
}
