//! A numeric array, or a cell vector of them, as one tensor.

use polyad_tensor_core::{Precision, ShapeDisplay, Tensor, memory};

use super::value::{Class, Fields, MAX_DEPTH, Value, field};
use super::{damaged, unsupported};
use crate::array::{Content, Loaded};
use crate::binary::count_entries;
use crate::sparse::sizes;
use crate::{Result, Sparse};

const STACKING: &str = "a cell array must be a row or a column of numeric arrays of one shape, or \
                        else choose a cell, as in `:NAME{1}`";

/// The shape that [`read`] would give, if `value` is an array of numbers.
pub(super) fn shape(value: &Value, depth: usize) -> Result<Option<Vec<usize>>> {
    Ok(match &value.class {
        _ if value.len() == 0 || depth > MAX_DEPTH => None,
        Class::Numeric(..) | Class::Sparse(_) | Class::Complex => Some(value.shape.clone()),
        Class::Cell(cells) => match cells()?.first() {
            Some(first) => shape(first, depth + 1)?.map(|own| [vec![value.len()], own].concat()),
            None => None,
        },
        Class::Text(_) | Class::Struct(_) | Class::Opaque => None,
    })
}

pub(super) fn read(value: &Value, depth: usize) -> Result<Loaded> {
    if !matches!(value.class, Class::Text(_)) {
        count_entries(&value.shape)?;
    }
    let (found, remedy) = match &value.class {
        Class::Numeric(precision, x) => return Ok(Loaded::new(Content::Dense(x()?), *precision)),
        Class::Sparse(x) => return Ok(Loaded::new(Content::Sparse(x()?), Precision::Double)),
        Class::Cell(_) if depth == MAX_DEPTH => (
            format!("cells nested more than {MAX_DEPTH} deep"),
            "join them with `cat`",
        ),
        Class::Cell(cells) if value.is_vector() => return stack(&cells()?, depth),
        Class::Cell(_) => (
            format!("a {} cell array", ShapeDisplay(&value.shape)),
            STACKING,
        ),
        Class::Complex => (
            "complex numbers".into(),
            "save `real(x)`, `imag(x)` or `abs(x)`",
        ),
        Class::Text(_) => ("text".into(), "choose a numeric variable"),
        Class::Struct(_) if depth > 0 => ("a cell that holds a struct".into(), STACKING),
        Class::Struct(_) => (
            "a struct without an array of numbers".into(),
            "choose another variable",
        ),
        Class::Opaque => (
            "a MATLAB table, string or other object".into(),
            "save its numbers as a plain array",
        ),
    };
    Err(unsupported(found, remedy))
}

fn stack(cells: &[Value], depth: usize) -> Result<Loaded> {
    let mut inner: Option<Vec<usize>> = None;
    let mut precision = Precision::Single;
    let mut indices = Vec::new();
    let mut values = Vec::new();
    let is_sparse = |cell: &Value| matches!(cell.class, Class::Sparse(_));
    let all_sparse = cells.iter().all(is_sparse);
    for (place, cell) in (0..).zip(cells) {
        let number = place + 1;
        if cell.len() == 0 {
            return Err(unsupported(
                format!("cell {number}, which is empty"),
                STACKING,
            ));
        }
        let slice = read(cell, depth + 1)?;
        let shape = slice.content.shape();
        let first = inner.get_or_insert_with(|| shape.to_vec());
        if shape != first {
            let shape = ShapeDisplay(shape);
            let first = ShapeDisplay(first);
            let found = format!("cell {number}, which is {shape} while cell 1 is {first}");
            return Err(unsupported(found, STACKING));
        }
        if slice.precision == Precision::Double {
            precision = Precision::Double;
        }
        let len = count_entries(shape)?;
        if place == 0 && !all_sparse && cells.iter().all(|other| other.shape == cell.shape) {
            memory::reserve(&mut values, len.saturating_mul(cells.len()))?;
        }
        let entries = match slice.content {
            Content::Dense(x) => x.into_vec(),
            Content::Sparse(x) if all_sparse => {
                indices.extend(
                    x.iter()
                        .flat_map(|(index, _)| [place].into_iter().chain(index.iter().copied())),
                );
                x.values().to_vec()
            }
            Content::Sparse(x) => x.dense(0..len, 0.0)?,
        };
        memory::grow(&mut values, entries.len())?;
        values.extend(entries);
    }
    let shape = [vec![cells.len()], inner.unwrap_or_default()].concat();
    let content = if all_sparse {
        Content::Sparse(Sparse::new(shape, indices, values)?)
    } else {
        Content::Dense(Tensor::from_vec(&shape, values)?)
    };
    Ok(Loaded::new(content, precision))
}

/// The numbers of the field `name`, if it has any.
pub(super) fn numbers(fields: &Fields, name: &str) -> Result<Option<Tensor>> {
    match field(fields, name).filter(|value| value.len() > 0) {
        Some(Value {
            class: Class::Numeric(_, x),
            ..
        }) => x().map(Some),
        _ => Ok(None),
    }
}

/// The `sptensor` of Tensor Toolbox that has these `fields`, if it is one.
pub(super) fn sptensor(fields: &Fields) -> Result<Option<Value>> {
    if field(fields, "subs").is_none() || field(fields, "vals").is_none() {
        return Ok(None);
    }
    let Some(size) = numbers(fields, "size")? else {
        return Ok(None);
    };
    let shape = sizes(size.as_slice())?;
    let fields = fields.clone();
    let own_shape = shape.clone();
    let read = move || match (numbers(&fields, "subs")?, numbers(&fields, "vals")?) {
        (Some(subs), Some(values)) if subs.shape() == [values.len(), own_shape.len()] => {
            let by_mode = subs.view().permute(&[1, 0])?.to_tensor()?;
            let by_mode = Vec::from_iter(by_mode.as_slice().chunks(values.len()));
            Sparse::by_modes(own_shape.clone(), &by_mode, 1.0, values.as_slice())
        }
        _ => Err(damaged(
            "an sptensor lacks a row of `subs` for each of its `vals`",
        )),
    };
    let class = Class::Sparse(std::rc::Rc::new(read));
    Ok(Some(Value { shape, class }))
}
