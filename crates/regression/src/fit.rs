//! From parameters and samples to a fitted model.

use polyad_decomp::ModeBasis;
use polyad_tensor_core::{Matrix, Real, Stop, TensorRef};

use crate::fitted::Fit;
use crate::gaps::Gaps;
use crate::kernel::KernelMatrix;
use crate::params::{Choice, LONG_MODE, Settings};
use crate::problem::Problem;
use crate::route::Route;
use crate::search::{Scales, Splits};
use crate::training::Training;
use crate::{Error, Kernel, Method, Params, Result, Search, Subspaces, samples, search};

impl<E> Params<E> {
    /// Fits responses `y` to inputs `x`. Samples lie along mode 0 of both, and the other modes of
    /// `x` are flattened.
    ///
    /// With `d₀` inputs and `D` responses, a linear fit takes about `2·N·d₀·D` flops and `d₀·D`
    /// numbers of memory; `y` is not copied. A kernel fit takes `O(N³)` and `O(N²)`.
    ///
    /// # Errors
    /// Sample counts that differ; an entry that is not finite, with its index; a parameter out of
    /// range; ranks that are 0, too large, or too many or few; more folds than samples; a kernel
    /// matrix that is too large or, if precomputed, not square and positive semi-definite.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>, y: TensorRef<'_, T>) -> Result<Fit> {
        fit(&self.settings, x, y, None, search::of_samples)
    }

    /// As [`fit`](Self::fit), with each sample's squared error multiplied by its weight. A weight
    /// of 2 counts as the sample twice, and 0 as none.
    ///
    /// # Errors
    /// As [`fit`](Self::fit); weights that are all zero or not one for each sample; a weight that
    /// is neither 0 nor between `1e-30` and `1e30`.
    pub fn fit_weighted<T: Real>(
        &self,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
        weights: &[f64],
    ) -> Result<Fit> {
        fit(&self.settings, x, y, Some(weights), search::of_samples)
    }
}

/// The fit under `settings` that leave nothing to a search.
pub(crate) fn given<T: Real>(
    settings: &Settings,
    x: TensorRef<'_, T>,
    y: TensorRef<'_, T>,
    weights: Option<&[f64]>,
) -> Result<Fit> {
    fit(settings, x, y, weights, search::of_samples)
}

/// `search` cross-validates on samples without gaps.
pub(crate) fn fit<T: Real>(
    settings: &Settings,
    x: TensorRef<'_, T>,
    y: TensorRef<'_, T>,
    weights: Option<&[f64]>,
    search: impl Fn(&Settings, &Training<'_, T>, &Splits) -> Result<Search>,
) -> Result<Fit> {
    let count = samples::paired_count(x, y)?;
    settings.check(&y.shape()[1..])?;
    let mut settings = settings.for_shape(&y.shape()[1..]);
    settings.observer.report("fitting", 0, 1, None)?;
    if settings.kernel != Kernel::Linear && settings.nystrom.is_none() {
        // A search keeps two matrices for each fold, and eigendecomposes a third.
        KernelMatrix::check_size(count, if settings.given().is_some() { 2 } else { 12 })?;
    }
    let gaps = if settings.missing {
        Gaps::find(y)?
    } else {
        None
    };
    let training = Training::new(x, gaps.as_ref().map_or(y, Gaps::filled), weights)?;
    if training.rows().is_empty() {
        return Err(Error::NoSamples);
    }
    if settings.kernel == Kernel::Precomputed {
        KernelMatrix::check_precomputed(x)?;
    }
    if gaps.is_some() {
        // Sweeps optimise the subspaces themselves, so where these start does not matter.
        settings.subspaces = Some(Subspaces::Fitted);
    }
    if matches!(settings.kernel, Kernel::Polynomial { .. }) {
        settings.standardize |= Scales::of(&training)?.overwhelm(&settings);
    }
    let (choice, search) = match settings.given() {
        Some(choice) => (choice, None),
        None => {
            let splits = Splits::new(&settings, &training, gaps.as_ref(), count)?;
            let search = Scales::of(&training)?.choose(&mut settings, |settings| match &gaps {
                Some(gaps) => gaps.search(settings, &training, &splits),
                None => search(settings, &training, &splits),
            })?;
            (search.choice(&settings), Some((search, splits.folds)))
        }
    };
    let fit = match &gaps {
        Some(gaps) => gaps.fit(&settings, &choice, &training)?,
        None => {
            let problem = Route::new(&settings, choice.kernel, &training)?
                .problem(&settings, &choice, &training)?;
            let bases = long_bases(&settings, &choice, &training)?;
            conclude(&settings, &choice, problem, bases, training.input_shape())?
        }
    };
    Ok(fit.after(search))
}

/// The published bases of the response modes that are too long for a Gram matrix, from a centred
/// copy of the responses.
fn long_bases<T: Real>(
    settings: &Settings,
    choice: &Choice,
    training: &Training<'_, T>,
) -> Result<Vec<(usize, Matrix)>> {
    let is_long =
        |&mode: &usize| training.response_shape()[mode - 1] > LONG_MODE.max(choice.ranks[mode]);
    let modes: Vec<usize> = (1..choice.ranks.len()).filter(is_long).collect();
    if modes.is_empty() || choice.subspaces != Subspaces::Responses {
        return Ok(Vec::new());
    }
    let y = training.response_rows(training.rows())?;
    let weights = training.weights_of(training.rows());
    let mut rows = samples::rows(y.view(), 0..weights.len())?;
    if settings.intercept {
        samples::center(&mut rows, &weights)?;
    }
    rows.scale_rows(
        &weights
            .iter()
            .map(|weight| weight.sqrt())
            .collect::<Vec<_>>(),
    );
    let y = rows.into_tensor(y.view().shape())?;
    modes
        .into_iter()
        .map(|mode| {
            Ok((
                mode,
                ModeBasis::new(y.view(), mode, choice.ranks[mode])?.vectors,
            ))
        })
        .collect()
}

pub(crate) fn conclude(
    settings: &Settings,
    choice: &Choice,
    problem: Problem<'_>,
    bases: Vec<(usize, Matrix)>,
    input_shape: &[usize],
) -> Result<Fit> {
    let solution = problem.solve(choice, bases, settings.refine)?;
    Ok(Fit {
        objective: problem.objective(&solution),
        model: problem.into_model(solution, settings, choice.ridge, input_shape)?,
        subspaces: (settings.method == Method::Holrr).then_some(choice.subspaces),
        search: None,
        folds: None,
        standardized: settings.standardize,
        sweeps: 0,
        stop: Stop::Direct,
    })
}
