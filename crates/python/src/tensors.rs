//! Products of tensors.

use anyhow::Result;
use polyad_tensor_core::{Matrix, khatri_rao, mode_product};

use crate::request::{Request, in_precision};
use crate::value::Value;

pub(crate) fn run(name: &str, request: &Request<'_>) -> Result<Option<Value>> {
    Ok(Some(in_precision!(
        request,
        "x0",
        T => match name {
            "mode_product" => mode_product::<T>(
                request.tensor("x0")?,
                request.matrix("x1")?,
                request.need("mode")?
            )?
            .into(),
            "unfold" => request
                .tensor::<T>("x0")?
                .unfold(request.need("mode")?)?
                .into(),
            "khatri_rao" => khatri_rao(&Vec::from_iter(
                request.matrices::<T>("x")?.iter().map(Matrix::view)
            ))?
            .into(),
            _ => return Ok(None),
        }
    )))
}
