//! `report.html`: one page that needs no script and no other file.

use std::fmt::{self, Display, Formatter};

use quick_xml::escape::escape;

use super::markup::{self, prose};
use super::{Report, Run, Status, tally};
use crate::data::DataSet;
use crate::outcome::Cell;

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
        "<p class='callout verdict {status}'>{}</p></header>",
        report.verdict()
    )
}

fn contents(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(
        f,
        "<nav class=scroll><table class=contents><thead><tr><th><th>experiment<th>name"
    )?;
    writeln!(
        f,
        "<th class=number>claims that hold<th class=number>time<tbody>"
    )?;
    for run in &report.runs {
        let (status, name) = (run.status(), escape(run.experiment.name));
        writeln!(
            f,
            "<tr><td><span class='badge {status}'>{status}</span><td><a href=\"#{name}\">{}</a>\
             <td><code>{name}</code><td class=number>{}<td class=number>{}",
            escape(run.experiment.title),
            Cell::from(run.outcome().map(|_| tally(run.claims()))),
            Cell::from(run.outcome().map(|_| run.time)),
        )?;
    }
    writeln!(f, "</table></nav>")
}

fn section(f: &mut Formatter<'_>, run: &Run) -> fmt::Result {
    let (status, name) = (run.status(), escape(run.experiment.name));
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
    if !run.claims().is_empty() {
        writeln!(f, "<h3>Claims</h3>")?;
        markup::claims(f, run.claims())?;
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
