//! Runs a command on a fitted model.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use polyad_catalog::{Call, Fitted, Input, Param, Usage, Verb};
use polyad_io::{ModelFile, plot, write_atomically};

use crate::args::Command;
use crate::context::Context;
use crate::interval::with_coverage;
use crate::output::{Output, check_destination, has_extension};
use crate::progress::watch;
use crate::{export, fit, forecast, report};

pub(crate) fn run(command: Command, context: &Context) -> Result<()> {
    let call_on = |inputs: &[PathBuf]| {
        let ports = ["X", "y"].into_iter().cycle().zip(inputs);
        let inputs = ports.map(|(port, path)| Input::file(port, path, &context.reading()));
        inputs
            .fold(context.call(), Call::with_input)
            .with_param("random_state", context.seed)
    };
    let answer = |model: &Path, verb, call, output: Option<PathBuf>| {
        let output = Output::new(output.as_deref(), verb, context)?;
        let fitted = load(model)?;
        output.write(watch(call, |call| fitted.answer(verb, call))?)
    };
    match command {
        Command::Forecast(request) => forecast::run(&request, context),
        Command::Predict {
            model,
            input,
            start,
            interval,
            plot,
            next,
            probabilities,
            labels,
            log_density,
            every_step,
            output,
        } => {
            let verb = match next {
                Some(_) => Verb::Next,
                None if plot.is_some() => Verb::Plot,
                None if interval.is_some() => Verb::Interval,
                None if probabilities => Verb::Probabilities,
                None if log_density => Verb::LogDensity,
                None if every_step => Verb::EveryStep,
                None => Verb::Predict,
            };
            let call = call_on(&Vec::from_iter([input].into_iter().chain(labels)))
                .with_param("start", start)
                .with_param("count", next.map(usize::from));
            answer(&model, verb, with_coverage(call, interval), plot.or(output))
        }
        Command::Transform {
            model,
            input,
            mode,
            missing,
            second_view,
            inverse,
            output,
        } => {
            let verb = match (second_view, inverse) {
                (true, _) => Verb::SecondView,
                (_, true) => Verb::InverseTransform,
                _ => Verb::Transform,
            };
            let call = call_on(&[input])
                .with_param("mode", Param::parse(&mode))
                .with_param("missing", missing);
            answer(&model, verb, call, output)
        }
        Command::Fill {
            model,
            input,
            output,
        } => answer(&model, Verb::Fill, call_on(&[input]), output),
        Command::Reconstruct { model, output } => {
            answer(&model, Verb::Reconstruct, call_on(&[]), output)
        }
        Command::Sample {
            model,
            count,
            max_length,
            output,
        } => {
            let mut call = call_on(&[]).with_param("count", count.get());
            call.params
                .extend(max_length.map(|most| ("max_length".to_owned(), most.get().into())));
            answer(&model, Verb::Sample, call, output)
        }
        Command::Score {
            model,
            inputs,
            new_samples,
            missing,
            start,
            interval,
        } => {
            let call = with_coverage(call_on(&inputs), interval)
                .with_param("new_samples", new_samples)
                .with_param("missing", missing)
                .with_param("start", start);
            let fitted = load(&model)?;
            report::print(&watch(call, |call| fitted.score(call))?, context.json)
        }
        Command::Merge { stats, output } => merge(&stats, &output, context),
        Command::Inspect { model, plot } => inspect(&model, plot.as_deref(), context),
        Command::Export {
            model,
            output,
            threshold,
            ..
        } if has_extension(&output, &["dot"]) => {
            let mut call = call_on(&[]);
            call.params
                .extend(threshold.map(|least| ("threshold".to_owned(), least.into())));
            answer(&model, Verb::Graph, call, Some(output))
        }
        Command::Export {
            model,
            output,
            dense,
            threshold,
        } => {
            ensure!(
                threshold.is_none(),
                Usage("--threshold is for a .dot file".to_owned())
            );
            check_destination(&output)?;
            report::print(
                &export::write(&load(&model)?, &output, dense)?,
                context.json,
            )
        }
    }
}

fn load(path: &Path) -> Result<Fitted> {
    let file = ModelFile::open(path)?;
    Fitted::load(&file).with_context(|| format!("cannot load {}", path.display()))
}

fn merge(paths: &[PathBuf], output: &Path, context: &Context) -> Result<()> {
    check_destination(output)?;
    let mut total = load(&paths[0])?;
    ensure!(
        total.verbs().is_empty(),
        "{} holds a fitted model, and only statistics can be merged",
        paths[0].display()
    );
    for path in &paths[1..] {
        let more = ModelFile::open(path)?;
        total
            .merge(&more)
            .with_context(|| format!("cannot merge {}", path.display()))?;
    }
    fit::finish(&total, output, context)
}

fn inspect(model: &Path, plot: Option<&Path>, context: &Context) -> Result<()> {
    if let Some(path) = plot {
        check_destination(path)?;
        if !has_extension(path, &["svg", "html", "htm"]) {
            bail!(Usage(format!(
                "--plot writes SVG or HTML, so {} should end in .svg or .html",
                path.display()
            )));
        }
    }
    let fitted = load(model)?;
    if let Some(path) = plot {
        let text = match has_extension(path, &["svg"]) {
            true => plot::grid(&fitted.charts()?, 2)?,
            false => fitted.page(&model.file_name().unwrap_or_default().to_string_lossy())?,
        };
        write_atomically(path, |file| file.write_all(text.as_bytes()))?;
    }
    let mut summary = fitted.summary();
    if context.json {
        summary = summary.join(fitted.listed_samples()?);
    }
    report::print(&summary, context.json)
}
