//! Matching data to a model, and one array to another, by the names of modes and by labels.
//!
//! Whatever has no name or no labels, on either side, is matched by its place.

mod sparse;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::{Labels, Mode};
use polyad_tensor_core::{Real, Tensor, TensorRef};
use serde_json::Value;

pub(crate) use self::sparse::Unseen;
use super::array::Array;
use crate::in_precision;

/// The most labels that a message lists.
const LISTED: usize = 3;

/// What later data may have that the model's did not.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Alignment {
    /// The mode along which the data is new, and whose labels are therefore its own.
    pub new_along: Option<usize>,
    /// Whether a label that the data lacks is a slice of gaps.
    pub takes_gaps: bool,
}

impl Alignment {
    /// New, complete samples along mode 0.
    pub(crate) const SAMPLES: Self = Self {
        new_along: Some(0),
        takes_gaps: false,
    };
}

/// For each index of the result along one mode, the index in the data; `None` is a gap.
type Picks = Vec<Option<usize>>;

impl Array<'_> {
    /// The array with its modes and its labels in the order of `expected`. Further columns of a
    /// table are left out, with a note. Nothing is copied if the orders agree. An array with
    /// another number of modes is returned as it is, so the caller must still check its shape.
    ///
    /// # Errors
    /// A mode or a label that only one side has, which the message names.
    pub(crate) fn aligned(self, expected: &[Mode], alignment: Alignment) -> Result<Self> {
        if expected.len() != self.modes.len() {
            return Ok(self);
        }
        let name = self.name.clone();
        let order = match_modes(expected, &self.modes, alignment).context(name.clone())?;
        let mut picks = Vec::new();
        for (place, (wanted, &source)) in expected.iter().zip(&order).enumerate() {
            let (Some(labels), Some(found)) = (&wanted.labels, &self.modes[source].labels) else {
                continue;
            };
            if alignment.new_along == Some(place) {
                continue;
            }
            let is_columns = expected.len() == 2 && place == 1;
            let what = match &wanted.name {
                Some(name) => format!("label of {name:?}"),
                None if is_columns => "column".to_owned(),
                None => format!("label of mode {place}"),
            };
            let Some(matching) = Matching::of(labels, found, &what).context(name.clone())? else {
                continue;
            };
            // If the model's columns are only numbered and the table has none of those numbers, the
            // columns are matched by place.
            if is_columns && counts_rows(labels) && matching.lacking.len() == labels.len() {
                continue;
            }
            let lacks = !matching.lacking.is_empty() && !alignment.takes_gaps;
            // Extra columns are dropped only if none is lacking. Otherwise a renamed column would
            // be dropped, and its old name taken for a gap.
            let is_spare = is_columns && matching.lacking.is_empty();
            match (lacks, &matching.unknown[..]) {
                (true, []) => bail!(
                    "{name}: there is no {what} {}, which the model was fitted on",
                    list(&matching.lacking)
                ),
                (true, unknown) => bail!(
                    "{name}: there is no {what} {}, which the model was fitted on; it has {} instead",
                    list(&matching.lacking),
                    list(unknown)
                ),
                (false, []) => {}
                (false, _) if is_spare => self.note(&format!(
                    "using the model's {} columns of the {}",
                    labels.len(),
                    found.len()
                )),
                (false, unknown) => {
                    bail!(
                        "{name}: the model was not fitted on the {what} {}",
                        list(unknown)
                    )
                }
            }
            picks.push((place, matching.picks, labels.clone()));
        }
        self.rearranged(&order, picks)
    }

    /// Coordinates with their columns in the order of the components, if they are labelled like
    /// `pca1`, `pca0` or `1`, `0`.
    pub(crate) fn by_component(self) -> Result<Self> {
        let [
            rows,
            Mode {
                labels: Some(labels),
                ..
            },
        ] = &self.modes[..]
        else {
            return Ok(self);
        };
        let mut names = labels.to_keys();
        let stem = names[0]
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .to_owned();
        let number = |name: &String| name.strip_prefix(&stem)?.parse::<usize>().ok();
        if !names.iter().all(|name| number(name).is_some()) {
            return Ok(self);
        }
        names.sort_by_key(number);
        let columns = Mode {
            name: None,
            labels: Some(Labels::Text(names)),
        };
        let expected = [rows.clone(), columns];
        self.aligned(&expected, Alignment::SAMPLES)
    }

    /// The array with its modes permuted to `order`. Each of `picks` then names a mode of the
    /// permuted array, the slices to take along it, and their new labels.
    pub(crate) fn rearranged(
        mut self,
        order: &[usize],
        picks: Vec<(usize, Picks, Labels)>,
    ) -> Result<Self> {
        if order.is_sorted() && picks.is_empty() {
            return Ok(self);
        }
        let sizes = self.sizes(order.len());
        let mut shape = std::mem::replace(&mut self.shape, sizes.clone());
        let mut modes = Vec::from_iter(order.iter().map(|&mode| self.modes[mode].clone()));
        let name = self.name.clone();
        let listener = self.listener.clone();
        let row_value = self.row_value.clone();
        let mut has_gaps = self.has_gaps;
        let mut array: Array<'_> = in_precision!(self.precision(), T => {
            let mut tensor = self.read::<T>()?.view().permute(order)?.to_tensor()?;
            for (mode, picks, labels) in picks {
                tensor = gather(tensor.view(), mode, &picks)?;
                has_gaps |= picks.contains(&None);
                modes[mode].labels = Some(labels);
            }
            tensor.into()
        });
        // If the rows of a table were reshaped into tensors, and keep their width, they stay so.
        if shape.len() != sizes.len() && array.width() == sizes[1] {
            shape[0] = array.rows();
            array.shape = shape;
        }
        array.listener = listener;
        array.has_gaps = has_gaps;
        array.row_value = row_value;
        Ok(array.named(name).with_modes(modes))
    }
}

