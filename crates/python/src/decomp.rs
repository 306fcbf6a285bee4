//! Decompositions.

use anyhow::Result;
use polyad_decomp::{
    Cp, CpSolver, CpStart, EmptySlice, RankCandidate, RankReport, RobustPca, SymmetricCp,
    SymmetricMethod, TensorTrain, Tucker,
};
use polyad_tensor_core::{Matrix, Real, linalg, mode_products};

use crate::object::model;
use crate::request::{Request, Scalar, given, in_precision};
use crate::value::{Value, fitted, map};

pub(crate) fn run(name: &str, request: &Request<'_>) -> Result<Option<Value>> {
    in_precision!(request, "x0", T => fit::<T>(name, request))
}

fn fit<T: Scalar>(name: &str, r: &Request<'_>) -> Result<Option<Value>> {
    let (x, mask) = (|| r.tensor::<T>("x0"), r.flags("mask"));
    Ok(Some(match name {
        "tucker" => {
            let params = given!(
                r,
                Tucker::params(),
                "ranks" => ranks: Vec<usize>,
                "max_error" => max_error,
                "uncompressed" => uncompressed: Vec<usize>,
                "max_iter" => max_sweeps,
                "tol" => tolerance,
                "missing" => missing
            );
            let (params, x) = (params.seed(r.seed()?).observer(r.observer()), x()?);
            let fit = mask.map_or_else(|| params.fit(x), |mask| params.fit_masked(x, mask))?;
            fitted(
                fit.model,
                map!(
                    "error" => fit.error,
                    "n_iter" => fit.sweeps,
                    "stop" => fit.stop,
                    "empty_slices" => pairs(&fit.empty_slices)
                ),
            )
        }
        "cp" => {
            let start = r.choice(
                "init",
                &[
                    ("auto", CpStart::Auto),
                    ("random", CpStart::Random),
                    ("svd", CpStart::Svd),
                    ("gevd", CpStart::Gevd),
                ],
            )?;
            let rank = r.get("rank")?;
            let params = given!(
                r,
                Cp::params(rank.map_or_else(|| r.need("max_rank"), Ok)?),
                "max_iter" => max_sweeps,
                "tol" => tolerance,
                "nonnegative" => nonnegative,
                "alpha" => ridge,
                "n_restarts" => restarts,
                "missing" => missing
            );
            let solver = if start == CpStart::Random && r.get("tol")? == Some(0.0) {
                CpSolver::Als
            } else {
                CpSolver::Auto
            };
            let (params, x) = (
                params
                    .start(start)
                    .solver(solver)
                    .seed(r.seed()?)
                    .observer(r.observer()),
                x()?,
            );
            let report = match mask {
                _ if rank.is_some() => None,
                Some(mask) => Some(params.choose_rank_masked(x, mask)?),
                None => Some(params.choose_rank(x)?),
            };
            let fit = match (&report, mask) {
                (Some(report), _) => report.fit().clone(),
                (None, Some(mask)) => params.fit_masked(x, mask)?,
                (None, None) => params.fit(x)?,
            };
            fitted(
                fit.model,
                map!(
                    "error" => fit.error,
                    "n_iter" => fit.sweeps,
                    "stop" => fit.stop,
                    "diverging" => fit.divergence.is_some(),
                    "penalty" => fit.penalty,
                    "empty_slices" => pairs(&fit.empty_slices),
                    "rank_reason" => reason(report.as_ref()),
                    "candidates" => report.as_ref().map(candidates)
                ),
            )
        }
        "tt" => {
            let fit = given!(
                r,
                TensorTrain::params(),
                "ranks" => ranks: Vec<usize>,
                "max_error" => max_error
            )
            .observer(r.observer())
            .fit(x()?)?;
            fitted(fit.model, map!("error" => fit.error))
        }
        "symmetric" => {
            let method = r.choice(
                "method",
                &[
                    ("least_squares", SymmetricMethod::LeastSquares),
                    ("power", SymmetricMethod::Power),
                    ("subspace", SymmetricMethod::Subspace),
                ],
            )?;
            let fit = given!(
                r,
                SymmetricCp::params(r.need("rank")?),
                "max_iter" => max_steps
            )
            .method(method)
            .seed(r.seed()?)
            .observer(r.observer())
            .fit(x()?)?;
            fitted(
                fit.model,
                map!(
                    "error" => fit.error,
                    "n_iter" => fit.steps,
                    "stop" => fit.stop
                ),
            )
        }
        "robust_pca" => {
            let rank = r.get("rank")?;
            let params = given!(
                r,
                RobustPca::params(rank.map_or_else(|| r.need("max_rank"), Ok)?),
                "max_iter" => max_steps,
                "missing" => missing
            )
            .seed(r.seed()?)
            .observer(r.observer());
            let (fit, report) = if rank.is_some() {
                (params.fit(x()?)?, None)
            } else {
                let report = params.choose_rank(x()?)?;
                (report.fit, Some(report.evidence))
            };
            fitted(
                fit.model,
                map!(
                    "empty_slices" => pairs(&fit.empty_slices),
                    "rank_reason" => reason(report.as_ref()),
                    "candidates" => report.as_ref().map(candidates),
                    "outliers" => fit.outliers,
                    "noise" => fit.noise,
                    "error" => fit.error,
                    "n_iter" => fit.steps,
                    "stop" => fit.stop
                ),
            )
        }
        "tucker_of" => {
            // Other libraries' factors need not be orthonormal.
            let parts = r
                .matrices::<T>("factor")?
                .iter()
                .map(|factor| linalg::qr(factor.cast().view()))
                .collect::<Result<Vec<_>, _>>()?;
            let triangles = Vec::from_iter(parts.iter().map(|part| part.r.cast::<T>()));
            let core = mode_products(
                x()?,
                &Vec::from_iter(triangles.iter().map(Matrix::view).enumerate()),
            )?;
            fitted(
                Tucker::new(core, parts.iter().map(|part| Some(part.q.cast())).collect())?,
                map!(),
            )
        }
        "cp_of" => fitted(
            Cp::new(r.floats::<T>("x0")?.to_vec(), r.matrices("factor")?)?,
            map!(),
        ),
        "tt_of" => fitted(
            TensorTrain::<T>::new(
                r.numbered("x")
                    .map(|name| Ok(r.tensor(&name)?.to_tensor()?))
                    .collect::<Result<_>>()?,
            )?,
            map!(),
        ),
        _ => return Ok(None),
    }))
}

