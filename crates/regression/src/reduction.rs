//! Training data in the principal axes of its features: all that any ridge and any ranks need.

use polyad_tensor_core::linalg::{self, Eigen};
use polyad_tensor_core::{Matrix, Random, Real, Tensor, mode_product, vector};

use crate::kernel::Features;
use crate::leading::Leading;
use crate::map::Map;
use crate::params::{Choice, Settings};
use crate::problem::Problem;
use crate::responses::{Responses, mean_and_sums, weighted_sums};
use crate::spectrum::{self, Axes, inverse, strong_factor};
use crate::sums::Sums;
use crate::training::Training;
use crate::{Kernel, Result, samples};

/// The coordinates of an input are `directionsᵀ (φ(x) − center)`.
pub(crate) struct Reduction {
    pub features: Features,
    pub center: Vec<f64>,
    pub axes: Axes,
    /// The weighted sum of `coordinates ⊗ y`.
    pub cross: Tensor,
    pub responses: Responses,
}

impl Reduction {
    /// From fewer samples than inputs, without a matrix of inputs by inputs.
    pub(crate) fn of_few_samples<T: Real>(
        settings: &Settings,
        training: &Training<'_, T>,
        grams: &[bool],
    ) -> Result<Self> {
        let mut x = training.input_rows(training.rows())?;
        let weights = training.weights_of(training.rows());
        let variances = training.input_moments()?.1;
        let center = if settings.intercept {
            samples::center(&mut x, &weights)?
        } else {
            vec![0.0; x.cols()]
        };
        let scales = input_scales(settings, &variances);
        let roots = samples::roots(&weights);
        x.scale_columns(&scales);
        x.scale_rows(&roots);
        let mut axes = Axes::of_samples(&x, spectrum::cutoff::<T>(x.cols()), !settings.intercept)?;
        let mut coordinates = x.view().matmul(axes.directions.view())?;
        coordinates.scale_rows(&roots);
        axes.directions.scale_rows(&scales);

        let y = training.response_rows(training.rows())?;
        let cross = weighted_sums(y.view(), &coordinates)?;
        let responses = training.responses(y.view(), grams, settings.intercept)?;
        Ok(Self {
            features: Features::Inputs,
            center,
            axes,
            cross,
            responses,
        })
    }

    /// The coordinates of each row of `inputs`.
    pub(crate) fn coordinates(&self, inputs: Matrix) -> Result<Matrix> {
        let mut features = self.features.apply(inputs)?;
        samples::subtract(&mut features, &self.center);
        Ok(features.view().matmul(self.axes.directions.view())?)
    }

    pub(crate) fn into_problem(self, ridge: f64) -> Problem<'static> {
        let Self {
            features,
            center,
            axes,
            cross: mut z,
            responses,
        } = self;
        let damping = axes.damping(ridge);
        let mut map = axes.directions;
        map.scale_columns(&damping);
        samples::scale_slices(&mut z, &damping);
        Problem {
            features,
            map: Map::Dense(map),
            center,
            z,
            responses,
            objective: None,
        }
    }
}

/// What each input is multiplied by. With an intercept, one that varies only by rounding is
/// dropped.
pub(crate) fn input_scales(settings: &Settings, variances: &[f64]) -> Vec<f64> {
    let scales = if settings.standardize {
        samples::unit_scales(variances)
    } else {
        vec![1.0; variances.len()]
    };
    scales
        .into_iter()
        .zip(variances)
        .map(|(scale, &variance)| {
            if settings.intercept && variance == 0.0 {
                0.0
            } else {
                scale
            }
        })
        .collect()
}

/// Features that are fewer than the samples and do not depend on which are left out, so that a
/// fit follows from [`Sums`]: the inputs themselves, or Nyström's.
pub(crate) struct Summable {
    features: Features,
    /// For Nyström, `P/√l` of the landmarks' kernel matrix, whose columns turn `φ` into orthonormal
    /// coordinates; and `P·√l`, which leads back.
    whitening: Option<(Matrix, Matrix)>,
    width: usize,
    /// The precision of the inputs, and their number.
    epsilon: f64,
    count: usize,
}

impl Summable {
    /// For `count` samples of `width` inputs, whose precision is `epsilon`.
    pub(crate) fn of_inputs(width: usize, count: usize, epsilon: f64) -> Self {
        Self {
            features: Features::Inputs,
            whitening: None,
            width,
            epsilon,
            count,
        }
    }

