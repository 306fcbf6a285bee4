//! Measures of a distribution over strings: on strings alone, or against the truth about them.

use anyhow::{Context as _, Result, bail, ensure};
use polyad_automata::{OpenAlphabet, SequenceModel, Strings, Unigram, ndcg_at_5, pautomac_score};
use polyad_io::sequences::Answers;

use crate::call::{Call, Face};
use crate::error::Usage;
use crate::report::Report;
use crate::schema::Schema;

pub(super) fn score(model: &impl SequenceModel, schema: &Schema, call: &Call) -> Result<Report> {
    let usage = "give one file of strings, and at most one PAutomaC solution or SPiCe target file";
    ensure!(call.inputs.len() <= 2, Usage(usage.to_owned()));
    let alphabet = schema.alphabet.of_size(model.alphabet_size())?;
    let strings = call.input("X")?.strings(&alphabet, true)?;
    let counts = schema.baseline.token_counts.clone();
    let counts = counts.filter(|counts| counts.len() == alphabet.size() + 1);
    let baseline = counts.map(Unigram::from_counts).transpose()?;
    let mut report = Report::of("strings", strings.len());
    let mut competition = Report::default();
    if let Some(truth) = call.all("y").next() {
        match truth.answers(&alphabet)? {
            Answers::Pautomac(solution) => {
                competition = pautomac(model, &strings, &solution).context(truth.name())?;
            }
            // These strings are prefixes, which have no likelihood as wholes.
            Answers::Spice(targets) => {
                let mismatch = format!(
                    "there are {} targets for {} prefixes",
                    targets.len(),
                    strings.len()
                );
                // The public targets of SPiCe problem 4 have one line too many.
                match targets.len().checked_sub(strings.len()) {
                    Some(0) => {}
                    Some(1) if call.face == Face::Command => {
                        truth.note(&format!("{mismatch}; the last is ignored"))
                    }
                    _ => bail!("{}: {mismatch}", truth.name()),
                }
                let simple = baseline.map(|unigram| mean_ndcg(&unigram, &strings, &targets));
                report = report.put("ndcg_at_5", mean_ndcg(model, &strings, &targets)?);
                return Ok(report.put("baseline_ndcg_at_5", simple.transpose()?));
            }
        }
    }
    let own = OpenAlphabet(model).score(&strings)?;
    let simple = baseline.map(|unigram| OpenAlphabet(&unigram).score(&strings));
    let simple = simple.transpose()?;
    Ok(report
        .put("perplexity", own.perplexity)
        .put("baseline_perplexity", simple.map(|score| score.perplexity))
        .put("word_error_rate", own.word_error_rate)
        .put(
            "baseline_word_error_rate",
            simple.map(|score| score.word_error_rate),
        )
        .put("log_likelihood", own.log_likelihood)
        .join(competition))
}

fn pautomac(model: &impl SequenceModel, strings: &Strings, solution: &[f64]) -> Result<Report> {
    let score = pautomac_score(solution, &OpenAlphabet(model).predict(strings)?)?;
    let logs = Vec::from_iter(solution.iter().map(|value| value.ln()));
    let minimum = pautomac_score(solution, &logs)?;
    Ok(Report::of("pautomac_score", score)
        .put("pautomac_minimum", minimum)
        .put("pautomac_excess_percent", 100.0 * (score / minimum - 1.0)))
}

fn mean_ndcg(
    model: &impl SequenceModel,
    prefixes: &Strings,
    targets: &[Vec<(usize, f64)>],
) -> Result<f64> {
    let mut total = 0.0;
    for (prefix, target) in prefixes.iter().zip(targets) {
        total += ndcg_at_5(&OpenAlphabet(model).known_distribution(prefix)?, target);
    }
    Ok(total / prefixes.len() as f64)
}
