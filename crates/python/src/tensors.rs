//! Products of tensors, and decompositions from another library's parts.

use anyhow::{Result, bail};
use polyad_catalog::Fitted;
use polyad_decomp::{Cp, TensorTrain, Tucker};
use polyad_io::{Metadata, ModelFile, Stored, model};
use polyad_tensor_core::{
    MatrixRef, Real, TensorRef, khatri_rao, linalg, mode_product, mode_products,
};

use crate::native;
use crate::parts::Parts;
use crate::value::Value;

/// The result of the operation `name` on the arrays of `parts`.
pub(crate) fn compute<T: Real>(name: &str, parts: &Parts<'_>) -> Result<Value> {
    let operands = parts.numbered::<T>()?;
    match (name, &operands[..]) {
        ("mode_product", [x, factor]) => {
            Value::array(mode_product(*x, factor.as_matrix(1)?, parts.get("mode")?)?.into())
        }
        ("unfold", [x]) => Value::array(x.unfold(parts.get("mode")?)?.into()),
        ("khatri_rao", factors) => Value::array(khatri_rao(&matrices(factors)?)?.into()),
        ("cp", [weights, factors @ ..]) => {
            let factors = matrices(factors)?
                .iter()
                .map(|factor| factor.to_matrix())
                .collect();
            adopt(&Cp::new(weights.iter().collect(), factors)?)
        }
        ("tucker", [core, factors @ ..]) => adopt(&orthonormal(*core, &matrices(factors)?)?),
        ("tt", cores) => adopt(&TensorTrain::new(
            cores
                .iter()
                .map(TensorRef::to_tensor)
                .collect::<Result<_, _>>()?,
        )?),
        _ => bail!("{name} does not take {} arrays", operands.len()),
    }
}

fn matrices<'a, T: Real>(arrays: &[TensorRef<'a, T>]) -> Result<Vec<MatrixRef<'a, T>>> {
    arrays.iter().map(|array| Ok(array.as_matrix(1)?)).collect()
}

/// Other libraries' factors need not be orthonormal.
fn orthonormal<T: Real>(core: TensorRef<'_, T>, factors: &[MatrixRef<'_, T>]) -> Result<Tucker<T>> {
    let factorize = |factor: &MatrixRef<'_, T>| linalg::qr(factor.to_matrix().into_cast().view());
    let parts = factors
        .iter()
        .map(factorize)
        .collect::<Result<Vec<_>, _>>()?;
    let triangles = Vec::from_iter(parts.iter().map(|part| part.r.cast::<T>()));
    let core = mode_products(
        core,
        &Vec::from_iter(triangles.iter().map(|triangle| triangle.view()).enumerate()),
    )?;
    Ok(Tucker::new(
        core,
        parts.iter().map(|part| Some(part.q.cast())).collect(),
    )?)
}

/// The state of a model that no estimator fitted.
fn adopt(model: &impl Stored) -> Result<Value> {
    let file = ModelFile::from_bytes(model::to_bytes(model, &Metadata::new())?)?;
    native::state(Fitted::load(&file)?, Vec::new())
}
