//! One HTML page of figures, tables and charts.

use quick_xml::escape::escape;

use super::chart::Chart;
use crate::Result;

/// A page that needs no network and has no script. All text that it is given stays text.
///
/// ```
/// use polyad_io::plot::{Chart, Page, Series};
///
/// let mut page = Page::new("Tea & <biscuits>");
/// page.heading("Cooling");
/// page.charts(&[Chart::new("Tea").series(Series::line("", [(0.0, 90.0), (5.0, 70.0)]))])?;
/// assert!(page.into_html().contains("<h1>Tea &amp; &lt;biscuits&gt;</h1>"));
/// # Ok::<(), polyad_io::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Page {
    html: String,
}

impl Page {
    /// A page with nothing but its `title`.
    pub fn new(title: &str) -> Self {
        let head = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"#;
        let style = include_str!("page.css");
        let html = format!(
            "{head}{}<style>\n{style}</style>\n{}",
            element("title", title),
            element("h1", title)
        );
        Self { html }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) {
        self.html += &element("h2", text);
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) {
        self.html += &element("p", text);
    }

    /// Adds figures side by side, each as its name, its value, and how to read it.
    pub fn figures<'a>(&mut self, figures: impl IntoIterator<Item = (&'a str, String, &'a str)>) {
        self.html += "<dl>\n";
        for (name, value, reading) in figures {
            let parts = [
                element("dt", name),
                element("dd", &value),
                element("dd", reading),
            ];
            self.html += &format!("<div>{}</div>\n", parts.concat());
        }
        self.html += "</dl>\n";
    }

    /// Adds a table. One that is too wide for the screen scrolls by itself.
    pub fn table(&mut self, header: &[String], rows: &[Vec<String>]) {
        let row = |tag: &str, cells: &[String]| {
            let cells: String = cells.iter().map(|cell| element(tag, cell)).collect();
            format!("<tr>{cells}</tr>\n")
        };
        let head = row("th", header);
        let body: String = rows.iter().map(|cells| row("td", cells)).collect();
        self.html += &format!("<div class=\"table\"><table>\n{head}{body}</table></div>\n");
    }

    /// Adds charts, as many to a row as the screen has room for.
    ///
    /// # Errors
    /// As [`Chart::to_svg`].
    pub fn charts(&mut self, charts: &[Chart]) -> Result<()> {
        let drawn = charts.iter().map(Chart::to_svg);
        let drawn = drawn.collect::<Result<String>>()?;
        self.html += &format!("<div class=\"charts\">\n{drawn}</div>\n");
        Ok(())
    }

    /// The whole document.
    pub fn into_html(self) -> String {
        self.html + "</html>\n"
    }
}

fn element(tag: &str, text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    format!("<{tag}>{}</{tag}>\n", escape(text.as_str()))
}
