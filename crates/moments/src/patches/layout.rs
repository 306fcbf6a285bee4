//! Where the pixels of a sample lie, and the patches and cells that cover them.

use std::ops::Range;

use polyad_tensor_core::{Matrix, MatrixRef, ShapeDisplay, memory};

use crate::error::{check_parameter, check_positive};
use crate::{Error, Result};

/// The short side of a matrix is taken for channels up to this length, if the other is so many
/// times as long.
const FEW_CHANNELS: usize = 4;
/// The longest default patch, and the most default cells along a side.
const IMAGE_PATCH: usize = 7;
const SIGNAL_PATCH: usize = 25;
const CELLS: usize = 6;

/// One direction of an image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Side {
    pub length: usize,
    pub patch: usize,
    pub cells: usize,
}

impl Side {
    /// The only row of a signal.
    const FLAT: Self = Self {
        length: 1,
        patch: 1,
        cells: 1,
    };

    /// With as many `cells` as are given, or else one for every two positions.
    pub(super) fn new(length: usize, patch: usize, cells: Option<usize>) -> Result<Self> {
        check_positive("the size of a patch", patch)?;
        if patch > length {
            return Err(Error::PatchTooLarge { patch, length });
        }
        let side = Self {
            length,
            patch,
            cells: 1,
        };
        let cells = cells.unwrap_or(side.positions().div_ceil(2).min(CELLS));
        let allowed = "from 1 to the number of places that a patch can take along a side";
        check_parameter(
            "the grid",
            cells as f64,
            (1..=side.positions()).contains(&cells),
            allowed,
        )?;
        Ok(Self { cells, ..side })
    }

    /// The pixels that are added at each end.
    fn padding(self) -> usize {
        (self.patch + 1) / 4
    }

    fn padded(self) -> usize {
        self.length + 2 * self.padding()
    }

    /// The places that a patch can take.
    pub(super) fn positions(self) -> usize {
        self.padded() + 1 - self.patch
    }

    /// The positions of one of `parts` equal parts.
    pub(super) fn part(self, part: usize, parts: usize) -> Range<usize> {
        part * self.positions() / parts..(part + 1) * self.positions() / parts
    }

    /// The cells that each position counts in, with its weights. A weight falls linearly from the
    /// middle of a cell to that of the next, and the weights of a cell sum to 1.
    pub(super) fn windows(self) -> Vec<Vec<(usize, f64)>> {
        let mut totals = vec![0.0; self.cells];
        let mut windows = Vec::new();
        for position in 0..self.positions() {
            let place = (position as f64 + 0.5) * self.cells as f64 / self.positions() as f64 - 0.5;
            let place = place.clamp(0.0, (self.cells - 1) as f64);
            let cell = place as usize;
            let mut window = vec![(cell, 1.0 - place.fract()), (cell + 1, place.fract())];
            window.retain(|&(_, weight)| weight > 0.0);
            for &(cell, weight) in &window {
                totals[cell] += weight;
            }
            windows.push(window);
        }
        for (cell, weight) in windows.iter_mut().flatten() {
            *weight /= totals[*cell];
        }
        windows
    }
}

/// A signal is an image of one row.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Layout {
    /// The shape of a sample.
    pub shape: Vec<usize>,
    /// The mode of the channels, counted with that of the samples.
    pub channel_mode: Option<usize>,
    pub rows: Side,
    pub columns: Side,
}

/// The mode that holds the channels of samples of this `shape`, by its look.
pub(super) fn likely_channel_mode(shape: &[usize]) -> Option<usize> {
    let is_few = |short: usize, long: usize| {
        short == 1 || (short <= FEW_CHANNELS && long >= FEW_CHANNELS * short)
    };
    match *shape {
        [first, last] if is_few(last, first) => Some(2),
        [first, last] if is_few(first, last) => Some(1),
        [first, middle, last] if first != middle && (middle == last || first < last) => Some(1),
        [_, _, _] => Some(3),
        _ => None,
    }
}

