//! Training by Adam, and the choice of the number of states.

use std::collections::BTreeSet;
use std::ops::Range;

use polyad_optim::Adam;
use polyad_tensor_core::network::Search;
use polyad_tensor_core::{HoldOut, Matrix, Observer, Random, Stop, parallel, vector};

use super::potentials::{Potentials, Prepared, are_small};
use super::{GraphClassifier, GraphScore, row_len};
use crate::error::check_parameter;
use crate::graphs::error::check_counts;
use crate::graphs::{GraphError, LabeledGraph};
use crate::{Error, Result};

const BATCH: usize = 16;
/// The deviation of the starting weights, which tells the states apart.
const NOISE: f64 = 0.3;
/// The numbers of states that are compared, on every so many graphs of each class.
const CANDIDATES: [usize; 3] = [1, 2, 4];
const HELD_OUT: usize = 5;
/// A candidate is not tried if its graphs take more multiplications than this on average.
const AFFORDABLE: f64 = 1e7;
/// Small samples get more epochs by default, to make up this many steps.
const LEAST_STEPS: usize = 400;

/// How to train a [`GraphClassifier`]: Adam on the log loss, in batches of 16 graphs.
#[derive(Debug, Clone)]
#[must_use]
pub struct GraphClassifierParams {
    states: Option<usize>,
    max_epochs: Option<usize>,
    rate: f64,
    seed: u64,
    observer: Observer,
}

/// A trained [`GraphClassifier`], and what its fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GraphClassifierFit {
    /// The model.
    pub model: GraphClassifier,
    /// Its score on the training graphs.
    pub train: GraphScore,
    /// The numbers of states that were compared, with their scores on held-out graphs.
    pub candidates: Vec<(usize, GraphScore)>,
    /// The number of passes over the graphs.
    pub epochs: usize,
    /// Always [`Stop::Limit`], because training runs to the end of the learning rate's schedule.
    pub stop: Stop,
}