/// The mode and the index of each slice.
fn pairs(slices: &[EmptySlice]) -> Value {
    Value::json(Vec::from_iter(
        slices.iter().map(|slice| [slice.mode, slice.index]),
    ))
}

fn reason<T: Real>(report: Option<&RankReport<T>>) -> Value {
    Value::json(report.map(|report| report.reason.to_string()))
}

fn candidates<T: Real>(report: &RankReport<T>) -> Value {
    let row = |candidate: &RankCandidate<T>| {
        map!(
            "rank" => candidate.fit.model.rank(),
            "error" => candidate.fit.error,
            "gain" => candidate.gain,
            "hidden_error" => candidate.hidden_error,
            "core_consistency" => candidate.core_consistency,
            "agreement" => candidate.fit.agreement,
            "diverging" => candidate.fit.divergence.is_some()
        )
    };
    Value::list(report.candidates.iter().map(row))
}

/// Transforms the slices `x` by `$model`, in their precision and around any gaps.
macro_rules! transform {
    ($model:expr, $r:expr) => {
        in_precision!($r, "x", U => {
            let model = $model.cast::<U>()?;
            let x = $r.tensor::<U>("x")?;
            Value::from(match $r.flags("mask") {
                Some(mask) => model.transform_masked(x, mask, $r.need("mode")?)?,
                None => model.transform(x, $r.need("mode")?)?,
            })
        })
    };
}

model!(@[T: Scalar] Tucker<T>, |model, r| {
    "attributes" => {
        let factor = |(factor, &size): (&Option<Matrix<T>>, &usize)| {
            factor.clone().map_or_else(|| Matrix::identity(size), Ok)
        };
        map!(
            "core" => model.core(),
            "ranks" => model.ranks(),
            "factors" => Value::list(
                model
                    .factors()
                    .iter()
                    .zip(model.ranks())
                    .map(factor)
                    .collect::<Result<Vec<_>, _>>()?
            )
        )
    },
    "reconstruct" => model.reconstruct()?,
    "transform" => transform!(model, r),
});

model!(@[T: Scalar] Cp<T>, |model, r| {
    "attributes" => map!(
        "rank" => model.rank(),
        "weights" => Value::vector(model.weights()),
        "factors" => Value::list(model.factors())
    ),
    "reconstruct" => model.reconstruct()?,
    "transform" => transform!(model, r),
});

model!(@[T: Scalar] TensorTrain<T>, |model, _r| {
    "attributes" => map!(
        "ranks" => &model.ranks()[..],
        "cores" => Value::list(model.cores())
    ),
    "reconstruct" => model.reconstruct()?,
});

model!(@[T: Scalar] SymmetricCp<T>, |model, _r| {
    "attributes" => map!(
        "rank" => model.rank(),
        "weights" => Value::vector(model.weights()),
        "vectors" => model.vectors()
    ),
    "reconstruct" => model.reconstruct()?,
});
