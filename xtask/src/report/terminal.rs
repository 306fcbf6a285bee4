//! Plain text for standard output.

use std::fmt::{self, Display};

use super::{Report, Run, tally};
use crate::data::{DataSet, Store};
use crate::outcome::{Block, Cell, Check, Table, row};
use crate::{Experiment, Need};

const WIDTH: usize = 100;

/// The tables, notes, evidence and guards of one experiment.
pub(crate) fn run(run: &Run) -> impl Display {
    fmt::from_fn(move |f| {
        let heading = format!("{}: {}", run.experiment.name, run.experiment.title);
        writeln!(f, "{heading}\n{}", "=".repeat(heading.chars().count()))?;
        for text in run.reason().iter().chain(&run.caveats) {
            writeln!(f, "\n{}", wrapped(text))?;
        }
        for block in run.blocks() {
            match block {
                Block::Table(table) => {
                    write!(f, "\n{}\n\n{}", wrapped(&table.caption), grid(table))?;
                }
                Block::Note(text) => writeln!(f, "\n{}", wrapped(text))?,
                Block::Chart { .. } | Block::Gallery(_) => {}
            }
        }
        for evidence in run.evidence().chunk_by(|a, b| a.claim == b.claim) {
            let claim = wrapped(&format!("Published claim: {}", evidence[0].claim.statement));
            let measurements = evidence.iter().map(|evidence| &evidence.check);
            let headings = ["measurement", "the claim needs"];
            let table = checks(measurements, headings, ["agrees", "contradicts"]);
            write!(f, "\n{claim}\n\n{}", grid(&table))?;
        }
        if !run.guards().is_empty() {
            let table = checks(
                run.guards(),
                ["guard against regression", "bound"],
                ["ok", "FAILED"],
            );
            write!(f, "\n{}", grid(&table))?;
        }
        Ok(())
    })
}

/// A line for each claim that the run measured and for each experiment, and the counts of both.
pub(crate) fn summary(report: &Report) -> impl Display {
    let mut claims = Table::new("", ["verdict", "agreeing", "published claim"]);
    for finding in report.findings() {
        if !finding.measurements.is_empty() {
            claims.push(row![
                finding.verdict().to_string(),
                tally(finding.checks()),
                finding.claim.statement
            ]);
        }
    }
    let mut experiments = Table::new("", ["experiment", "result", "guards", "time"]);
    for run in &report.runs {
        experiments.push(row![
            run.experiment.name,
            run.status().to_string(),
            run.outcome().map(|_| tally(run.guards())),
            run.outcome().map(|_| run.time)
        ]);
    }
    fmt::from_fn(move |f| {
        writeln!(f, "Summary\n=======\n")?;
        if !claims.rows.is_empty() {
            writeln!(f, "{}", grid(&claims))?;
        }
        writeln!(f, "{}\n", wrapped(&report.claims_line()))?;
        write!(f, "{}\n{}", grid(&experiments), report.guards_line())
    })
}

/// The experiments, and whether their data is there.
pub(crate) fn list(experiments: &[&Experiment], store: &Store) -> String {
    let describe = |need: &Need| {
        let optional = if matches!(need, Need::Optional(..)) {
            "optional, "
        } else {
            ""
        };
        let state = if store.has(need.set()) {
            "present"
        } else {
            "missing"
        };
        format!("{} ({optional}{state})", need.set().name)
    };
    let mut table = Table::new("", ["name", "title", "data"]);
    for experiment in experiments {
        let data = match experiment.data {
            [] => "synthetic".to_owned(),
            needs => Vec::from_iter(needs.iter().map(describe)).join(", "),
        };
        table.push(row![experiment.name, experiment.title, data]);
    }
    format!(
        "{}\nData folder: {}\n",
        grid(&table),
        store.root().display()
    )
}

/// What to know about a data set before it is downloaded.
pub(crate) fn terms(set: &DataSet, store: &Store) -> String {
    let lines = [
        format!(
            "Downloading {} into {}",
            set.title,
            store.folder(set).display()
        ),
        format!("Source: {}", set.homepage),
        format!("Credit: {}", set.credit),
        format!("Terms: {}", set.terms),
    ];
    lines.iter().map(|line| wrapped(line) + "\n").collect()
}

/// A row for each check, which starts with `kept` if it holds and with `broken` if it does not.
fn checks<'a>(
    checks: impl IntoIterator<Item = &'a Check>,
    [statement_heading, bound_heading]: [&str; 2],
    [kept, broken]: [&str; 2],
) -> Table {
    let mut table = Table::new("", ["", statement_heading, "measured", bound_heading]);
    for check in checks {
        table.push(row![
            if check.holds() { kept } else { broken },
            &*check.statement,
            check.measured_text(),
            check.bound.to_string()
        ]);
    }
    table
}

/// `table` in aligned columns, with a star before its best cells.
fn grid(table: &Table) -> String {
    let text = |i, j, cell: &Cell| format!("{}{cell}", if table.is_best(i, j) { "* " } else { "" });
    let mut lines = vec![table.headings.clone()];
    for (i, row) in table.rows.iter().enumerate() {
        lines.push(
            row.iter()
                .enumerate()
                .map(|(j, cell)| text(i, j, cell))
                .collect(),
        );
    }
    let widths: Vec<usize> = (0..table.headings.len())
        .map(|j| {
            lines
                .iter()
                .map(|line| line[j].chars().count())
                .fold(0, usize::max)
        })
        .collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());

    let pad = |(j, text): (usize, &String)| match (table.is_numeric(j), widths[j]) {
        (true, width) => format!("  {text:>width$}"),
        (false, width) => format!("  {text:<width$}"),
    };
    let join = |line: &Vec<String>| String::from_iter(line.iter().enumerate().map(pad));
    lines
        .iter()
        .map(|line| join(line).trim_end().to_owned() + "\n")
        .collect()
}

/// `text` broken between words, but not inside backticks: a command stays fit for copying.
fn wrapped(text: &str) -> String {
    let mut quoted = false;
    let words = text.split(|c| {
        quoted ^= c == '`';
        c == ' ' && !quoted
    });
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < WIDTH => {
                line.extend([" ", word]);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outcome::{Best, fixed};

    #[test]
    fn text_goes_left_and_numbers_right() {
        let mut table = Table::new("", ["name", "error"]).best_in_columns(Best::Lowest, [1]);
        table.push(row!["naïve", fixed(12.5, 2)]);
        table.push(row!["ours", fixed(0.25, 2)]);
        let expected = [
            "  name    error", //
            "  -----  ------",
            "  naïve   12.50",
            "  ours   * 0.25",
        ];
        assert_eq!(Vec::from_iter(grid(&table).lines()), expected);
    }

    #[test]
    fn a_command_is_never_broken() {
        let start = "x".repeat(WIDTH - 10);
        let text = wrapped(&format!("{start} run `cargo xtask` now"));
        assert_eq!(text, format!("{start} run\n`cargo xtask` now"));
    }
}
