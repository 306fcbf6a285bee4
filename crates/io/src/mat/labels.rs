//! The names and labels of an array's modes, from the values that lie beside it.

use std::collections::HashSet;

use super::value::{Class, Fields, Value, field};
use crate::array::{Loaded, numeric_labels, only_axis};
use crate::{Labels, Mode, Result};

/// Any two numbers rise or fall, so an axis needs more.
const SHORTEST_AXIS: usize = 3;

/// Whether `fields` are those of a DataSet object of PLS-Toolbox.
pub(super) fn is_data_set(fields: &Fields) -> bool {
    let is_cell = |value: &Value| matches!(value.class, Class::Cell(_));
    field(fields, "data").is_some() && field(fields, "axisscale").is_some_and(is_cell)
}

/// Names the modes of the array that is the field `name` of `fields`.
pub(super) fn attach(loaded: &mut Loaded, name: &str, fields: &Fields) -> Result<()> {
    if is_data_set(fields) && name == "data" {
        return of_data_set(loaded, fields);
    }
    let shape = loaded.content.shape();
    let row_length = shape
        .iter()
        .skip(1)
        .fold(1usize, |length, &size| length.saturating_mul(size));
    for (other, value) in fields.iter().filter(|(other, _)| other != name) {
        let is_shape = other == "size" || other.to_lowercase().starts_with("dim");
        let may_label = shape.contains(&value.len()) || row_length.is_multiple_of(value.len());
        if may_label && !is_shape {
            loaded
                .axes
                .extend(axis(value)?.map(|labels| named(other, labels)));
        }
    }
    for (index, (mode, &size)) in loaded.modes.iter_mut().zip(shape).enumerate() {
        if size == 1 || shape.iter().filter(|&&other| other == size).count() > 1 {
            continue;
        }
        let mut names = Vec::new();
        for (other, value) in fields.iter().filter(|(other, _)| other != name) {
            let texts = texts(value, size)?;
            let are_distinct =
                |texts: &Vec<String>| HashSet::<&String>::from_iter(texts).len() == size;
            let labels = texts.filter(are_distinct).map(Labels::parse);
            names.extend(labels.map(|labels| named(other, labels)));
        }
        let only_names = names.pop().filter(|_| names.is_empty());
        // A vector has no other mode for which its neighbour could be an axis and not more data.
        let has_other_mode = shape.iter().any(|&other| other > 1 && other != size);
        let axis = only_axis(&loaded.axes, shape, size).filter(|_| has_other_mode);
        *mode = preferred(index, axis, only_names).unwrap_or_default();
    }
    Ok(())
}

fn named(name: &str, labels: Labels) -> Mode {
    Mode {
        name: Some(name.to_owned()),
        labels: Some(labels),
    }
}

/// Samples are best known by their names, and variables by their scale.
fn preferred<T>(mode: usize, axis: Option<T>, names: Option<T>) -> Option<T> {
    if mode == 0 {
        names.or(axis)
    } else {
        axis.or(names)
    }
}

/// The numbers of `value`, if it is a vector that only rises or only falls.
pub(super) fn axis(value: &Value) -> Result<Option<Labels>> {
    match &value.class {
        Class::Numeric(precision, x) if value.is_vector() && value.len() >= SHORTEST_AXIS => {
            let x = x()?.into_vec();
            let is_monotone = x.is_sorted_by(|a, b| a < b) || x.is_sorted_by(|a, b| a > b);
            Ok(numeric_labels(&x, *precision).filter(|_| is_monotone))
        }
        _ => Ok(None),
    }
}

/// The rows of a matrix of characters or the texts in a cell vector, if there are `count`.
fn texts(value: &Value, count: usize) -> Result<Option<Vec<String>>> {
    let texts = match &value.class {
        Class::Text(rows) if value.shape.first() == Some(&count) => rows()?,
        Class::Cell(cells) if value.is_vector() && value.len() == count => {
            let mut texts = Vec::new();
            for cell in cells()? {
                let Class::Text(rows) = cell.class else {
                    return Ok(None);
                };
                texts.push(rows()?.concat());
            }
            texts
        }
        _ => return Ok(None),
    };
    let texts = Vec::from_iter(texts.iter().map(|text| text.trim().to_owned()));
    Ok((texts.len() == count).then_some(texts))
}

/// `axisscale`, `label`, `title` and `include` are cell arrays with a row for each mode. The second
/// column of the first two holds a name for what is in the first.
fn of_data_set(loaded: &mut Loaded, fields: &Fields) -> Result<()> {
    let cell = |name: &str, mode: usize, column: usize| match field(fields, name) {
        Some(Value {
            shape,
            class: Class::Cell(cells),
        }) if shape.first().is_some_and(|&rows| mode < rows) => {
            let cell = cells()?.into_iter().nth(column * shape[0] + mode);
            Result::Ok(cell.unwrap_or_else(Value::empty))
        }
        _ => Result::<Value>::Ok(Value::empty()),
    };
    let shape = loaded.content.shape();
    for (index, (mode, &size)) in loaded.modes.iter_mut().zip(shape).enumerate() {
        let scale = cell("axisscale", index, 0)?;
        let axis = match &scale.class {
            Class::Numeric(precision, x) if scale.len() == size => {
                numeric_labels(x()?.as_slice(), *precision)
            }
            _ => None,
        };
        let names = texts(&cell("label", index, 0)?, size)?;
        let names = names.filter(|names| names.iter().any(|name| !name.is_empty()));
        let axis = axis.map(|labels| (labels, "axisscale"));
        let names = names.map(|names| (Labels::parse(names), "label"));
        let (labels, source) = preferred(index, axis, names).unzip();
        mode.labels = labels;
        for (name, column) in [(source.unwrap_or("axisscale"), 1), ("title", 0)] {
            let name = texts(&cell(name, index, column)?, 1)?.and_then(|mut texts| texts.pop());
            mode.name = mode.name.take().or(name.filter(|name| !name.is_empty()));
        }
        // Old versions spell the field without its last letter.
        let included = cell("include", index, 0)?.len() + cell("includ", index, 0)?.len();
        if (1..size).contains(&included) {
            loaded.notes.push(format!(
                "the DataSet includes {included} of the {size} indices of mode {index}; all are read"
            ));
        }
    }
    Ok(())
}
