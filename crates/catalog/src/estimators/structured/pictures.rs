//! Weighted models on pictures.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use polyad_automata::{Picture, PictureModel};
use polyad_io::plot::Chart;
use polyad_io::{Labels, Mode};
use polyad_tensor_core::{ShapeDisplay, linalg, mode_gram};

use crate::call::Call;
use crate::charts;
use crate::data::{Array, Dataset, Stack, labelled, pair_with};
use crate::error::Usage;
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::estimators::targets;
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;

/// From here on, `f64` does not hold every integer.
const TOO_LARGE: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
const SIDES: [&str; 4] = ["north", "east", "south", "west"];

pub(crate) static PICTURE: Estimator = Estimator {
    name: "picture",
    command: "fit picture",
    class: "PictureRegressor",
    about: "A weighted model of a function on pictures of any size",
    ports: &[
        Port::new("X", "PICTURES")
            .repeated()
            .help("The pictures, as an array of integers of shape count x height x width."),
        Port::new("y", "VALUES")
            .repeated()
            .help("The value of each picture. Further pairs of pictures and values may follow."),
    ],
    params: &[PARAMS],
    attributes: &[ATTRIBUTES],
    kinds: &[Kind::of::<PictureModel>()],
    fit,
};

const PARAMS: &[Param] = &[
    Param::new("n_states", "states", Type::Positive)
        .default("4")
        .help("The number of states between neighbouring cells."),
    Param::new("max_iter", "max-steps", Type::Count)
        .default("2000")
        .help("The number of steps of Adam, each on one batch."),
    Param::new("batch_size", "batch-size", Type::Positive)
        .default("32")
        .help("The number of pictures in a batch."),
    Param::new("learning_rate", "learning-rate", Type::Number)
        .default("0.01")
        .help("Adam's learning rate, which falls to 0 over the second half of the steps."),
    SEED,
    VERBOSE,
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("n_states_", "int", Origin::Key("states")).help("The number of states."),
    Attribute::new("tiles_", "ndarray", Origin::Array("tiles"))
        .help("The tile of each colour, indexed by (colour, north, east, south, west)."),
    Attribute::new("borders_", "ndarray", Origin::Array("borders"))
        .help("The vectors that close the north, east, south and west borders, as four rows."),
    targets::RMSE,
    Attribute::steps("steps"),
    Attribute::STOP,
];

/// The stacks of pictures of `call`, and the values of them all.
fn read_pairs<'a>(call: &'a Call, expected: &[Mode]) -> Result<(Vec<Stack<'a>>, Vec<f64>)> {
    ensure!(
        call.all("X").count() == call.all("y").count(),
        Usage("the files come in pairs: pictures, and their values".into())
    );
    let mut stacks = Vec::new();
    let mut values = Vec::new();
    for (x, y) in call.all("X").zip(call.all("y")) {
        let first = stacks.first().map(|first: &Stack| &first.modes[..]);
        let stack = x.pictures(first.filter(|_| expected.is_empty()).unwrap_or(expected))?;
        let mut y = y.array()?;
        if y.width() == 1 {
            y = pair_with(&x.name(), &stack.modes[0], y)?;
        }
        values.extend(targets::of(y, stack.sizes.len(), "pictures")?);
        stacks.push(stack);
    }
    Ok((stacks, values))
}

/// Numbers the colours by their places in `palette`.
fn encode(stacks: &[Stack], palette: &[i64]) -> Result<Vec<Picture>> {
    let mut pictures = Vec::new();
    for stack in stacks {
        let name = &stack.cells.name;
        let mut cells = stack.cells.as_slice().iter();
        for (index, &[height, width]) in stack.sizes.iter().enumerate() {
            let colour = |&cell: &f64| match palette.binary_search(&(cell as i64)) {
                _ if cell.fract() != 0.0 || cell.abs() >= TOO_LARGE => bail!(
                    "{name}: picture {index} has the entry {cell:?}, but colours are integers of \
                     at most 53 bits"
                ),
                Ok(place) => Ok(place as u32),
                Err(_) => bail!(
                    "{name}: picture {index} has the colour {cell}, which is not among the \
                     model's {}",
                    palette.len()
                ),
            };
            let colours = cells.by_ref().take(height * width).map(colour);
            pictures.push(Picture::new(
                height,
                width,
                colours.collect::<Result<_>>()?,
            )?);
        }
    }
    Ok(pictures)
}

