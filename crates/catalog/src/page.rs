//! A model as one page: its figures with how to read them, its factors and its samples.

use anyhow::Result;
use polyad_io::plot::{Chart, Page};
use serde_json::Value;

use crate::charts;
use crate::data::Array;
use crate::report::{Report, rounded};
use crate::samples::Samples;

/// The components of a factor that are drawn, and the entries of a list that are written, at most.
const SHOWN: usize = 30;

/// A figure that a report may have, under this key.
struct Figure {
    key: &'static str,
    name: &'static str,
    reading: &'static str,
}

const FIGURES: &[Figure] = &[
    Figure {
        key: "error",
        name: "Relative error",
        reading: "The size of what the model leaves over that of the data. At 0 it is exact.",
    },
    Figure {
        key: "baseline_error",
        name: "Error of the baseline",
        reading: "The same for a constant. A model that has learnt something is well below it.",
    },
    Figure {
        key: "log_likelihood",
        name: "Log-likelihood",
        reading: "The mean log of the probability of the training data. Higher is better.",
    },
    Figure {
        key: "baseline_log_likelihood",
        name: "Log-likelihood of the baseline",
        reading: "The same for the simplest model. A model that has learnt something is above it.",
    },
    Figure {
        key: "core_consistency",
        name: "Core consistency",
        reading: "Near 100, the components do not interact, as CP assumes. Below 50, there are \
                  too many of them, or the data is not trilinear.",
    },
    Figure {
        key: "split_half",
        name: "Split-half agreement",
        reading: "Two halves of the samples were fitted apart. Above about 0.95 they gave the same \
                  components; well below it, some depend on the samples at hand, or the \
                  halves were fitted too briefly.",
    },
    Figure {
        key: "agreement",
        name: "Agreement between starts",
        reading: "Near 1, every start of the fit found these components. Well below it, some \
                  starts ended elsewhere, and the best was kept.",
    },
    Figure {
        key: "diverging",
        name: "Components that cancel",
        reading: "These two are large and nearly opposite, so they mean nothing apart.",
    },
];

/// What a page is made from.
pub(crate) struct Contents {
    pub summary: Report,
    /// The spectra, and the search for a rank.
    pub charts: Vec<Chart>,
    pub arrays: Vec<Array<'static>>,
    pub samples: Option<Samples>,
}

pub(crate) fn write(name: &str, mut contents: Contents) -> Result<String> {
    let mut summary = Unshown(contents.summary);
    let method = summary
        .take("method")
        .as_ref()
        .map(text)
        .unwrap_or_default();
    let mut page = Page::new(&match name {
        "" => format!("Model: {method}"),
        name => format!("{name} ({method})"),
    });
    overview(&mut page, &mut summary);
    components(&mut page, &mut summary);
    factors(&mut page, contents.arrays)?;
    if method == "parafac2" {
        page.heading("Profiles");
        page.paragraph("Each chart is a component, and each colour is its course in one slice.");
        page.charts(&std::mem::take(&mut contents.charts))?;
    }
    if let Some(samples) = &contents.samples {
        of_samples(&mut page, &mut summary, samples)?;
    }
    search(&mut page, &mut summary, &contents.charts)?;
    rest(&mut page, &summary.0);
    Ok(page.into_html())
}

/// What the page has not shown yet of a report.
struct Unshown(Report);

impl Unshown {
    fn take(&mut self, key: &str) -> Option<Value> {
        self.0.0.shift_remove(key).filter(|value| !value.is_null())
    }

    fn take_list(&mut self, key: &str) -> Vec<Value> {
        match self.take(key) {
            Some(Value::Array(items)) => items,
            _ => Vec::new(),
        }
    }
}

fn overview(page: &mut Page, summary: &mut Unshown) {
    let modes = summary.take_list("modes");
    let size = |(mode, size): (usize, &Value)| match modes.get(mode).map(|mode| &mode["name"]) {
        Some(Value::String(name)) => format!("{name} ({size})"),
        _ => size.to_string(),
    };
    let sizes = Vec::from_iter(summary.take_list("shape").iter().enumerate().map(size));
    if !sizes.is_empty() {
        page.paragraph(&format!("The data: {}.", sizes.join(" × ")));
    }
    let lacks_halves = summary.0.get("split_half").is_some_and(Value::is_null);
    page.figures(FIGURES.iter().filter_map(|figure| {
        Some((
            figure.name,
            text(&summary.take(figure.key)?),
            figure.reading,
        ))
    }));
    if lacks_halves {
        page.paragraph(
            "There is no split-half agreement. It takes at least twice as many samples as \
             components, and where it is slow, the fit's split-half option must ask for it.",
        );
    }
}

