//! Decompositions and regression.

use anyhow::Result;
use polyad_decomp::{
    Cp, Eigenpair, Parafac2, RobustPca, SymmetricCp, TensorTrain, TruncatedEigen, TruncatedSvd,
    Tucker,
};
use polyad_regression::{CpRegressor, Holrr, Kernel, Lagged, Params, Ridge, Rrr};
use polyad_tensor_core::{Matrix, Random, Tensor, TensorRef};

use crate::case::Case;

/// Of rank 2, with a little noise.
fn rows() -> Matrix {
    let mut random = Random::new(0);
    let [left, right, noise] =
        [[40, 2], [2, 12], [40, 12]].map(|[m, n]| random.normal_matrix(m, n).unwrap());
    let mut rows = left.view().matmul(right.view()).unwrap();
    rows.add_scaled(0.01, &noise);
    rows
}

fn cube(rows: &Matrix) -> Result<TensorRef<'_>> {
    Ok(TensorRef::new(
        &[rows.rows(), rows.cols() / 2, 2],
        rows.as_slice(),
    )?)
}

/// `Σ x^⊗order` over the rows, scaled so that it grows as they do.
fn moment(rows: &Matrix, order: usize) -> Result<Tensor> {
    let root = |value: f64| value.signum() * value.abs().powf(1.0 / order as f64);
    let entry = |index: &[usize]| {
        rows.iter_rows()
            .map(|row| index.iter().map(|&i| root(row[i])).product::<f64>())
            .sum()
    };
    rows.view().as_tensor()?;
    Ok(Tensor::from_fn(&vec![rows.cols(); order], entry)?)
}

/// The last six columns are responses of 3 × 2.
fn pairs(rows: &Matrix) -> Result<(TensorRef<'_>, Tensor)> {
    let all = rows.view();
    let split = rows.cols() - 6;
    let y = all
        .columns(split..rows.cols())
        .to_matrix()
        .into_tensor(&[rows.rows(), 3, 2])?;
    Ok((all.columns(0..split).as_tensor()?, y))
}

fn regression<E: Clone + 'static>(name: &'static str, params: Params<E>) -> Case {
    let fit = move |rows: &Matrix, observer| {
        let (x, y) = pairs(rows)?;
        Ok(params.clone().observer(observer).fit(x, y.view())?.model)
    };
    Case::new(name, rows(), 1, fit, |model, rows| {
        Ok(model.predict(pairs(rows)?.0)?.into_vec())
    })
}

/// For results that are no model, and are kept as a tensor.
fn values(
    name: &'static str,
    fit: fn(&Matrix, polyad_tensor_core::Observer) -> Result<Vec<f64>>,
) -> Case {
    let fit = move |rows: &Matrix, observer| {
        fit(rows, observer).and_then(|values| Ok(Tensor::from_vec(&[values.len()], values)?))
    };
    Case::new(name, rows(), 1, fit, |values, _| {
        Ok(values.as_slice().to_vec())
    })
}

pub(crate) fn cases() -> Vec<Case> {
    let of_cp = |model: &Cp, _: &Matrix| Ok(model.reconstruct()?.into_vec());
    vec![
        Case::new(
            "CP regression",
            rows(),
            1,
            |rows, observer| {
                let (responses, inputs) = pairs(rows)?;
                let params = CpRegressor::params().rank(2).observer(observer);
                Ok(params.fit(inputs.view(), responses)?.model)
            },
            |model, rows| Ok(model.predict(pairs(rows)?.1.view())?.into_vec()),
        ),
        Case::new(
            "PARAFAC2",
            rows(),
            1,
            |rows, observer| {
                let cuts = [0, 3, 6, 9, 12, 16].map(|cut| cut * rows.rows() / 16);
                let slices = cuts
                    .windows(2)
                    .map(|cut| rows.view().row_range(cut[0]..cut[1]));
                let params = Parafac2::params(2).restarts(1).observer(observer);
                Ok(params.fit(&Vec::from_iter(slices))?.model)
            },
            |model, _| Ok(model.reconstruct()?.swap_remove(0).into_vec()),
        ),
        Case::new(
            "Tucker",
            rows(),
            1,
            |rows, observer| {
                Ok(Tucker::params()
                    .ranks([2, 2, 2])
                    .observer(observer)
                    .fit(cube(rows)?)?
                    .model)
            },
            |model, _| Ok(model.reconstruct()?.into_vec()),
        ),
        Case::new(
            "CP",
            rows(),
            1,
            |rows, observer| Ok(Cp::params(1).observer(observer).fit(cube(rows)?)?.model),
            of_cp,
        ),
        Case::new(
            "non-negative CP",
            rows(),
            1,
            |rows, observer| {
                Ok(Cp::params(2)
                    .nonnegative(true)
                    .observer(observer)
                    .fit(cube(rows)?)?
                    .model)
            },
            of_cp,
        ),
        Case::new(
            "robust PCA",
            rows(),
            1,
            |rows, observer| {
                Ok(RobustPca::params(2)
                    .observer(observer)
                    .fit(rows.view().as_tensor()?)?
                    .model)
            },
            of_cp,
        ),
        Case::new(
            "tensor train",
            rows(),
            1,
            |rows, observer| {
                Ok(TensorTrain::params()
                    .max_error(0.1)
                    .observer(observer)
                    .fit(cube(rows)?)?
                    .model)
            },
            |model, _| Ok(model.reconstruct()?.into_vec()),
        ),
        Case::new(
            "symmetric CP",
            rows(),
            1,
            |rows, observer| {
                Ok(SymmetricCp::params(1)
                    .observer(observer)
                    .fit(moment(rows, 3)?.view())?
                    .model)
            },
            |model, _| Ok(model.reconstruct()?.into_vec()),
        ),
        values("eigenpair", |rows, observer| {
            Ok(vec![
                Eigenpair::params()
                    .observer(observer)
                    .fit(moment(rows, 3)?.view())?
                    .value,
            ])
        }),
        values("truncated SVD", |rows, observer| {
            Ok(TruncatedSvd::params(2)
                .observer(observer)
                .fit(&rows.view())?
                .values)
        }),
        values("truncated eigenpairs", |rows, observer| {
            Ok(TruncatedEigen::params(2)
                .observer(observer)
                .fit(&moment(rows, 2)?.into_matrix().view())?
                .eigen
                .values)
        }),
        regression("ridge", Ridge::params()),
        regression("RRR", Rrr::params()),
        regression("HOLRR", Holrr::params()),
        regression(
            "RBF HOLRR",
            Holrr::params().kernel(Kernel::Rbf { gamma: None }),
        ),
        regression(
            "Nyström ridge",
            Ridge::params()
                .kernel(Kernel::Rbf { gamma: None })
                .nystrom(10),
        ),
        Case::new(
            "forecaster",
            rows(),
            1,
            |rows, observer| {
                Ok(Ridge::params()
                    .observer(observer)
                    .fit_series(cube(rows)?, Lagged::new(1, 2))?
                    .model)
            },
            |model, rows| Ok(model.predict(cube(rows)?, 0)?.into_vec()),
        )
        .taking_gaps(),
    ]
}
