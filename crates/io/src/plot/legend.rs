//! The legend, which flows in centred rows below the axes so that it hides nothing.

use super::canvas::{Anchor, Canvas, Drawn, WIDTH, shorten, text_width};
use super::series::{Series, colour, draw_line};

pub(super) const ROW_HEIGHT: f64 = 17.0;
const FONT: f64 = 11.0;
const SAMPLE: f64 = 22.0;
const GAP: f64 = 5.0;
const ROW_WIDTH: f64 = WIDTH - 20.0;

struct Entry {
    series: usize,
    name: String,
    width: f64,
}

pub(super) struct Legend<'a> {
    series: &'a [Series],
    rows: Vec<Vec<Entry>>,
}

impl<'a> Legend<'a> {
    pub(super) fn new(all: &'a [Series]) -> Self {
        let mut rows: Vec<Vec<Entry>> = Vec::new();
        for (series, Series { name, .. }) in all.iter().enumerate() {
            if name.is_empty() {
                continue;
            }
            let name = shorten(name, FONT, ROW_WIDTH - 2.0 * SAMPLE);
            let width = SAMPLE + 4.0 * GAP + text_width(&name, FONT);
            let entry = Entry {
                series,
                name,
                width,
            };
            match rows.last_mut() {
                Some(row) if row_width(row) + width <= ROW_WIDTH => row.push(entry),
                _ => rows.push(vec![entry]),
            }
        }
        Self { series: all, rows }
    }

    pub(super) fn height(&self) -> f64 {
        self.rows.len() as f64 * ROW_HEIGHT
    }

    pub(super) fn draw(&self, canvas: &Canvas<'_>, top: f64) -> Drawn {
        for (i, row) in self.rows.iter().enumerate() {
            let y = top + (i as f64 + 0.5) * ROW_HEIGHT;
            let mut x = (WIDTH - row_width(row)) / 2.0 + GAP;
            for entry in row {
                let series = &self.series[entry.series];
                let colour = colour(self.series, entry.series);
                let end = x + SAMPLE;
                let sample: &[_] = match series.filled {
                    true => &[(x, y - GAP), (end, y - GAP), (end, y + GAP), (x, y + GAP)],
                    false => &[(x, y), (end, y)],
                };
                draw_line(canvas, series, sample, colour)?;
                if series.markers {
                    canvas.dot((x + SAMPLE / 2.0, y), colour)?;
                }
                canvas.text(&entry.name, (x + SAMPLE + GAP, y), FONT, Anchor::Start)?;
                x += entry.width;
            }
        }
        Ok(())
    }
}

fn row_width(row: &[Entry]) -> f64 {
    row.iter().map(|entry| entry.width).sum()
}
