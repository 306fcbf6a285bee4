//! A model as bincode, with little-endian, fixed-width integers.
//!
//! bincode's own decoder allocates the declared length of a string before it looks for the bytes,
//! and takes its limit at compile time. So the library encodes, and the few rules of the format
//! are read back here, where every length is held against the bytes that remain.

use serde::de::value::{Error, U32Deserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, EnumAccess, Error as _, MapAccess, SeqAccess, VariantAccess,
    Visitor,
};
use serde::{Deserializer, Serialize};

use crate::ErrorKind;

/// How deep values may lie within values, so that a recursive type cannot overflow the stack.
const MAX_DEPTH: usize = 128;

type Result<T> = std::result::Result<T, Error>;

/// Appends `model` to `bytes`.
pub(super) fn encode(model: &impl Serialize, bytes: &mut Vec<u8>) -> crate::Result<()> {
    let config = bincode::config::standard()
        .with_little_endian()
        .with_fixed_int_encoding();
    let written = bincode::serde::encode_into_std_write(model, bytes, config);
    written.map(drop).map_err(|error| {
        let what = "model";
        let cause = error.to_string();
        ErrorKind::Encoding { what, cause }.into()
    })
}

/// The value that all of `bytes` encode.
pub(super) fn decode<M: DeserializeOwned>(bytes: &[u8]) -> Result<M> {
    let mut decoder = Decoder { bytes, depth: 0 };
    let model = M::deserialize(&mut decoder)?;
    match decoder.bytes.len() {
        0 => Ok(model),
        count => Err(Error::custom(format!("{count} bytes follow the model"))),
    }
}

struct Decoder<'de> {
    bytes: &'de [u8],
    depth: usize,
}

impl<'de> Decoder<'de> {
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let parts = self.bytes.split_first_chunk();
        let (array, rest) = parts.ok_or_else(|| Error::custom("the model ends early"))?;
        self.bytes = rest;
        Ok(*array)
    }

    fn flag(&mut self) -> Result<bool> {
        match self.array()? {
            [0] => Ok(false),
            [1] => Ok(true),
            [byte] => Err(Error::custom(format!("a flag is {byte}, not 0 or 1"))),
        }
    }

    /// A number of items, each of which takes at least a byte.
    fn count(&mut self) -> Result<usize> {
        let count = u64::from_le_bytes(self.array()?);
        let left = self.bytes.len();
        let backed = usize::try_from(count).ok().filter(|&count| count <= left);
        backed.ok_or_else(|| Error::custom(format!("a length is {count}, with {left} bytes left")))
    }

    fn block(&mut self) -> Result<&'de [u8]> {
        let len = self.count()?;
        let block;
        (block, self.bytes) = self.bytes.split_at(len);
        Ok(block)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Error::custom(format!(
                "values are nested more than {MAX_DEPTH} deep"
            )));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }
}

/// Methods of `Deserializer`, each as `name(other parameters) => body`.
macro_rules! methods {
    (|$decoder:ident, $visitor:ident| $($name:ident($($parameter:tt: $t:ty),*) => $body:expr;)*) => {$(
        fn $name<V: Visitor<'de>>(self, $($parameter: $t,)* $visitor: V) -> Result<V::Value> {
            let $decoder = self;
            $body
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    methods! { |d, v|
        deserialize_bool() => v.visit_bool(d.flag()?);
        deserialize_u8() => v.visit_u8(u8::from_le_bytes(d.array()?));
        deserialize_u16() => v.visit_u16(u16::from_le_bytes(d.array()?));
        deserialize_u32() => v.visit_u32(u32::from_le_bytes(d.array()?));
        deserialize_u64() => v.visit_u64(u64::from_le_bytes(d.array()?));
        deserialize_u128() => v.visit_u128(u128::from_le_bytes(d.array()?));
        deserialize_i8() => v.visit_i8(i8::from_le_bytes(d.array()?));
        deserialize_i16() => v.visit_i16(i16::from_le_bytes(d.array()?));
        deserialize_i32() => v.visit_i32(i32::from_le_bytes(d.array()?));
        deserialize_i64() => v.visit_i64(i64::from_le_bytes(d.array()?));
        deserialize_i128() => v.visit_i128(i128::from_le_bytes(d.array()?));
        deserialize_f32() => v.visit_f32(f32::from_le_bytes(d.array()?));
        deserialize_f64() => v.visit_f64(f64::from_le_bytes(d.array()?));
        deserialize_char() => {
            let len = d.bytes.first().map_or(1, |byte| byte.leading_ones().max(1));
            let bytes = d.bytes.split_off(..len as usize).unwrap_or_default();
            v.visit_str(str::from_utf8(bytes).map_err(Error::custom)?)
        };
        deserialize_str() => v.visit_borrowed_str(str::from_utf8(d.block()?).map_err(Error::custom)?);
        deserialize_string() => d.deserialize_str(v);
        deserialize_bytes() => v.visit_borrowed_bytes(d.block()?);
        deserialize_byte_buf() => d.deserialize_bytes(v);
        deserialize_option() => if d.flag()? { d.nested(|d| v.visit_some(d)) } else { v.visit_none() };
        deserialize_unit() => d.nested(|_| v.visit_unit());
        deserialize_unit_struct(_: &str) => d.deserialize_unit(v);
        deserialize_newtype_struct(_: &str) => d.nested(|d| v.visit_newtype_struct(d));
        deserialize_tuple(left: usize) => d.nested(|decoder| v.visit_seq(Items { decoder, left }));
        deserialize_tuple_struct(_: &str, len: usize) => d.deserialize_tuple(len, v);
        deserialize_struct(_: &str, fields: &[&str]) => d.deserialize_tuple(fields.len(), v);
        deserialize_seq() => d.count().and_then(|len| d.deserialize_tuple(len, v));
        deserialize_map() => d.nested(|decoder| v.visit_map(Items { left: decoder.count()?, decoder }));
        deserialize_enum(_: &str, _: &[&str]) => d.nested(|d| v.visit_enum(d));
        deserialize_identifier() => d.deserialize_u32(v);
        deserialize_ignored_any() => d.deserialize_any(v);
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Error::custom(
            "the type needs a format that describes itself",
        ))
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The items of a sequence or a map. They give no size hint, so a collection grows only as its
/// items turn out to be there.
struct Items<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    left: usize,
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.left == 0 {
            return Ok(None);
        }
        self.left -= 1;
        seed.deserialize(&mut *self.decoder).map(Some)
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.decoder)
    }
}

impl<'de> EnumAccess<'de> for &mut Decoder<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        let index = U32Deserializer::<Error>::new(u32::from_le_bytes(self.array()?));
        Ok((seed.deserialize(index)?, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Decoder<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(fields.len(), visitor)
    }
}
