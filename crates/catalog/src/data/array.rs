//! A dense tensor with named, labelled modes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use polyad_io::{ArrayFile, Labels, Mode, RowValue};
use polyad_tensor_core::{Matrix, Precision, Real, Tensor, TensorRef, memory};

use super::density::check_small;
use super::note::{Listener, Note};
use super::values::Values;

const STAYS: &str = "is read in slabs, and this needs it whole in memory, or in another order";

/// Gives a request to [`answer_slab`](crate::passes::answer_slab) for every slab of an array, and
/// returns the [merged](crate::passes::merge_slabs) answers.
pub type Pass = Arc<dyn Fn(Vec<u8>) -> Result<Vec<u8>> + Send + Sync>;

/// An array in memory, or in a file of which only the header may have been read.
pub struct Array<'a> {
    /// What a message, an export or an attribute calls it.
    pub name: String,
    /// One for each mode; or, for a table whose rows were given a shape, the two of the table.
    pub modes: Vec<Mode>,
    /// Whether its source says that NaN is a gap, as the mask of a masked array does.
    pub has_gaps: bool,
    /// The bytes that each entry took at its source, if not those of its precision.
    pub entry_bytes: Option<usize>,
    /// For a model's factor, which of its two modes counts the components.
    pub component_mode: Option<usize>,
    /// What each row gave its entry, if it comes from a long table.
    pub row_value: Option<RowValue>,
    pub(super) listener: Listener,
    pub(super) shape: Vec<usize>,
    pub(super) entries: Entries<'a>,
    rows_taken: usize,
}

pub(super) enum Entries<'a> {
    Single(Cow<'a, [f32]>),
    Double(Cow<'a, [f64]>),
    File(Box<ArrayFile>),
    Remote(Precision, Pass),
}

impl<'a> Array<'a> {
    pub(super) fn new(shape: &[usize], entries: Entries<'a>) -> Self {
        Self {
            name: String::new(),
            modes: vec![Mode::default(); shape.len()],
            has_gaps: false,
            entry_bytes: None,
            component_mode: None,
            row_value: None,
            listener: Arc::new(drop),
            shape: shape.to_vec(),
            entries,
            rows_taken: 0,
        }
    }

    fn of<T: Real>(shape: &[usize], entries: Cow<'a, [T]>) -> Self {
        let entries = match T::PRECISION {
            Precision::Single => Entries::Single(retype(entries)),
            Precision::Double => Entries::Double(retype(entries)),
        };
        Self::new(shape, entries)
    }

    /// The array of these row-major `entries`, which are not copied.
    pub fn lent<T: Real>(shape: &[usize], entries: &'a [T]) -> Result<Self> {
        TensorRef::new(shape, entries)?;
        Ok(Self::of(shape, Cow::Borrowed(entries)))
    }

    /// An array of one mode.
    pub fn vector<T: Real>(entries: impl Into<Vec<T>>) -> Self {
        let entries = entries.into();
        Self::of(&[entries.len()], Cow::Owned(entries))
    }

    /// A model's factor, with a row for each index of `mode` and a column for each component.
    pub(crate) fn factor<T: Real>(name: impl Into<String>, factor: &Matrix<T>, mode: Mode) -> Self {
        let mut array = Self::from(factor.clone()).named(name);
        array.component_mode = Some(1);
        array.with_modes(vec![mode, components()])
    }

    /// As [`factor`](Self::factor), for a matrix with a row for each component.
    pub(crate) fn loadings<T: Real>(name: impl Into<String>, rows: &Matrix<T>, mode: Mode) -> Self {
        let mut array = Self::from(rows.clone()).named(name);
        array.component_mode = Some(0);
        array.with_modes(vec![components(), mode])
    }

    /// Says that mode 0 of a model's array counts the components, as in a list of their weights.
    pub(crate) fn of_components(mut self) -> Self {
        self.modes[0] = components();
        self
    }

    /// Gives it a name.
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Gives it these modes, if they fit its shape or that of its rows laid out flat. Names that
    /// come from a model file may not.
    #[must_use]
    pub fn with_modes(mut self, modes: Vec<Mode>) -> Self {
        if fit(&modes, &self.sizes(modes.len())) {
            self.modes = modes;
        }
        self
    }

    /// Gives mode 0 the name and the labels of the `samples` from which its rows were computed.
    #[must_use]
    pub(crate) fn for_samples(self, samples: &[Mode]) -> Self {
        let later = self.modes.iter().skip(1);
        let modes = samples.iter().take(1).chain(later).cloned().collect();
        self.with_modes(modes)
    }

    /// The size of each mode.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The shape that `order` modes describe: the array's own, or else that of a table.
    pub fn sizes(&self, order: usize) -> Vec<usize> {
        if order == self.shape.len() {
            self.shape.clone()
        } else {
            vec![self.rows(), self.width()]
        }
    }

    /// The size of mode 0.
    pub fn rows(&self) -> usize {
        self.shape.first().copied().unwrap_or(1)
    }

    /// The entries of each row.
    pub fn width(&self) -> usize {
        self.shape.iter().skip(1).product()
    }

    /// The scalar type that holds its entries without rounding.
    pub fn precision(&self) -> Precision {
        match &self.entries {
            Entries::Single(_) => Precision::Single,
            Entries::Double(_) => Precision::Double,
            Entries::File(file) => file.precision(),
            Entries::Remote(precision, _) => *precision,
        }
    }

    /// All of its entries.
    pub fn read<T: Real>(self) -> Result<Values<'a, T>> {
        let entries = match self.entries {
            Entries::Single(entries) => convert(entries)?,
            Entries::Double(entries) => convert(entries)?,
            Entries::Remote(..) => bail!("{} {STAYS}", self.name),
            Entries::File(file) => {
                if let Some(listed) = file.sparse() {
                    check_small(listed.shape(), listed.values().len())
                        .context(self.name.clone())?;
                }
                Cow::Owned(file.read()?.into_vec())
            }
        };
        Ok(Values {
            name: self.name,
            modes: self.modes,
            shape: self.shape,
            entries,
        })
    }

    /// The next `count` rows, or as many as are left. A large file is never held whole.
    pub(crate) fn next_batch<T: Real>(&mut self, count: usize) -> Result<Values<'_, T>> {
        let count = count.min(self.rows() - self.rows_taken);
        let start = self.rows_taken * self.width();
        let range: Range<usize> = start..start + count * self.width();
        self.rows_taken += count;
        let entries = match &mut self.entries {
            Entries::Single(entries) => convert(Cow::Borrowed(&entries[range]))?,
            Entries::Double(entries) => convert(Cow::Borrowed(&entries[range]))?,
            Entries::File(file) => {
                let batch = file.next_batch(count)?;
                let batch = batch.with_context(|| format!("{} has no more rows", self.name))?;
                Cow::Owned(batch.into_vec())
            }
            Entries::Remote(..) => bail!("{} {STAYS}", self.name),
        };
        Ok(Values {
            name: self.name.clone(),
            modes: Vec::new(),
            shape: [count]
                .into_iter()
                .chain(self.shape.iter().skip(1).copied())
                .collect(),
            entries,
        })
    }

    /// The same array, on loan. `None` if it is still in its file.
    pub(super) fn reborrow(&self) -> Option<Array<'_>> {
        let entries = match &self.entries {
            Entries::Single(entries) => Entries::Single(Cow::Borrowed(entries)),
            Entries::Double(entries) => Entries::Double(Cow::Borrowed(entries)),
            Entries::File(_) => return None,
            Entries::Remote(precision, pass) => Entries::Remote(*precision, pass.clone()),
        };
        Some(Array {
            modes: self.modes.clone(),
            has_gaps: self.has_gaps,
            entry_bytes: self.entry_bytes,
            row_value: self.row_value.clone(),
            ..Array::new(&self.shape, entries)
        })
    }

    pub(crate) fn note(&self, text: &str) {
        (self.listener)(Note::Info(format!("{}: {text}", self.name)));
    }
}

