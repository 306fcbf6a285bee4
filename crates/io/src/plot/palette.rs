//! Colours that stay apart under the common kinds of colour blindness.

use plotters::style::RGBColor;

/// Okabe and Ito's palette, with grey for its yellow, which is faint on white.
const DISTINCT: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x22, 0x22, 0x22),
    RGBColor(0x99, 0x99, 0x99),
];

/// From dark to light, along viridis.
const RAMP: [[f64; 3]; 5] = [
    [68.0, 1.0, 84.0],
    [59.0, 82.0, 139.0],
    [33.0, 145.0, 140.0],
    [94.0, 201.0, 98.0],
    [216.0, 226.0, 25.0],
];

/// The colour of line `index` of `count`. Too many to tell apart are shaded in order instead.
pub(super) fn colour(index: usize, count: usize) -> RGBColor {
    if count <= DISTINCT.len() {
        return DISTINCT[index];
    }
    let position = (index * (RAMP.len() - 1)) as f64 / count as f64;
    let from = RAMP[position as usize];
    let to = RAMP[position as usize + 1];
    let [red, green, blue] = [0, 1, 2].map(|i| from[i] + position.fract() * (to[i] - from[i]));
    RGBColor(red as u8, green as u8, blue as u8)
}