/// `other`, such as responses or weights, with its rows in the order of the samples of `x`.
///
/// # Errors
/// A sample that only one of the two has, which the message names.
pub(super) fn pair<'a>(x: &Array<'_>, other: Array<'a>) -> Result<Array<'a>> {
    pair_with(
        &x.name,
        &x.modes.first().cloned().unwrap_or_default(),
        other,
    )
}

/// As [`pair`], for the `samples` of an input of this `name` that need not be an array.
pub(crate) fn pair_with<'a>(name: &str, samples: &Mode, other: Array<'a>) -> Result<Array<'a>> {
    let mut order = Vec::from_iter(0..other.modes.len());
    let is_samples = |mode: &Mode| mode.name.is_some() && mode.name == samples.name;
    if let Some(place) = other.modes.iter().position(is_samples) {
        order[..=place].rotate_right(1);
    }
    let found = order
        .first()
        .and_then(|&mode| other.modes[mode].labels.as_ref());
    let own_name = order
        .first()
        .and_then(|&mode| other.modes[mode].name.as_deref());
    // Several index columns are joined by spaces, in the mode's name and in each label. The same
    // columns in another order would give labels that do not match, or match the wrong rows.
    if let (Some(levels), Some(own)) = (samples.name.as_deref(), own_name) {
        let words = |name: &'_ str| BTreeSet::from_iter(name.split(' ').map(String::from));
        ensure!(
            levels == own || words(levels) != words(own),
            "the rows of {name} are labelled by {levels:?}, but those of {} by {own:?}; put these columns in one order",
            other.name
        );
    }
    let rows = pair_rows(name, samples.labels.as_ref(), &other.name, found)?;
    let picks = rows.zip(samples.labels.clone());
    let picks = picks.map(|(rows, labels)| (0, rows.into_iter().map(Some).collect(), labels));
    other.rearranged(&order, Vec::from_iter(picks))
}

/// For each of the `samples` of the input `name`, its row among those `found` in the input
/// `other`. `None` if they are paired by place.
pub fn pair_rows(
    name: &str,
    samples: Option<&Labels>,
    other: &str,
    found: Option<&Labels>,
) -> Result<Option<Vec<usize>>> {
    let (Some(samples), Some(found)) = (samples, found) else {
        return Ok(None);
    };
    if counts_rows(samples) && counts_rows(found) {
        return Ok(None);
    }
    let context = || format!("{name} and {other} are paired by the labels of their rows");
    let Some(matching) = Matching::of(samples, found, "label").with_context(context)? else {
        return Ok(None);
    };
    for (lacking, input) in [(&matching.lacking, other), (&matching.unknown, name)] {
        ensure!(
            lacking.is_empty(),
            "{}, but {input} has no {}; remove the labels of either to pair them by place",
            context(),
            list(lacking)
        );
    }
    Ok(Some(matching.picks.into_iter().flatten().collect()))
}

/// The place among `modes` of the one that is `given` by its name or its place.
pub(crate) fn place_of(given: &Value, modes: &[Mode]) -> Result<usize> {
    let order = modes.len() as i64;
    let place = match given.as_i64() {
        Some(place) => (-order..order)
            .contains(&place)
            .then(|| place.rem_euclid(order) as usize),
        None => modes
            .iter()
            .position(|mode| mode.name.as_deref() == given.as_str()),
    };
    place.with_context(|| {
        let spell = |(place, mode): (usize, &Mode)| mode.name.clone().unwrap_or(place.to_string());
        let modes = Vec::from_iter(modes.iter().enumerate().map(spell));
        format!(
            "there is no mode {given}; the modes are {}",
            modes.join(", ")
        )
    })
}

/// Whether the labels only number the rows, as pandas does from 0 and R from 1.
fn counts_rows(labels: &Labels) -> bool {
    let counts_from =
        |numbers: &[i64], first| numbers.iter().copied().eq((first..).take(numbers.len()));
    matches!(labels, Labels::Integers(numbers) if counts_from(numbers, 0) || counts_from(numbers, 1))
}

