//! The HTML of text, tables, figures and guards.

use std::fmt::{self, Display, Formatter};

use base64::prelude::{BASE64_STANDARD, Engine};
use quick_xml::escape::escape;

use crate::outcome::{Block, Check, Gallery, Table};

/// `text` escaped, with whatever is in backticks set as code.
pub(super) fn prose(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.split('`')
            .map(escape)
            .enumerate()
            .try_for_each(|(i, part)| match i % 2 {
                0 => write!(f, "{part}"),
                _ => write!(f, "<code>{part}</code>"),
            })
    })
}

pub(super) fn block(f: &mut Formatter<'_>, block: &Block) -> fmt::Result {
    match block {
        Block::Table(block) => figure(f, &block.caption, |f| table(f, block)),
        Block::Gallery(block) => figure(f, &block.caption, |f| gallery(f, block)),
        Block::Chart { caption, svg } => figure(f, caption, |f| f.write_str(svg)),
        Block::Note(text) => writeln!(f, "<p>{}</p>", prose(text)),
    }
}

pub(super) fn guards(f: &mut Formatter<'_>, guards: &[Check]) -> fmt::Result {
    writeln!(f, "<div class=scroll><table class=guards>")?;
    writeln!(
        f,
        "<thead><tr><th><th>guard<th class=number>measured<th class=number>bound<tbody>"
    )?;
    for guard in guards {
        let status = if guard.holds() { "passed" } else { "failed" };
        writeln!(
            f,
            "<tr><td><span class='badge {status}'>{status}</span><td>{}\
             <td class=number>{}<td class=number>{}",
            prose(&guard.statement),
            guard.measured_text(),
            guard.bound
        )?;
    }
    writeln!(f, "</table></div>")
}

fn figure(
    f: &mut Formatter<'_>,
    caption: &str,
    content: impl FnOnce(&mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    writeln!(
        f,
        "<figure><figcaption>{}</figcaption><div class=scroll>",
        prose(caption)
    )?;
    content(f)?;
    writeln!(f, "</div></figure>")
}

fn table(f: &mut Formatter<'_>, table: &Table) -> fmt::Result {
    let class = |column| {
        if table.is_numeric(column) {
            " class=number"
        } else {
            ""
        }
    };
    write!(f, "<table><thead><tr>")?;
    for (j, heading) in table.headings.iter().enumerate() {
        write!(f, "<th{}>{}", class(j), escape(heading))?;
    }
    write!(f, "<tbody>")?;
    for (i, row) in table.rows.iter().enumerate() {
        write!(f, "\n<tr>")?;
        for (j, cell) in row.iter().enumerate() {
            let class = class(j);
            let text = escape(&cell.text);
            if table.is_best(i, j) {
                write!(f, "<td{class}><mark>{text}</mark>")?;
            } else {
                write!(f, "<td{class}>{text}")?;
            }
        }
    }
    writeln!(f, "</table>")
}

fn gallery(f: &mut Formatter<'_>, gallery: &Gallery) -> fmt::Result {
    write!(f, "<table class=gallery><thead><tr><th>")?;
    for heading in &gallery.headings {
        write!(f, "<th>{}", escape(heading))?;
    }
    write!(f, "<tbody>")?;
    for (heading, pictures) in &gallery.rows {
        write!(f, "\n<tr><th scope=row>{}", escape(heading))?;
        for (j, picture) in pictures.iter().enumerate() {
            write!(
                f,
                "<td><img alt=\"{}: {}\" src=\"data:image/png;base64,{}\">{}",
                escape(heading),
                escape(gallery.headings.get(j).unwrap_or(&picture.label)),
                BASE64_STANDARD.encode(&picture.png),
                escape(&picture.label)
            )?;
        }
    }
    writeln!(f, "</table>")
}
