//! Fits in passes, whose sums travel as bytes: `plan`, then `start`, `update`, `merge` and `step`
//! until the fit is done.

use anyhow::{Result, bail};
use polyad_automata::HankelCounts;
use polyad_io::{Metadata, ModelFile, Stored, model};
use polyad_moments::{CrossMoments, LatentSums};
use polyad_regression::{Pass, Statistics, Stream};
use polyad_tensor_core::Precision;
use polyad_tensor_core::passes::{self, Plan, Step};
use serde::{Deserialize, Serialize};

use crate::object::Object;
use crate::regression::with_params;
use crate::request::{Request, in_precision};
use crate::value::{Value, fitted, map};
use crate::{automata, latent, regression, stein};

/// Pickled estimators hold these variants by their places.
#[derive(Serialize, Deserialize)]
enum Sums {
    /// What release 1 kept between calls of `partial_fit`.
    Regression(Statistics),
    Hankel(HankelCounts),
    Classes(CrossMoments),
    Latent(Box<LatentSums>),
    RegressionStream(Box<Stream>),
    RegressionPass(Box<Pass>),
}

impl Stored for Sums {
    const KIND: &'static str = "python-sums";
    const VERSION: u32 = 1;
    const PRECISION: Precision = Precision::Double;
}

impl Sums {
    fn read(r: &Request<'_>, name: &str) -> Result<Self> {
        Ok(ModelFile::from_bytes(r.bytes(name)?.to_vec())?.load()?)
    }

    fn write(&self) -> Result<Value> {
        Ok(Value::Bytes(model::to_bytes(self, &Metadata::new())?))
    }

    fn update(&mut self, r: &Request<'_>) -> Result<()> {
        let weights = r.has("weights").then(|| r.floats("weights")).transpose()?;
        match self {
            Self::Regression(sums) => in_precision!(
                r,
                "x",
                T => sums.update_with::<T>(r.tensor("x")?, r.tensor("y")?, weights, None)?
            ),
            Self::RegressionStream(stream) => in_precision!(
                r,
                "x",
                T => stream.update::<T>(r.tensor("x")?, r.tensor("y")?, weights)?
            ),
            Self::RegressionPass(pass) => in_precision!(
                r,
                "x",
                T => pass.update::<T>(r.need("first")?, r.tensor("x")?, r.tensor("y")?, weights)?
            ),
            Self::Hankel(sums) => sums.update(&automata::strings(r)?)?,
            Self::Classes(sums) => sums.update(r.matrix("x")?, &r.indices("classes")?)?,
            Self::Latent(sums) if r.has("x") => match weights {
                Some(weights) => sums.update_weighted(r.matrix("x")?, weights)?,
                None => sums.update(r.matrix("x")?)?,
            },
            Self::Latent(sums) => sums.update_counts(&latent::counts(r)?)?,
        }
        Ok(())
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        match (self, other) {
            (Self::RegressionPass(pass), Self::RegressionPass(more)) => pass.merge(more)?,
            (Self::Hankel(sums), Self::Hankel(more)) => sums.merge(more)?,
            (Self::Classes(sums), Self::Classes(more)) => sums.merge(more)?,
            (Self::Latent(sums), Self::Latent(more)) => sums.merge(more)?,
            _ => bail!(FOREIGN),
        }
        Ok(())
    }
}

const FOREIGN: &str = "the sums are of another method";

/// A plan of several passes, with the conversions of its sums and of its result.
#[derive(Clone)]
struct Passes<P: Plan> {
    plan: P,
    wrap: fn(P::Statistics) -> Sums,
    unwrap: fn(Sums) -> Option<P::Statistics>,
    conclude: fn(P::Output) -> Value,
}

