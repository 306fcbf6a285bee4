//! Learning a graph weighted model from the values of graphs, by least squares.

use std::ops::Range;

use polyad_optim::{Lbfgs, Minimum};
use polyad_tensor_core::network::{Gradients, Plan, Search};
use polyad_tensor_core::{
    self as tensors, Observer, Random, Stop, Tensor, TensorRef, memory, parallel, vector,
};

use super::error::check_counts;
use super::gwm::scalar;
use super::{Graph, GraphError, Gwm};
use crate::Result;
use crate::error::check_parameter;

/// The norm of the noise in a starting tensor, whose first entry is 1.
const NOISE: f64 = 0.5;
/// A relative squared error below which no other start is tried.
const EXACT: f64 = 1e-16;

/// How to learn a [`Gwm`]: L-BFGS on `Σ (f(graph) − value)²`, from several random starts.
///
/// ```
/// use polyad_automata::{Graph, Gwm};
///
/// // The Lucas numbers, from rings of one label.
/// let rings = (1..7)
///     .map(|length| Graph::cycle(&vec![0; length]))
///     .collect::<Result<Vec<_>, _>>()?;
/// let fit = Gwm::params(2).fit(&[2], &rings, &[1.0, 3.0, 4.0, 7.0, 11.0, 18.0])?;
/// assert_eq!(fit.model.value(&Graph::cycle(&[0; 10])?)?.round(), 123.0);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct GwmParams {
    states: usize,
    restarts: usize,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// A learnt [`Gwm`], and how its best start ended.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GwmFit {
    /// The model.
    pub model: Gwm,
    /// The norm of the training residuals, divided by the norm of the values.
    pub error: f64,
    /// The number of L-BFGS steps.
    pub steps: usize,
    /// Why L-BFGS stopped.
    pub stop: Stop,
}

impl Gwm {
    /// Parameters for learning a model of so many states.
    pub fn params(states: usize) -> GwmParams {
        GwmParams {
            states,
            restarts: 8,
            max_steps: 1000,
            tolerance: 1e-10,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl GwmParams {
    /// The maximum number of random starts; an exact fit ends the search. Default: 8.
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts, ..self }
    }

    /// The maximum number of steps from each start. Default: 1000.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// A start ends once its steps lower the squared error by less than this share. Default: 1e-10.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the starts. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees each step, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Learns a tensor for each of the `arities` from one value for each graph.
    ///
    /// # Errors
    /// No graphs, states or starts; counts that differ; a value that is not finite; a graph that
    /// does not follow `arities`, or is too wide for memory; cancellation.
    pub fn fit(&self, arities: &[usize], graphs: &[Graph], values: &[f64]) -> Result<GwmFit> {
        check_parameter(
            "restarts",
            self.restarts as f64,
            self.restarts > 0,
            "at least 1",
        )?;
        check_parameter(
            "tolerance",
            self.tolerance,
            self.tolerance >= 0.0,
            "at least 0",
        )?;
        let problem = Problem::new(self, arities, graphs, values)?;
        let descent = Lbfgs::default()
            .max_steps(self.max_steps)
            .tolerance(self.tolerance)
            .observer(self.observer.clone());
        let descend = |restart: usize| {
            // The first step has length 1, so the unknowns are taken in units of the start.
            let (start, unit) = problem.start(Random::stream(self.seed, restart as u64))?;
            let scaled = |entries: &[f64]| Vec::from_iter(entries.iter().map(|entry| unit * entry));
            let objective = |point: &[f64]| {
                let (objective, gradient) = problem.objective(&scaled(point))?;
                Ok((objective, scaled(&gradient)))
            };
            let mut minimum = descent.minimize(objective, start)?;
            minimum.point = scaled(&minimum.point);
            Ok(minimum)
        };
        let mut best = descend(0);
        for restart in 1..self.restarts {
            let lowest = match &best {
                Ok(Minimum {
                    objective: ..EXACT, ..
                }) => break,
                Ok(minimum) => minimum.objective,
                Err(tensors::Error::Overflow { .. }) => f64::INFINITY,
                Err(_) => break,
            };
            match descend(restart) {
                Ok(minimum) if minimum.objective >= lowest => {}
                Err(tensors::Error::Overflow { .. }) => {}
                better => best = better,
            }
        }
        let Minimum {
            point,
            objective,
            steps,
            stop,
            ..
        } = best?;
        let parts = problem
            .labels
            .iter()
            .map(|(shape, range)| Tensor::from_vec(shape, point[range.clone()].to_vec()));
        Ok(GwmFit {
            model: Gwm::new(parts.collect::<Result<_, _>>()?)?,
            error: objective.sqrt(),
            steps,
            stop,
        })
    }
}

struct Problem<'a> {
    graphs: &'a [Graph],
    values: &'a [f64],
    plans: Vec<Plan>,
    /// The shape of each label's tensor, and its place among the unknowns.
    labels: Vec<(Vec<usize>, Range<usize>)>,
    unknowns: usize,
    /// The norm of the values, or 1.
    norm: f64,
}

