//! What the fits to strings share: how they read them, and what they report and remember.

use std::borrow::Cow;

use anyhow::{Result, ensure};
use polyad_automata::{SequenceModel, Strings, Unigram};
use polyad_io::sequences::{Alphabet, Format};
use serde_json::{Value, json};

use crate::call::{Call, Face};
use crate::estimator::{Attribute, Fit, Origin, Port};
use crate::model::Model;
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;

const FORMATS: [(&str, Format); 4] = [
    ("pautomac", Format::Pautomac),
    ("words", Format::Words),
    ("chars", Format::Chars),
    ("commas", Format::Commas),
];

pub(super) const STRINGS: Port =
    Port::new("X", "STRINGS").help("A PAutomaC or SPiCe file, or text with one sequence a line.");

pub(super) const COMMON: &[Param] = &[
    Param::new("format", "format", Type::Choice(&FORMATS))
        .unset("detected")
        .help(
            "How sequences are split into tokens: as the integers of a PAutomaC file, at white \
             space, into characters, or at commas.",
        ),
    Param::new("n_symbols", "symbols", Type::Positive)
        .unset("taken from the data, where negative or widely spaced integers count as names")
        .excludes(&["format"])
        .help("The size of the alphabet, whose symbols are then the integers from 0 up."),
    SEED,
    VERBOSE,
];

pub(super) const N_STATES: Attribute = Attribute::new("n_states_", "int", Origin::Key("states"))
    .help("The number of states, which is the length of the state vector.");

/// The training strings of `call`, and their alphabet.
pub(super) fn read<'a>(call: &'a Call) -> Result<(Cow<'a, Strings>, Alphabet)> {
    let input = call.input("X")?;
    if let (Face::Command, Some(size)) = (call.face, call.optional("n_symbols")?) {
        let alphabet = Alphabet::numeric(size);
        return Ok((input.strings(&alphabet, false)?, alphabet));
    }
    let (strings, alphabet) = input.training_strings(call.optional_choice("format", &FORMATS)?)?;
    check_format(call, &alphabet)?;
    Ok((strings, alphabet))
}

/// Refuses tokens in memory that are not of the format that was given.
pub(super) fn check_format(call: &Call, alphabet: &Alphabet) -> Result<()> {
    let found = alphabet.format().name();
    let given = call.optional::<String>("format")?;
    ensure!(
        given.is_none_or(|given| given == found || (given == "commas" && found == "words")),
        "the tokens are of the format {found:?}, and not of the one that was given"
    );
    Ok(())
}

/// The start of the description of any model of strings.
pub(super) fn describe(method: &str, symbols: usize, states: usize, parameters: usize) -> Report {
    Report::of("method", method)
        .put("alphabet_size", symbols)
        .put("states", states)
        .put("parameters", parameters)
}

/// The sizes that a search `tried` with their errors, under these keys, unless there was none.
pub(super) fn candidates(tried: &[(usize, f64)], [size, error]: [&str; 2]) -> Option<Value> {
    let row = |&(tried, found): &(usize, f64)| json!({ size: tried, error: found });
    (!tried.is_empty()).then(|| tried.iter().map(row).collect())
}

/// The fit of a distribution, which keeps the `baseline` of its training strings. The two are
/// compared on the `strings`, if those are given.
pub(super) fn conclude(
    model: impl Model + SequenceModel,
    chosen: Report,
    alphabet: &Alphabet,
    baseline: &Unigram,
    strings: Option<&Strings>,
) -> Result<Fit> {
    let own = strings.map(|strings| SequenceModel::score(&model, strings));
    let simple = strings.map(|strings| baseline.score(strings));
    let report = Report::of("format", alphabet.format().name())
        .put("strings", baseline.counts().last().copied())
        .put(
            "train_perplexity",
            own.transpose()?.map(|score| score.perplexity),
        )
        .put(
            "baseline_perplexity",
            simple.transpose()?.map(|score| score.perplexity),
        );
    let mut fit = Fit::new(model, report.join(chosen)).over(alphabet);
    fit.schema.baseline.token_counts = Some(baseline.counts().to_vec());
    Ok(fit)
}

/// Reads the strings of `call`, and concludes with the model that `learn` gives and what it chose.
pub(super) fn fit<M: Model + SequenceModel>(
    call: &Call,
    learn: impl FnOnce(&Strings, &Alphabet) -> Result<(M, Report)>,
) -> Result<Fit> {
    let (strings, alphabet) = read(call)?;
    let (model, chosen) = learn(&strings, &alphabet)?;
    // The pass that scores them can take as long as a spectral fit.
    let scored = (call.face == Face::Command).then_some(&*strings);
    conclude(model, chosen, &alphabet, &Unigram::fit(&strings), scored)
}
