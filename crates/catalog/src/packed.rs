//! A model's offsets and scales in its metadata: a model file of their own, in Base64. That is
//! exact, and half the size of decimal numbers.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use polyad_decomp::Preprocessing;
use polyad_io::{Metadata, ModelFile, Stored, model};
use polyad_tensor_core::Precision;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Packed(Preprocessing);

impl Stored for Packed {
    const KIND: &'static str = "preprocessing";
    const VERSION: u32 = 1;
    const PRECISION: Precision = Precision::Double;
}

pub(crate) fn serialize<S: Serializer>(
    preprocessing: &Option<Preprocessing>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let pack = |it| model::to_bytes(&Packed(it), &Metadata::new()).map_err(ser::Error::custom);
    let bytes = preprocessing.clone().map(pack).transpose()?;
    let text = bytes.map(|bytes| BASE64_STANDARD.encode(bytes));
    text.serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Preprocessing>, D::Error> {
    let unpack = |text: String| -> Result<Preprocessing> {
        let file = ModelFile::from_bytes(BASE64_STANDARD.decode(text)?)?;
        Ok(file.load::<Packed>()?.0)
    };
    let text = Option::<String>::deserialize(deserializer)?;
    text.map(unpack).transpose().map_err(de::Error::custom)
}
