//! `report.html`: one page that needs no script and no other file.

use std::fmt::{self, Display, Formatter};

use quick_xml::escape::escape;

use super::markup::{self, prose};
use super::verdict::{Finding, Measurement, Verdict};
use super::{Report, Run, Status, tally};
use crate::data::DataSet;
use crate::outcome::Cell;
use crate::outcome::talks::TALKS;

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n",
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n",
    "<title>Polyad: reproduced results</title>\n<style>\n",
    include_str!("style.css"),
    "</style>\n",
);

pub(super) fn page(report: &Report) -> impl Display {
    fmt::from_fn(move |f| {
        writeln!(f, "{HEAD}<main>")?;
        header(f, report)?;
        claims(f, report)?;
        contents(f, report)?;
        report.runs.iter().try_for_each(|run| section(f, run))?;
        credits(f, report)?;
        writeln!(f, "</main>\n</html>")
    })
}

fn header(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let status = if report.failed().is_empty() {
        Status::Passed
    } else {
        Status::Failed
    };
    writeln!(f, "<header><h1>Polyad: reproduced results</h1>")?;
    writeln!(f, "<p class=aside>{}</p>", escape(report.conditions()))?;
    writeln!(
        f,
        "<p class='callout verdict neutral'>{}</p>",
        report.claims_line()
    )?;
    writeln!(
        f,
        "<p class='aside {status}'><a href=#guards>{}</a></p></header>",
        report.guards_line()
    )
}

fn claims(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(
        f,
        "<h2>The claims of two talks</h2><p>A claim holds if all of its measurements were made and \
         agree with it. One that does not hold is a finding, and does not fail the run.</p>"
    )?;
    writeln!(f, "<div class=scroll><table class=claims>")?;
    for talk in TALKS {
        writeln!(
            f,
            "<tbody><tr><th colspan=2 scope=rowgroup>{}, <cite>{}</cite>",
            talk.speaker, talk.title
        )?;
        for claim in talk.claims {
            finding(f, &Finding::new(claim, report))?;
        }
    }
    writeln!(f, "</table></div>")
}

/// A row of the table of claims. Its measurements are unfolded if one contradicts the claim.
fn finding(f: &mut Formatter<'_>, finding: &Finding<'_>) -> fmt::Result {
    let verdict = finding.verdict();
    let class = match verdict {
        Verdict::Holds => "passed",
        Verdict::DoesNotHold => "failed",
        Verdict::Undecided => "skipped",
        Verdict::NoExperiment => "neutral",
    };
    let statement = prose(finding.claim.statement);
    writeln!(
        f,
        "<tr><td><span class='badge {class}'>{verdict}</span><td>{statement}"
    )?;
    if !finding.measurements.is_empty() {
        let open = if verdict == Verdict::DoesNotHold {
            " open"
        } else {
            ""
        };
        writeln!(
            f,
            "<details class=aside{open}><summary>Measurements that agree: {}</summary><ul>",
            tally(finding.checks())
        )?;
        for &Measurement { experiment, check } in &finding.measurements {
            let (class, word) = if check.holds() {
                ("passed", "Agrees")
            } else {
                ("failed", "Contradicts")
            };
            writeln!(
                f,
                "<li><b class={class}>{word}</b> in <a href=\"#{name}\">{name}</a>: {}. \
                 Measured {}; the claim needs {}.",
                prose(&check.statement),
                check.measured_text(),
                escape(check.bound.to_string()),
                name = escape(experiment),
            )?;
        }
        writeln!(f, "</ul></details>")?;
    }
    if let Some(remark) = finding.remark() {
        writeln!(f, "<p class=aside>{}</p>", prose(&remark))?;
    }
    Ok(())
}

fn contents(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(
        f,
        "<section id=guards><h2>Experiments and their guards</h2><p>A guard is a check of \
         Polyad's own against regression: a theorem, a reference figure, a baseline, or a bound set \
         just beyond Polyad's result. A broken guard fails the run. A guard that passes confirms no \
         published claim.</p>"
    )?;
    writeln!(
        f,
        "<nav class=scroll><table class=contents><thead><tr><th><th>experiment<th>name"
    )?;
    writeln!(
        f,
        "<th class=number>guards passed<th class=number>time<tbody>"
    )?;
    for run in &report.runs {
        let status = run.status();
        let name = escape(run.experiment.name);
        writeln!(
            f,
            "<tr><td><span class='badge {status}'>{status}</span><td><a href=\"#{name}\">{}</a>\
             <td><code>{name}</code><td class=number>{}<td class=number>{}",
            escape(run.experiment.title),
            Cell::from(run.outcome().map(|_| tally(run.guards()))),
            Cell::from(run.outcome().map(|_| run.time)),
        )?;
    }
    writeln!(f, "</table></nav></section>")
}

fn section(f: &mut Formatter<'_>, run: &Run) -> fmt::Result {
    let status = run.status();
    let name = escape(run.experiment.name);
    writeln!(
        f,
        "<section id=\"{name}\"><h2>{}</h2>",
        escape(run.experiment.title)
    )?;
    writeln!(
        f,
        "<p class=aside><span class='badge {status}'>{status}</span> \
         <code>cargo xtask reproduce {name}</code></p>"
    )?;
    writeln!(f, "<p>{}</p>", prose(run.experiment.protocol))?;
    if let Some(reason) = run.reason() {
        writeln!(f, "<p class='callout {status}'>{}</p>", prose(&reason))?;
    }
    for caveat in &run.caveats {
        writeln!(f, "<p class='callout skipped'>{}</p>", prose(caveat))?;
    }
    run.blocks()
        .iter()
        .try_for_each(|block| markup::block(f, block))?;
    if !run.guards().is_empty() {
        writeln!(f, "<h3>Guards</h3>")?;
        markup::guards(f, run.guards())?;
    }
    writeln!(f, "</section>")
}

fn credits(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let mut sets: Vec<&DataSet> = report
        .runs
        .iter()
        .flat_map(|run| run.used.clone())
        .collect();
    sets.sort_by_key(|set| set.name);
    sets.dedup_by_key(|set| set.name);
    if sets.is_empty() {
        return Ok(());
    }
    writeln!(f, "<section><h2>Data</h2><dl>")?;
    for set in sets {
        let [homepage, title, credit, terms] =
            [set.homepage, set.title, set.credit, set.terms].map(escape);
        writeln!(
            f,
            "<dt><a href=\"{homepage}\">{title}</a><dd>Credit: {credit}<dd>Terms: {terms}"
        )?;
    }
    writeln!(f, "</dl></section>")
}
