//! PARAFAC2.

use anyhow::{Result, anyhow, bail};
use polyad_decomp::{Error, Parafac2, Parafac2Params, RankReason};
use polyad_io::plot::Chart;
use polyad_io::{Mode, ReadOptions, RowValue};
use polyad_tensor_core::{Matrix, MatrixRef};

use super::shared::{ERROR, MISSING};
use super::{baseline, evidence};
use crate::call::{Call, Optionally};
use crate::charts;
use crate::data::{Array, Dataset, Slices, Values, label_of};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static PARAFAC2: Estimator = Estimator {
    name: "parafac2",
    command: "fit parafac2",
    class: "PARAFAC2",
    about: "PARAFAC2: components of slices that shift, or differ in length",
    ports: &[SLICES],
    params: &[evidence::RANK, PARAMS, &[MISSING, SEED, VERBOSE]],
    attributes: &[ATTRIBUTES, &[evidence::EXPLAINED], evidence::OF_SAMPLES],
    kinds: &[Kind::of::<Parafac2>()],
    fit,
};

/// The start of the name of each slice's profiles among the arrays.
const PROFILES: &str = "profiles_";

const SLICES: Port = Port::new("X", "SLICES").help(
    "Matrices with the same columns: a folder, a glob or an .npz of them, or a three-way array or \
     a long table whose modes are the slices, their rows and their columns.",
);

const PARAMS: &[Param] = &[
    Param::switch("nonnegative", "nonnegative").help("Keep all factors non-negative."),
    Param::new("nonnegative_modes", "nonnegative-modes", Type::Modes)
        .unset("none")
        .excludes(&["nonnegative"])
        .help(
            "Keep the factors of these modes non-negative. Mode 0 has the scores of the slices, \
             mode 1 the profiles along their rows, and mode 2 the loadings of the columns.",
        ),
    Param::new("n_restarts", "restarts", Type::Count)
        .unset("7")
        .help("The number of further random starts."),
    Param::new("max_iter", "max-sweeps", Type::Count)
        .default("5000")
        .help("The most sweeps from one start."),
    Param::new("tol", "tolerance", Type::Number)
        .default("1e-8")
        .help("Stop once a sweep lowers the error by less than this share."),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("rank_", "int", Origin::Key("rank")).help("The number of components."),
    Attribute::new("factors_", "list", Origin::Python)
        .help("The scores, the list of profiles and the loadings: `[A, [B_k], C]`."),
    Attribute::new(
        "scores_",
        "ndarray of shape (slices, rank)",
        Origin::Array("factor_0"),
    )
    .help("The size of each component in each slice."),
    Attribute::new("profiles_", "list of ndarray", Origin::Numbered(PROFILES)).help(
        "The profiles of each slice: a matrix with as many rows as the slice, and a column of unit \
         length for each component.",
    ),
    Attribute::new(
        "loadings_",
        "ndarray of shape (columns, rank)",
        Origin::Array("factor_2"),
    )
    .help("The factor that all slices share, with columns of unit length."),
    Attribute::new("row_labels_", "list", Origin::Python)
        .help("For each slice, the labels of its rows, or None."),
    ERROR,
    Attribute::new(
        "cross_product_deviation_",
        "float",
        Origin::Key("cross_product_deviation"),
    )
    .help(
        "How far the profiles are from the PARAFAC2 constraint: the largest difference between the \
         cosine of two profiles in one slice and the cosine that all slices should share.",
    ),
    Attribute::steps("sweeps"),
    Attribute::STOP,
    Attribute::new("rank_reason_", "str or None", Origin::Key("rank_reason"))
        .help("The evidence that decided the rank, if it was chosen."),
];

/// Slices that have been read.
struct Read<'a> {
    each: Vec<Values<'a>>,
    /// That of the slices.
    mode: Mode,
    row_value: Option<RowValue>,
    /// What a message calls the input.
    name: String,
}

