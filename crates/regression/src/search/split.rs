//! One fold of a cross-validation.

use crate::{Error, Result};

/// The samples of one fold, by their places along mode 0 and in any order.
///
/// ```
/// use polyad_regression::{Folds, Ridge, Split, tensor_core::{Random, Tensor}};
///
/// // Four subjects of ten samples each, of whom one at a time is left out.
/// let splits = (0..4).map(|subject| {
///     let (test, train) = (0..40).partition(|sample| sample % 4 == subject);
///     Split { train, test }
/// });
/// let x: Tensor = Random::new(0).normal_tensor(&[40, 3])?;
/// let fit = Ridge::params().splits(splits).fit(x.view(), x.view())?;
/// assert_eq!(fit.folds, Some(Folds::Given(4)));
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    /// The samples that are fitted.
    pub train: Vec<usize>,
    /// The samples that are predicted.
    pub test: Vec<usize>,
}

impl Split {
    /// This fold of `count` samples, rising, and with only those that are among the rising `rows`.
    pub(super) fn within(&self, rows: &[usize], count: usize, fold: usize) -> Result<Self> {
        let checked = |samples: &[usize], role: &str| {
            let refuse = |reason| Err(Error::InvalidSplit { fold, reason });
            let mut samples = samples.to_vec();
            samples.sort_unstable();
            if let Some(last) = samples.last().filter(|&&last| last >= count) {
                return refuse(format!(
                    "names sample {last}, but there are {count}, counted from 0"
                ));
            }
            if let Some(pair) = samples.windows(2).find(|pair| pair[0] == pair[1]) {
                return refuse(format!("names {role} sample {} twice", pair[0]));
            }
            samples.retain(|sample| rows.binary_search(sample).is_ok());
            if samples.is_empty() {
                return refuse(format!("has no {role} sample of any weight"));
            }
            Ok(samples)
        };
        Ok(Self {
            train: checked(&self.train, "training")?,
            test: checked(&self.test, "test")?,
        })
    }
}
