use polyad_decomp::{SymmetricCp, SymmetricMethod};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Stop, linalg, vector};

use crate::error::{check_not_negative, check_parameter, check_positive};
use crate::linear::principal::{self, Accuracy};
use crate::linear::{Whitened, orient, solve};
use crate::sums::powers;
use crate::{Dictionary, Error, Moments, Projection, Result, Start, samples};

/// The most dimensions whose fourth moment is formed.
const MAX_DIMENSIONS: usize = 80;
/// A sample weighs less in a step once its squared residual is above this share of the mean one,
/// since its code is likely wrong.
const TRUSTED: f64 = 0.1;
/// The share with which all samples weigh alike.
const ALL_TRUSTED: f64 = 1e6;

/// The parameters of dictionary learning. Start from [`Dictionary::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct DictionaryParams {
    atoms: usize,
    sparsity: Option<usize>,
    start: Start,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// A dictionary, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DictionaryFit {
    /// The dictionary.
    pub model: Dictionary,
    /// The dictionary's [relative error](Dictionary::score) on the training samples.
    pub error: f64,
    /// The largest magnitudes among the eigenvalues of the fourth cumulant, unfolded to a matrix.
    /// One stands out for each atom. Empty if the cumulant was not formed.
    pub spectrum: Vec<f64>,
    /// The steps of sparse coding and least squares that followed the start.
    pub steps: usize,
    /// Why the steps stopped.
    pub stop: Stop,
}

