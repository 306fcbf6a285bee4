//! Weighted models on pictures.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use polyad_automata::{Picture, PictureModel, PictureParams};
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_tensor_core::{ShapeDisplay, Tensor, linalg, mode_gram};

use crate::args::{Optionally, Reading};
use crate::arrays::{Output, check_destination};
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{Call, Model, finish, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;
use crate::targets;

/// The key in a model file's metadata of the integer that each colour stands for, rising.
const PALETTE: &str = "palette";
/// Beyond this, `f64` does not hold every integer.
const LARGEST: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Args)]
pub(crate) struct PictureArgs {
    /// Integer arrays of shape count x height x width, each followed by an array of its values
    #[arg(required = true, num_args = 2.., value_names = ["PICTURES", "VALUES"])]
    files: Vec<PathBuf>,
    /// The number of states between neighbouring cells [default: 4]
    #[arg(long)]
    states: Option<usize>,
    /// The number of batches [default: 2000]
    #[arg(long)]
    max_steps: Option<usize>,
    /// The pictures in a batch [default: 32]
    #[arg(long)]
    batch_size: Option<usize>,
    /// Adam's rate [default: 0.01]
    #[arg(long, allow_negative_numbers = true)]
    learning_rate: Option<f64>,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl PictureArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let (stacks, values) = read_pairs(&self.files, context)?;
        let seen = BTreeSet::from_iter(
            stacks
                .iter()
                .flat_map(|stack| stack.cells.as_slice())
                .map(|&cell| cell as i64),
        );
        let palette = Vec::from_iter(seen);
        let pictures = encode(&stacks, &palette)?;
        let params = PictureModel::params()
            .with(self.states, PictureParams::states)
            .with(self.max_steps, PictureParams::max_steps)
            .with(self.batch_size, PictureParams::batch_size)
            .with(self.learning_rate, PictureParams::learning_rate)
            .seed(context.seed);
        let fit = watch(|observer| params.observer(observer).fit(&pictures, &values))?;
        let mut metadata = Metadata::from_iter([(PALETTE.to_owned(), palette.into())]);
        targets::record(&values, &mut metadata);
        let sizes = BTreeSet::from_iter(stacks.iter().map(|stack| &stack.cells.shape()[1..]));
        let found = Report::default()
            .put("pictures", pictures.len())
            .put(
                "sizes",
                Vec::from_iter(sizes.into_iter().map(|size| ShapeDisplay(size).to_string())),
            )
            .put("steps", fit.steps)
            .join(targets::errors("train_rmse", fit.rmse, &values, &metadata));
        finish(&fit.model, found, metadata, &self.output, context)
    }
}

/// The pictures of one file: integers, of shape count x height x width.
struct Stack {
    name: String,
    cells: Tensor,
}

impl Stack {
    fn read(path: &Path, context: &Context) -> Result<Self> {
        let input = context.open_shaped(path)?;
        let (name, cells) = (input.name(), input.read::<f64>()?);
        ensure!(
            cells.order() == 3,
            "{name}: the shape is {}, but pictures are count x height x width; for a table with \
             one picture a row, pass --shape HEIGHT,WIDTH",
            ShapeDisplay(cells.shape())
        );
        if let Some(at) = cells
            .as_slice()
            .iter()
            .position(|cell| cell.fract() != 0.0 || cell.abs() > LARGEST)
        {
            bail!(
                "{name}: the entry at index {:?} is {:?}, but colours are integers of at most 53 \
                 bits",
                cells.view().index_at(at),
                cells.as_slice()[at]
            );
        }
        Ok(Self { name, cells })
    }
}

fn read_pairs(paths: &[PathBuf], context: &Context) -> Result<(Vec<Stack>, Vec<f64>)> {
    let (pairs, odd) = paths.as_chunks();
    ensure!(
        odd.is_empty(),
        Usage("the files come in pairs: pictures, and their values".into())
    );
    let (mut stacks, mut values) = (Vec::new(), Vec::new());
    for [pictures, targets] in pairs {
        let stack = Stack::read(pictures, context)?;
        values.extend(targets::read(
            targets,
            stack.cells.shape()[0],
            "pictures",
            context,
        )?);
        stacks.push(stack);
    }
    Ok((stacks, values))
}

/// Numbers the colours by their places in `palette`.
fn encode(stacks: &[Stack], palette: &[i64]) -> Result<Vec<Picture>> {
    let mut pictures = Vec::new();
    for Stack { name, cells } in stacks {
        let (height, width) = (cells.shape()[1], cells.shape()[2]);
        for (index, picture) in cells.as_slice().chunks(height * width).enumerate() {
            let colour = |&cell: &f64| match palette.binary_search(&(cell as i64)) {
                Ok(place) => Ok(place as u32),
                Err(_) => bail!(
                    "{name}: picture {index} has the colour {cell}, which is not among the \
                     model's {}",
                    palette.len()
                ),
            };
            pictures.push(Picture::new(
                height,
                width,
                picture.iter().map(colour).collect::<Result<_>>()?,
            )?);
        }
    }
    Ok(pictures)
}

/// The palette that was saved with `model`, or else the numbers from 0.
fn palette(model: &PictureModel, call: &Call) -> Result<Vec<i64>> {
    let Some(saved) = call.metadata.get(PALETTE) else {
        return Ok((0..model.colours() as i64).collect());
    };
    let is_valid =
        |palette: &Vec<i64>| palette.len() == model.colours() && palette.is_sorted_by(|a, b| a < b);
    serde_json::from_value(saved.clone())
        .ok()
        .filter(is_valid)
        .context("the model's palette is damaged: it does not list its colours in rising order")
}

impl Model for PictureModel {
    fn describe(&self) -> Report {
        Report::default()
            .put("method", "picture")
            .put("colours", self.colours())
            .put("states", self.states())
            .put("parameters", self.tiles().len())
    }

    fn commands(&self) -> &'static str {
        "`predict` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            ("tiles".to_owned(), self.tiles().clone()),
            named("borders", self.borders())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let mut spectra = Vec::new();
        for (side, mode) in ["north", "east", "south", "west"].into_iter().zip(1..) {
            let squares =
                linalg::symmetric_eigen(mode_gram(self.tiles().view(), mode)?.view())?.values;
            spectra.push((
                side.to_owned(),
                squares
                    .into_iter()
                    .map(|square| square.max(0.0).sqrt())
                    .collect(),
            ));
        }
        Ok(vec![spectrum_chart(
            "Singular values of the tiles along each side",
            spectra,
        )])
    }

    fn predict(&self, input: &Path, start: usize, output: &Output, call: &Call) -> Result<()> {
        targets::refuse(Reading {
            start,
            missing: false,
        })?;
        let pictures = encode(&[Stack::read(input, call.context)?], &palette(self, call)?)?;
        targets::write(self.predict(&pictures)?, output)
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        targets::refuse(reading)?;
        let (stacks, values) = read_pairs(inputs, call.context)?;
        let pictures = encode(&stacks, &palette(self, call)?)?;
        let errors = targets::errors(
            "rmse",
            self.score(&pictures, &values)?,
            &values,
            call.metadata,
        );
        Ok(Report::default()
            .put("pictures", pictures.len())
            .join(errors))
    }
}
