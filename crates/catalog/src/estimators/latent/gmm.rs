//! Clusters as a mixture of Gaussians.

use anyhow::{Result, bail, ensure};
use polyad_io::plot::{Chart, Series};
use polyad_io::{Metadata, Stored};
use polyad_moments::{
    CovarianceKind, Diagonal, Full, LatentSums, Mixture, MixtureFit, MixtureParams, MixturePlan,
    MixtureStart, Spherical,
};
use polyad_tensor_core::Precision;
use polyad_tensor_core::passes::{Plan, Step};
use serde::{Deserialize, Serialize};

use super::shared::{self, ITERATION, from_array};
use super::spread::Spread;
use crate::call::{Call, Optionally};
use crate::data::{Array, Dataset, per_component};
use crate::error::Usage;
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::estimators::samples::{self, SAMPLES, Samples, describe};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::passes::Summed;
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static GMM: Estimator = Estimator {
    name: "gmm",
    command: "fit gmm",
    class: "GaussianMixture",
    about: "Clusters as a mixture of Gaussians, by EM from the best of many starts",
    ports: &[SAMPLES, WEIGHTS],
    params: &[PARAMS, &[SEED, VERBOSE]],
    attributes: &[ATTRIBUTES, ITERATION],
    kinds: &[
        Kind::of::<Clusters<Spherical>>(),
        Kind::of::<Clusters<Diagonal>>(),
        Kind::of::<Clusters<Full>>(),
    ],
    fit: |call| params(call)?.fit(call),
};

const WEIGHTS: Port = Port::new("sample_weight", "FILE")
    .flag("weights")
    .help("A weight for each sample. A sample of weight 3 counts as three copies of it.");

const COVARIANCES: [(&str, ()); 3] = [
    (Spherical::NAME, ()),
    (Diagonal::NAME, ()),
    (Full::NAME, ()),
];

const STARTS: [(&str, MixtureStart); 4] = [
    ("auto", MixtureStart::Auto),
    ("moments", MixtureStart::Moments),
    ("kmeans", MixtureStart::KMeans),
    ("random", MixtureStart::Random),
];

const PARAMS: &[Param] = &[
    Param::new("n_components", "components", Type::Count)
        .unset("chosen by BIC, up to 100")
        .help("The number of clusters."),
    Param::new("covariance_type", "covariance", Type::Choice(&COVARIANCES))
        .default("spherical")
        .alias("diagonal", "diag")
        .help(
            "Whether a cluster has one variance, a variance for each column, or a covariance \
             matrix. With one variance, the result depends on the columns' units.",
        ),
    Param::new("init_params", "start", Type::Choice(&STARTS))
        .default("auto")
        .alias("k-means", "kmeans")
        .help(
            "Where EM begins. The default compares the moments with several runs of k-means, and \
             then tries to move clusters. The moments alone need a column for each cluster.",
        ),
    Param::new("n_restarts", "restarts", Type::Count)
        .unset("2 to 17 for the default start, the more the smaller the data, and else 0")
        .help("The number of k-means or random starts after the first."),
    Param::new("n_init", "", Type::Positive)
        .unset("one more than `n_restarts`")
        .help("The total number of k-means or random starts, as scikit-learn counts them."),
    Param::new("views", "views", Type::Counts)
        .unset("one view")
        .help(
            "The widths of three consecutive groups of columns that are independent given the \
             cluster. The clusters must be spherical.",
        ),
    Param::switch("signed", "signed")
        .requires("n_components")
        .excludes(&["views", "init_params", "n_restarts", "max_iter", "tol"])
        .help(
            "Allow spherical clusters of negative weight. The fit then uses the moments alone, \
             without EM.",
        ),
    Param::new("max_iter", "max-steps", Type::Count)
        .default("1000")
        .help("The maximum number of EM steps on all samples. With 0, the result is the start."),
    Param::new("tol", "tolerance", Type::Number)
        .default("1e-6")
        .help("Stop once EM raises the mean log-likelihood by less than this."),
];

const ATTRIBUTES: &[Attribute] = &[
    shared::count("components"),
    Attribute::new("covariance_type_", "str", Origin::Key("covariance"))
        .help("The kind of covariance that the clusters have."),
    from_array("weights_", "weights")
        .help("The mixing weight of each cluster, in decreasing order."),
    from_array("means_", "means").help("The means, with a row for each cluster."),
    from_array("covariances_", "covariances")
        .help("The variances or covariance matrices of the clusters, in scikit-learn's shapes."),
    Attribute::new("n_components_tried_", "ndarray", Origin::Python)
        .help("The numbers of clusters that were tried. It is empty if the number was given."),
    Attribute::new("bic_", "ndarray", Origin::Python).help(
        "The Bayesian information criterion of each number of clusters that was tried; lower \
         is better.",
    ),
    Attribute::new("n_strays_", "float", Origin::Key("strays"))
        .help("How many samples lay so far from all others that the fit left them out."),
];

