//! A chart laid out in pixels.

use plotters::style::RGBColor;

use super::axis::Axis;
use super::canvas::{Anchor, Canvas, Drawn, Point, WIDTH, shorten, text_width};
use super::chart::Chart;
use super::labels::{self, Setting};
use super::legend::{self, Legend};
use super::scatter::Scatter;
use super::series::{colour, draw_line};

const HEIGHT: f64 = 320.0;
const TOP: f64 = 38.0;
const RIGHT: f64 = WIDTH - 20.0;
/// The room between the axes and the legend, for the ticks and the label.
const BELOW: f64 = 42.0;
const PADDING: f64 = 6.0;

const TITLE_FONT: f64 = 14.0;
const LABEL_FONT: f64 = 12.0;
const TICK_FONT: f64 = 11.0;
const GRID: RGBColor = RGBColor(0xe6, 0xe8, 0xeb);
const FRAME: RGBColor = RGBColor(0x9a, 0xa0, 0xa8);

pub(super) struct Figure<'a> {
    chart: &'a Chart,
    x: Axis,
    y: Axis,
    setting: Setting,
    legend: Legend<'a>,
    left: f64,
    bottom: f64,
}

impl<'a> Figure<'a> {
    pub(super) fn new(chart: &'a Chart) -> Self {
        let shown = points(chart).filter(|&point| shows(chart, point));
        // Each label stands in the middle of a unit of its own.
        let count = chart.x_ticks.len();
        let ends = (count > 0)
            .then_some([-0.5, count as f64 - 0.5])
            .into_iter()
            .flatten();
        let mut x = Axis::new(chart.x_scale, shown.clone().map(|(x, _)| x).chain(ends));
        let y = Axis::new(chart.y_scale, shown.map(|(_, y)| y));
        let legend = Legend::new(&chart.series);
        let widths = y
            .ticks
            .iter()
            .map(|tick| text_width(&tick.label, TICK_FONT));
        let left = 36.0 + widths.fold(18.0, f64::max);
        let mut setting = Setting {
            font: TICK_FONT,
            rotated: None,
        };
        if count > 0 {
            let place = |value| x.place(value, left, RIGHT);
            let pitch = place(1.0) - place(0.0);
            let overhang = WIDTH - place(count as f64 - 1.0);
            (x.ticks, setting) = labels::lay_out(&chart.x_ticks, pitch, overhang, TICK_FONT);
        }
        Self {
            left,
            setting,
            bottom: HEIGHT - PADDING - legend.height().min(legend::ROW_HEIGHT) - BELOW,
            chart,
            x,
            y,
            legend,
        }
    }

    pub(super) fn height(&self) -> f64 {
        self.legend_top() + self.legend.height() + PADDING
    }

    fn legend_top(&self) -> f64 {
        let beyond_one_line = |length: f64| (length - TICK_FONT).max(0.0).ceil();
        self.bottom + BELOW + self.setting.rotated.map_or(0.0, beyond_one_line)
    }

    pub(super) fn draw(&self, canvas: &Canvas<'_>) -> Drawn {
        self.draw_axes(canvas)?;
        self.draw_series(canvas)?;
        self.draw_labels(canvas)?;
        self.legend.draw(canvas, self.legend_top())
    }

    fn draw_axes(&self, canvas: &Canvas<'_>) -> Drawn {
        let left = self.left;
        let bottom = self.bottom;
        let mut free_from = 0.0;
        for tick in &self.x.ticks {
            let x = self.x.place(tick.value, left, RIGHT);
            canvas.line(&[(x, TOP), (x, bottom)], GRID, 1.0)?;
            let reach = text_width(&tick.label, TICK_FONT) / 2.0;
            if self.setting.rotated.is_some() {
                let point = (x, bottom + PADDING);
                canvas.text(&tick.label, point, self.setting.font, Anchor::Hanging)?;
            } else if x - reach >= free_from && x + reach <= WIDTH {
                canvas.text(&tick.label, (x, bottom + 12.0), TICK_FONT, Anchor::Middle)?;
                free_from = x + reach + PADDING;
            }
        }
        for tick in &self.y.ticks {
            let y = self.y.place(tick.value, bottom, TOP);
            canvas.line(&[(left, y), (RIGHT, y)], GRID, 1.0)?;
            canvas.text(&tick.label, (left - PADDING, y), TICK_FONT, Anchor::End)?;
        }
        canvas.line(&[(left, TOP), (left, bottom), (RIGHT, bottom)], FRAME, 1.0)
    }

    fn draw_series(&self, canvas: &Canvas<'_>) -> Drawn {
        let place = |&(x, y): &Point| {
            let x = self.x.place(x, self.left, RIGHT);
            (x, self.y.place(y, self.bottom, TOP))
        };
        let mut scatter = Scatter::new([(self.left, TOP), (RIGHT, self.bottom)]);
        for (index, series) in self.chart.series.iter().enumerate() {
            let colour = colour(&self.chart.series, index);
            if let Some(names) = &series.names {
                let shown = |point: &Point| shows(self.chart, *point).then(|| place(point));
                let dots = Vec::from_iter(series.points.iter().map(shown));
                scatter.draw(canvas, &dots, names, colour)?;
                continue;
            }
            for run in series.points.split(|&point| !shows(self.chart, point)) {
                let run: Vec<Point> = run.iter().map(place).collect();
                if run.len() > 1 {
                    draw_line(canvas, series, &run, colour)?;
                }
                if series.markers || run.len() == 1 {
                    run.iter()
                        .try_for_each(|&point| canvas.dot(point, colour))?;
                }
            }
        }
        Ok(())
    }

    fn draw_labels(&self, canvas: &Canvas<'_>) -> Drawn {
        let chart = self.chart;
        let title = shorten(&chart.title, TITLE_FONT, WIDTH);
        canvas.text(&title, (WIDTH / 2.0, 16.0), TITLE_FONT, Anchor::Middle)?;

        let label = shorten(&chart.x_label, LABEL_FONT, RIGHT - self.left);
        let point = ((self.left + RIGHT) / 2.0, self.legend_top() - LABEL_FONT);
        canvas.text(&label, point, LABEL_FONT, Anchor::Middle)?;

        let label = shorten(&chart.y_label, LABEL_FONT, self.bottom + TOP);
        let point = (14.0, (TOP + self.bottom) / 2.0);
        canvas.text(&label, point, LABEL_FONT, Anchor::Upright)?;

        // NaN is a gap that the caller made. Any other missing point deserves a word.
        let hidden = points(chart)
            .filter(|&(x, y)| !x.is_nan() && !y.is_nan() && !shows(chart, (x, y)))
            .count();
        let note = match hidden {
            0 => return Ok(()),
            1 => "1 point is off the scale".to_owned(),
            _ => format!("{hidden} points are off the scale"),
        };
        canvas.text(&note, (RIGHT, TOP - PADDING), 9.0, Anchor::End)
    }
}

fn points(chart: &Chart) -> impl Iterator<Item = (f64, f64)> + Clone {
    chart
        .series
        .iter()
        .flat_map(|series| &series.points)
        .copied()
}

fn shows(chart: &Chart, (x, y): (f64, f64)) -> bool {
    chart.x_scale.shows(x) && chart.y_scale.shows(y)
}