impl Dictionary {
    /// The default parameters for this many `atoms`.
    pub fn params(atoms: usize) -> DictionaryParams {
        DictionaryParams {
            atoms,
            sparsity: None,
            start: Start::Moments,
            max_steps: 20,
            tolerance: 1e-7,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl DictionaryParams {
    /// The most atoms in a code. Default: a quarter of the atoms or of the dimensions, whichever
    /// are fewer.
    pub fn sparsity(self, sparsity: usize) -> Self {
        Self {
            sparsity: Some(sparsity),
            ..self
        }
    }

    /// Where the atoms start. By default one start comes from the fourth cumulant, by the subspace
    /// power method, and another from principal directions and samples; the better fit is kept. The
    /// cumulant is skipped for more than 80 dimensions, more atoms than `d·(d − 1)/2`, or fewer
    /// samples than `d·(d + 1)/2`.
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// The most steps that alternate sparse coding with least squares. Default: 20.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once `1 − cos` of the angle by which a step turns each atom is below this tolerance.
    /// Default: 1e-7.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the start. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x`, which are not centred for coding. The cumulant takes `N·d⁴/4` flops.
    ///
    /// # Errors
    /// Equal samples; an entry that is not finite; a parameter out of range.
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<DictionaryFit> {
        check_positive("the number of atoms", self.atoms)?;
        check_not_negative("the tolerance", self.tolerance)?;
        let Whitened {
            map: whitening,
            inverse: coloring,
        } = Whitened::of_samples(x)?;
        let most = self.atoms.min(x.cols());
        let sparsity = self.sparsity.unwrap_or(most.div_ceil(4));
        check_parameter(
            "the sparsity",
            sparsity as f64,
            (1..=most).contains(&sparsity),
            "from 1 to the number of atoms or of dimensions",
        )?;
        let (whitened, spectrum) = match self.start {
            Start::Moments => self.decompose(x, &whitening)?,
            Start::Random => {
                let atoms =
                    Random::new(self.seed).normal_matrix(self.atoms, whitening.outputs())?;
                (Some(atoms), Vec::new())
            }
        };
        let mut fits = Vec::new();
        if let Some(atoms) = whitened {
            let start = Dictionary::new(atoms.view().matmul(coloring.view())?, sparsity)?;
            fits.push(self.polish(start, x, TRUSTED)?);
        }
        if fits.is_empty() || self.start == Start::Moments && self.max_steps > 0 {
            let start = Dictionary::new(self.plain_atoms(x, sparsity)?, sparsity)?;
            fits.push(self.polish(start, x, ALL_TRUSTED)?);
        }
        let best = fits.into_iter().min_by(|a, b| a.error.total_cmp(&b.error));
        Ok(DictionaryFit {
            spectrum,
            ..best.expect("there is a start")
        })
    }

    /// Atoms that code as well as the truncated SVD: its directions, and then random samples.
    fn plain_atoms(&self, x: MatrixRef<'_>, sparsity: usize) -> Result<Matrix> {
        let principal = if principal::prefers_covariance(x.shape(), sparsity) {
            polyad_decomp::leading_eigen(x.gram()?.view(), sparsity)?.vectors
        } else {
            principal::axes(
                x.try_to_matrix()?,
                sparsity,
                principal::RANGE,
                Accuracy::Full,
            )?
            .vectors
        };
        let mut rows =
            Vec::from_iter((0..x.rows()).filter(|&i| (0..x.cols()).any(|j| x[[i, j]] != 0.0)));
        Random::new(self.seed).shuffle(&mut rows);
        Ok(Matrix::from_fn(self.atoms, x.cols(), |atom, j| {
            if atom < principal.cols() {
                principal[[j, atom]]
            } else {
                x[[rows[atom % rows.len()], j]]
            }
        })?)
    }

    /// Alternates sparse coding with least squares, in which a sample weighs less once its squared
    /// residual is above the `trusted` share of the mean one.
    fn polish(
        &self,
        mut model: Dictionary,
        x: MatrixRef<'_>,
        trusted: f64,
    ) -> Result<DictionaryFit> {
        let mut steps = 0;
        let mut stop = if self.max_steps == 0 {
            Stop::Direct
        } else {
            Stop::Limit
        };
        let mut residual = x.as_tensor()?.norm().powi(2) / x.rows() as f64;
        while steps < self.max_steps && stop == Stop::Limit {
            self.observer
                .report("sparse coding", steps, self.max_steps, None)?;
            let next;
            (next, residual) = improve(
                &model,
                x,
                (trusted * residual).max(1e-30 * residual.max(1e-270)),
            )?;
            if model
                .atoms
                .iter_rows()
                .zip(next.atoms.iter_rows())
                .all(|(old, new)| 1.0 - vector::dot(old, new) <= self.tolerance)
            {
                stop = Stop::Converged;
            }
            (model, steps) = (next, steps + 1);
        }
        let mut columns = model.atoms.t().to_matrix();
        orient(&mut columns);
        model.atoms = columns.t().to_matrix();
        Ok(DictionaryFit {
            error: model.score(x)?,
            model,
            spectrum: Vec::new(),
            steps,
            stop,
        })
    }

    /// The whitened atoms, if the cumulant shows them all, and its spectrum.
    fn decompose(
        &self,
        x: MatrixRef<'_>,
        whitening: &Projection,
    ) -> Result<(Option<Matrix>, Vec<f64>)> {
        let size = whitening.outputs();
        let pairs = (size * (size - 1) / 2).max(1);
        if size > MAX_DIMENSIONS || self.atoms > pairs || x.rows() < pairs + size {
            return Ok((None, Vec::new()));
        }
        self.observer.report("moments", 0, 1, None)?;
        let mut moments = Moments::projected(4, whitening.clone())?;
        moments.update(x)?;
        let covariance = moments.covariance()?;
        let cumulant = powers::less_pairings(
            &moments.central(4)?,
            covariance.view(),
            samples::mapped(covariance.clone(), |entry| entry / 2.0).view(),
        )?;
        let eigen = polyad_decomp::TruncatedEigen::params(
            (self.atoms + super::super::SPARE).min(size * size),
        )
        .select(polyad_decomp::Select::LargestMagnitude)
        .tolerance(1e-4);
        let linalg::Eigen { values, .. } = eigen.fit(&cumulant.view().as_matrix(2)?)?.eigen;
        let params = SymmetricCp::params(self.atoms)
            .method(SymmetricMethod::Subspace)
            .max_steps(1000)
            .seed(self.seed)
            .observer(self.observer.clone());
        let found = params.fit(cumulant.view())?.model;
        let shows_all = found.weights().iter().all(|&weight| weight != 0.0);
        Ok((
            shows_all.then(|| found.vectors().t().to_matrix()),
            values.iter().map(|value| value.abs()).collect(),
        ))
    }
}

/// The least-squares atoms for the present codes, and the mean squared residual of those.
fn improve(model: &Dictionary, x: MatrixRef<'_>, trusted: f64) -> Result<(Dictionary, f64)> {
    let count = model.atoms.rows();
    let overlaps = model.atoms.t().gram()?;
    let [mut gram, slopes, total] = samples::sum(
        x.rows(),
        [[count; 2], model.atoms.shape(), [1, 1]],
        |rows, [gram, slopes, total]| {
            let mut residuals = x.row_range(rows.clone()).to_matrix();
            let codes = model.encode(x.row_range(rows), &overlaps)?;
            residuals
                .view_mut()
                .add_product(-1.0, codes.view(), model.atoms.view());
            let squares = Vec::from_iter(residuals.iter_rows().map(|row| vector::dot(row, row)));
            let mut weighted = codes.clone();
            weighted.scale_rows(&Vec::from_iter(
                squares.iter().map(|square| trusted / (trusted + square)),
            ));
            gram.view_mut().add_product(1.0, weighted.t(), codes.view());
            slopes
                .view_mut()
                .add_product(1.0, weighted.t(), residuals.view());
            total[[0, 0]] += squares.iter().sum::<f64>();
            Ok::<_, Error>(())
        },
    )?;
    // An atom that no code uses stays as it is.
    gram.add_diagonal(1e-10 * gram.diagonal().iter().sum::<f64>() / count as f64);
    let mut atoms = solve(&gram, slopes.view())?;
    atoms.add_scaled(1.0, &model.atoms);
    Ok((
        Dictionary::new(atoms, model.sparsity)?,
        total[[0, 0]] / x.rows() as f64,
    ))
}
