//! Linear and non-linear automata on the spelling of verbs from the Penn Treebank.

use std::time::Duration;

use anyhow::Result;
use polyad_automata::{Em, Ngram, NonlinearWa, Rnn, Score, SequenceModel, StochasticWa, Strings};
use polyad_io::plot::{Chart, Series};

use crate::data::spice::{self, Problem};
use crate::measure::timed;
use crate::outcome::{Best, Bound, Cell, Outcome, Table, fixed, row, talks};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "penn-treebank",
    title: "Predicting the next letter of verbs from the Penn Treebank",
    protocol: "The 5987 strings of SPiCe problem 4 are split by their index modulo 8: 0 to 5 train, \
        6 validates and 7 tests. Smaller samples are spread evenly over the training strings. The \
        models have their default settings, and make their choices on held-out parts of the sample. \
        The default backs off to an n-gram, as the refined model does; `spectral` is its automaton \
        alone. EM has 20 states and a random start, the non-linear automaton (NL-WA) is fine-tuned, \
        and the 5-gram has interpolated Kneser-Ney smoothing with a discount of 0.75. The word error \
        rate is the share of positions, the end included, where the likeliest token is wrong. NDCG@5 \
        is measured on the competition's private prefixes.",
    data: &[Need::Required(&spice::SET)],
    run,
};

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Default,
    Spectral,
    Refined,
    Em,
    Rnn,
    Nonlinear,
    Ngram,
}

/// Each method, its name, and the word error rate that was published for it.
const METHODS: [(Method, &str, Option<f64>); 7] = [
    (Method::Default, "default", None),
    (Method::Spectral, "spectral", Some(0.8033)),
    (Method::Refined, "refined", None),
    (Method::Em, "EM", Some(0.753)),
    (Method::Rnn, "RNN", Some(0.669)),
    (Method::Nonlinear, "NL-WA", Some(0.6831)),
    (Method::Ngram, "5-gram", None),
];

/// How one method did on one sample.
struct Trial {
    method: Method,
    size: usize,
    validation: Score,
    test: Score,
    ndcg: f64,
    time: Duration,
}

impl Method {
    /// The trial of this method. That of the default comes with the trial of its automaton alone.
    fn try_on(self, sample: &Strings, problem: &Problem) -> Result<Vec<Trial>> {
        let spectral = StochasticWa::params();
        let size = sample.len();
        let trial = match self {
            Self::Default => {
                let (fit, time) = timed(|| spectral.fit(sample))?;
                let whole = self.measure(size, problem, &fit.model, time)?;
                let alone = fit.model.without_backoff();
                return Ok(vec![
                    whole,
                    Self::Spectral.measure(size, problem, &alone, time)?,
                ]);
            }
            Self::Spectral => return Ok(Vec::new()),
            Self::Refined => self.judge(size, problem, || {
                Ok(spectral.refine(true).fit(sample)?.model)
            }),
            Self::Em => self.judge(size, problem, || Ok(Em::params(20).fit(sample)?.model)),
            Self::Rnn => self.judge(size, problem, || Ok(Rnn::params().fit(sample)?.model)),
            Self::Nonlinear => self.judge(size, problem, || {
                Ok(NonlinearWa::params().fit(sample)?.model)
            }),
            Self::Ngram => self.judge(size, problem, || {
                Ok(Ngram::fit(5, sample)?.with_discount(0.75)?)
            }),
        };
        Ok(vec![trial?])
    }

    fn judge<M: SequenceModel>(
        self,
        size: usize,
        problem: &Problem,
        fit: impl FnOnce() -> Result<M>,
    ) -> Result<Trial> {
        let (model, time) = timed(fit)?;
        self.measure(size, problem, &model, time)
    }

    fn measure(
        self,
        size: usize,
        problem: &Problem,
        model: &impl SequenceModel,
        time: Duration,
    ) -> Result<Trial> {
        Ok(Trial {
            method: self,
            size,
            validation: model.score(&problem.validation)?,
            test: model.score(&problem.test)?,
            ndcg: problem.ndcg(model)?,
            time,
        })
    }
}

/// `count` of `strings`, at even steps.
fn spread(strings: &Strings, count: usize) -> Strings {
    strings.filter(|index| index * count % strings.len() < count)
}