/// A mixture whose `predict` gives components, and not `log p` as that of a density does.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "Mixture<K>: Stored")]
struct Clusters<K>(Mixture<K>);

impl<K> Stored for Clusters<K>
where
    Mixture<K>: Stored,
{
    const KIND: &'static str = Mixture::<K>::KIND;
    const VERSION: u32 = Mixture::<K>::VERSION;
    const PRECISION: Precision = Precision::Double;
}

/// The parameters of a mixture of any covariance.
trait AnyParams {
    fn fit(&self, call: &Call) -> Result<Fit>;

    fn plan(&self) -> Result<Box<dyn AnyPlan>>;
}

fn params(call: &Call) -> Result<Box<dyn AnyParams>> {
    let count: Option<usize> = call.optional("n_components")?;
    let covariance: String = call.get("covariance_type")?;
    if covariance != Spherical::NAME {
        call.refuse(&["views", "signed"], "unless the clusters are spherical")?;
        return if covariance == Full::NAME {
            tuned(Mixture::<Full>::params(count), call)
        } else {
            tuned(Mixture::<Diagonal>::params(count), call)
        };
    }
    let Ok(views) = call
        .optional::<Vec<usize>>("views")?
        .map(<[usize; 3]>::try_from)
        .transpose()
    else {
        bail!(Usage(format!("{} takes three widths", call.spell("views"))));
    };
    let params = Mixture::<Spherical>::params(count).signed(call.get("signed")?);
    tuned(params.with(views, MixtureParams::views), call)
}

fn tuned<K: CovarianceKind>(params: MixtureParams<K>, call: &Call) -> Result<Box<dyn AnyParams>>
where
    Mixture<K>: Stored,
{
    let starts = call.optional::<usize>("n_init")?;
    if starts.is_some() {
        call.refuse(&["n_restarts"], "beside n_init")?;
    }
    let restarts = starts
        .map(|starts| starts - 1)
        .or(call.optional("n_restarts")?);
    let params = params
        .start(call.choice("init_params", &STARTS)?)
        .with(restarts, MixtureParams::restarts)
        .max_steps(call.get("max_iter")?)
        .tolerance(call.get("tol")?)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    Ok(Box::new(params))
}

/// The samples of `call`, and the weight of each.
fn weighted<'a>(call: &'a Call) -> Result<(Samples<'a>, Vec<f64>)> {
    let x = call.input("X")?.array()?;
    let weights = match call.all(WEIGHTS.name).next() {
        Some(input) => {
            let weights = input.paired_with(&x, false)?;
            ensure!(
                weights.rows() == 1 || weights.width() == 1,
                "the weights have {} columns, but must be one number for each sample",
                weights.width()
            );
            weights.read()?.finite()?.as_slice().to_vec()
        }
        None => vec![1.0; x.rows()],
    };
    Ok((Samples::of(x, &[])?, weights))
}

impl<K: CovarianceKind> AnyParams for MixtureParams<K>
where
    Mixture<K>: Stored,
{
    fn fit(&self, call: &Call) -> Result<Fit> {
        let (x, weights) = weighted(call)?;
        let fit = conclude(self.fit_weighted(x.rows(), &weights)?, call);
        let mut spread = Spread::default();
        spread.update(&x, &weights);
        Ok(spread.remember(fit).of_samples(x.modes()))
    }

    fn plan(&self) -> Result<Box<dyn AnyPlan>> {
        Ok(Box::new(self.plan()?))
    }
}

fn conclude<K: CovarianceKind>(fit: MixtureFit<K>, call: &Call) -> Fit
where
    Mixture<K>: Stored,
{
    let count = fit.model.weights().len();
    let report = shared::iteration(&fit.spectrum, count, fit.steps, fit.stop, call)
        .join(samples::searched(&fit))
        .put("log_likelihood", fit.log_likelihood);
    Fit::new(Clusters(fit.model), report)
}

/// The plan of a mixture of any covariance.
trait AnyPlan: Send + Sync {
    fn start(&self) -> LatentSums;

    fn step(&self, sums: LatentSums, call: &Call) -> Result<Step<Box<dyn AnyPlan>, Fit>>;
}

impl<K: CovarianceKind> AnyPlan for MixturePlan<K>
where
    Mixture<K>: Stored,
{
    fn start(&self) -> LatentSums {
        Plan::start(self)
    }

    fn step(&self, sums: LatentSums, call: &Call) -> Result<Step<Box<dyn AnyPlan>, Fit>> {
        Ok(match Plan::step(self.clone(), sums)? {
            Step::Again(plan) => Step::Again(Box::new(plan)),
            Step::Done(fit) => Step::Done(conclude(fit, call)),
        })
    }
}