impl<'a> Problem<'a> {
    fn new(
        params: &GwmParams,
        arities: &[usize],
        graphs: &'a [Graph],
        values: &'a [f64],
    ) -> Result<Self> {
        check_counts("values", graphs.len(), values.len())?;
        let targets = TensorRef::new(&[values.len()], values)?;
        let states = params.states;
        targets.check_finite()?;
        let search = Search::default().seed(params.seed).uses(params.max_steps);
        let mut plans = Vec::new();
        for (number, graph) in graphs.iter().enumerate() {
            params
                .observer
                .report("contraction orders", number, graphs.len(), None)?;
            graph.check_arities(arities)?;
            let plan = search.plan(&graph.network(states)?);
            plan.check_memory::<f64>(true)
                .map_err(|cause| GraphError::Contraction {
                    graph: number,
                    states,
                    cause,
                })?;
            plans.push(plan);
        }
        let mut labels = Vec::new();
        let mut unknowns = 0;
        for &order in arities {
            if order > tensors::MAX_ORDER {
                return Err(tensors::Error::OrderTooLarge { order }.into());
            }
            let shape = vec![states; order];
            let end = unknowns + memory::checked_len::<f64>(&shape)?;
            // L-BFGS keeps about fifty vectors.
            memory::checked_len::<f64>(&[50, end])?;
            labels.push((shape, unknowns..end));
            unknowns = end;
        }
        let norm = targets.norm();
        Ok(Self {
            graphs,
            values,
            plans,
            labels,
            unknowns,
            norm: if norm > 0.0 { norm } else { 1.0 },
        })
    }

    fn operands<'p>(&self, graph: usize, point: &'p [f64]) -> tensors::Result<Vec<TensorRef<'p>>> {
        let labels = self.graphs[graph]
            .labels
            .iter()
            .map(|&label| &self.labels[label as usize]);
        labels
            .map(|(shape, range)| TensorRef::new(shape, &point[range.clone()]))
            .collect()
    }

    /// Noise around the model whose every value is 1, and the one factor on each tensor that
    /// best matches the logs of the values.
    fn start(&self, mut random: Random) -> tensors::Result<(Vec<f64>, f64)> {
        let mut point = Vec::with_capacity(self.unknowns);
        for (_, range) in &self.labels {
            let deviation = NOISE / (range.len() as f64).sqrt();
            point.extend(
                range
                    .clone()
                    .map(|i| f64::from(i == range.start) + deviation * random.normal()),
            );
        }
        let mut cross = 0.0;
        let mut square = f64::MIN_POSITIVE;
        for (graph, (plan, value)) in self.plans.iter().zip(self.values).enumerate() {
            let gap =
                value.abs().ln() - plan.contract(&self.operands(graph, &point)?)?.log_value().1;
            let vertices = self.graphs[graph].labels.len() as f64;
            if gap.is_finite() {
                (cross, square) = (cross + vertices * gap, square + vertices * vertices);
            }
        }
        Ok((point, (cross / square).exp()))
    }

    /// The relative squared error and its gradient. The error is infinite where a value overflows.
    fn objective(&self, point: &[f64]) -> tensors::Result<(f64, Vec<f64>)> {
        let sum = parallel::reduce(
            self.graphs.len(),
            16,
            |graphs| self.partial(graphs, point),
            |left, right| {
                let (error, mut gradient) = left?;
                let (more, slopes) = right?;
                vector::add_scaled(&mut gradient, 1.0, &slopes);
                Ok((error + more, gradient))
            },
        );
        match sum {
            Err(tensors::Error::Overflow { .. } | tensors::Error::NonFinite { .. }) => {
                Ok((f64::INFINITY, vec![0.0; self.unknowns]))
            }
            sum => sum,
        }
    }

    fn partial(&self, graphs: Range<usize>, point: &[f64]) -> tensors::Result<(f64, Vec<f64>)> {
        let mut error = 0.0;
        let mut gradient = vec![0.0; self.unknowns];
        for graph in graphs {
            let Gradients {
                value, operands, ..
            } = self.plans[graph].gradients(&self.operands(graph, point)?)?;
            let residual = (scalar(value)? - self.values[graph]) / self.norm;
            error += residual * residual;
            for (&label, slopes) in self.graphs[graph].labels.iter().zip(operands) {
                vector::add_scaled(
                    &mut gradient[self.labels[label as usize].1.clone()],
                    2.0 * residual / self.norm,
                    slopes.into_tensor()?.as_slice(),
                );
            }
        }
        Ok((error, gradient))
    }
}