    pub(crate) fn new<T: Real>(
        settings: &Settings,
        kernel: Kernel,
        training: &Training<'_, T>,
    ) -> Result<Option<Self>> {
        let inputs = training.inputs();
        let count = training.rows().len();
        let Some(width) = settings.nystrom else {
            return Ok((kernel == Kernel::Linear && inputs <= count)
                .then(|| Self::of_inputs(inputs, count, T::EPSILON)));
        };
        let mut rows = training.rows().to_vec();
        Random::stream(settings.seed, 1).shuffle(&mut rows);
        rows.truncate(width);
        rows.sort_unstable();
        let features = Features::new(kernel, training, &rows, settings.standardize)?;
        let Eigen {
            values, vectors, ..
        } = linalg::symmetric_eigen(features.apply(training.input_rows(&rows)?)?.view())?;
        let Axes {
            directions: mut forth,
            squares,
        } = Axes::leading(&vectors, values, spectrum::cutoff::<f64>(rows.len()))?;
        let mut back: Matrix = forth.clone();
        let roots: Vec<f64> = squares.iter().map(|square| square.sqrt()).collect();
        back.scale_columns(&roots);
        forth.scale_columns(&roots.into_iter().map(inverse).collect::<Vec<_>>());
        Ok(Some(Self {
            features,
            whitening: Some((forth, back)),
            width: rows.len(),
            epsilon: f64::EPSILON,
            count,
        }))
    }

    pub(crate) fn sums<T: Real>(&self, training: &Training<'_, T>, grams: &[bool]) -> Result<Sums> {
        training.sums(grams, self.width, |inputs| {
            match (self.features.apply(inputs)?, &self.whitening) {
                (features, Some((forth, _))) => Ok(features.view().matmul(forth.view())?),
                (features, None) => Ok(features),
            }
        })
    }

    /// Centres and scales `sums` as the model needs them. Returns the scales, and the axes if the
    /// Gram matrix about zero has no digits left for them.
    fn prepare(&self, settings: &Settings, sums: &mut Sums) -> Result<(Vec<f64>, Option<Axes>)> {
        let mut variances = sums.input_gram.diagonal();
        vector::scale(&mut variances, sums.weight.recip());
        samples::drop_rounding(&mut variances, &sums.input_mean, self.epsilon);
        let scales = if self.whitening.is_some() {
            vec![1.0; variances.len()]
        } else {
            input_scales(settings, &variances)
        };
        let mut axes = None;
        if !settings.intercept {
            let offset: Vec<f64> = sums
                .input_mean
                .iter()
                .zip(&scales)
                .map(|(mean, scale)| sums.weight.sqrt() * mean * scale)
                .collect();
            let squares = sums.input_gram.diagonal().into_iter().zip(&scales);
            let trace: f64 = squares.map(|(square, scale)| square * scale * scale).sum();
            if vector::dot(&offset, &offset) > 1e6 * trace {
                let mut spread = sums.input_gram.clone();
                samples::scale_both_sides(&mut spread, &scales);
                axes = Some(Axes::of_gram(&spread, self.cutoff())?.with_offset(&offset)?);
            }
            sums.uncenter()?;
        }
        samples::scale_both_sides(&mut sums.input_gram, &scales);
        Ok((scales, axes))
    }

    fn cutoff(&self) -> f64 {
        spectrum::cutoff_at(self.count.max(self.width), self.epsilon)
    }

    /// The axes in terms of the summed features, and `sums` with its cross products along them.
    pub(crate) fn rotate(&self, settings: &Settings, mut sums: Sums) -> Result<(Axes, Sums)> {
        let (scales, axes) = self.prepare(settings, &mut sums)?;
        let mut axes = axes.map_or_else(|| Axes::of_gram(&sums.input_gram, self.cutoff()), Ok)?;
        axes.directions.scale_rows(&scales);
        sums.cross = mode_product(sums.cross.view(), axes.directions.t(), 0)?;
        Ok((axes, sums))
    }

    pub(crate) fn reduce(&self, settings: &Settings, sums: Sums) -> Result<Reduction> {
        let (
            Axes {
                directions,
                squares,
            },
            sums,
        ) = self.rotate(settings, sums)?;
        let (directions, center) = self.unwhiten(Map::Dense(directions), sums.input_mean)?;
        let directions = directions.into_matrix()?;
        Ok(Reduction {
            features: self.features.clone(),
            center,
            axes: Axes {
                directions,
                squares,
            },
            cross: sums.cross,
            responses: sums.responses,
        })
    }

