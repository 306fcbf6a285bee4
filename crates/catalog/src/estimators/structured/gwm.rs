//! Classifiers of labelled graphs.

use anyhow::{Result, bail};
use polyad_automata::{GraphClassifier, GraphClassifierParams, GraphScore, LabeledGraph};
use polyad_io::plot::Chart;
use polyad_io::{Labels, Mode};
use serde_json::json;

use crate::call::{Call, Optionally};
use crate::charts;
use crate::data::{Array, Classes, Classified, Dataset, Graphs, labelled};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::estimators::classes;
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;

/// The key in the report of the commonest class, which the baseline always answers.
const MAJORITY: &str = "majority_class";
const PLOTTED_CLASSES: usize = 6;

pub(crate) static GWM: Estimator = Estimator {
    name: "gwm",
    command: "fit gwm",
    class: "GraphClassifier",
    about: "A graph weighted model that classifies labelled graphs",
    ports: &[
        Port::new("X", "GRAPHS").help("A TU data set: its folder, or one of its files."),
        Port::new("y", "FILE")
            .flag("classes")
            .help("The class of each graph, to use in place of the data set's own classes."),
    ],
    params: &[PARAMS],
    attributes: &[ATTRIBUTES],
    kinds: &[Kind::of::<GraphClassifier>()],
    fit,
};

const PARAMS: &[Param] = &[
    Param::new("n_states", "states", Type::Count)
        .unset("1, 2 or 4, chosen on held-out graphs")
        .help("The number of states of a vertex; 1 gives logistic regression on label counts."),
    Param::new("max_iter", "max-epochs", Type::Count)
        .unset("40, or more for few graphs")
        .help("The number of passes over the training graphs."),
    SEED,
    VERBOSE,
];

const ATTRIBUTES: &[Attribute] = &[
    classes::CLASSES,
    Attribute::new("n_states_", "int", Origin::Key("states"))
        .help("The number of states of a vertex, as given or chosen."),
    Attribute::steps("epochs"),
    Attribute::STOP,
];

/// The class of each of the graphs `x`: those at the port `y`, or else their own.
fn classes_of(x: &Graphs, call: &Call) -> Result<Classified> {
    match &x.classes {
        _ if call.all("y").next().is_some() => classes::paired(&x.modes, call),
        Some(classes) => Ok(Classified::of(classes, Classes::Integers)),
        None => bail!(
            "{}: the data set has no NAME_graph_labels.txt with the class of each graph",
            call.input("X")?.name()
        ),
    }
}

fn fit(call: &Call) -> Result<Fit> {
    let x = call.input("X")?.graphs()?;
    let y = classes_of(&x, call)?;
    if let [only] = &y.classes.names()[..] {
        bail!("every graph is of class {only}; a classifier needs two classes or more");
    }
    // The model holds integers as they are, and other classes by their places.
    let code = |&place: &u32| match &y.classes {
        Classes::Integers(classes) => classes[place as usize],
        _ => place.into(),
    };
    let fit = GraphClassifier::params()
        .with(call.optional("n_states")?, GraphClassifierParams::states)
        .with(
            call.optional("max_iter")?,
            GraphClassifierParams::max_epochs,
        )
        .seed(call.seed()?)
        .observer(call.observer.clone())
        .fit(&x.graphs, &Vec::from_iter(y.indices.iter().map(code)))?;
    let share = |place: usize| share(&y.indices, place);
    let places = 0..fit.model.classes().len();
    let majority = places
        .max_by(|&a, &b| share(a).total_cmp(&share(b)))
        .unwrap_or(0);
    let candidate = |(states, score): &(usize, GraphScore)| {
        json!({
            "states": states,
            "held_out_log_loss": score.log_loss,
            "held_out_accuracy": score.accuracy,
        })
    };
    let candidates = Vec::from_iter(fit.candidates.iter().map(candidate));
    let report = Report::of("graphs", x.graphs.len())
        .put("epochs", fit.epochs)
        .put("stop", fit.stop.to_string())
        .put("train_log_loss", fit.train.log_loss)
        .put("train_accuracy", fit.train.accuracy)
        .put("baseline_accuracy", share(majority))
        .put(MAJORITY, json!(y.classes)[majority].take())
        .put("candidates", (!candidates.is_empty()).then_some(candidates));
    let mut fit = Fit::new(fit.model, report);
    fit.schema.classes = Some(y.classes);
    Ok(fit)
}

fn share(places: &[u32], place: usize) -> f64 {
    places
        .iter()
        .filter(|&&other| other as usize == place)
        .count() as f64
        / places.len() as f64
}

/// The names of the classes of `model`, or else its own integers.
fn names(model: &GraphClassifier, schema: &Schema) -> Classes {
    let saved = schema.classes.clone();
    let saved = saved.filter(|saved| saved.names().len() == model.classes().len());
    saved.unwrap_or_else(|| Classes::Integers(model.classes().to_vec()))
}