impl<P: Plan + Clone + Send + Sync + 'static> Object for Passes<P>
where
    passes::ErrorOf<P>: std::error::Error + Send + Sync + 'static,
{
    fn call(&self, name: &str, r: &Request<'_>) -> Result<Value> {
        if name == "start" {
            return (self.wrap)(self.plan.start()).write();
        }
        let Some(sums) = (self.unwrap)(Sums::read(r, "sums")?) else {
            bail!(FOREIGN)
        };
        Ok(match self.plan.clone().step(sums)? {
            Step::Again(plan) => Value::Object(Box::new(Self { plan, ..*self })),
            Step::Done(fit) => (self.conclude)(fit),
        })
    }
}

/// The plan of a regression: a pass over a known number of samples, or else a stream. Its `step` is
/// given the parameters again.
struct Regression(Option<Pass>);

impl Object for Regression {
    fn call(&self, name: &str, r: &Request<'_>) -> Result<Value> {
        if name == "start" {
            let empty = match &self.0 {
                Some(pass) => Sums::RegressionPass(Box::new(pass.clone())),
                None => {
                    with_params!(r, params => Sums::RegressionStream(Box::new(params.stream())))
                }
            };
            return empty.write();
        }
        let fit = |sums: &Statistics| -> Result<Value> {
            let fit = with_params!(r, params => params.fit_statistics(sums)?);
            Ok(regression::conclude(fit))
        };
        match Sums::read(r, "sums")? {
            Sums::Regression(sums) => fit(&sums),
            Sums::RegressionStream(stream) => fit(stream.statistics()),
            Sums::RegressionPass(pass) => match pass.finish() {
                Step::Again(next) => Ok(Value::Object(Box::new(Self(Some(next))))),
                Step::Done(sums) => fit(&sums),
            },
            _ => bail!(FOREIGN),
        }
    }
}

/// The plan of Stein features, which take one pass. Its `step` is given the parameters again,
/// and a sample of the rows if they leave anything to choose.
struct Features;

impl Object for Features {
    fn call(&self, name: &str, r: &Request<'_>) -> Result<Value> {
        if name == "start" {
            return Sums::Classes(CrossMoments::new(2)?).write();
        }
        let Sums::Classes(sums) = Sums::read(r, "sums")? else {
            bail!(FOREIGN)
        };
        let params = stein::features(r)?;
        let model = if r.has("x") {
            params.fit_moments_with_sample(&sums, r.matrix("x")?, &r.indices("classes")?)?
        } else {
            params.fit_moments(&sums)?
        };
        Ok(fitted(model, map!()))
    }
}

/// The plan of a latent variable model.
pub(crate) fn latent_plan<P>(plan: P, conclude: fn(P::Output) -> Value) -> Box<dyn Object>
where
    P: Plan<Statistics = LatentSums> + Clone + Send + Sync + 'static,
{
    Box::new(Passes {
        plan,
        wrap: |sums| Sums::Latent(Box::new(sums)),
        unwrap: |sums| match sums {
            Sums::Latent(sums) => Some(*sums),
            _ => None,
        },
        conclude,
    })
}

pub(crate) fn run(name: &str, r: &Request<'_>) -> Result<Option<Value>> {
    let plan: Box<dyn Object> = match name {
        "plan_regression" => Box::new(Regression(match r.get("n_samples")? {
            Some(count) => with_params!(r, params => Some(params.pass(count))),
            None => None,
        })),
        "plan_stein_features" => Box::new(Features),
        "plan_wa" => Box::new(Passes {
            plan: automata::spectral(r)?.plan(r.need("alphabet_size")?)?,
            wrap: Sums::Hankel,
            unwrap: |sums| {
                if let Sums::Hankel(sums) = sums {
                    Some(sums)
                } else {
                    None
                }
            },
            conclude: automata::conclude,
        }),
        "plan_lda" => latent_plan(latent::topics(r)?.plan()?, latent::conclude_topics),
        "update" | "merge" => {
            let mut sums = Sums::read(r, "sums")?;
            if name == "update" {
                sums.update(r)?
            } else {
                r.numbered("more")
                    .try_for_each(|more| sums.merge(&Sums::read(r, &more)?))?
            }
            return sums.write().map(Some);
        }
        _ => return Ok(None),
    };
    Ok(Some(Value::Object(plan)))
}
