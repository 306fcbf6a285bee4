//! `score`: on strings alone, or against the answers of a competition.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use polyad_automata::{OpenAlphabet, SequenceModel, Strings, ndcg_at_5, pautomac_score};
use polyad_io::sequences::Answers;

use super::unigram::Unigram;
use super::{alphabet, read_open};
use crate::failure::Usage;
use crate::model::Call;
use crate::report::Report;

pub(super) fn run(model: &impl SequenceModel, inputs: &[PathBuf], call: &Call) -> Result<Report> {
    let (input, answers) = match inputs {
        [input] => (input, None),
        [input, answers] => (input, Some(answers)),
        _ => bail!(Usage(
            "give one file of strings, and at most one PAutomaC solution or SPiCe target file"
                .to_owned()
        )),
    };
    let alphabet = alphabet(model, call)?;
    let strings = read_open(input, &alphabet)?;
    let baseline = Unigram::recorded(call.metadata, model.alphabet_size());
    let report = Report::default().put("strings", strings.len());
    let Some(path) = answers else {
        return Ok(report.join(likelihood(model, baseline.as_ref(), &strings)?));
    };
    match alphabet.read_answers(path)? {
        Answers::Pautomac(solution) => {
            let competition =
                pautomac(model, &strings, &solution).with_context(|| path.display().to_string())?;
            let likelihood = likelihood(model, baseline.as_ref(), &strings)?;
            Ok(report.join(likelihood).join(competition))
        }
        // These strings are prefixes, which have no likelihood as wholes.
        Answers::Spice(targets) => {
            check_targets(path, targets.len(), strings.len())?;
            let baseline = baseline.map(|unigram| mean_ndcg(&unigram, &strings, &targets));
            Ok(report
                .put("ndcg_at_5", mean_ndcg(model, &strings, &targets)?)
                .put("baseline_ndcg_at_5", baseline.transpose()?))
        }
    }
}

fn likelihood(
    model: &impl SequenceModel,
    baseline: Option<&Unigram>,
    strings: &Strings,
) -> Result<Report> {
    let score = OpenAlphabet(model).score(strings)?;
    let baseline = baseline
        .map(|unigram| OpenAlphabet(unigram).score(strings))
        .transpose()?;
    Ok(Report::default()
        .put("perplexity", score.perplexity)
        .put("baseline_perplexity", baseline.map(|own| own.perplexity))
        .put("word_error_rate", score.word_error_rate)
        .put(
            "baseline_word_error_rate",
            baseline.map(|own| own.word_error_rate),
        )
        .put("log_likelihood", score.log_likelihood))
}

fn pautomac(model: &impl SequenceModel, strings: &Strings, solution: &[f64]) -> Result<Report> {
    let score = pautomac_score(solution, &OpenAlphabet(model).predict(strings)?)?;
    let logs: Vec<f64> = solution.iter().map(|value| value.ln()).collect();
    let minimum = pautomac_score(solution, &logs)?;
    Ok(Report::default()
        .put("pautomac_score", score)
        .put("pautomac_minimum", minimum)
        .put("pautomac_excess_percent", 100.0 * (score / minimum - 1.0)))
}

/// The public targets of SPiCe problem 4 have one line too many, so that much is let through.
fn check_targets(path: &Path, targets: usize, prefixes: usize) -> Result<()> {
    let path = path.display();
    let mismatch = format!("{path}: there are {targets} targets for {prefixes} prefixes");
    match targets.checked_sub(prefixes) {
        Some(0) => {}
        Some(1) => eprintln!("note: {mismatch}; the last is ignored"),
        _ => bail!(mismatch),
    }
    Ok(())
}

fn mean_ndcg(
    model: &impl SequenceModel,
    prefixes: &Strings,
    targets: &[Vec<(usize, f64)>],
) -> Result<f64> {
    let scores = (prefixes.iter().zip(targets)).map(|(prefix, target)| {
        Ok(ndcg_at_5(
            &OpenAlphabet(model).known_distribution(prefix)?,
            target,
        ))
    });
    Ok(scores.sum::<Result<f64>>()? / prefixes.len() as f64)
}
