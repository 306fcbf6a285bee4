//! The squared error of a network, and its gradient by back-propagation through time.

use polyad_tensor_core::parallel::reduce;
use polyad_tensor_core::{Matrix, MatrixMut, MatrixRef, Result, Tensor, vector};

use super::examples::{Example, Examples};
use crate::{Activation, Rnn2};

/// The sequences that take their steps together.
const PANEL: usize = 128;

/// A point lists the initial state, the transitions and the outputs.
pub(super) fn pack(model: &Rnn2) -> Vec<f64> {
    [
        &model.initial[..],
        model.transitions.as_slice(),
        model.outputs.as_slice(),
    ]
    .concat()
}

/// The squared error on the prefixes up to a horizon, over that of answering 0.
pub(super) struct Problem<'a> {
    /// The longest first, so that those still running are always the first few.
    examples: Vec<&'a Example>,
    horizon: usize,
    sizes: [usize; 3],
    activation: Activation,
    unit: f64,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        all: &'a Examples,
        states: usize,
        activation: Activation,
        horizon: usize,
    ) -> Self {
        let examples = Vec::from_iter(all.list.iter().filter(|example| example.first() <= horizon));
        let targets = examples.iter().flat_map(|&example| {
            (example.first()..=horizon.min(example.inputs.rows()))
                .filter_map(|length| example.target(length))
        });
        let unit = targets
            .flatten()
            .fold(0.0, |norm: f64, target| norm.hypot(*target))
            .max(f64::MIN_POSITIVE);
        Self {
            examples,
            horizon,
            sizes: [states, all.inputs, all.outputs],
            activation,
            unit,
        }
    }

    pub(super) fn unpack(&self, point: &[f64]) -> crate::Result<Rnn2> {
        let [states, inputs, _] = self.sizes;
        let (initial, transitions, outputs) = self.parts(point)?;
        Rnn2::new(
            initial.to_vec(),
            Tensor::from_vec(
                &[states, inputs, states],
                transitions.to_matrix().into_vec(),
            )?,
            outputs.to_matrix(),
            self.activation,
        )
    }

    fn parts<'p>(&self, point: &'p [f64]) -> Result<(&'p [f64], MatrixRef<'p>, MatrixRef<'p>)> {
        let [states, inputs, outputs] = self.sizes;
        let (initial, rest) = point.split_at(self.sizes[0]);
        let (transitions, last) = rest.split_at(states * inputs * states);
        Ok((
            initial,
            MatrixRef::new(states * inputs, states, transitions)?,
            MatrixRef::new(states, outputs, last)?,
        ))
    }

    pub(super) fn loss(&self, point: &[f64]) -> Result<f64> {
        Ok(self.sum(point, false)?.0)
    }

    pub(super) fn gradient(&self, point: &[f64]) -> Result<(f64, Vec<f64>)> {
        self.sum(point, true)
    }

    fn sum(&self, point: &[f64], backward: bool) -> Result<(f64, Vec<f64>)> {
        let part = |range: std::ops::Range<usize>| {
            let mut gradient = vec![0.0; if backward { point.len() } else { 0 }];
            let loss = self.examples[range]
                .chunks(PANEL)
                .map(|panel| self.add(panel, point, &mut gradient))
                .sum::<Result<f64>>()?;
            Ok((loss, gradient))
        };
        reduce(
            self.examples.len(),
            PANEL,
            part,
            |first: Result<_>, second| {
                let (loss, mut gradient) = first?;
                let (more, slopes) = second?;
                vector::add_scaled(&mut gradient, 1.0, &slopes);
                Ok((loss + more, gradient))
            },
        )
    }

    /// The loss of a panel. Adds to `gradient`, unless that is empty.
    fn add(&self, panel: &[&Example], point: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let [n, d, p] = self.sizes;
        let (initial, transitions, outputs) = self.parts(point)?;
        let mut states = vec![Matrix::from_fn(panel.len(), n, |_, j| initial[j])?];
        let mut products = Vec::new();
        for t in 0..self.horizon.min(panel[0].inputs.rows()) {
            let mut pairs = Matrix::zeros(
                panel.partition_point(|example| example.inputs.rows() > t),
                n * d,
            )?;
            for ((pairs, state), example) in
                pairs.iter_rows_mut().zip(states[t].iter_rows()).zip(panel)
            {
                for (pairs, h) in pairs.chunks_exact_mut(d).zip(state) {
                    pairs
                        .iter_mut()
                        .zip(example.inputs.row(t))
                        .for_each(|(pair, x)| *pair = h * x);
                }
            }
            let mut next = pairs.view().matmul(transitions)?;
            next.as_mut_slice()
                .iter_mut()
                .for_each(|entry| *entry = self.activation.apply(*entry));
            states.push(next);
            products.push(pairs);
        }

        let mut loss = 0.0;
        let mut later = Matrix::zeros(0, n * d)?;
        for (t, state) in states.iter().enumerate().rev() {
            let mut slopes = Matrix::zeros(state.rows(), n)?;
            if panel[..state.rows()]
                .iter()
                .any(|example| example.first() <= t)
            {
                let mut errors = state.view().matmul(outputs)?;
                for (errors, example) in errors.iter_rows_mut().zip(panel) {
                    let Some(target) = example.target(t) else {
                        errors.fill(0.0);
                        continue;
                    };
                    for (error, target) in errors.iter_mut().zip(target) {
                        let relative = (*error - target) / self.unit;
                        (loss, *error) = (loss + relative * relative, 2.0 * relative / self.unit);
                    }
                }
                if !gradient.is_empty() {
                    MatrixMut::new(n, p, &mut gradient[n + n * d * n..])?.add_product(
                        1.0,
                        state.t(),
                        errors.view(),
                    );
                    slopes.view_mut().assign_product(errors.view(), outputs.t());
                }
            }
            if gradient.is_empty() {
                continue;
            }
            for ((slopes, later), example) in
                slopes.iter_rows_mut().zip(later.iter_rows()).zip(panel)
            {
                for (slope, later) in slopes.iter_mut().zip(later.chunks_exact(d)) {
                    *slope += later
                        .iter()
                        .zip(example.inputs.row(t))
                        .map(|(later, x)| later * x)
                        .sum::<f64>();
                }
            }
            if t == 0 {
                slopes
                    .iter_rows()
                    .for_each(|slopes| vector::add_scaled(&mut gradient[..n], 1.0, slopes));
            } else {
                slopes
                    .as_mut_slice()
                    .iter_mut()
                    .zip(state.as_slice())
                    .for_each(|(slope, &h)| *slope *= self.activation.slope(h));
                MatrixMut::new(n * d, n, &mut gradient[n..n + n * d * n])?.add_product(
                    1.0,
                    products[t - 1].t(),
                    slopes.view(),
                );
                later = slopes.view().matmul(transitions.t())?;
            }
        }
        Ok(loss)
    }
}

