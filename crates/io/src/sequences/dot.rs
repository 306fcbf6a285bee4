//! Automata as Graphviz graphs.

use std::io::{self, Write};
use std::path::Path;

use polyad_automata::Wa;

use super::Alphabet;
use crate::Result;
use crate::array::save::save;

/// Saves `wa` in the DOT language, gzipped if the name ends in `.gz`.
///
/// Transitions whose weight is below `threshold` in magnitude are left out. Returns how many
/// those are, not counting zeros, and the graph's caption says so too.
///
/// # Errors
/// As [`write_atomically`](crate::write_atomically).
pub fn save_dot(
    path: impl AsRef<Path>,
    wa: &Wa,
    alphabet: &Alphabet,
    threshold: f64,
) -> Result<usize> {
    let mut left_out = 0;
    save(path.as_ref(), |writer| {
        left_out = write_dot(writer, wa, alphabet, threshold)?;
        Ok(())
    })?;
    Ok(left_out)
}

/// Writes what [`save_dot`] saves, and returns the same.
///
/// # Errors
/// Those of `writer`.
pub fn write_dot(
    writer: &mut dyn Write,
    wa: &Wa,
    alphabet: &Alphabet,
    threshold: f64,
) -> io::Result<usize> {
    writeln!(writer, "digraph automaton {{\n  rankdir=LR;")?;
    for (state, (&start, &end)) in wa.initial().iter().zip(wa.terminal()).enumerate() {
        let start = rounded(start);
        let end = rounded(end);
        writeln!(
            writer,
            r#"  {state} [label="{state}\nstart {start}\nend {end}"];"#
        )?;
    }
    let mut left_out = 0;
    for (symbol, matrix) in wa.transitions().iter().enumerate() {
        let token = escaped(&alphabet.token(symbol));
        for (from, row) in matrix.iter_rows().enumerate() {
            for (to, &weight) in row.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
                if weight.abs() < threshold {
                    left_out += 1;
                } else {
                    let weight = rounded(weight);
                    writeln!(writer, r#"  {from} -> {to} [label="{token} : {weight}"];"#)?;
                }
            }
        }
    }
    if left_out > 0 {
        writeln!(
            writer,
            r#"  label="Transitions below {threshold:?} in magnitude are left out: {left_out}";"#
        )?;
    }
    writeln!(writer, "}}")?;
    Ok(left_out)
}

/// Three significant digits.
fn rounded(weight: f64) -> String {
    format!("{:?}", format!("{weight:.2e}").parse().unwrap_or(weight))
}

/// Graphviz expands backslashes and HTML entities in a label, and white space would not show.
fn escaped(token: &str) -> String {
    let mut label = String::new();
    for c in token.chars() {
        match c {
            '"' | '\\' => label.extend(['\\', c]),
            '&' => label.push_str("&amp;"),
            _ if c.is_control() || c.is_whitespace() => {
                label.push_str(&format!("U+{:04X}", u32::from(c)));
            }
            _ => label.push(c),
        }
    }
    label
}
