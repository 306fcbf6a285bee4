//! Lines, dots and text at fractional pixels, over `plotters`.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// `plotters` rounds to whole units, which makes curves jagged, so a pixel is this many units.
const UNITS: f64 = 10.0;
/// `plotters` divides font sizes by this.
const FONT_SCALE: f64 = 1.24;
const INK: RGBColor = RGBColor(0x33, 0x37, 0x3d);

/// The width of a chart in pixels.
pub(super) const WIDTH: f64 = 480.0;

/// Pixels from the left and from the top.
pub(super) type Point = (f64, f64);
pub(super) type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// Where text lies relative to its point.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
    /// Centred, and reading upwards.
    Upright,
    /// Below the point, and reading upwards to it.
    Hanging,
}

pub(super) struct Canvas<'a> {
    area: DrawingArea<SVGBackend<'a>, Shift>,
    origin: Point,
}

/// The SVG of what `draw` draws on white.
pub(super) fn render(
    width: f64,
    height: f64,
    draw: impl FnOnce(&Canvas<'_>) -> Drawn,
) -> Drawn<String> {
    let mut svg = String::new();
    let size = (units(width) as u32, units(height) as u32);
    {
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        area.fill(&WHITE)?;
        let origin = (0.0, 0.0);
        let canvas = Canvas { area, origin };
        draw(&canvas)?;
        canvas.area.present()?;
    }
    let in_units = format!(r#"width="{}" height="{}""#, size.0, size.1);
    let in_pixels = format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#);
    Ok(svg.replacen(&in_units, &in_pixels, 1))
}

impl Canvas<'_> {
    /// The same canvas, with points measured from `origin`.
    pub(super) fn at(&self, origin: Point) -> Self {
        let area = self.area.clone();
        Self { area, origin }
    }

    pub(super) fn line(&self, points: &[Point], colour: RGBColor, width: f64) -> Drawn {
        let style = colour.stroke_width(units(width) as u32);
        self.area.draw(&PathElement::new(self.path(points), style))
    }

    pub(super) fn dashes(&self, points: &[Point], colour: RGBColor, width: f64) -> Drawn {
        let style = colour.stroke_width(units(width) as u32);
        let dashes = DashedPathElement::new(self.path(points), units(5.0), units(3.5), style);
        self.area.draw(&dashes)
    }

    /// Tints the inside of `outline`, through which other things still show.
    pub(super) fn tint(&self, outline: &[Point], colour: RGBColor) -> Drawn {
        self.area
            .draw(&Polygon::new(self.path(outline), colour.mix(0.2)))
    }

    pub(super) fn dot(&self, centre: Point, colour: RGBColor) -> Drawn {
        let dot = Circle::new(self.place(centre), units(2.8), colour.filled());
        self.area.draw(&dot)
    }

    pub(super) fn text(&self, text: &str, point: Point, size: f64, anchor: Anchor) -> Drawn {
        if text.is_empty() {
            return Ok(());
        }
        let (side, turn) = match anchor {
            Anchor::Start => (HPos::Left, FontTransform::None),
            Anchor::Middle => (HPos::Center, FontTransform::None),
            Anchor::End => (HPos::Right, FontTransform::None),
            Anchor::Upright => (HPos::Center, FontTransform::Rotate270),
            Anchor::Hanging => (HPos::Right, FontTransform::Rotate270),
        };
        let font = ("sans-serif", size * UNITS * FONT_SCALE).into_font();
        let style = font.transform(turn).color(&INK);
        // `plotters` escapes markup, but XML has no way to write these at all.
        let text = text.replace(
            |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
            " ",
        );
        let style = style.pos(Pos::new(side, VPos::Center));
        self.area.draw_text(&text, &style, self.place(point))
    }

    fn place(&self, (x, y): Point) -> (i32, i32) {
        (units(self.origin.0 + x), units(self.origin.1 + y))
    }

    fn path(&self, points: &[Point]) -> Vec<(i32, i32)> {
        let mut path: Vec<_> = points.iter().map(|&point| self.place(point)).collect();
        path.dedup();
        path
    }
}

fn units(pixels: f64) -> i32 {
    (pixels * UNITS).round() as i32
}

/// A generous guess at the width of `text`; the viewer chooses the font.
pub(super) fn text_width(text: &str, size: f64) -> f64 {
    text.chars().map(glyph_width).sum::<f64>() * size
}

/// `text`, cut with an ellipsis if it would be wider than `width`.
pub(super) fn shorten(text: &str, size: f64, width: f64) -> String {
    if text_width(text, size) <= width {
        return text.to_owned();
    }
    let mut room = width / size - glyph_width('…');
    let fits = |&glyph: &char| {
        room -= glyph_width(glyph);
        room >= 0.0
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// As a share of the font's size.
fn glyph_width(glyph: char) -> f64 {
    match glyph {
        ' ' | '.' | ',' | 'f' | 'i' | 'j' | 'l' | 'r' | 't' => 0.36,
        'A'..='Z' | 'm' | 'w' => 0.76,
        '\u{2000}'.. => 1.0,
        _ => 0.6,
    }
}
