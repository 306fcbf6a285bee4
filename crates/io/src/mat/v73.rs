//! Version 7.3: an HDF5 file whose data sets have their modes in reverse order.
//!
//! A struct or a sparse matrix is a group. A cell refers to an object in the group `#refs#`.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use hdf5_reader::group::Group;
use hdf5_reader::reference::read_object_references;
use hdf5_reader::{Attribute, Dataset, Datatype, Hdf5File};
use polyad_tensor_core::{Precision, Tensor};

use super::value::{Class, Fields, Value, text_rows};
use super::{choose, damaged};
use crate::array::Loaded;
use crate::binary::{ByteOrder, Element, Number, decode_column_major};
use crate::hdf5::{self, Storage};
use crate::source::Source;
use crate::{Error, Result, Sparse};

const PART: &str = "the MATLAB v7.3 file";

pub(super) fn read(source: Source, path: &Path, name: Option<&str>) -> Result<Loaded> {
    let storage = Storage::open(source, path)?;
    hdf5::guarded(PART, || {
        let file = Hdf5File::from_storage(storage.shared()).map_err(unreadable)?;
        let root = file.root_group().map_err(unreadable)?;
        let file = Rc::new(File {
            storage,
            root,
            referred: OnceCell::new(),
        });
        choose::read(file.fields(&file.root)?, name)
    })
}

fn unreadable(error: hdf5_reader::error::Error) -> Error {
    hdf5::unreadable(PART, error)
}

struct File {
    storage: Storage,
    root: Group,
    /// The objects of `#refs#`, by their address.
    referred: OnceCell<HashMap<u64, Object>>,
}

#[derive(Clone)]
enum Object {
    Group(Rc<Group>),
    Data(Rc<Dataset>),
}

/// The name, the address and the content of each member of `group`.
fn members(group: &Group) -> Result<impl Iterator<Item = (String, u64, Object)>> {
    let (groups, sets) = group.members().map_err(unreadable)?;
    let leaf = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
    let groups = groups.into_iter().map(move |group| {
        (
            leaf(group.name()),
            group.address(),
            Object::Group(Rc::new(group)),
        )
    });
    let sets = sets
        .into_iter()
        .map(move |set| (leaf(set.name()), set.address(), Object::Data(Rc::new(set))));
    Ok(groups.chain(sets))
}

fn number(attribute: hdf5_reader::error::Result<Attribute>) -> Option<f64> {
    attribute.ok()?.read_as_f64().ok()
}

/// The shape that MATLAB gives `set`.
fn shape(set: &Dataset) -> Vec<usize> {
    set.shape()
        .iter()
        .rev()
        .map(|&size| size as usize)
        .collect()
}

impl File {
    fn fields(self: &Rc<Self>, group: &Group) -> Result<Fields> {
        let visible = members(group)?.filter(|(name, ..)| !name.starts_with('#'));
        visible
            .map(|(name, _, object)| Ok((name, self.value(object)?)))
            .collect()
    }

    fn value(self: &Rc<Self>, object: Object) -> Result<Value> {
        match object {
            Object::Group(group) => self.of_group(group),
            Object::Data(set) => Ok(self.of_data(set)),
        }
    }

    fn of_group(self: &Rc<Self>, group: Rc<Group>) -> Result<Value> {
        let file = self.clone();
        let Some(rows) = number(group.attribute("MATLAB_sparse")) else {
            return Ok(Value {
                shape: vec![1, 1],
                class: Class::Struct(Rc::new(move || file.fields(&group))),
            });
        };
        let starts = group.dataset("jc").map_err(unreadable)?;
        let columns = starts.num_elements().map_err(unreadable)?.saturating_sub(1);
        let shape = vec![rows as usize, columns as usize];
        let own_shape = shape.clone();
        let is_complex = |set: Dataset| matches!(set.dtype(), Datatype::Compound { .. });
        let class = if group.dataset("data").is_ok_and(is_complex) {
            Class::Complex
        } else {
            Class::Sparse(Rc::new(move || {
                // A matrix of zeros has neither rows nor values.
                let vector = |name| match group.dataset(name) {
                    Ok(set) => file.vector(&set),
                    Err(_) => Ok(Vec::new()),
                };
                Sparse::compressed(
                    &own_shape,
                    1,
                    &vector("jc")?,
                    &vector("ir")?,
                    &vector("data")?,
                )
            }))
        };
        Ok(Value { shape, class })
    }

