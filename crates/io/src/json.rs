//! Named arrays and metadata as one JSON object.

use std::io::{self, Write};

use polyad_tensor_core::{Real, TensorRef};
use serde::ser::{Error as _, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use crate::Metadata;

pub(crate) fn write<T: Real>(
    mut writer: impl Write,
    arrays: &[(String, TensorRef<'_, T>)],
    metadata: &Metadata,
) -> io::Result<()> {
    let mut serializer = serde_json::Serializer::new(&mut writer);
    let mut object = serializer.serialize_map(None)?;
    for (key, value) in metadata {
        object.serialize_entry(key, value)?;
    }
    for (name, array) in arrays {
        object.serialize_entry(name, &NestedLists(*array))?;
    }
    SerializeMap::end(object)?;
    writeln!(writer)
}

struct NestedLists<'a, T>(TensorRef<'a, T>);

impl<T: Real> Serialize for NestedLists<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self.0.shape() {
            [] => self.0[[]].serialize(serializer),
            [_] => serializer.collect_seq(self.0.iter()),
            [size, ..] => {
                let mut list = serializer.serialize_seq(Some(size))?;
                for i in 0..size {
                    list.serialize_element(&Self(self.0.select(0, i).map_err(S::Error::custom)?))?;
                }
                list.end()
            }
        }
    }
}
