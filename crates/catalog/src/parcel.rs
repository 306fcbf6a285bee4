//! Sums and requests as bytes, in which form they cross a cluster.

use anyhow::Result;
use polyad_decomp::slabs::Request;
use polyad_io::{Metadata, ModelFile, Stored, model};
use polyad_tensor_core::{Precision, Real};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Sums travel in the container of model files, which checks them.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Parcel<S>(S);

impl<S: Serialize + DeserializeOwned> Stored for Parcel<S> {
    const KIND: &'static str = "python-sums";
    const VERSION: u32 = 1;
    const PRECISION: Precision = Precision::Double;
}

pub(crate) fn encode<S: Serialize + DeserializeOwned>(sums: S) -> Result<Vec<u8>> {
    Ok(model::to_bytes(&Parcel(sums), &Metadata::new())?)
}

pub(crate) fn decode<S: Serialize + DeserializeOwned>(bytes: &[u8]) -> Result<S> {
    Ok(ModelFile::from_bytes(bytes.to_vec())?
        .load::<Parcel<S>>()?
        .0)
}

/// A request to slabs travels behind one byte, which is the size of its scalar type.
pub(crate) fn encode_request<T: Real>(request: &Request<T>) -> Result<Vec<u8>> {
    Ok([vec![size_of::<T>() as u8], encode(request.clone())?].concat())
}
