//! `cargo xtask book`: builds the manual with mdBook, and checks the links of the result.
//!
//! The examples are run elsewhere: the Rust blocks as documentation tests of the `tests` package,
//! and the Python and shell blocks by `crates/python/tests/test_manual.py`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Builds the manual into `target/book`.
///
/// # Errors
/// If mdBook is missing or fails, a page is not in the table of contents, or a link is broken.
pub fn run() -> Result<()> {
    let docs = crate::workspace().join("docs");
    let book = crate::target_folder().join("book");
    let status = Command::new("mdbook")
        .arg("build")
        .arg(&docs)
        .arg("--dest-dir")
        .arg(&book)
        .status()
        .context("cannot run mdbook; `cargo install mdbook` installs it")?;
    ensure!(status.success(), "mdbook failed ({status})");

    let mut pages = BTreeMap::new();
    for entry in fs::read_dir(&docs)? {
        let source = entry?.path();
        if source.extension() == Some("md".as_ref()) && !source.ends_with("SUMMARY.md") {
            let stem = source.file_stem().unwrap_or_default().display();
            let name = format!("{stem}.html");
            let html = fs::read_to_string(book.join(&name))
                .with_context(|| format!("docs/SUMMARY.md does not list {stem}.md"))?;
            pages.insert(name, html);
        }
    }
    let broken = broken_links(&pages, &book);
    ensure!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
    println!("{}", book.join("index.html").display());
    Ok(())
}

/// The values of an attribute in mdBook's HTML, which always puts them in double quotes.
fn values<'a>(html: &'a str, attribute: &str) -> Vec<&'a str> {
    let tags = html.split('<').filter_map(|rest| rest.split_once('>'));
    let opening = format!(" {attribute}=\"");
    tags.filter_map(|(tag, _)| Some(tag.split_once(&opening)?.1.split_once('"')?.0))
        .collect()
}

/// The links and pictures in the text of `pages` that lead to no file of the book or to no
/// heading. Links to other sites are not followed, so that the check needs no network.
fn broken_links(pages: &BTreeMap<String, String>, book: &Path) -> Vec<String> {
    let mut broken = Vec::new();
    for (name, html) in pages {
        let text = html.split_once("<main>").map_or(&**html, |parts| parts.1);
        let text = text.split_once("</main>").map_or(text, |parts| parts.0);
        for link in [values(text, "href"), values(text, "src")].concat() {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { name } else { file };
            let is_found = match pages.get(file) {
                Some(page) => heading.is_empty() || values(page, "id").contains(&heading),
                None => !file.starts_with("..") && book.join(file).is_file(),
            };
            if !is_found && !link.contains("://") {
                broken.push(format!("{name}: {link}"));
            }
        }
    }
    broken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_pages_headings_and_pictures_are_found() {
        let book = tempfile::tempdir().unwrap();
        fs::write(book.path().join("drawn.svg"), "").unwrap();
        let first = r##"<main><h2 id="own"><a href="#own">Own</a></h2>
            <a href="second.html#rank">.</a> <a href="second.html#ridge">.</a>
            <a href="third.html">.</a> <a href="https://example.org/a">.</a>
            <code> href="quoted.html"</code> <img src="drawn.svg"> <img src="lost.svg"></main>"##;
        let pages = [("first.html", first), ("second.html", r#"<h2 id="rank">"#)];
        let pages = BTreeMap::from(pages.map(|(name, html)| (name.into(), html.into())));
        assert_eq!(
            broken_links(&pages, book.path()),
            ["second.html#ridge", "third.html", "lost.svg"]
                .map(|link| format!("first.html: {link}"))
        );
    }
}
