//! Inputs with their responses and weights, read whole or in batches.

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::Mode;
use polyad_regression::Error;
use polyad_tensor_core::{Precision, Real, Tensor};

use crate::call::Call;
use crate::data::{Alignment, Array, Values};
use crate::error::Usage;
use crate::estimator::Port;
use crate::schema::{Schema, without_samples};

pub(super) const INPUTS: Port = Port::new("X", "X").repeated().help("The inputs.");
pub(super) const RESPONSES: Port = Port::new("y", "Y")
    .repeated()
    .help("The responses to the inputs. Several pairs of files are joined into one sample.");
pub(super) const WEIGHTS: Port = Port::new("sample_weight", "FILE")
    .flag("weights")
    .repeated()
    .excludes(&["statistics"])
    .help("One weight for each sample of a pair of files.");

/// Samples whose rows are in one order.
pub(super) struct Pair<'a> {
    pub x: Array<'a>,
    pub y: Array<'a>,
    pub weights: Option<Vec<f64>>,
}

/// The samples of all pairs, one after another.
pub(super) struct Whole<'a, T: Real> {
    pub x: Values<'a, T>,
    pub y: Values<'a, T>,
    pub weights: Option<Vec<f64>>,
}

impl Pair<'_> {
    /// What a message calls it.
    pub(super) fn name(&self) -> String {
        format!("{} and {}", self.x.name, self.y.name)
    }

    fn check_counts(&self) -> Result<(), Error> {
        let inputs = self.x.rows();
        let weights = self.weights.as_ref().map_or(inputs, Vec::len);
        for (what, found) in [("responses", self.y.rows()), ("weights", weights)] {
            if found != inputs {
                return Err(Error::SampleCount {
                    what,
                    inputs,
                    found,
                });
            }
        }
        Ok(())
    }
}

/// The pairs of `call`, aligned to `names`. Where those name nothing, they take the names of the
/// first pair that has any.
pub(super) fn open<'a>(call: &'a Call, names: &mut Schema) -> Result<Vec<Pair<'a>>> {
    let count = call.all(INPUTS.name).count();
    ensure!(
        [0, count].contains(&call.all(WEIGHTS.name).count()),
        Usage("give --weights once for each pair of files".into())
    );
    let align = |array: Array<'a>, modes: &mut Vec<Mode>| {
        let array = array.aligned(modes, Alignment::SAMPLES)?;
        if modes.iter().all(|mode| *mode == Mode::default()) {
            *modes = without_samples(&array.modes);
        }
        anyhow::Ok(array)
    };
    let mut weights = call.all(WEIGHTS.name);
    let mut pairs = Vec::new();
    for (x, y) in call.all(INPUTS.name).zip(call.all(RESPONSES.name)) {
        let x = align(x.array()?, &mut names.modes)?;
        let y = align(y.paired_with(&x, true)?, &mut names.response_modes)?;
        let weights = match weights.next() {
            Some(input) => Some(input.paired_with(&x, false)?.read()?.as_slice().to_vec()),
            None => None,
        };
        let samples = Pair { x, y, weights };
        samples.check_counts().with_context(|| samples.name())?;
        pairs.push(samples);
    }
    Ok(pairs)
}

/// The precision in which no array of `pairs` is rounded, unless the user chose one.
pub(super) fn precision(pairs: &[Pair<'_>], call: &Call) -> Precision {
    call.precision(&Vec::from_iter(
        pairs.iter().flat_map(|pair| [&pair.x, &pair.y]),
    ))
}

/// Whether NaN in the responses of `pairs` is a gap.
pub(super) fn have_gaps(pairs: &[Pair<'_>], call: &Call) -> bool {
    call.is_given("missing") || pairs.iter().any(|pair| pair.y.has_gaps)
}

/// Reads all `pairs`. A single one that Python lent is not copied.
pub(super) fn read<T: Real>(pairs: Vec<Pair<'_>>) -> Result<Whole<'_, T>> {
    let mut pairs = pairs.into_iter();
    let first = pairs.next().ok_or(Error::NoSamples)?;
    let mut whole = Whole {
        x: first.x.read()?,
        y: first.y.read()?,
        weights: first.weights,
    };
    for pair in pairs {
        let name = pair.name();
        whole.x = append(whole.x, pair.x, "inputs").context(name.clone())?;
        whole.y = append(whole.y, pair.y, "responses").context(name)?;
        if let (Some(weights), Some(more)) = (&mut whole.weights, pair.weights) {
            weights.extend(more);
        }
    }
    Ok(whole)
}

fn append<'a, T: Real>(
    earlier: Values<'a, T>,
    more: Array<'_>,
    what: &'static str,
) -> Result<Values<'a, T>> {
    let earlier = earlier.into_tensor()?;
    let ([count, expected @ ..], [added, found @ ..]) = (earlier.shape(), more.shape()) else {
        bail!(Error::NoSampleMode { what })
    };
    ensure!(
        expected == found,
        Error::SampleShape {
            what,
            expected: expected.to_vec(),
            found: found.to_vec()
        }
    );
    let shape = [&[count + added], found].concat();
    let mut entries = earlier.into_vec();
    entries.extend(more.read::<T>()?.as_slice());
    Array::from(Tensor::from_vec(&shape, entries)?).read()
}