impl<T: Real> From<Tensor<T>> for Array<'_> {
    fn from(tensor: Tensor<T>) -> Self {
        let shape = tensor.shape().to_vec();
        Self::of(&shape, Cow::Owned(tensor.into_vec()))
    }
}

impl<T: Real> From<Matrix<T>> for Array<'_> {
    fn from(matrix: Matrix<T>) -> Self {
        Self::of(&matrix.shape(), Cow::Owned(matrix.into_vec()))
    }
}

impl From<ArrayFile> for Array<'_> {
    fn from(file: ArrayFile) -> Self {
        let shape = file.shape().to_vec();
        let modes = file.modes().to_vec();
        let array = Self {
            has_gaps: file.has_gaps(),
            entry_bytes: file.entry_bytes(),
            row_value: file.row_value().cloned(),
            ..Self::new(&shape, Entries::File(Box::new(file)))
        };
        array.with_modes(modes)
    }
}

/// Whether there is one of `modes` for each of the `sizes`, with a label for each index or none.
pub(super) fn fit(modes: &[Mode], sizes: &[usize]) -> bool {
    let fits = |(mode, &size): (&Mode, &usize)| {
        mode.labels
            .as_ref()
            .is_none_or(|labels| labels.len() == size)
    };
    sizes.len() == modes.len() && modes.iter().zip(sizes).all(fits)
}

/// A mode of a model's own, such as that of its tokens.
pub(crate) fn labelled(name: &str, labels: Labels) -> Mode {
    Mode {
        name: Some(name.to_owned()),
        labels: Some(labels),
    }
}

fn components() -> Mode {
    Mode {
        name: Some("component".to_owned()),
        labels: None,
    }
}

/// The same entries under the other name of their type.
fn retype<T: Real, U: Real>(entries: Cow<'_, [T]>) -> Cow<'_, [U]> {
    match entries {
        Cow::Borrowed(entries) => Cow::Borrowed(bytemuck::cast_slice(entries)),
        Cow::Owned(entries) => Cow::Owned(bytemuck::cast_vec(entries)),
    }
}

fn convert<T: Real, U: Real>(entries: Cow<'_, [T]>) -> Result<Cow<'_, [U]>> {
    if T::PRECISION == U::PRECISION {
        return Ok(retype(entries));
    }
    let mut converted = memory::zeros(&[entries.len()])?;
    for (new, old) in converted.iter_mut().zip(entries.iter()) {
        *new = U::from_f64(old.to_f64());
    }
    Ok(Cow::Owned(converted))
}

/// The label at `index` of `mode`, or else that number.
pub(crate) fn label_of(mode: &Mode, index: usize) -> String {
    let labels = mode.labels.as_ref().filter(|labels| index < labels.len());
    let label = labels.and_then(|labels| labels.select(&[index]).to_strings().pop());
    label.unwrap_or_else(|| index.to_string())
}

/// A model's vector with an entry for each component.
pub(crate) fn per_component(name: &str, entries: &[f64]) -> Array<'static> {
    Array::vector(entries).named(name).of_components()
}
