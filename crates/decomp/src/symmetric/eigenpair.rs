//! The shifted symmetric higher-order power method, SS-HOPM (Kolda and Mayo, 2011 and 2014).

use polyad_tensor_core::{
    Matrix, Observer, Random, Real, Stop, TensorRef, linalg, mode_vector_products, vector,
};

use super::operator::{Dense, with_symmetric};
use crate::Result;
use crate::error::check_tolerance;
use crate::sign::leading_sign;

/// The shift beyond what makes the function convex.
const MARGIN: f64 = 1e-6;

/// An eigenpair `T·x^(m−1) = λ·x` of a symmetric tensor: a local maximum, or minimum, of `T·x^m` on
/// unit vectors. It is found by the shifted symmetric higher-order power method (SS-HOPM), whose
/// shift makes the iteration converge where the plain power method may cycle.
///
/// ```
/// use polyad_decomp::{Eigenpair, tensor_core::Tensor};
///
/// let t = Tensor::from_fn(&[3; 4], |i| {
///     if i.iter().all(|&j| j == i[0]) {
///         1.0 + i[0] as f64
///     } else {
///         0.0
///     }
/// })?;
/// let pair = Eigenpair::params().fit(t.view())?;
/// assert!((pair.value - 3.0).abs() < 1e-12 && pair.vector[2] > 0.999_999);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Eigenpair {
    /// `λ`.
    pub value: f64,
    /// The unit vector `x`. In even orders its largest entry is positive.
    pub vector: Vec<f64>,
    /// `‖T·x^(m−1) − λ·x‖/‖T‖`.
    pub error: f64,
    /// The number of steps from the start that found this pair.
    pub steps: usize,
    /// Why the iteration stopped.
    pub stop: Stop,
}

/// The parameters of SS-HOPM. Start from [`Eigenpair::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct EigenpairParams {
    /// 1 climbs and −1 descends.
    direction: f64,
    restarts: usize,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

impl Eigenpair {
    /// The default parameters.
    pub fn params() -> EigenpairParams {
        EigenpairParams {
            direction: 1.0,
            restarts: 19,
            max_steps: 2000,
            tolerance: 1e-12,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl EigenpairParams {
    /// Whether to seek the smallest eigenvalue instead of the largest. Default: false.
    pub fn smallest(self, smallest: bool) -> Self {
        Self {
            direction: if smallest { -1.0 } else { 1.0 },
            ..self
        }
    }

    /// How many further random starts to try. The most extreme eigenvalue is kept. Default: 19.
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts, ..self }
    }

    /// The most steps from one start. Default: 2000.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop at this [error](Eigenpair::error), or at the rounding of the data. Default: 1e-12.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the starts. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// An observer that sees each step, and can cancel the fit.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Finds an eigenpair of a symmetric tensor of order 3 or more.
    ///
    /// # Errors
    /// A tensor that is not symmetric; an entry that is not finite.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>) -> Result<Eigenpair> {
        check_tolerance(self.tolerance)?;
        with_symmetric(x, |tensor| {
            let mut random = Random::new(self.seed);
            let mut run = || self.climb(tensor, random.orthonormal(x.shape()[0], 1)?.into_vec());
            let mut best = run()?;
            for _ in 0..self.restarts {
                let pair = run()?;
                if pair.value > best.value {
                    best = pair;
                }
            }
            best.value *= self.direction * tensor.data.norm * tensor.data.scale;
            if x.order().is_multiple_of(2) {
                let sign = leading_sign(&best.vector);
                vector::scale(&mut best.vector, sign);
            }
            Ok(best)
        })
    }

    /// Climbs on `direction · T/‖T‖`.
    fn climb<T: Real>(&self, tensor: &Dense<'_, T>, start: Vec<f64>) -> Result<Eigenpair> {
        let degree = (tensor.data.x.order() - 1) as f64;
        let mut x = start;
        let mut steps = 0;
        let mut last_value = f64::NEG_INFINITY;
        let mut least_shift: f64 = 0.0;
        loop {
            let hessian = self.contracted(tensor, &x)?;
            let mut image = hessian.view().matvec(&x)?;
            let value = vector::dot(&image, &x);
            let error = image
                .iter()
                .zip(&x)
                .map(|(y, x)| (y - value * x).powi(2))
                .sum::<f64>()
                .sqrt();
            self.observer
                .report("SS-HOPM", steps, self.max_steps, Some(error))?;
            let converged = error <= self.tolerance.max(20.0 * T::EPSILON);
            if converged || steps == self.max_steps {
                return Ok(Eigenpair {
                    value,
                    vector: x,
                    error,
                    steps,
                    stop: if converged {
                        Stop::Converged
                    } else {
                        Stop::Limit
                    },
                });
            }
            // The adaptive shift makes the function convex here. If it fell nonetheless, move
            // towards the shift that makes it convex everywhere.
            if value < last_value - 100.0 * T::EPSILON {
                least_shift = (2.0 * least_shift).clamp(0.05, degree);
            }
            let lowest = linalg::symmetric_eigen(hessian.view())?.values[x.len() - 1];
            vector::add_scaled(&mut image, (MARGIN - degree * lowest).max(least_shift), &x);
            vector::normalize(&mut image);
            (x, steps, last_value) = (image, steps + 1, value);
        }
    }

    /// `direction · T·x^(m−2)/‖T‖`.
    fn contracted<T: Real>(&self, tensor: &Dense<'_, T>, x: &[f64]) -> Result<Matrix> {
        let data = tensor.data;
        let x = vector::cast::<f64, T>(x);
        let products: Vec<(usize, &[T])> = (2..data.x.order()).map(|mode| (mode, &x[..])).collect();
        Ok(mode_vector_products(data.x, &products)?
            .into_cast()
            .rescale(self.direction * data.relative(1.0))?
            .into_matrix())
    }
}