    /// For one ridge, which a Cholesky factor usually serves.
    pub(crate) fn problem(
        &self,
        settings: &Settings,
        mut sums: Sums,
        ridge: f64,
    ) -> Result<Problem<'static>> {
        let (scales, axes) = self.prepare(settings, &mut sums)?;
        let factor = axes.is_none().then(|| {
            let mut damped = sums.input_gram.clone();
            damped.add_diagonal(ridge);
            strong_factor(damped)
        });
        let size = scales.len();
        let (map, z) = match factor.flatten() {
            // The inverse of the factor would cost more than all substitutions.
            Some(factor) if sums.responses.mean.len() < size => {
                let shape = sums.cross.shape().to_vec();
                samples::scale_slices(&mut sums.cross, &scales);
                let z = factor.solve_lower(sums.cross.into_matrix());
                let map = Map::implicit([size, size], move |whitened| {
                    let mut coefficients = factor.solve_upper(whitened);
                    coefficients.scale_rows(&scales);
                    Ok(coefficients)
                });
                (map, z.into_tensor(&shape)?)
            }
            factor => {
                let mut map = match (factor, axes) {
                    (Some(factor), _) => factor.solve_upper(Matrix::identity(size)?),
                    (None, Some(axes)) => axes.whitening(ridge),
                    (None, None) => {
                        Axes::of_gram(&sums.input_gram, self.cutoff())?.whitening(ridge)
                    }
                };
                map.scale_rows(&scales);
                let z = samples::transform_slices(sums.cross, &map)?;
                (Map::Dense(map), z)
            }
        };
        let (map, center) = self.unwhiten(map, sums.input_mean)?;
        Ok(Problem {
            features: self.features.clone(),
            map,
            center,
            z,
            responses: sums.responses,
            objective: None,
        })
    }

    /// The same from samples. If they are fewer than the responses, it is cheaper to whiten them
    /// than their products with the responses.
    pub(crate) fn problem_of_samples<T: Real>(
        &self,
        settings: &Settings,
        choice: &Choice,
        training: &Training<'_, T>,
    ) -> Result<Problem<'static>> {
        let ridge = choice.ridge;
        let rows = training.rows();
        let shape = training.response_shape();
        let grams = settings.needed_grams(shape);
        if shape.iter().product::<usize>() <= rows.len() {
            return self.problem(settings, self.sums(training, &grams)?, ridge);
        }
        let inputs = self.sums(&training.with_first_response()?, &vec![false; shape.len()])?;
        let problem = self.problem(settings, inputs, ridge)?;
        let mut map = problem.map.into_matrix()?;
        let mut features = self.features.apply(training.input_rows(rows)?)?;
        samples::subtract(&mut features, &problem.center);
        let mut whitened = features.view().matmul(map.view())?;
        let weights = training.weights_of(rows);
        if settings.intercept {
            samples::center(&mut whitened, &weights)?;
        }
        whitened.scale_rows(&weights);

        let y = training.response_rows(rows)?;
        let leading = match settings.sufficient_rank(choice) {
            Some(rank) => Leading::find(y.view(), &weights, &whitened, rank)?,
            None => None,
        };
        let (mean, z) = match leading {
            Some(Leading { basis, z, mean }) => {
                map = map.view().matmul(basis.view())?;
                (mean, z)
            }
            None => mean_and_sums(y.view(), &weights, &whitened)?,
        };
        Ok(Problem {
            z: Tensor::from_vec(&[&[map.cols()], shape].concat(), z)?,
            map: Map::Dense(map),
            responses: training.responses_about(mean, y.view(), &grams, settings.intercept)?,
            ..problem
        })
    }

    /// From a map and a centre of the summed features to those of `φ`.
    fn unwhiten(&self, map: Map<'static>, center: Vec<f64>) -> Result<(Map<'static>, Vec<f64>)> {
        let Some((forth, back)) = &self.whitening else {
            return Ok((map, center));
        };
        let forth = forth.clone();
        let map = Map::implicit([forth.rows(), map.shape()[1]], move |whitened| {
            Ok(forth.view().matmul(map.apply(whitened)?.view())?)
        });
        Ok((map, back.view().matvec(&center)?))
    }
}
