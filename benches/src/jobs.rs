//! The jobs of `peers/jobs.py`. `peers/peer.py` says what each error is.

use anyhow::{Context, Result};
use polyad_automata::{Graph, SequenceModel, StochasticWa, pautomac_score};
use polyad_decomp::{Cp, CpParams, CpSolver, Parafac2, Tucker};
use polyad_io::sequences::{read_pautomac_solution, read_strings};
use polyad_moments::{Counts, SphericalMixture, SteinClassifier, SteinFeatures, Topics};
use polyad_regression::{CpRegressor, Holrr, Kernel};
use polyad_tensor_core::{Matrix, Real, Repeats, SparseTensor, TensorRef, mode_product};
use serde::Deserialize;

use crate::folder::Folder;
use crate::measure::Runs;
use crate::shapes::Estimator;

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "lowercase")]
enum Job {
    Product {
        mode: usize,
    },
    Square,
    Holrr {
        ranks: Vec<usize>,
        gamma: Option<f64>,
    },
    #[serde(rename = "cp_regression")]
    CpRegression {
        rank: usize,
        ridge: Option<f64>,
    },
    Tucker {
        ranks: Option<Vec<usize>>,
        hooi: bool,
    },
    #[serde(rename = "nonnegative_tucker")]
    NonnegativeTucker {
        ranks: Vec<usize>,
    },
    Cp {
        sweeps: usize,
    },
    #[serde(rename = "default_cp")]
    DefaultCp {
        rank: usize,
        nonnegative: bool,
    },
    Sweep {
        shape: Vec<usize>,
        sweeps: usize,
    },
    Poisson {
        shape: Vec<usize>,
        rank: usize,
    },
    Parafac2 {
        lengths: Vec<usize>,
        rank: usize,
        nonnegative: bool,
    },
    Wa {
        problem: String,
        rank: usize,
    },
    Lda {
        topics: usize,
    },
    Gmm,
    Stein,
    Contraction {
        states: usize,
    },
    #[serde(untagged)]
    Estimator(Estimator),
}

impl<'a> Folder<'a> {
    pub(crate) fn run<T: Real>(&self) -> Result<Runs> {
        match serde_json::from_slice(&std::fs::read(self.path.join("job.json"))?)? {
            Job::Product { mode } => {
                let x = self.data::<T>("x.npy")?;
                let u = self.array("u.npy")?.into_matrix();
                Runs::new(
                    || Ok(mode_product(x.view(), u.view(), mode)?),
                    |y| Ok(y.view().norm() / (y.len() as f64).sqrt()),
                )
            }
            Job::Square => {
                let x = self.array::<T>("x.npy")?.into_matrix();
                let y = self.array::<T>("y.npy")?.into_matrix();
                Runs::new(
                    || Ok(x.view().matmul(y.view())?),
                    |product| Ok(product.view().as_tensor()?.norm() / product.rows() as f64),
                )
            }
            Job::Holrr { ranks, gamma } => {
                let x = self.data::<T>("x.npy")?;
                let y = self.data("y.npy")?;
                let kernel = gamma.map_or(Kernel::Linear, |_| Kernel::Rbf { gamma });
                let params = Holrr::params()
                    .ranks(ranks)
                    .ridge(1.0)
                    .intercept(false)
                    .kernel(kernel);
                Runs::new(
                    || Ok(params.fit(x.view(), y.view())?),
                    |fit| Ok(fit.model.score(x.view(), y.view())?.rmse),
                )
            }
            Job::CpRegression { rank, ridge } => {
                let x = self.data::<T>("x.npy")?;
                let y = self.data("y.npy")?;
                let test_x = self.array::<T>("test_x.npy")?;
                let test_y = self.array("test_y.npy")?;
                let params = CpRegressor::params().rank(rank);
                let params = ridge
                    .into_iter()
                    .fold(params, |all, ridge| all.ridge(ridge));
                Runs::new(
                    || Ok(params.fit(x.view(), y.view())?),
                    |fit| Ok(fit.model.score(test_x.view(), test_y.view())?.rmse),
                )
            }
            Job::Tucker { ranks, hooi } => {
                let x = self.data::<T>("x.npy")?;
                let params =
                    ranks.map_or_else(Tucker::params, |ranks| Tucker::params().ranks(ranks));
                let params = if hooi { params } else { params.max_sweeps(0) };
                Runs::new(|| Ok(params.fit(x.view())?), |fit| Ok(fit.error))
            }
            Job::NonnegativeTucker { ranks } => {
                let x = self.data::<T>("x.npy")?;
                let params = Tucker::params().ranks(ranks).nonnegative(true);
                Runs::new(|| Ok(params.fit(x.view())?), |fit| Ok(fit.error))
            }
            Job::Cp { sweeps } => {
                let x = self.data::<T>("x.npy")?;
                let params = self.als(x.shape(), sweeps)?;
                Runs::new(|| Ok(params.fit(x.view())?), |fit| Ok(fit.error))
            }
            Job::DefaultCp { rank, nonnegative } => {
                let x = self.data::<T>("x.npy")?;
                let params = Cp::params(rank).nonnegative(nonnegative);
                Runs::new(|| Ok(params.fit(x.view())?), |fit| Ok(fit.error))
            }
            Job::Sweep { shape, sweeps } => {
                let x = self.sparse::<T>(&shape)?;
                let params = self.als(&shape, sweeps)?;
                Runs::of_sweeps(|observer| Ok(params.observer(observer).fit_sparse(&x)?.error))
            }
            Job::Poisson { shape, rank } => {
                let x = self.sparse::<T>(&shape)?;
                Runs::new(
                    || Ok(Cp::poisson(rank).fit_sparse(&x)?),
                    |fit| Ok(-fit.log_likelihood),
                )
            }
            Job::Parafac2 {
                lengths,
                rank,
                nonnegative,
            } => {
                let x = self.array::<T>("x.npy")?.into_matrix();
                let mut end = 0;
                let slices = Vec::from_iter(lengths.iter().map(|length| {
                    end += length;
                    x.view().row_range(end - length..end)
                }));
                let params = Parafac2::params(rank).nonnegative(nonnegative);
                Runs::new(|| Ok(params.fit(&slices)?), |fit| Ok(fit.error))
            }
            Job::Wa { problem, rank } => {
                let train = read_strings(format!("{problem}.train"))?;
                let test = read_strings(format!("{problem}.test"))?;
                let solution = read_pautomac_solution(format!("{problem}_solution.txt"))?;
                Runs::new(
                    || Ok(StochasticWa::params().rank(rank).fit(&train)?),
                    |fit| Ok(pautomac_score(&solution, &fit.model.predict(&test)?)?),
                )
            }
            Job::Lda { topics } => {
                let counts = Counts::from_dense(self.data("x.npy")?.into_matrix().view())?;
                let train = counts.filter(|index| index % 5 > 0);
                let test = counts.filter(|index| index % 5 == 0);
                Runs::new(
                    || Ok(Topics::params(topics).fit(&train)?),
                    |fit| Ok(fit.model.score(&test)?.perplexity),
                )
            }
            Job::Gmm => {
                let x = self.data("x.npy")?.into_matrix();
                Runs::new(
                    || Ok(SphericalMixture::params(30).fit(x.view())?),
                    |fit| Ok(-fit.model.score(x.view())?),
                )
            }
            Job::Stein => {
                let x = self.data("x.npy")?.into_matrix();
                let y = self.data::<f64>("y.npy")?;
                let classes = Vec::from_iter(y.as_slice().iter().map(|&class| class as u32));
                Runs::new(
                    || {
                        Ok(
                            SteinClassifier::params(SteinFeatures::params(300).dimensions(50))
                                .ridge(60.0 / x.rows() as f64)
                                .fit(x.view(), &classes)?,
                        )
                    },
                    |model| Ok(model.score(x.view(), &classes)?.error),
                )
            }
            Job::Contraction { states } => self.contraction(states),
            Job::Estimator(estimator) => estimator.run(self),
        }
    }