fn fit(call: &Call) -> Result<Fit> {
    let (stacks, values) = read_pairs(call, &[])?;
    let cells = stacks.iter().flat_map(|stack| stack.cells.as_slice());
    let palette = Vec::from_iter(BTreeSet::from_iter(cells.map(|&cell| cell as i64)));
    let fit = PictureModel::params()
        .states(call.get("n_states")?)
        .max_steps(call.get("max_iter")?)
        .batch_size(call.get("batch_size")?)
        .learning_rate(call.get("learning_rate")?)
        .seed(call.seed()?)
        .observer(call.observer.clone())
        .fit(&encode(&stacks, &palette)?, &values)?;
    let sizes = BTreeSet::from_iter(stacks.iter().flat_map(|stack| &stack.sizes));
    let sizes = Vec::from_iter(sizes.into_iter().map(|size| ShapeDisplay(size).to_string()));
    let found = Report::of("pictures", values.len())
        .put("sizes", sizes)
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string());
    let mut fit = targets::conclude(fit.model, found, fit.rmse, &values);
    fit.schema.palette = Some(palette);
    Ok(fit.of_samples(&stacks[0].modes))
}

/// The palette that was saved with `model`, or else the numbers from 0.
fn palette(model: &PictureModel, schema: &Schema) -> Result<Vec<i64>> {
    let numbers = || (0..model.colours() as i64).collect();
    let palette = schema.palette.clone().unwrap_or_else(numbers);
    ensure!(
        palette.len() == model.colours() && palette.is_sorted_by(|a, b| a < b),
        "the model's palette is damaged: it does not list its colours in rising order"
    );
    Ok(palette)
}

impl Model for PictureModel {
    fn describe(&self, _: &Schema) -> Report {
        Report::of("method", "picture")
            .put("colours", self.colours())
            .put("states", self.states())
            .put("parameters", self.tiles().len())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Predict, Verb::Score]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let mut modes = vec![Mode::default(); 1 + SIDES.len()];
        modes[0] = labelled("colour", Labels::Integers(palette(self, schema)?));
        let sides = labelled("side", Labels::Text(SIDES.map(String::from).to_vec()));
        Ok(vec![
            Array::from(self.tiles().clone())
                .named("tiles")
                .with_modes(modes),
            Array::factor("borders", self.borders(), sides),
        ])
    }

    fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
        let mut spectra = Vec::new();
        for (side, mode) in SIDES.into_iter().zip(1..) {
            let gram = mode_gram(self.tiles().view(), mode)?;
            let squares = linalg::symmetric_eigen(gram.view())?.values;
            let values = squares.into_iter().map(|square| square.max(0.0).sqrt());
            spectra.push((side.to_owned(), values.collect()));
        }
        Ok(vec![charts::spectra(
            "Singular values of the tiles along each side",
            spectra,
        )])
    }

    fn answer(&self, _: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let stacks = [call.input("X")?.pictures(&schema.modes)?];
        let values = self.predict(&encode(&stacks, &palette(self, schema)?)?)?;
        Ok(Array::vector(values).for_samples(&stacks[0].modes).into())
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let (stacks, values) = read_pairs(call, &schema.modes)?;
        let rmse = self.score(&encode(&stacks, &palette(self, schema)?)?, &values)?;
        Ok(Report::of("pictures", values.len())
            .join(targets::errors("rmse", rmse, &values, schema)))
    }
}
