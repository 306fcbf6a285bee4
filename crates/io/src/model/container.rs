//! The bytes around a payload. `docs/formats.md` lays them out.

use std::ops::Range;

use polyad_tensor_core::Precision;
use serde_json::Value;

use super::Metadata;
use crate::{Error, ErrorKind, Result};

/// How every model file begins.
pub(crate) const MAGIC: &[u8] = b"\x89POLYAD\n";
const VERSION: u32 = 1;

/// What a file says about its payload.
#[derive(Debug, Clone)]
pub(super) struct Label {
    pub(super) kind: String,
    pub(super) version: u32,
    pub(super) precision: Precision,
    pub(super) metadata: Metadata,
}

/// A whole file, around the payload that `append` adds.
pub(super) fn pack(
    label: Label,
    append: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<Vec<u8>> {
    let block = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let mut bytes = MAGIC.to_vec();
    bytes.extend(VERSION.to_le_bytes());
    bytes.extend(block(&label.kind));
    bytes.extend(label.version.to_le_bytes());
    bytes.push(match label.precision {
        Precision::Single => 4,
        Precision::Double => 8,
    });
    bytes.extend(block(&Value::Object(label.metadata).to_string()));

    let start = bytes.len() + size_of::<u64>();
    bytes.resize(start, 0);
    append(&mut bytes)?;
    let len = ((bytes.len() - start) as u64).to_le_bytes();
    bytes[start - len.len()..start].copy_from_slice(&len);

    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Ok(bytes)
}

/// The label of a whole, undamaged file, and where its payload lies.
pub(super) fn unpack(bytes: &[u8]) -> Result<(Label, Range<usize>)> {
    let mut fields = Fields(bytes.strip_prefix(MAGIC).ok_or(ErrorKind::NotAModel)?);
    check_version(
        "container",
        u32::from_le_bytes(fields.array("the header")?),
        VERSION,
    )?;
    let kind = fields.block("the header")?;
    let version = u32::from_le_bytes(fields.array("the header")?);
    let [scalar_size] = fields.array("the header")?;
    let metadata = fields.block("the metadata")?;
    let payload = fields.block("the model")?;
    let end = bytes.len() - fields.0.len();

    if u32::from_le_bytes(fields.array("the checksum")?) != crc32fast::hash(&bytes[..end]) {
        return Err(damaged("it does not match its checksum"));
    }
    if !fields.0.is_empty() {
        return Err(damaged("there are bytes after its checksum"));
    }
    let label = Label {
        kind: String::from_utf8(kind.to_vec()).map_err(|_| damaged("its kind is not text"))?,
        version,
        precision: match scalar_size {
            4 => Precision::Single,
            8 => Precision::Double,
            _ => return Err(damaged("its scalar type is neither f32 nor f64")),
        },
        metadata: serde_json::from_slice(metadata)
            .map_err(|error| damaged(format!("its metadata is not a JSON object ({error})")))?,
    };
    Ok((label, end - payload.len()..end))
}

pub(super) fn check_version(what: &'static str, found: u32, newest: u32) -> Result<()> {
    if found > newest {
        return Err(ErrorKind::NewerVersion {
            what,
            found,
            newest,
        }
        .into());
    }
    Ok(())
}

pub(super) fn damaged(cause: impl ToString) -> Error {
    let part = "the model file";
    let cause = cause.to_string();
    ErrorKind::Damaged { part, cause }.into()
}

/// The bytes that are left.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn array<const N: usize>(&mut self, part: &'static str) -> Result<[u8; N]> {
        let (array, rest) = self
            .0
            .split_first_chunk()
            .ok_or(ErrorKind::Truncated { part })?;
        self.0 = rest;
        Ok(*array)
    }

    /// A length, and then that many bytes.
    fn block(&mut self, part: &'static str) -> Result<&'a [u8]> {
        let len = usize::try_from(u64::from_le_bytes(self.array(part)?)).unwrap_or(usize::MAX);
        Ok(self
            .0
            .split_off(..len)
            .ok_or(ErrorKind::Truncated { part })?)
    }
}