impl<'a> Read<'a> {
    /// The slices of a fit, or of a verb of the model with this `schema`.
    fn new(call: &'a Call, schema: Option<&Schema>, takes_gaps: bool) -> Result<Self> {
        let input = call.only_input()?;
        let expected = schema.map(|schema| schema.modes_of_order(3));
        let adjust = |options: ReadOptions| match schema {
            Some(schema) => schema.like_training(options),
            None => options,
        };
        let slices = input.slices(&expected.unwrap_or_default(), adjust, takes_gaps)?;
        let read = |array: Array<'a>| {
            let has_gaps = array.has_gaps;
            let values = array.read::<f64>()?;
            let entries = values.as_slice();
            if let Some(place) = entries.iter().position(|entry| entry.is_nan() && !has_gaps) {
                let width = values.rows()?.cols();
                bail!(
                    "{} has NaN in row {}, column {}; {} treats NaN as a gap",
                    values.name,
                    place / width,
                    place % width,
                    call.spell(MISSING.name)
                );
            }
            Ok(values)
        };
        Ok(Self {
            each: slices.arrays.into_iter().map(read).collect::<Result<_>>()?,
            mode: slices.mode,
            row_value: slices.row_value,
            name: input.name(),
        })
    }

    fn views(&self) -> Result<Vec<MatrixRef<'_>>> {
        let view = |slice| match Values::as_slice(slice) {
            [] => bail!("{} has no readings", slice.name),
            _ => slice.rows(),
        };
        self.each.iter().map(view).collect()
    }

    /// Calls a slice by its label.
    fn explain(&self, error: Error) -> anyhow::Error {
        match error {
            Error::BadSlice { slice, reason } => {
                anyhow!(
                    "{}: slice {} {reason}",
                    self.name,
                    label_of(&self.mode, slice)
                )
            }
            error => error.into(),
        }
    }

    fn rows(&self) -> Vec<Mode> {
        self.each
            .iter()
            .map(|slice| slice.modes[0].clone())
            .collect()
    }

    /// `error`, beside that of the best constant.
    fn errors(&self, error: f64) -> Report {
        let entries = Vec::from_iter(self.each.iter().map(Values::as_slice)).concat();
        baseline::errors(error, &entries)
    }

    /// The first index of a column in which no slice has a reading.
    fn empty_column(&self, width: usize) -> Option<usize> {
        let is_empty = |column: usize, slice: &Values<'_>| {
            let mut entries = slice.as_slice().iter().skip(column).step_by(width);
            entries.all(|entry| entry.is_nan())
        };
        (0..width).find(|&column| self.each.iter().all(|slice| is_empty(column, slice)))
    }
}

fn fit(call: &Call) -> Result<Fit> {
    let x = Read::new(call, None, call.is_given(MISSING.name))?;
    let rows = Mode {
        name: x.each[0].modes[0].name.clone(),
        labels: None,
    };
    let mut columns = x.each.iter().map(|slice| &slice.modes[1]);
    let columns = columns.find(|mode| mode.labels.is_some());
    let modes = vec![
        x.mode.clone(),
        rows,
        columns.unwrap_or(&x.each[0].modes[1]).clone(),
    ];
    let nonnegative = match call.get("nonnegative")? {
        true => Some(vec![0, 1, 2]),
        false => call.modes("nonnegative_modes", &modes)?,
    };
    let rank = call.optional("rank")?;
    let params = Parafac2::params(rank.unwrap_or(call.get("max_rank")?))
        .nonnegative_modes(nonnegative.unwrap_or_default())
        .with(call.optional("n_restarts")?, Parafac2Params::restarts)
        .max_sweeps(call.get("max_iter")?)
        .tolerance(call.get("tol")?)
        .missing(true)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    let found = match rank {
        Some(_) => params.fit(&x.views()?).map(|fit| (fit, None)),
        None => {
            let report = params.choose_rank(&x.views()?);
            report.map(|report| (report.fit, Some(report.reason)))
        }
    };
    let (fit, reason) = found.map_err(|error| x.explain(error))?;
    if reason == Some(RankReason::Limit) {
        evidence::warn_of_limit(call);
    }
    if let Some(column) = x.empty_column(fit.model.loadings().rows()) {
        let label = label_of(&modes[2], column);
        call.warn(format!(
            "no slice has a reading in column {label}, so its loadings are 0"
        ));
    }
    let found = fit.model.evidence(&x.views()?)?;
    let report = x
        .errors(fit.error)
        .put("explained_variance", found.explained_variance)
        .put(
            "cross_product_deviation",
            fit.model.cross_product_deviation()?,
        )
        .put("sweeps", fit.sweeps)
        .put("stop", fit.stop.to_string())
        .put("rank_reason", reason.map(|reason| reason.to_string()));
    let mut concluded = Fit::new(fit.model, report);
    concluded.schema.modes = modes;
    concluded.schema.slice_rows = x.rows();
    concluded.schema.row_value = x.row_value;
    Ok(evidence::with_residuals(concluded, found.residuals))
}