impl Layout {
    /// For samples of this `shape`. A `patch` or `grid` that is not given follows from it.
    pub(super) fn new(
        shape: &[usize],
        channel_mode: Option<usize>,
        patch: Option<usize>,
        grid: Option<usize>,
    ) -> Result<Self> {
        memory::checked_len::<[f64; 4]>(shape)?;
        let mut lengths = shape.to_vec();
        if let Some(mode) = channel_mode {
            let is_outer = !shape.is_empty() && (mode == 1 || mode == shape.len());
            check_parameter(
                "the mode of the channels",
                mode as f64,
                is_outer,
                "1 or the last mode",
            )?;
            lengths.remove(mode - 1);
        }
        if !(1..=2).contains(&lengths.len()) || shape.contains(&0) {
            return Err(Error::NotImages {
                shape: ShapeDisplay(shape).to_string(),
            });
        }
        let longest = if lengths.len() == 1 {
            SIGNAL_PATCH
        } else {
            IMAGE_PATCH
        };
        let side = |length: usize| {
            let default = ((length / 4) | 1).clamp(3, longest).min(length);
            Side::new(length, patch.unwrap_or(default), grid)
        };
        Ok(Self {
            shape: shape.to_vec(),
            channel_mode,
            rows: if lengths.len() == 2 {
                side(lengths[0])?
            } else {
                Side::FLAT
            },
            columns: side(lengths[lengths.len() - 1])?,
        })
    }

    /// The sides that the samples have: one for signals.
    pub(super) fn sides(&self) -> Vec<Side> {
        match self.shape.len() - usize::from(self.channel_mode.is_some()) {
            1 => vec![self.columns],
            _ => vec![self.rows, self.columns],
        }
    }

    pub(super) fn channels(&self) -> usize {
        self.channel_mode.map_or(1, |mode| self.shape[mode - 1])
    }

    pub(super) fn pixels(&self) -> usize {
        self.rows.length * self.columns.length
    }

    pub(super) fn positions(&self) -> usize {
        self.rows.positions() * self.columns.positions()
    }

    /// The entries of a patch.
    pub(super) fn patch_len(&self) -> usize {
        self.rows.patch * self.columns.patch * self.channels()
    }

    /// The place in a flattened sample of one channel of a pixel.
    pub(super) fn index(&self, pixel: usize, channel: usize) -> usize {
        match self.channel_mode {
            Some(1) => channel * self.pixels() + pixel,
            _ => pixel * self.channels() + channel,
        }
    }
}

/// The value that each channel is measured from, and its unit.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Levels {
    pub centers: Vec<f64>,
    /// 0 for a constant channel.
    pub scales: Vec<f64>,
}

/// One sample at a time: centred, scaled, padded with zeros, and with its channels last.
pub(super) struct Canvas<'a> {
    layout: &'a Layout,
    levels: &'a Levels,
    entries: Matrix,
}

impl<'a> Canvas<'a> {
    pub(super) fn new(layout: &'a Layout, levels: &'a Levels) -> Result<Self> {
        let width = layout.columns.padded() * layout.channels();
        Ok(Self {
            layout,
            levels,
            entries: Matrix::zeros(layout.rows.padded(), width)?,
        })
    }

    /// Takes row `sample` of the flattened samples `x`.
    pub(super) fn load(&mut self, x: MatrixRef<'_>, sample: usize) {
        let Layout { rows, columns, .. } = *self.layout;
        let channels = self.layout.channels();
        for row in 0..rows.length {
            let line =
                &mut self.entries.row_mut(rows.padding() + row)[columns.padding() * channels..];
            for (column, pixel) in line
                .chunks_exact_mut(channels)
                .take(columns.length)
                .enumerate()
            {
                for (channel, entry) in pixel.iter_mut().enumerate() {
                    let value = x[[
                        sample,
                        self.layout.index(row * columns.length + column, channel),
                    ]];
                    *entry = (value - self.levels.centers[channel]) * self.levels.scales[channel];
                }
            }
        }
    }

    /// Copies the patch at a position to `out`.
    #[inline]
    pub(super) fn copy_patch(&self, row: usize, column: usize, out: &mut [f64]) {
        let channels = self.levels.centers.len();
        let width = self.layout.columns.patch * channels;
        for (i, line) in out.chunks_exact_mut(width).enumerate() {
            line.copy_from_slice(&self.entries.row(row + i)[column * channels..][..width]);
        }
    }
}
