//! Which of a file's values is meant: the one that a name such as `EEM.data` leads to, or the array
//! that the others only describe.

use std::rc::Rc;

use super::value::{Class, Fields, MAX_DEPTH, Value, field};
use super::{labels, stack, unsupported};
use crate::array::Loaded;
use crate::{ErrorKind, Result};

/// No more structs than this are searched for arrays.
const MAX_STRUCTS: usize = 10_000;
/// What is known about the slices of a tensor has this many times fewer entries, at least.
const DESCRIPTION: usize = 10;

/// A value, and where it lies.
struct Found {
    path: String,
    value: Value,
    /// The fields of the struct that holds it, or the variables of the file.
    beside: Rc<Fields>,
}

struct Candidate {
    found: Found,
    shape: Vec<usize>,
}

pub(super) fn read(variables: Fields, name: Option<&str>) -> Result<Loaded> {
    let root = Found {
        path: String::new(),
        value: Value {
            shape: vec![1, 1],
            class: Class::Struct(super::value::ready(variables.clone())),
        },
        beside: Rc::default(),
    };
    let mut found = match (name, &variables[..]) {
        (_, []) => return Err(ErrorKind::NoData.into()),
        (Some(name), _) => follow(root, name)?,
        (None, [(only, _)]) if !only.contains(['.', '{']) => follow(root, only)?,
        (None, _) => root,
    };
    // A struct is often wrapped in a single cell.
    if let (Class::Cell(cells), 1) = (&found.value.class, found.value.len())
        && let Some(
            cell @ Value {
                class: Class::Struct(_),
                ..
            },
        ) = cells()?.pop()
    {
        found.path += "{1}";
        found.value = cell;
    }
    let mut notes = Vec::new();
    if let Class::Struct(_) = found.value.class {
        let mut candidates = Vec::new();
        collect(&found, 0, &mut 0, &mut candidates)?;
        if let Some(chosen) = main_array(&candidates)? {
            if candidates.len() > 1 {
                let path = &candidates[chosen].found.path;
                notes.push(format!(
                    "read {path}, of the arrays {}",
                    names(&candidates).join(", ")
                ));
            }
            found = candidates.swap_remove(chosen).found;
        } else if found.path.is_empty() {
            return Err(ErrorKind::NoData.into());
        }
    }
    let mut loaded = stack::read(&found.value, 0)?;
    loaded.notes = notes;
    labels::attach(&mut loaded, last_name(&found.path), &found.beside)?;
    Ok(loaded)
}

fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}

fn joined(path: &str, name: &str) -> String {
    match path {
        "" => name.to_owned(),
        _ => format!("{path}.{name}"),
    }
}

/// Goes down the fields of `name`, each of which may pick a cell as in `runs{2}`.
fn follow(mut found: Found, name: &str) -> Result<Found> {
    for step in name.split('.') {
        let mut picks = step.split('{');
        let own = picks.next().unwrap_or_default();
        let fields = match &found.value.class {
            Class::Struct(fields) => fields()?,
            _ => Vec::new(),
        };
        let missing = |names| ErrorKind::NoSuchArray {
            name: name.to_owned(),
            names,
        };
        let Some(mut value) = field(&fields, own).cloned() else {
            let mut names = Vec::from_iter(fields.iter().map(|(own, _)| joined(&found.path, own)));
            if names.is_empty() {
                names.push(found.path);
            }
            return Err(missing(names).into());
        };
        for pick in picks {
            let cells = match &value.class {
                Class::Cell(cells) => cells()?,
                _ => Vec::new(),
            };
            let number = pick.strip_suffix('}').and_then(|n| n.parse::<usize>().ok());
            let cell = number.and_then(|number| cells.get(number.checked_sub(1)?));
            let held = || missing(vec![format!("{own}, with {} cells", cells.len())]);
            value = cell.ok_or_else(held)?.clone();
        }
        found = Found {
            path: joined(&found.path, step),
            value,
            beside: Rc::new(fields),
        };
    }
    Ok(found)
}

/// Adds the arrays of numbers within `found` to `candidates`.
fn collect(
    found: &Found,
    depth: usize,
    structs: &mut usize,
    candidates: &mut Vec<Candidate>,
) -> Result<()> {
    let mut add = |value: Value, beside: &Rc<Fields>| -> Result<()> {
        let shape = stack::shape(&value, 0)?;
        let found = Found {
            path: found.path.clone(),
            value,
            beside: beside.clone(),
        };
        candidates.extend(shape.map(|shape| Candidate { found, shape }));
        Ok(())
    };
    let Class::Struct(fields) = &found.value.class else {
        return add(found.value.clone(), &found.beside);
    };
    *structs += 1;
    if depth > MAX_DEPTH || *structs > MAX_STRUCTS {
        let remedy = "choose an array by adding `:NAME.FIELD` to the file's name";
        return Err(unsupported(
            "structs that are nested so deep, or are so many",
            remedy,
        ));
    }
    let fields = Rc::new(fields()?);
    if let Some(sparse) = stack::sptensor(&fields)? {
        return add(sparse, &found.beside);
    }
    // The other fields of a DataSet, and the size of a Tensor Toolbox tensor, are not data.
    let is_wrapper = labels::is_data_set(&fields)
        || (fields.len() == 2
            && ["data", "size"]
                .iter()
                .all(|name| field(&fields, name).is_some()));
    for (name, value) in fields
        .iter()
        .filter(|(name, _)| !is_wrapper || name == "data")
    {
        let inner = Found {
            path: joined(&found.path, name),
            value: value.clone(),
            beside: fields.clone(),
        };
        collect(&inner, depth + 1, structs, candidates)?;
    }
    Ok(())
}

fn names(candidates: &[Candidate]) -> Vec<String> {
    let name = |candidate: &Candidate| candidate.found.path.clone();
    candidates.iter().map(name).collect()
}

/// The place of the largest array, if each other is a scalar, an axis of it, or a small table about
/// the slices of a tensor.
fn main_array(candidates: &[Candidate]) -> Result<Option<usize>> {
    let len = |shape: &[usize]| shape.iter().fold(1usize, |len, &n| len.saturating_mul(n));
    let order = |shape: &[usize]| shape.iter().filter(|&&size| size > 1).count();
    let Some(place) = (0..candidates.len()).max_by_key(|&place| len(&candidates[place].shape))
    else {
        return Ok(None);
    };
    let main = &candidates[place].shape;
    let is_tensor = order(main) >= 3;
    for (_, other) in candidates
        .iter()
        .enumerate()
        .filter(|&(own, _)| own != place)
    {
        let shares_a_mode = other
            .shape
            .iter()
            .any(|size| *size > 1 && main.contains(size));
        let is_small = len(&other.shape) <= len(main) / DESCRIPTION;
        let describes = match order(&other.shape) {
            0 => order(main) > 0,
            1 | 2 if is_tensor && is_small && shares_a_mode => true,
            1 if order(main) > 1 && shares_a_mode => labels::axis(&other.found.value)?.is_some(),
            _ => false,
        };
        if !describes {
            let names = names(candidates);
            return Err(ErrorKind::SeveralArrays { names }.into());
        }
    }
    Ok(Some(place))
}