/// The mode of the rows of training slice `index`.
fn rows_of(schema: &Schema, index: usize) -> Mode {
    schema.slice_rows.get(index).cloned().unwrap_or_default()
}

/// The model of the slices of `call`, and those slices.
fn project<'a>(model: &Parafac2, schema: &Schema, call: &'a Call) -> Result<(Parafac2, Read<'a>)> {
    let takes_gaps =
        call.is_given(MISSING.name) || schema.params.get(MISSING.name) == Some(&true.into());
    let x = Read::new(call, Some(schema), takes_gaps)?;
    let projected = model.project(&x.views()?);
    Ok((projected.map_err(|error| x.explain(error))?, x))
}

/// `matrices` as the slices along `mode`, with these `rows` and `columns`.
fn answer(matrices: Vec<Matrix>, mode: Mode, rows: Vec<Mode>, columns: &Mode) -> Dataset<'static> {
    let array = |(matrix, rows)| Array::from(matrix).with_modes(vec![rows, columns.clone()]);
    Dataset::Slices(Slices {
        arrays: matrices.into_iter().zip(rows).map(array).collect(),
        mode,
        row_value: None,
    })
}

impl Model for Parafac2 {
    fn describe(&self, _: &Schema) -> Report {
        let lengths = || self.profiles().iter().map(Matrix::rows);
        Report::of("method", "parafac2")
            .put("slices", self.profiles().len())
            .put("fewest_rows", lengths().min())
            .put("most_rows", lengths().max())
            .put("columns", self.loadings().rows())
            .put("rank", self.rank())
            .put("nonnegative_modes", self.nonnegative_modes())
    }

    fn leverage(&self) -> Result<Option<Vec<f64>>> {
        Ok(Some(polyad_decomp::leverage(self.scores().view())?))
    }

    fn verbs(&self) -> &'static [Verb] {
        &[
            Verb::Transform,
            Verb::Predict,
            Verb::EveryStep,
            Verb::Reconstruct,
            Verb::Score,
        ]
    }

    fn options(&self, _: Verb) -> &'static [&'static str] {
        &["missing"]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let modes = schema.modes_of_order(3);
        let mut arrays = vec![
            Array::factor("factor_0", self.scores(), modes[0].clone()),
            Array::factor("factor_2", self.loadings(), modes[2].clone()),
        ];
        for (index, profile) in self.profiles().iter().enumerate() {
            // Each slice's rows are a mode of their own, such as `time_run3`.
            let mut rows = rows_of(schema, index);
            let name = rows.name.as_deref().unwrap_or("row");
            rows.name = Some(format!("{name}_{}", label_of(&modes[0], index)));
            arrays.push(Array::factor(format!("{PROFILES}{index}"), profile, rows));
        }
        Ok(arrays)
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let slices = schema.modes_of_order(3).swap_remove(0);
        let profiles = self.profiles().iter().enumerate();
        let named = profiles.map(|(k, b)| (label_of(&slices, k), b, rows_of(schema, k)));
        Ok(charts::of_profiles(&Vec::from_iter(named)))
    }

    fn draws_by_itself(&self, array: &Array<'_>) -> bool {
        array.name.starts_with(PROFILES)
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let modes = schema.modes_of_order(3);
        if verb == Verb::Reconstruct {
            let rows = (0..self.profiles().len()).map(|index| rows_of(schema, index));
            return Ok(answer(
                self.reconstruct()?,
                modes[0].clone(),
                rows.collect(),
                &modes[2],
            ));
        }
        let (projected, x) = project(self, schema, call)?;
        let scores = Array::factor("", projected.scores(), x.mode.clone());
        Ok(match verb {
            Verb::Transform => scores.into(),
            Verb::EveryStep => answer(
                projected.profiles().to_vec(),
                x.mode.clone(),
                x.rows(),
                &scores.modes[1],
            ),
            _ => answer(
                projected.reconstruct()?,
                x.mode.clone(),
                x.rows(),
                &modes[2],
            ),
        })
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let (projected, x) = project(self, schema, call)?;
        Ok(x.errors(projected.error(&x.views()?)?))
    }
}