/// A pass over the samples. The first also sums up the baseline.
pub(crate) struct Pass {
    plan: Box<dyn AnyPlan>,
    spread: Option<Spread>,
}

impl Summed for Pass {
    type Sums = (LatentSums, Option<Spread>);

    fn plan(call: &Call, _: &Metadata) -> Result<Self> {
        let plan = params(call)?.plan()?;
        Ok(Self { plan, spread: None })
    }

    fn start(&self) -> Result<Self::Sums> {
        Ok((
            self.plan.start(),
            self.spread.is_none().then(Spread::default),
        ))
    }

    fn update((sums, spread): &mut Self::Sums, batch: &Call, _: usize) -> Result<()> {
        let (x, weights) = weighted(batch)?;
        sums.update_weighted(x.rows(), &weights)?;
        if let Some(spread) = spread {
            spread.update(&x, &weights);
        }
        Ok(())
    }

    fn merge((sums, spread): &mut Self::Sums, (more, other): &Self::Sums) -> Result<()> {
        if let (Some(spread), Some(other)) = (spread, other) {
            spread.merge(other);
        }
        Ok(sums.merge(more)?)
    }

    fn step(&self, (sums, first): Self::Sums, call: &Call) -> Result<Step<Self, Fit>> {
        let spread = first.or_else(|| self.spread.clone());
        Ok(match self.plan.step(sums, call)? {
            Step::Again(plan) => Step::Again(Self { plan, spread }),
            Step::Done(fit) => Step::Done(spread.unwrap_or_default().remember(fit)),
        })
    }
}

impl<K: CovarianceKind> Model for Clusters<K>
where
    Mixture<K>: Stored,
{
    fn describe(&self, _: &Schema) -> Report {
        describe("gmm", self.0.means().cols())
            .put("components", self.0.weights().len())
            .put("covariance", K::NAME)
            .put(
                "views",
                (K::NAME == Spherical::NAME).then(|| self.0.views()),
            )
            .put("weights", self.0.weights())
            .put("parameters", self.0.free_parameters())
    }

    fn implied_params(&self) -> Report {
        let has_views = K::NAME == Spherical::NAME && self.0.views().len() > 1;
        Report::of("views", has_views.then(|| self.0.views())).put(
            "signed",
            self.0.weights().iter().any(|&weight| weight < 0.0),
        )
    }

    fn verbs(&self) -> &'static [Verb] {
        &[
            Verb::Predict,
            Verb::Probabilities,
            Verb::LogDensity,
            Verb::Transform,
            Verb::Score,
            Verb::Sample,
        ]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let mixture = &self.0;
        let inputs = schema.features(mixture.means().cols());
        let mut arrays = vec![
            per_component("weights", mixture.weights()),
            Array::loadings("means", mixture.means(), inputs.clone()),
            Array::from(mixture.variances().clone())
                .named("variances")
                .of_components(),
        ];
        if K::NAME != Spherical::NAME {
            arrays[2].modes[1] = inputs;
        }
        if K::NAME == Full::NAME {
            arrays.push(samples::covariances(&mixture.to_full()?, schema)?);
        }
        Ok(arrays)
    }

    fn attributes(&self, schema: &Schema) -> Result<Vec<Array<'static>>> {
        let mut arrays = self.arrays(schema, false)?;
        let variances = self.0.variances();
        if K::NAME == Spherical::NAME && variances.cols() == 1 {
            arrays.push(per_component("covariances", variances.as_slice()));
        } else if K::NAME != Full::NAME {
            arrays.push(Array::from(variances.clone()).named("covariances"));
        }
        Ok(arrays)
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let tried = shared::recorded(schema, "components_tried");
        if tried.is_empty() {
            return Ok(shared::spectrum_chart(schema));
        }
        let line = Series::line("", tried.into_iter().zip(shared::recorded(schema, "bic")));
        Ok(vec![
            Chart::new("BIC")
                .x_label("components")
                .series(line.markers()),
        ])
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let mixture = &self.0;
        match verb {
            Verb::Predict => samples::map(schema, call, |x| {
                mixture.predict(x).map(shared::assignments)
            }),
            Verb::LogDensity => {
                samples::map(schema, call, |x| mixture.log_density(x).map(Array::vector))
            }
            Verb::Sample => {
                let rows = mixture.sample(call.get("count")?, call.seed()?)?;
                Ok(samples::like_training(rows, schema).into())
            }
            _ => samples::map(schema, call, |x| mixture.transform(x)),
        }
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let x = Samples::later(schema, call)?;
        samples::likelihoods(self.0.score(x.rows())?, x.rows(), schema)
    }
}