impl GraphClassifier {
    /// The default parameters.
    pub fn params() -> GraphClassifierParams {
        GraphClassifierParams {
            states: None,
            max_epochs: None,
            rate: 0.05,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl GraphClassifierParams {
    /// The number of states. Default: whichever of 1, 2 and 4 has the lowest loss on a held-out
    /// fifth of each class, among those whose contractions are cheap; 1 if no class has five
    /// graphs.
    pub fn states(self, states: usize) -> Self {
        Self {
            states: Some(states),
            ..self
        }
    }

    /// The number of passes over the graphs. Default: 40, or more if that is needed to make 400
    /// steps.
    pub fn max_epochs(self, max_epochs: usize) -> Self {
        Self {
            max_epochs: Some(max_epochs),
            ..self
        }
    }

    /// Adam's learning rate, which falls to 0 over the second half of the epochs. Default: 0.05.
    pub fn learning_rate(self, rate: f64) -> Self {
        Self { rate, ..self }
    }

    /// The seed of the start, the batches and the held-out graphs. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the loss of each epoch, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Trains on graphs and the class of each, which is any integer.
    ///
    /// # Errors
    /// No graphs; counts that differ; a single class; a parameter that is not positive; a graph
    /// that is too wide for memory; cancellation.
    pub fn fit(&self, graphs: &[LabeledGraph], classes: &[i64]) -> Result<GraphClassifierFit> {
        check_parameter("states", 0.0, self.states != Some(0), "at least 1")?;
        check_parameter("max_epochs", 0.0, self.max_epochs != Some(0), "at least 1")?;
        check_parameter("rate", self.rate, self.rate > 0.0, "positive")?;
        check_counts("classes", graphs.len(), classes.len())?;
        if classes.iter().all(|&class| class == classes[0]) {
            return Err(GraphError::OneClass { class: classes[0] }.into());
        }
        let candidates = if self.states.is_some() {
            Vec::new()
        } else {
            self.compare(graphs, classes)?
        };
        let best = candidates
            .iter()
            .min_by(|(_, a), (_, b)| a.log_loss.total_cmp(&b.log_loss));
        let (mut model, prepared) = self.start(
            self.states.or(best.map(|&(states, _)| states)).unwrap_or(1),
            graphs,
            classes,
        )?;
        let all = Vec::from_iter(prepared.iter().zip(classes.iter().copied()));
        self.train(&mut model, all.clone())?;
        Ok(GraphClassifierFit {
            train: score(&model, &all)?,
            model,
            candidates,
            epochs: self.epochs(graphs.len()),
            stop: Stop::Limit,
        })
    }

    fn epochs(&self, graphs: usize) -> usize {
        self.max_epochs
            .unwrap_or(LEAST_STEPS.div_ceil(graphs.div_ceil(BATCH)).max(40))
    }

    fn compare(
        &self,
        graphs: &[LabeledGraph],
        classes: &[i64],
    ) -> Result<Vec<(usize, GraphScore)>> {
        let mut random = Random::stream(self.seed, 2);
        let HoldOut { held_out, rest } = HoldOut::stratified(
            0..graphs.len(),
            HELD_OUT,
            |&graph| classes[graph],
            &mut random,
        );
        let mut candidates = Vec::new();
        for states in CANDIDATES.into_iter().filter(|_| !held_out.is_empty()) {
            // A search for one use tells soon enough whether the graphs are too wide.
            let (mut model, prepared) =
                match self.clone().max_epochs(1).start(states, graphs, classes) {
                    Err(Error::Graph(GraphError::Contraction { .. })) => break,
                    started => started?,
                };
            if prepared
                .iter()
                .map(|graph| graph.plan.log2_cost().exp2())
                .sum::<f64>()
                > AFFORDABLE * graphs.len() as f64
            {
                break;
            }
            let pick = |part: &[usize]| {
                Vec::from_iter(part.iter().map(|&graph| (&prepared[graph], classes[graph])))
            };
            self.train(&mut model, pick(&rest))?;
            candidates.push((states, score(&model, &pick(&held_out))?));
        }
        Ok(candidates)
    }

    fn start(
        &self,
        states: usize,
        graphs: &[LabeledGraph],
        classes: &[i64],
    ) -> Result<(GraphClassifier, Vec<Prepared>)> {
        let vertex_labels = distinct(graphs.iter().flat_map(LabeledGraph::vertex_labels));
        let edge_labels = distinct(graphs.iter().flat_map(LabeledGraph::edge_labels));
        let classes = distinct(classes);
        let shape = [
            classes.len() - 1,
            row_len(vertex_labels.len(), edge_labels.len(), states).unwrap_or(usize::MAX),
        ];
        // Adam's means, the potentials and a gradient for each thread are as large again.
        polyad_tensor_core::memory::checked_len::<[f64; 8]>(&shape)?;
        let mut model = GraphClassifier {
            classes,
            vertex_labels,
            edge_labels,
            states,
            weights: Matrix::zeros(shape[0], shape[1])?,
        };
        let mut random = Random::new(self.seed);
        let first_edge = model.first_edge();
        for row in model.weights.iter_rows_mut() {
            let (vertices, edges) = row[1..].split_at_mut(first_edge - 1);
            // Noise of mean 0 in each block leaves the logits of large graphs near 0.
            for block in vertices
                .chunks_mut(states)
                .chain(edges.chunks_mut(states.saturating_mul(states)))
            {
                block.fill_with(|| NOISE * random.normal());
                let mean = block.iter().sum::<f64>() / block.len() as f64;
                block.iter_mut().for_each(|weight| *weight -= mean);
            }
        }
        symmetrize(&mut model.weights, first_edge, states);
        let search = Search::default()
            .seed(self.seed)
            .uses(self.epochs(graphs.len()).saturating_mul(shape[0]));
        let prepared = Prepared::all(&model, graphs, &search, true, &self.observer)?;
        Ok((model, prepared))
    }

    fn train(
        &self,
        model: &mut GraphClassifier,
        mut examples: Vec<(&Prepared, i64)>,
    ) -> Result<()> {
        let epochs = self.epochs(examples.len());
        let [rows, cols] = model.weights.shape();
        let grain = if are_small(&Vec::from_iter(examples.iter().map(|&(graph, _)| graph))) {
            BATCH / 4
        } else {
            BATCH
        };
        let mut adam = Adam::new(self.rate);
        let mut random = Random::stream(self.seed, 1);
        let mut last = None;
        let usage = mean_usage(model, &examples);
        for epoch in 0..epochs {
            adam.set_rate(self.rate * (2.0 - 2.0 * epoch as f64 / epochs as f64).min(1.0));
            random.shuffle(&mut examples);
            let mut total = 0.0;
            for batch in examples.chunks(BATCH) {
                self.observer.report("epochs", epoch, epochs, last)?;
                let potentials = Potentials::new(model);
                let partial = |range: Range<usize>| -> Result<(f64, Matrix)> {
                    let mut loss = 0.0;
                    let mut gradient = Matrix::zeros(rows, cols)?;
                    for (graph, class) in &batch[range] {
                        loss += potentials.add_gradient(
                            graph,
                            model.classes.partition_point(|other| other < class),
                            &mut gradient,
                        )?;
                    }
                    Ok((loss, gradient))
                };
                let (loss, mut gradient) =
                    parallel::reduce(batch.len(), grain, partial, |left, right| {
                        let (loss, mut gradient) = left?;
                        let (more, slopes) = right?;
                        gradient.add_scaled(1.0, &slopes);
                        Ok((loss + more, gradient))
                    })?;
                symmetrize(&mut gradient, model.first_edge(), model.states);
                centered_step(&mut adam, &mut model.weights, &mut gradient, &usage);
                total += loss;
            }
            last = Some(total / examples.len() as f64);
        }
        Ok(())
    }
}

/// How often the mean graph uses each weight, if all states are equally likely.
fn mean_usage(model: &GraphClassifier, examples: &[(&Prepared, i64)]) -> Vec<f64> {
    let mut usage = vec![0.0; model.weights.cols()];
    for &(start, order) in examples.iter().flat_map(|(graph, _)| &graph.operands) {
        let len = model.states.pow(order as u32);
        usage[start..]
            .iter_mut()
            .take(len)
            .for_each(|uses| *uses += 1.0 / (len * examples.len()) as f64);
    }
    usage
}

/// A step in which the bias makes up for what the other weights add to the mean graph, as if the
/// counts were centred. Otherwise every weight first acts as a second bias, and training crawls.
fn centered_step(adam: &mut Adam, weights: &mut Matrix, gradient: &mut Matrix, usage: &[f64]) {
    for (row, slopes) in weights.iter_rows_mut().zip(gradient.iter_rows_mut()) {
        row[0] += vector::dot(row, usage);
        vector::add_scaled(slopes, -slopes[0], usage);
    }
    adam.step(weights, gradient);
    weights
        .iter_rows_mut()
        .for_each(|row| row[0] -= vector::dot(row, usage));
}

fn score(model: &GraphClassifier, examples: &[(&Prepared, i64)]) -> Result<GraphScore> {
    let (graphs, classes): (Vec<_>, Vec<_>) = examples.iter().copied().unzip();
    Ok(model.judge(
        &Potentials::new(model).logits(&graphs)?,
        classes.into_iter(),
    ))
}

fn distinct<'a>(labels: impl IntoIterator<Item = &'a i64>) -> Vec<i64> {
    let mut seen = BTreeSet::new();
    seen.extend(labels.into_iter().copied());
    seen.into_iter().collect()
}

/// Replaces each edge's matrix by its symmetric part.
fn symmetrize(weights: &mut Matrix, first_edge: usize, n: usize) {
    for matrix in weights
        .iter_rows_mut()
        .flat_map(|row| row[first_edge..].chunks_mut(n.saturating_mul(n)))
    {
        for (i, j) in (0..n).flat_map(|i| (0..i).map(move |j| (i, j))) {
            let mean = matrix[i * n + j].midpoint(matrix[j * n + i]);
            (matrix[i * n + j], matrix[j * n + i]) = (mean, mean);
        }
    }
}