fn run(context: &Context) -> Result<Outcome> {
    let problem = Problem::read(&context.folder(&spice::SET)?, 4)?;
    let all = problem.train.len();
    let sizes = context.full_or_quick(vec![1000, 2000, 3000, 4000, all], vec![1000]);
    let mut trials = Vec::new();
    for &size in context.progress(&sizes) {
        let sample = spread(&problem.train, size);
        for (method, name, _) in METHODS {
            let is_wanted = match method {
                Method::Refined => size == all,
                Method::Em | Method::Rnn => !context.is_quick(),
                _ => true,
            };
            if is_wanted {
                context.status(format!("{name}, {size} strings"));
                trials.extend(method.try_on(&sample, &problem)?);
            }
        }
    }
    let find = |method, size| {
        trials
            .iter()
            .find(|trial| (trial.method, trial.size) == (method, size))
    };

    let by_size = |caption: &str, cell: fn(&Score) -> Cell| {
        let headings = ["strings"]
            .into_iter()
            .chain(METHODS.map(|(_, name, _)| name));
        let mut table = Table::new(caption, headings).best_in_rows(Best::Lowest, 1..=METHODS.len());
        for &size in &sizes {
            let cells = METHODS
                .map(|(method, ..)| find(method, size).map(|trial| cell(&trial.test)).into());
            table.push([size.into()].into_iter().chain(cells));
        }
        table
    };
    let mut outcome = Outcome::new();
    outcome.table(by_size(
        "The word error rate on the test strings. Only the whole training set is refined.",
        |score| fixed(score.word_error_rate, 4),
    ));
    outcome.table(by_size("The perplexity on the test strings.", |score| {
        fixed(score.perplexity, 2)
    }));

    let size = sizes[sizes.len() - 1];
    let headings = [
        "model",
        "validation perplexity",
        "word error rate",
        "NDCG@5",
        "time",
        "published word error rate",
    ];
    let mut table = Table::new(format!("The models of {size} strings."), headings)
        .best_in_columns(Best::Lowest, [1, 2])
        .best_in_columns(Best::Highest, [3]);
    let mut chart = Chart::new("Error by sample size")
        .x_label("training strings")
        .y_label("word error rate");
    for (method, name, published) in METHODS {
        let Some(trial) = find(method, size) else {
            continue;
        };
        table.push(row![
            name,
            fixed(trial.validation.perplexity, 2),
            fixed(trial.test.word_error_rate, 4),
            fixed(trial.ndcg, 4),
            trial.time,
            published.map(|rate| fixed(rate, 4))
        ]);
        let own = trials.iter().filter(|trial| trial.method == method);
        let points = own.map(|trial| (trial.size as f64, trial.test.word_error_rate));
        chart = chart.series(Series::line(name, points).markers());
    }
    outcome.table(table);
    outcome.chart("The word error rate on the test strings.", &chart)?;
    outcome.note(
        "The published rates are context, not a like-for-like comparison. They come from the same \
        problem, but their test protocol is unknown, and it matters: scoring the competition's \
        prefixes as if they were whole strings raises a rate of 0.52 to 0.71.",
    );

    evidence(|method| find(method, size), &mut outcome);

    let measured = |method, of: fn(&Trial) -> f64| find(method, size).map_or(f64::NAN, of);
    let rate = |method| measured(method, |trial| trial.test.word_error_rate);
    outcome.at_most(
        format!("default: the word error rate from {size} strings"),
        rate(Method::Default),
        context.full_or_quick(0.507, 0.60),
    );
    let (spectral, nonlinear) = context.full_or_quick((0.54, 0.58), (0.64, 0.65));
    outcome.at_most(
        format!("spectral: the word error rate from {size} strings"),
        rate(Method::Spectral),
        spectral,
    );
    outcome.at_most(
        format!("NL-WA: the word error rate from {size} strings"),
        rate(Method::Nonlinear),
        nonlinear,
    );
    if !context.is_quick() {
        outcome.at_least(
            "refined: NDCG@5",
            measured(Method::Refined, |trial| trial.ndcg),
            0.60,
        );
    }
    Ok(outcome)
}

/// Makes the comparisons that the non-linear automaton wins at every size in the talk's tables.
fn evidence<'a>(trial_of: impl Fn(Method) -> Option<&'a Trial>, outcome: &mut Outcome) {
    let claim = &talks::NONLINEAR_AUTOMATA;
    for (method, name, _) in METHODS {
        if !matches!(method, Method::Spectral | Method::Em | Method::Rnn) {
            continue;
        }
        let Some((nonlinear, rival)) = trial_of(Method::Nonlinear).zip(trial_of(method)) else {
            outcome.left_out(claim);
            continue;
        };
        outcome.evidence(
            claim,
            format!("the perplexity of NL-WA, against {name}"),
            nonlinear.test.perplexity,
            Bound::Below(rival.test.perplexity),
        );
        if method != Method::Rnn {
            outcome.evidence(
                claim,
                format!("the word error rate of NL-WA, against {name}"),
                nonlinear.test.word_error_rate,
                Bound::Below(rival.test.word_error_rate),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_the_size_asked_for_and_even_steps() -> Result<()> {
        let strings = Strings::from_iter(10, (0..10).map(|symbol| [symbol]))?;
        assert_eq!(
            spread(&strings, 4),
            Strings::from_iter(10, [[0], [3], [5], [8]])?
        );
        assert_eq!(spread(&strings, 10), strings);
        Ok(())
    }
}