#[cfg(test)]
mod tests {
    use polyad_tensor_core::Random;

    use super::*;
    use crate::Sequences;

    #[test]
    fn the_gradient_through_time_matches_finite_differences() {
        let mut random = Random::new(0);
        let [mut inputs, mut steps] = [3, 2].map(|size| Sequences::new(size).unwrap());
        for length in [2, 0, 4, 1, 4] {
            [&mut inputs, &mut steps].into_iter().for_each(|list| {
                list.push(
                    random
                        .normal_matrix(length, list.dimension())
                        .unwrap()
                        .view(),
                )
                .unwrap()
            });
        }
        let last: Matrix = random.normal_matrix(5, 2).unwrap();
        let mut point: Matrix = random.normal_matrix(1, 2 + 12 + 4).unwrap();
        vector::scale(point.as_mut_slice(), 0.5);
        for activation in [
            Activation::Linear,
            Activation::Tanh,
            Activation::Sigmoid,
            Activation::Relu,
        ] {
            for (targets, horizon) in [
                (last.view().into(), 9),
                ((&steps).into(), 9),
                ((&steps).into(), 2),
            ] {
                let examples = Examples::new(&inputs, targets).unwrap();
                let problem = Problem::new(&examples, 2, activation, horizon);
                let gradient =
                    Matrix::from_vec(1, 18, problem.gradient(point.as_slice()).unwrap().1).unwrap();
                assert!(
                    polyad_optim::gradient_error(&point, &gradient, |moved| problem
                        .loss(moved.as_slice())
                        .unwrap())
                        < 1e-7
                );
            }
        }
    }
}
