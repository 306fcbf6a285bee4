//! The leverage and the residual of each sample that a decomposition was fitted to.

use polyad_decomp::{Unusual, unusual_samples};
use polyad_io::Labels;
use polyad_io::plot::{Chart, Series};
use serde_json::{Value, json};

use crate::data::Array;
use crate::report::Report;
use crate::schema::Schema;

/// So many of the unusual samples are pointed out.
const POINTED_OUT: usize = 5;
/// Up to so many samples are too few for any to stand out, and are all named in a chart.
const ALL_NAMED: usize = 7;
/// The residuals of a fit with a smaller error than this are rounding, and single out no sample.
const EXACT: f64 = 1e-5;

pub(crate) struct Samples {
    labels: Option<Labels>,
    leverage: Vec<f64>,
    /// NaN for a sample without a reading.
    residuals: Option<Vec<f64>>,
    are_counts: bool,
    unusual: Vec<Unusual>,
}

impl Samples {
    pub(crate) fn new(leverage: Vec<f64>, schema: &Schema) -> Self {
        let labels = schema.modes.first().and_then(|mode| mode.labels.clone());
        let recorded = schema.sample_residuals.as_ref();
        let residuals = recorded
            .filter(|residuals| residuals.len() == leverage.len())
            .map(|residuals| Vec::from_iter(residuals.iter().map(|sum| sum.unwrap_or(f64::NAN))));
        let error = schema.report.get("error").and_then(Value::as_f64);
        let is_exact = error.is_some_and(|error| error < EXACT);
        let telling = residuals.as_deref().filter(|_| !is_exact);
        Self {
            labels: labels.filter(|labels| labels.len() == leverage.len()),
            unusual: unusual_samples(&leverage, telling.unwrap_or_default()),
            are_counts: schema.report.contains_key("log_likelihood"),
            leverage,
            residuals,
        }
    }

    pub(crate) fn has_residuals(&self) -> bool {
        self.residuals.is_some()
    }

    fn label(&self, index: usize) -> Option<String> {
        self.labels.as_ref()?.select(&[index]).to_strings().pop()
    }

    fn row(&self, index: usize) -> Report {
        let residual = self.residuals.as_ref().map(|residuals| residuals[index]);
        Report::of("index", index)
            .put("label", self.label(index))
            .put("leverage", self.leverage[index])
            .put("residual", residual)
    }

    /// The most unusual samples, and the number of all unusual ones if there are more.
    pub(crate) fn pointed_out(&self) -> Report {
        let row = |sample: &Unusual| {
            let reason = match (sample.leverage_excess > 1.0, sample.residual_excess > 1.0) {
                (true, true) => "both",
                (true, false) => "leverage",
                (false, _) => "residual",
            };
            self.row(sample.index).put("stands_out_by", reason)
        };
        let rows: Value = self.unusual.iter().take(POINTED_OUT).map(row).collect();
        let count = Some(self.unusual.len()).filter(|&count| count > POINTED_OUT);
        let rows = (self.leverage.len() > ALL_NAMED).then_some(rows);
        Report::of("unusual_samples", rows).put("unusual_sample_count", count)
    }

    /// All samples, as columns.
    pub(crate) fn listed(&self) -> Report {
        let columns = json!({
            "label": self.labels.as_ref().map(Labels::to_strings),
            "leverage": self.leverage,
            "residual": self.residuals,
        });
        Report::of("samples", columns)
    }

    pub(crate) fn into_arrays(self) -> Vec<Array<'static>> {
        let leverage = Array::vector(self.leverage).named("leverage");
        let residuals = self
            .residuals
            .map(|sums| Array::vector(sums).named("residuals"));
        [leverage].into_iter().chain(residuals).collect()
    }

    /// The residuals against the leverage, or else the leverage alone.
    pub(crate) fn chart(&self) -> Chart {
        let point = |index: usize| match &self.residuals {
            Some(residuals) => (self.leverage[index], residuals[index]),
            None => (index as f64, self.leverage[index]),
        };
        let name = |index: usize| self.label(index).unwrap_or(index.to_string());
        let chart = match (self.has_residuals(), self.are_counts) {
            (false, _) => Chart::new("Leverage").x_label("sample").y_label("leverage"),
            (true, are_counts) => Chart::new("Residual against leverage")
                .x_label("leverage")
                .y_label(if are_counts {
                    "deviance"
                } else {
                    "sum of squared residuals"
                }),
        };
        let all = 0..self.leverage.len();
        if all.len() <= ALL_NAMED {
            return chart.series(Series::dots("", all.clone().map(point)).named(all.map(name)));
        }
        let chart = chart.series(Series::dots("", all.map(point)));
        if self.unusual.is_empty() {
            return chart;
        }
        let unusual = self.unusual.iter().map(|sample| sample.index);
        let names = unusual.clone().take(POINTED_OUT).map(name);
        chart.series(Series::dots("unusual", unusual.map(point)).named(names))
    }
}
