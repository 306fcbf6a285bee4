//! Finding an estimator by its name, or by a file that it wrote.

use anyhow::{Context as _, Result};
use polyad_io::ModelFile;

use crate::estimator::Estimator;
pub use crate::estimators::ESTIMATORS;
use crate::estimators::{LIBRARY_KINDS, SUMMED};
use crate::model::Model;
use crate::passes::Passes;

/// The estimator of this `name`.
pub fn find(name: &str) -> Result<&'static Estimator> {
    let found = ESTIMATORS.iter().find(|estimator| estimator.name == name);
    found
        .copied()
        .with_context(|| format!("there is no estimator {name:?}"))
}

/// How `estimator` fits data in pieces, if it is a sum over samples.
pub fn passes(estimator: &Estimator) -> Option<&'static dyn Passes> {
    let found = SUMMED
        .iter()
        .find(|(summed, _)| summed.name == estimator.name);
    found.map(|(_, passes)| *passes)
}

/// The estimators that fit the kind of model in `file`.
pub(crate) fn fitting(file: &ModelFile) -> impl Iterator<Item = &'static Estimator> {
    let estimators = ESTIMATORS.iter().copied();
    estimators.filter(|estimator| estimator.kinds.iter().any(|kind| kind.is_of(file)))
}

/// The model in `file`, as `estimator` sees it if it is known.
pub(crate) fn load(
    file: &ModelFile,
    estimator: Option<&'static Estimator>,
) -> Result<Box<dyn Model>> {
    let estimators = estimator.into_iter().chain(fitting(file));
    let mut kinds = estimators
        .flat_map(|estimator| estimator.kinds)
        .chain(LIBRARY_KINDS);
    let kind = kinds.find(|kind| kind.is_of(file)).with_context(|| {
        let kind = file.kind();
        format!("the file holds a {kind:?}, which this version of polyad does not know")
    })?;
    (kind.load)(file)
}