/// A row for each component of a CP or PARAFAC2 model.
fn components(page: &mut Page, summary: &mut Unshown) {
    let explained = summary.take_list("explained_variance");
    let leading = summary.take_list("leading_labels");
    if explained.is_empty() && leading.is_empty() {
        return;
    }
    page.heading("Components");
    let weights = summary.take_list("weights");
    let mut header = vec!["component".to_owned()];
    header.extend((!weights.is_empty()).then(|| "weight".to_owned()));
    let row = |index: usize| {
        let weight = weights.get(index).map(text);
        Vec::from_iter([index.to_string()].into_iter().chain(weight))
    };
    let mut rows = Vec::from_iter((0..weights.len().max(explained.len())).map(row));
    if !explained.is_empty() {
        page.paragraph(
            "The explained variance is the sum of squares of a component alone over that of the \
             data. Components overlap, so the shares need not add up to what the model explains.",
        );
        header.push("explained variance".to_owned());
        for (row, share) in rows
            .iter_mut()
            .zip(explained.iter().filter_map(Value::as_f64))
        {
            row.push(format!("{}%", rounded(100.0 * share, 3)));
        }
    }
    if !leading.is_empty() {
        page.paragraph("Under each mode are the labels that weigh most in the component.");
        let of_components = leading.chunk_by(|a, b| a["component"] == b["component"]);
        let modes = of_components.clone().take(1).flatten();
        header.extend(modes.map(|entry| text(&entry["mode"])));
        for (row, entries) in rows.iter_mut().zip(of_components) {
            row.extend(entries.iter().map(|entry| text(&entry["labels"])));
        }
    }
    page.table(&header, &rows);
}

fn factors(page: &mut Page, arrays: Vec<Array<'static>>) -> Result<()> {
    let mut drawn = Vec::new();
    for array in arrays {
        drawn.extend(charts::of_components(array, SHOWN)?);
    }
    if !drawn.is_empty() {
        page.heading("Factors");
        page.paragraph(&format!(
            "Each colour is a component, numbered below the chart, and shows how strongly it is \
             present along one mode. At most {SHOWN} are drawn."
        ));
        page.charts(&drawn)?;
    }
    Ok(())
}

fn of_samples(page: &mut Page, summary: &mut Unshown, samples: &Samples) -> Result<()> {
    page.heading("Samples");
    page.paragraph(if samples.has_residuals() {
        "Each dot is a slice along the first mode. One far to the right shapes the model more than \
         the others do, and one far up is described badly by it. Check one that is both, and if \
         it is faulty, fit again without it."
    } else {
        "Each dot is a slice along the first mode. One far up shapes the model more than the \
         others do. This model does not keep their residuals."
    });
    page.charts(&[samples.chart()])?;
    let unusual = summary.take_list("unusual_samples");
    if let Some(count) = summary.take("unusual_sample_count") {
        page.paragraph(&format!(
            "Of the {count} samples that stand out, these do most."
        ));
    }
    table(page, &unusual);
    Ok(())
}

fn search(page: &mut Page, summary: &mut Unshown, charts: &[Chart]) -> Result<()> {
    let candidates = summary.take_list("candidates");
    if charts.is_empty() && candidates.is_empty() {
        return Ok(());
    }
    page.heading(if candidates.is_empty() {
        "Spectra"
    } else {
        "Spectra and the search"
    });
    if let Some((rank, reason)) = summary
        .0
        .get("rank")
        .cloned()
        .zip(summary.take("rank_reason"))
    {
        page.paragraph(&format!(
            "Rank {rank} was chosen: {}. Where the curve by rank levels off, further components \
             add little.",
            text(&reason)
        ));
    }
    page.charts(charts)?;
    table(page, &candidates);
    Ok(())
}

/// Whatever else the report has, but for tables.
fn rest(page: &mut Page, report: &Report) {
    let is_table = |value: &Value| {
        value
            .get(0)
            .is_some_and(|row| row.is_object() || row.is_array())
    };
    let rows = report
        .iter()
        .filter(|(_, value)| !value.is_null() && !is_table(value))
        .map(|(key, value)| vec![key.replace('_', " "), text(value)]);
    page.heading("The fit");
    page.table(
        &["figure", "value"].map(str::to_owned),
        &Vec::from_iter(rows),
    );
}

/// Objects with the same keys, without the columns that are empty.
fn table(page: &mut Page, rows: &[Value]) {
    let Some(first) = rows.first().and_then(Value::as_object) else {
        return;
    };
    let is_used = |key: &&String| rows.iter().any(|row| !row[key].is_null());
    let keys = Vec::from_iter(first.keys().filter(is_used));
    let cells = |row: &Value| keys.iter().map(|key| text(&row[key])).collect();
    let header = Vec::from_iter(keys.iter().map(|key| key.replace('_', " ")));
    page.table(&header, &Vec::from_iter(rows.iter().map(cells)));
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => "–".to_owned(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.to_owned(),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(number) => rounded(number, 4),
            None => number.to_string(),
        },
        Value::String(string) => string.clone(),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Array(items) => {
            let more = (items.len() > SHOWN).then(|| format!("… ({} in all)", items.len()));
            Vec::from_iter(items.iter().take(SHOWN).map(text).chain(more)).join(", ")
        }
        Value::Object(fields) => {
            let set = fields.iter().filter(|(_, value)| !value.is_null());
            Vec::from_iter(set.map(|(key, value)| format!("{key} {}", text(value)))).join("; ")
        }
    }
}
