//! CP and Tucker of a tensor that is read in slabs.

use anyhow::{Result, ensure};
use polyad_decomp::slabs::{Comparison, Slabs, Streamed};
use polyad_decomp::{Cp, CpParams, Tucker, TuckerParams};
use polyad_tensor_core::{Real, Tensor};

use super::baseline::with_rmse;
use super::evidence;
use super::shared::{MISSING, Target};
use crate::call::Call;
use crate::data::explain_nan;
use crate::error::Usage;
use crate::estimator::{Attribute, Fit, Origin};
use crate::report::Report;

pub(super) const PASSES: Attribute =
    Attribute::new("n_passes_", "int or None", Origin::Key("passes"))
        .help("How often the data was read, if it was read in slabs.");

fn refuse_gaps(target: &Target, call: &Call) -> Result<()> {
    ensure!(
        !target.has_gaps,
        Usage(format!(
            "a tensor that is read in slabs cannot have gaps; fill them, and leave out {} or the \
             value that marks them",
            call.spell(MISSING.name)
        ))
    );
    Ok(())
}

fn errors<R>(error: f64, streamed: &Streamed<R>) -> Report {
    Report::of("error", error).put("baseline_error", streamed.baseline_error)
}

pub(super) fn tucker<T: Real>(
    params: &TuckerParams,
    target: Target,
    slabs: &dyn Slabs<T>,
    call: &Call,
) -> Result<Fit> {
    refuse_gaps(&target, call)?;
    let streamed = params.fit_slabs(slabs).map_err(explain_nan)?;
    let fit = &streamed.result;
    let report = errors(fit.error, &streamed)
        .put("sweeps", fit.sweeps)
        .put("stop", fit.stop.to_string())
        .put("capped", call.is_given("max_error").then_some(fit.capped))
        .put("passes", streamed.passes);
    Ok(target.conclude::<T>(streamed.result.model, report))
}

pub(super) fn cp<T: Real>(
    params: &CpParams,
    target: Target,
    slabs: &dyn Slabs<T>,
    call: &Call,
) -> Result<Fit> {
    refuse_gaps(&target, call)?;
    let search = (!call.is_given("rank")).then(|| params.choose_rank_slabs(slabs));
    let search = search.transpose().map_err(explain_nan)?;
    let streamed = match &search {
        Some(search) => search.map(|report| report.fit().clone()),
        None => params.fit_slabs(slabs).map_err(explain_nan)?,
    };
    let fit = &streamed.result;
    let consistency = fit.model.core_consistency_slabs(slabs)?;
    let search = search.as_ref().map(|search| &search.result);
    let report = errors(fit.error, &streamed)
        .join(evidence::findings(fit, consistency.result, call))
        .join(evidence::of_rank(search, call))
        .put("passes", streamed.passes + consistency.passes);
    Ok(target.conclude::<T>(streamed.result.model, report))
}

/// A decomposition whose verbs take slabs.
pub(super) trait Streaming {
    fn coordinates_of<U: Real>(
        &self,
        slabs: &dyn Slabs<U>,
        mode: usize,
    ) -> polyad_decomp::Result<Tensor<U>>;

    fn comparison<U: Real>(
        &self,
        slabs: &dyn Slabs<U>,
        new_along: Option<usize>,
    ) -> polyad_decomp::Result<Streamed<Comparison>>;

    fn score_slabs<U: Real>(
        &self,
        slabs: &dyn Slabs<U>,
        new_along: Option<usize>,
    ) -> Result<Report> {
        let streamed = self.comparison(slabs, new_along).map_err(explain_nan)?;
        let found = streamed.result;
        ensure!(
            found.observed > 0.0 && (found.norm > 0.0 || found.distance == 0.0),
            "the tensor holds only zeros and gaps, so an error relative to it is not defined"
        );
        let errors = errors(
            found.distance / found.norm.max(f64::MIN_POSITIVE),
            &streamed,
        );
        Ok(with_rmse(errors, found.norm, found.observed).put("observed", found.observed as u64))
    }
}

impl<T: Real> Streaming for Tucker<T> {
    fn coordinates_of<U: Real>(
        &self,
        slabs: &dyn Slabs<U>,
        mode: usize,
    ) -> polyad_decomp::Result<Tensor<U>> {
        self.cast()?.transform_slabs(slabs, mode)
    }

    fn comparison<U: Real>(
        &self,
        slabs: &dyn Slabs<U>,
        new_along: Option<usize>,
    ) -> polyad_decomp::Result<Streamed<Comparison>> {
        self.cast()?.compare_slabs(slabs, new_along)
    }
}

impl<T: Real> Streaming for Cp<T> {
    fn coordinates_of<U: Real>(
        &self,
        slabs: &dyn Slabs<U>,
        mode: usize,
    ) -> polyad_decomp::Result<Tensor<U>> {
        let scores = self.cast()?.transform_slabs(slabs, mode)?;
        let shape = scores.shape();
        Ok(scores.into_tensor(&shape)?)
    }

    fn comparison<U: Real>(
        &self,
        slabs: &dyn Slabs<U>,
        new_along: Option<usize>,
    ) -> polyad_decomp::Result<Streamed<Comparison>> {
        self.cast()?.compare_slabs(slabs, new_along)
    }
}
