//! Which matrix a fit factors: that of the features or that of the samples, whichever is smaller.

use polyad_tensor_core::Real;

use crate::inner_products::SampleGram;
use crate::kernel::KernelMatrix;
use crate::params::{Choice, Settings};
use crate::problem::Problem;
use crate::reduction::{Reduction, Summable};
use crate::training::Training;
use crate::{Kernel, Result};

/// On each route one ridge takes a Cholesky factor, unless that would lose too many digits, and a
/// search takes the spectrum.
pub(crate) enum Route {
    /// No more features than samples.
    Sums(Box<Summable>),
    /// A linear model of more inputs than samples.
    FewSamples,
    /// Any other kernel, in full.
    Kernel(Kernel),
}

impl Route {
    pub(crate) fn new<T: Real>(
        settings: &Settings,
        kernel: Kernel,
        training: &Training<'_, T>,
    ) -> Result<Self> {
        Ok(match Summable::new(settings, kernel, training)? {
            Some(summable) => Self::Sums(Box::new(summable)),
            None if kernel == Kernel::Linear => Self::FewSamples,
            None => Self::Kernel(kernel),
        })
    }

    /// For every ridge.
    pub(crate) fn reduce<T: Real>(
        &self,
        settings: &Settings,
        training: &Training<'_, T>,
    ) -> Result<Reduction> {
        let grams = settings.needed_grams(training.response_shape());
        match self {
            Self::Sums(summable) => summable.reduce(settings, summable.sums(training, &grams)?),
            Self::FewSamples => Reduction::of_few_samples(settings, training, &grams),
            Self::Kernel(kernel) => {
                KernelMatrix::new(settings, *kernel, training)?.reduce(training, &grams)
            }
        }
    }

    /// For one ridge.
    pub(crate) fn problem<'a, T: Real>(
        &self,
        settings: &Settings,
        choice: &Choice,
        training: &'a Training<'_, T>,
    ) -> Result<Problem<'a>> {
        match self {
            Self::Sums(summable) => summable.problem_of_samples(settings, choice, training),
            Self::FewSamples => match SampleGram::problem(settings, choice, training)? {
                Some(problem) => Ok(problem),
                None => Ok(self.reduce(settings, training)?.into_problem(choice.ridge)),
            },
            Self::Kernel(kernel) => {
                KernelMatrix::new(settings, *kernel, training)?.problem(settings, choice, training)
            }
        }
    }
}

impl Reduction {
    pub(crate) fn new<T: Real>(
        settings: &Settings,
        kernel: Kernel,
        training: &Training<'_, T>,
    ) -> Result<Self> {
        Route::new(settings, kernel, training)?.reduce(settings, training)
    }
}
