//! Runs a parsed command.

use std::path::Path;

use anyhow::{Context as _, Result, bail};
use polyad_io::{ModelFile, plot, save_bundle, write_atomically};

use crate::args::{Command, Method, Summed};
use crate::arrays::{Output, check_destination};
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{self, Call, Model, Slices};
use crate::report::Report;
use crate::statistics;

pub(crate) fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Fit(method) => match *method {
            Method::Ridge(args) => args.run(context),
            Method::Rrr(args) => args.run(context),
            Method::Holrr(args) => args.run(context),
            Method::Tucker(args) => args.run(context),
            Method::Cp(args) => args.run(context),
            Method::Tt(args) => args.run(context),
            Method::Symmetric(args) => args.run(context),
            Method::Wa(args) => args.run(context),
            Method::Nlwa(args) => args.run(context),
            Method::Rnn(args) => args.run(context),
            Method::Wta(args) => args.run(context),
            Method::Grammar(args) => args.run(context),
            Method::Rnn2(args) => args.run(context),
            Method::Circular(args) => args.run(context),
            Method::Picture(args) => args.run(context),
            Method::Gwm(args) => args.run(context),
            Method::Pca(args) => args.run(context),
            Method::Gmm(args) => args.run(context),
            Method::Lda(args) => args.run(context),
            Method::Ica(args) => args.run(context),
            Method::Dictionary(args) => args.run(context),
            Method::RobustPca(args) => args.run(context),

            Method::Cca(args) => args.run(context),
            Method::Score(args) => args.run(context),
            Method::Stein(args) => args.run(context),
            Method::Network(args) => args.run(context),
            Method::Subspace(args) => args.run(context),
            Method::GlmMixture(args) => args.run(context),
        },
        Command::Predict {
            model,
            input,
            start,
            next,
            probabilities,
            output,
        } => {
            let output = Output::of_prediction(output.as_deref(), context)?;
            with_model(&model, context, |model, call| match next {
                Some(count) => model.predict_next(&input, count.get(), &output, call),
                None if probabilities => model.probabilities(&input, &output, call),
                None => model.predict(&input, start, &output, call),
            })
        }
        Command::Transform {
            model,
            input,
            mode,
            missing,
            second_view,
            output,
        } => {
            let output = Output::new(output.as_deref(), context)?;
            with_model(&model, context, |model, call| {
                let slices = Slices {
                    input,
                    mode,
                    missing,
                };
                if second_view {
                    model.transform_second(&slices, &output, call)
                } else {
                    model.transform(&slices, &output, call)
                }
            })
        }
        Command::Reconstruct { model, output } => {
            let output = Output::new(output.as_deref(), context)?;
            with_model(&model, context, |model, call| {
                model.reconstruct(&output, call)
            })
        }
        Command::Sample { model, sampling } => {
            if let Some(output) = &sampling.output {
                check_destination(output)?;
            }
            with_model(&model, context, |model, call| model.sample(&sampling, call))
        }
        Command::Accumulate(method) => match method {
            Summed::Ridge(args) | Summed::Rrr(args) => args.run(false, context),
            Summed::Holrr(args) => args.run(true, context),
            Summed::Pca(args) => args.run(context),
        },
        Command::Merge { stats, output } => statistics::merge(&stats, &output, context),
        Command::Score {
            model,
            inputs,
            reading,
        } => with_model(&model, context, |model, call| {
            model.score(&inputs, reading, call)?.print(context.json)
        }),
        Command::Inspect { model, plot } => {
            if let Some(plot) = &plot {
                check_destination(plot)?;
            }
            with_model(&model, context, |model, call| {
                inspect(model, plot.as_deref(), call)
            })
        }
        Command::Export {
            model,
            output,
            dense,
            threshold,
        } => {
            check_destination(&output)?;
            with_model(&model, context, |model, call| {
                export(model, &output, dense, threshold, call)
            })
        }
    }
}

fn with_model(
    path: &Path,
    context: &Context,
    work: impl FnOnce(&dyn Model, &Call) -> Result<()>,
) -> Result<()> {
    let file = ModelFile::open(path)?;
    let model = model::load(&file).with_context(|| format!("cannot load {}", path.display()))?;
    work(
        &*model,
        &Call {
            context,
            metadata: file.metadata(),
        },
    )
}

/// The model, what its fit found, and the names that were stored with it.
fn summary(model: &dyn Model, call: &Call) -> Report {
    let mut names = call.metadata.clone();
    let found = names.shift_remove(model::FIT);
    let found = found.as_ref().and_then(|found| found.as_object());
    names.retain(|key, _| found.is_none_or(|found| !found.contains_key(key)));
    model
        .describe()
        .join(found.map(Report::from).unwrap_or_default())
        .join(Report::from(&names))
}

fn inspect(model: &dyn Model, plot: Option<&Path>, call: &Call) -> Result<()> {
    if let Some(path) = plot {
        if !has_extension(path, "svg") {
            bail!(Usage(format!(
                "--plot writes SVG, so {} should end in .svg",
                path.display()
            )));
        }
        let mut charts = model.charts()?;
        charts.extend(model.search_chart(call));
        let svg = plot::grid(&charts, 2)?;
        write_atomically(path, |file| file.write_all(svg.as_bytes()))?;
    }
    summary(model, call).print(call.context.json)
}

fn export(
    model: &dyn Model,
    path: &Path,
    dense: bool,
    threshold: Option<f64>,
    call: &Call,
) -> Result<()> {
    let written = Report::default().put("output", path.display().to_string());
    if has_extension(path, "dot") {
        return written
            .join(model.graph(path, threshold, call)?)
            .print(call.context.json);
    }
    if threshold.is_some() {
        bail!(Usage("--threshold is for a .dot file".to_owned()));
    }
    let arrays = model.arrays(dense)?;
    let views: Vec<_> = arrays
        .iter()
        .map(|(name, array)| (name.clone(), array.view()))
        .collect();
    let mut description = summary(model, call).to_json();
    description.retain(|key, _| arrays.iter().all(|(name, _)| name != key));
    save_bundle(path, &views, &description)?;
    let names: Vec<&str> = arrays.iter().map(|(name, _)| name.as_str()).collect();
    written.put("arrays", names).print(call.context.json)
}

fn has_extension(path: &Path, expected: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(expected))
}