/// More graphs for `model`, with a note if they have labels that it has not seen.
fn read<'a>(model: &GraphClassifier, call: &'a Call) -> Result<Graphs<'a>> {
    let x = call.input("X")?.graphs()?;
    let unknown = |labels: &[i64], known: &[i64]| {
        labels
            .iter()
            .filter(|label| known.binary_search(label).is_err())
            .count()
    };
    let in_graph = |graph: &LabeledGraph| {
        unknown(graph.vertex_labels(), model.vertex_labels())
            + unknown(graph.edge_labels(), model.edge_labels())
    };
    if let count @ 1.. = x.graphs.iter().map(in_graph).sum::<usize>() {
        call.note(format!(
            "vertices and edges whose labels were not seen in training carry no weight: {count}"
        ));
    }
    Ok(x)
}

impl Model for GraphClassifier {
    fn describe(&self, schema: &Schema) -> Report {
        let n = self.states();
        let each = 1 + self.vertex_labels().len() * n + self.edge_labels().len() * n * (n + 1) / 2;
        Report::of("method", "gwm")
            .put("states", n)
            .put("classes", json!(names(self, schema)))
            .put("vertex_labels", self.vertex_labels())
            .put("edge_labels", self.edge_labels())
            .put("parameters", (self.classes().len() - 1) * each)
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::Probabilities, Verb::Score]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let later = match names(self, schema) {
            Classes::Integers(classes) => Labels::Integers(classes[1..].to_vec()),
            classes => Labels::Text(classes.names().split_off(1)),
        };
        let by_class = |weights: Array<'static>, later_modes: Vec<Mode>| {
            let mut modes = [vec![labelled("class", later.clone())], later_modes].concat();
            modes.resize(weights.shape().len(), Mode::default());
            weights.with_modes(modes)
        };
        let vertices = labelled(
            "vertex_label",
            Labels::Integers(self.vertex_labels().to_vec()),
        );
        let edges = labelled("edge_label", Labels::Integers(self.edge_labels().to_vec()));
        let mut arrays = vec![
            by_class(Array::vector(self.biases()), Vec::new()).named("biases"),
            by_class(self.vertex_weights()?.into(), vec![vertices]).named("vertex_weights"),
        ];
        if let Some(weights) = self.edge_weights()? {
            arrays.push(by_class(weights.into(), vec![edges]).named("edge_weights"));
        }
        let lists = [
            ("classes", self.classes()),
            ("vertex_labels", self.vertex_labels()),
            ("edge_labels", self.edge_labels()),
        ];
        for (name, labels) in lists.into_iter().filter(|(_, labels)| !labels.is_empty()) {
            let labels = Vec::from_iter(labels.iter().map(|&label| label as f64));
            arrays.push(Array::vector(labels).named(name));
        }
        Ok(arrays)
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let weights = self.vertex_weights()?;
        let labels = labelled(
            "vertex label",
            Labels::Integers(self.vertex_labels().to_vec()),
        );
        let classes = names(self, schema).names();
        let mut all = Vec::new();
        for (row, class) in classes[1..].iter().enumerate().take(PLOTTED_CLASSES) {
            let title = format!("Class {class}: vertex weights by state");
            let matrix = weights.view().select(0, row)?.to_tensor()?.into_matrix();
            all.extend(charts::of_factor(Array::factor(
                title,
                &matrix,
                labels.clone(),
            ))?);
        }
        Ok(all)
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let x = read(self, call)?;
        let names = names(self, schema);
        if verb == Verb::Probabilities {
            let probabilities = self.probabilities(&x.graphs)?;
            return Ok(classes::probabilities(
                &names,
                probabilities,
                &x.modes,
                call,
            ));
        }
        let place = |class| self.classes().partition_point(|&other| other < class) as u32;
        let places = self.predict(&x.graphs)?.into_iter().map(place).collect();
        classes::predicted(names, places, &x.modes, schema)
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let x = read(self, call)?;
        let names = names(self, schema);
        let places = classes::truth(&classes_of(&x, call)?, &names, call);
        let unseen = (0..)
            .find(|code| !self.classes().contains(code))
            .unwrap_or_default();
        let code = |&place: &u32| {
            self.classes()
                .get(place as usize)
                .copied()
                .unwrap_or(unseen)
        };
        let score = self.score(&x.graphs, &Vec::from_iter(places.iter().map(code)))?;
        let listed = json!(names);
        let is_majority = |&place: &usize| listed.get(place) == schema.report.get(MAJORITY);
        let majority = (0..self.classes().len()).find(is_majority);
        Ok(Report::of("graphs", places.len())
            .put("accuracy", score.accuracy)
            .put(
                "baseline_accuracy",
                majority.map(|place| share(&places, place)),
            )
            .put("log_loss", score.log_loss))
    }
}
