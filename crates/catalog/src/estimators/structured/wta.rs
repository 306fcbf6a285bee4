//! Weighted automata on binary trees.

use anyhow::Result;
use polyad_automata::{Tree, Wta, WtaParams};
use polyad_io::plot::Chart;
use polyad_io::{Labels, Mode};
use polyad_tensor_core::{Matrix, Tensor};
use serde_json::{Value, json};

use crate::call::{Call, Face, Optionally};
use crate::charts;
use crate::data::{Array, Dataset, Input};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static WTA: Estimator = Estimator {
    name: "wta",
    command: "fit wta",
    class: "SpectralWTA",
    about: "A weighted automaton on binary trees, by spectral learning",
    ports: &[Port::new("X", "TREES").help("Binary trees in brackets, such as ((a b) c).")],
    params: &[&[RANK, SEED, VERBOSE]],
    attributes: &[ATTRIBUTES, Attribute::ALPHABET],
    kinds: &[Kind::of::<Wta>()],
    fit,
};

const RANK: Param = Param::new("rank", "rank", Type::Positive)
    .unset("chosen on held-out trees")
    .help("The number of states.");

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("rank_", "int", Origin::Key("states")).help("The number of states."),
    Attribute::new("root_", "ndarray", Origin::Array("root"))
        .help("The weight of each state at the root."),
    Attribute::new("leaves_", "ndarray", Origin::Array("leaves"))
        .help("The state vector of a leaf, with a row for each symbol."),
    Attribute::new(
        "singular_values_",
        "ndarray",
        Origin::Key("singular_values"),
    )
    .help("The singular values of the Hankel block. A gap at the rank supports that rank."),
];

fn fit(call: &Call) -> Result<Fit> {
    let (trees, alphabet) = call.input("X")?.trees(None)?;
    let fit = Wta::params()
        .with(call.optional("rank")?, WtaParams::rank)
        .seed(call.seed()?)
        .observer(call.observer.clone())
        .fit(alphabet.size(), &trees)?;
    if fit.capped {
        call.warn(format!(
            "the highest rank that is tried, {}, fitted best; try a higher {}",
            fit.model.states(),
            call.spell("rank")
        ));
    }
    let mut counts = vec![0; alphabet.size()];
    for symbol in trees.iter().flat_map(Tree::leaves) {
        counts[symbol as usize] += 1;
    }
    counts.push(trees.len() as u64);
    let mut report = Report::of("trees", trees.len());
    // A loss can take as long as the fit.
    if call.face == Face::Command {
        report = report
            .put("train_loss", fit.model.loss(&trees)?)
            .put("baseline_loss", baseline_loss(&counts, &trees)?);
    }
    let candidate = |(rank, loss): &(usize, f64)| json!({ "rank": rank, "held_out_loss": loss });
    let candidates = Value::from_iter(fit.candidates.iter().map(candidate));
    let report = report
        .put("singular_values", fit.singular_values)
        .put("candidates", candidates);
    let mut fit = Fit::new(fit.model, report).over(&alphabet);
    fit.schema.baseline.token_counts = Some(counts);
    Ok(fit)
}

/// The loss of one state, in which a node branches or takes a token by their relative frequencies.
/// The `counts` are those of the tokens, and last that of the trees.
fn baseline_loss(counts: &[u64], trees: &[Tree]) -> Result<f64> {
    let mut weights = Vec::from_iter(counts.iter().map(|&count| count as f64));
    let roots = weights.pop().unwrap_or_default();
    let leaves: f64 = weights.iter().sum();
    let nodes = 2.0 * leaves - roots;
    let branching = Tensor::from_vec(&[1, 1, 1], vec![1.0 - leaves / nodes])?;
    let tokens = Matrix::from_fn(weights.len(), 1, |symbol, _| weights[symbol] / nodes)?;
    Ok(Wta::new(vec![1.0], branching, tokens)?.loss(trees)?)
}

/// More trees for `model`, with a note if they have tokens that it has not seen.
fn read(model: &Wta, schema: &Schema, input: &Input) -> Result<Vec<Tree>> {
    let (trees, alphabet) = input.trees(Some(schema.alphabet.of_size(model.alphabet_size())?))?;
    let is_unseen = |symbol: u32| alphabet.has_names() && symbol as usize + 1 == alphabet.size();
    if let unseen @ 1.. = trees
        .iter()
        .filter(|tree| tree.leaves().any(is_unseen))
        .count()
    {
        let all = trees.len();
        input.note(&format!(
            "trees with a token not seen in training: {unseen} of {all}"
        ));
    }
    Ok(trees)
}

/// A row for each tree, with the sign of its value and the natural log of its magnitude.
fn log_values(model: &Wta, trees: &[Tree]) -> Result<Matrix> {
    let mut rows = Vec::new();
    for tree in trees {
        rows.extend(<[f64; 2]>::from(model.log_value(tree)?));
    }
    Ok(Matrix::from_vec(trees.len(), 2, rows)?)
}

impl Model for Wta {
    fn describe(&self, _: &Schema) -> Report {
        Report::of("method", "wta")
            .put("alphabet_size", self.alphabet_size())
            .put("states", self.states())
    }

    fn implied_params(&self) -> Report {
        Report::of("rank", self.states())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::LogDensity, Verb::Score, Verb::Sample]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let mut arrays = self.attributes(schema)?;
        arrays.insert(1, Array::from(self.tensor()?).named("tensor"));
        Ok(arrays)
    }

    /// Without the tensor, which may be held as a few rules among many states.
    fn attributes(&self, schema: &Schema) -> Result<Vec<Array<'static>>> {
        let tokens = Mode {
            name: Some("token".to_owned()),
            labels: schema.alphabet.tokens.clone().map(Labels::Text),
        };
        Ok(vec![
            Array::vector(self.root()).named("root").of_components(),
            Array::factor("leaves", self.leaves(), tokens),
        ])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let spectrum = charts::spectrum("Singular values", self.singular_value_form()?.1);
        let search = charts::of_search("Held-out loss", &schema.report, "rank", "held_out_loss");
        Ok([spectrum].into_iter().chain(search).collect())
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        if verb == Verb::Sample {
            let trees = self.sample(call.get("count")?, call.get("max_length")?, call.seed()?)?;
            return Ok(Dataset::Trees(
                trees,
                schema.alphabet.of_size(self.alphabet_size())?,
            ));
        }
        let trees = read(self, schema, call.input("X")?)?;
        // Python predicts the values themselves, and the command their logarithms.
        if verb == Verb::Predict && call.face == Face::Python {
            let values = trees.iter().map(|tree| self.value(tree));
            return Ok(Array::vector(values.collect::<Result<Vec<_>, _>>()?).into());
        }
        let columns = Mode {
            name: None,
            labels: Some(Labels::Text(vec!["sign".into(), "log_magnitude".into()])),
        };
        let logs = Array::from(log_values(self, &trees)?);
        Ok(logs.with_modes(vec![Mode::default(), columns]).into())
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let mut trees = Vec::new();
        for input in &call.inputs {
            trees.extend(read(self, schema, input)?);
        }
        let loss = self.loss(&trees)?;
        let counts = schema.baseline.token_counts.as_ref();
        let baseline = counts.map(|counts| baseline_loss(counts, &trees));
        let logs = log_values(self, &trees)?;
        let count = |sign: f64| logs.iter_rows().filter(|row| row[0] == sign).count();
        Ok(Report::of("trees", trees.len())
            .put("loss", loss)
            .put("baseline_loss", baseline.transpose()?)
            .put("negative", count(-1.0))
            .put("zero", count(0.0)))
    }
}