    fn of_data(self: &Rc<Self>, set: Rc<Dataset>) -> Value {
        if number(set.attribute("MATLAB_empty")).is_some_and(|flag| flag != 0.0) {
            return Value::empty();
        }
        let file = self.clone();
        let own_shape = shape(&set);
        let name = set
            .attribute("MATLAB_class")
            .and_then(|name| name.read_string());
        let class = match (set.dtype(), name.as_deref().unwrap_or("double")) {
            (Datatype::Reference { .. }, _) => Class::Cell(Rc::new(move || file.cells(&set))),
            (Datatype::Compound { .. }, _) => Class::Complex,
            (_, "char") => Class::Text(Rc::new(move || {
                let units = Vec::from_iter(file.vector(&set)?.into_iter().map(|code| code as u16));
                Ok(text_rows(&shape(&set), &units))
            })),
            (
                _,
                name @ ("double" | "single" | "logical" | "int8" | "int16" | "int32" | "int64"
                | "uint8" | "uint16" | "uint32" | "uint64"),
            ) => {
                let precision = match name {
                    "single" => Precision::Single,
                    _ => Precision::Double,
                };
                Class::Numeric(precision, Rc::new(move || file.numbers(&set, &shape(&set))))
            }
            _ => return Value::opaque(),
        };
        Value {
            shape: own_shape,
            class,
        }
    }

    fn numbers(&self, set: &Dataset, shape: &[usize]) -> Result<Tensor> {
        let number = match *set.dtype() {
            Datatype::FloatingPoint { size: 4, .. } => Number::F32,
            Datatype::FloatingPoint { size: 8, .. } => Number::F64,
            Datatype::FixedPoint { size, signed, .. } => match (size, signed) {
                (1, true) => Number::I8,
                (2, true) => Number::I16,
                (4, true) => Number::I32,
                (8, true) => Number::I64,
                (1, false) => Number::U8,
                (2, false) => Number::U16,
                (4, false) => Number::U32,
                (8, false) => Number::U64,
                _ => return Err(damaged(format!("integers have {size} bytes"))),
            },
            _ => return Err(damaged("a numeric array does not hold numbers")),
        };
        self.storage.check_backed(shape)?;
        let bytes = set.read_native_bytes().map_err(unreadable)?;
        let order = ByteOrder::NATIVE;
        decode_column_major(&bytes, Element { number, order }, shape)
    }

    fn vector(&self, set: &Dataset) -> Result<Vec<f64>> {
        match set.num_elements().map_err(unreadable)? {
            0 => Ok(Vec::new()),
            len => Ok(self.numbers(set, &[len as usize])?.into_vec()),
        }
    }

    fn cells(self: &Rc<Self>, set: &Dataset) -> Result<Vec<Value>> {
        self.storage.check_backed(&shape(set))?;
        if self.referred.get().is_none() {
            let group = self.root.group("#refs#").map_err(unreadable)?;
            let objects = members(&group)?.map(|(_, address, object)| (address, object));
            self.referred.get_or_init(|| objects.collect());
        }
        let bytes = set.read_raw_bytes().map_err(unreadable)?;
        let addresses = read_object_references(&bytes, self.root.offset_size());
        let cell = |address: u64| {
            let object = self
                .referred
                .get()
                .and_then(|objects| objects.get(&address));
            self.value(
                object
                    .ok_or_else(|| damaged("a cell refers to nothing"))?
                    .clone(),
            )
        };
        addresses
            .map_err(unreadable)?
            .into_iter()
            .map(cell)
            .collect()
    }
}