/// For each of the `expected` modes, the one of those `found` that stands for it.
pub(crate) fn match_modes(
    expected: &[Mode],
    found: &[Mode],
    alignment: Alignment,
) -> Result<Vec<usize>> {
    let only_place = |modes: &[Mode], name: &Option<String>| {
        let mut places = (0..modes.len()).filter(|&place| modes[place].name == *name);
        places
            .next()
            .filter(|_| name.is_some() && places.next().is_none())
    };
    let by_name = |mode: &Mode| only_place(expected, &mode.name).and(only_place(found, &mode.name));
    let named = Vec::from_iter(expected.iter().map(by_name));
    let mut rest = (0..found.len()).filter(|&place| !named.contains(&Some(place)));
    let order = Vec::from_iter(
        named
            .iter()
            .filter_map(|place| place.or_else(|| rest.next())),
    );
    for (place, (wanted, &source)) in expected.iter().zip(&order).enumerate() {
        let given = &found[source];
        // Under another name, a mode is known by its labels.
        let is_known = wanted.labels.is_some() && given.labels.is_some();
        if let (Some(name), Some(other)) = (&wanted.name, &given.name) {
            ensure!(
                name == other || is_known || alignment.new_along == Some(place),
                "there is no mode {name:?}, which the model was fitted on; it has {other:?} instead"
            );
        }
    }
    Ok(order)
}

/// Numeric labels are compared to this many digits, since coordinates that were computed, such as
/// 0.1 + 0.2, differ in their last ones.
const COMPARED_DIGITS: usize = 12;
/// These tell any two `f64` apart.
const ALL_DIGITS: usize = 17;

/// How the labels that were found stand to those that are wanted.
struct Matching {
    picks: Picks,
    /// The labels that are wanted and were not found.
    lacking: Vec<String>,
    /// The labels that were found and are not wanted.
    unknown: Vec<String>,
}

impl Matching {
    /// `None` if the two are the same labels in the same order.
    fn of(wanted: &Labels, found: &Labels, what: &str) -> Result<Option<Self>> {
        let is_text = matches!((wanted, found), (Labels::Text(_), Labels::Text(_)));
        let spell = |digits: usize| {
            [wanted, found].map(|labels| {
                let texts = labels.to_keys().into_iter();
                Vec::from_iter(texts.map(|text| if is_text { text } else { plain(text, digits) }))
            })
        };
        let count = |labels: &Vec<String>| HashSet::<_>::from_iter(labels).len();
        let mut spelt = spell(COMPARED_DIGITS);
        // Rounding must not merge labels, such as times in seconds that lie a millisecond apart.
        if !is_text && spelt.iter().any(|labels| count(labels) < labels.len()) {
            let exact = spell(ALL_DIGITS);
            if exact.each_ref().map(count) != spelt.each_ref().map(count) {
                spelt = exact;
            }
        }
        let [wanted, found] = spelt;
        if wanted == found {
            return Ok(None);
        }
        let ambiguous =
            |label| format!("the two orders differ, and the {what} {label:?} names more than one");
        let mut distinct = HashSet::new();
        for label in &wanted {
            ensure!(distinct.insert(label), ambiguous(label));
        }
        let mut places = HashMap::new();
        for (place, label) in found.iter().enumerate() {
            let is_new = places.insert(label, place).is_none();
            ensure!(is_new || !distinct.contains(label), ambiguous(label));
        }
        let lacking = wanted.iter().filter(|label| !places.contains_key(label));
        let unknown = found.iter().filter(|label| !distinct.contains(label));
        Ok(Some(Self {
            picks: wanted
                .iter()
                .map(|label| places.get(label).copied())
                .collect(),
            lacking: lacking.cloned().collect(),
            unknown: unknown.cloned().collect(),
        }))
    }
}

/// One spelling for a label that is a number or a date on one side, and may be text on the other.
fn plain(label: String, digits: usize) -> String {
    if let Ok(integer) = label.parse::<i64>() {
        return integer.to_string();
    }
    if let Ok(number) = label.parse::<f64>() {
        let rounded = format!("{number:.*e}", digits - 1)
            .parse()
            .unwrap_or(number);
        // Adding zero turns -0 into 0.
        return (rounded + 0.0).to_string();
    }
    label.trim_end_matches("T00:00:00").to_owned()
}

fn list(labels: &[String]) -> String {
    let shown = Vec::from_iter(labels.iter().take(LISTED).map(|label| format!("{label:?}")));
    match labels.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The slices of `x` at `picks` along `mode`, with NaN for a gap.
fn gather<T: Real>(x: TensorRef<'_, T>, mode: usize, picks: &Picks) -> Result<Tensor<T>> {
    let indices = Vec::from_iter(picks.iter().map(|pick| pick.unwrap_or(0)));
    let mut taken = x.take(mode, &indices)?;
    let run = x.shape()[mode + 1..].iter().product();
    for (entries, pick) in taken
        .as_mut_slice()
        .chunks_mut(run)
        .zip(picks.iter().cycle())
    {
        if pick.is_none() {
            entries.fill(T::from_f64(f64::NAN));
        }
    }
    Ok(taken)
}