    fn sparse<T: Real>(&self, shape: &[usize]) -> Result<SparseTensor<T>> {
        // The indices are below 2²⁴, so `f32` holds them exactly, and in the peers' four bytes.
        let at = self.array::<f32>("at.npy")?;
        let counts = self.array::<T>("counts.npy")?;
        let index = |row, mode| at[[row, mode]] as usize;
        Ok(SparseTensor::from_fn(
            shape,
            counts.as_slice(),
            Repeats::Sum,
            index,
        )?)
    }

    /// Plain ALS from the factors in `start.npy`.
    fn als(&self, shape: &[usize], sweeps: usize) -> Result<CpParams> {
        let start = self.array::<f64>("start.npy")?.into_matrix();
        let mut rest = start.as_slice();
        let rank = start.cols();
        let mut factors = Vec::new();
        for (mode, &size) in shape.iter().enumerate() {
            let copies = if mode == 0 { self.copies } else { 1 };
            let own = rest
                .split_off(..size / copies * rank)
                .context("too few rows")?;
            factors.push(Matrix::from_vec(size, rank, own.repeat(copies))?);
        }
        let start = Cp::new(vec![1.0; rank], factors)?;
        Ok(Cp::params(rank)
            .warm_start(&start)
            .solver(CpSolver::Als)
            .max_sweeps(sweeps)
            .tolerance(0.0))
    }

    /// `x` lists the edges, and the vertices' tensors follow each other in `entries`.
    fn contraction(&self, states: usize) -> Result<Runs> {
        let edges = self.array::<f64>("x.npy")?;
        let entries = self.array::<f64>("entries.npy")?;
        let ends = Vec::from_iter(edges.as_slice().iter().map(|&vertex| vertex as usize));
        let graph = Graph::by_degree(
            ends.iter().max().map_or(0, |last| last + 1),
            ends.as_chunks().0,
        )?;
        let mut rest = entries.as_slice();
        let mut operands = Vec::new();
        for &degree in graph.labels() {
            let own = rest
                .split_off(..states.pow(degree))
                .context("too few entries")?;
            operands.push(TensorRef::new(&vec![states; degree as usize], own)?);
        }
        Runs::new(
            || Ok(graph.network(states)?.plan().contract(&operands)?),
            |value| Ok(value.into_tensor()?.as_slice()[0]),
        )
    }
}
