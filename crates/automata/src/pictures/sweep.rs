//! Contraction cell by cell. Before a cell the state is `[north, rest, west]`, and after it
//! `[rest, south, east]`: the indices go round, so that the next cell finds its own at the two
//! ends.

use polyad_tensor_core::{MatrixMut, MatrixRef, memory, parallel, vector};

use super::Picture;
use super::tiles::{Place, Tiles};
use crate::circles::magnitude::{Magnitude, rescale};
use crate::{Error, Result};

/// Pictures that need more entries than this are taken one at a time, and their products threaded.
const SHARED_ENTRIES: usize = 1 << 20;

/// What sweeping a picture takes.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    entries: usize,
    flops: usize,
}

impl Cost {
    /// Refuses a picture whose states, all of them if they are to be kept, do not fit in memory.
    pub(super) fn of(picture: &Picture, states: usize, keep: bool) -> Result<Self> {
        let height = picture.height();
        let width = picture.width();
        let cells = picture.cells().len();
        let indices = height.min(width) + 1;
        let state = (states as f64).powf(indices as f64);
        let entries = state * (2 + if keep { cells } else { 0 }) as f64;
        match memory::checked_len::<f64>(&[entries as usize]) {
            Ok(entries) => Ok(Self {
                entries,
                flops: (state * states as f64 * cells as f64) as usize,
            }),
            Err(_) => Err(Error::PictureTooWide {
                height,
                width,
                states,
                indices,
                bytes: entries * size_of::<f64>() as f64,
            }),
        }
    }

    pub(super) fn max(self, other: Self) -> Self {
        Self {
            entries: self.entries.max(other.entries),
            flops: self.flops.max(other.flops),
        }
    }

    /// How many such pictures make a task.
    pub(super) fn grain(self) -> usize {
        if self.entries > SHARED_ENTRIES {
            usize::MAX
        } else {
            parallel::grain(self.flops).max(8)
        }
    }
}

/// The colour and the place of each cell, in lines along the shorter side.
fn cells(picture: &Picture) -> impl DoubleEndedIterator<Item = (u32, Place)> {
    let height = picture.height();
    let width = picture.width();
    let mirrored = width > height;
    let lines = height.max(width);
    let length = height.min(width);
    (0..height * width).map(move |cell| {
        let line = cell / length;
        let at = cell % length;
        let closed = [line == 0, at + 1 == length, line + 1 == lines, at == 0];
        (
            picture.cells()[if mirrored { at * width + line } else { cell }],
            Place { closed, mirrored },
        )
    })
}

/// Buffers that serve one picture after another.
pub(super) struct Sweep {
    keep: bool,
    state: Vec<f64>,
    /// The state before each cell as `[rest, north, west]`, or only before the last.
    inputs: Vec<f64>,
    /// The power of two that the state was divided by after each cell, if states are kept.
    shifts: Vec<f64>,
}

impl Sweep {
    /// With `keep`, [`backward`](Self::backward) may follow each [`forward`](Self::forward).
    pub(super) fn keeping(keep: bool) -> Self {
        Self {
            keep,
            state: Vec::new(),
            inputs: Vec::new(),
            shifts: Vec::new(),
        }
    }

    /// The value of a picture whose colours and [`Cost`] were checked.
    pub(super) fn forward(&mut self, tiles: &Tiles, picture: &Picture) -> Result<Magnitude> {
        let Self {
            keep,
            state,
            inputs,
            shifts,
        } = self;
        state.clear();
        state.push(1.0);
        shifts.clear();
        let mut exponent = 0.0;
        let mut start = 0;
        for (colour, place) in cells(picture) {
            let [north, east, south, west] = place.sizes(tiles.states());
            let len = state.len();
            let rest = len / (north * west);
            inputs.resize(start + len, 0.0);
            swap_modes(state, &mut inputs[start..], north, rest, west);
            state.resize(rest * south * east, 0.0);
            MatrixMut::new(rest, south * east, state)?.assign_product(
                MatrixRef::new(rest, north * west, &inputs[start..])?,
                tiles.matrix(colour, place)?,
            );
            let shift = rescale(state);
            exponent += shift;
            if *keep {
                shifts.push(shift);
                start += len;
            }
        }
        Ok(Magnitude {
            mantissa: state[0],
            exponent,
        })
    }

    /// Adds `factor` times the slopes of the last value in the closed tiles.
    pub(super) fn backward(
        &mut self,
        tiles: &Tiles,
        picture: &Picture,
        factor: f64,
        slopes: &mut [f64],
    ) -> Result<()> {
        let Self {
            state: adjoint,
            inputs,
            shifts,
            ..
        } = self;
        adjoint[0] = Magnitude {
            mantissa: factor,
            exponent: shifts.iter().sum(),
        }
        .value();
        for ((colour, place), &shift) in cells(picture).rev().zip(shifts.iter().rev()) {
            let [north, east, south, west] = place.sizes(tiles.states());
            let rest = adjoint.len() / (south * east);
            let start = inputs.len() - rest * north * west;
            if shift != 0.0 {
                vector::scale(adjoint, (-shift).exp2());
            }
            let input = &mut inputs[start..];
            let after = MatrixRef::new(rest, south * east, adjoint)?;
            tiles.slopes(slopes, colour, place)?.add_product(
                1.0,
                MatrixRef::new(rest, north * west, input)?.t(),
                after,
            );
            // The input has served, and makes room for its own adjoint.
            MatrixMut::new(rest, north * west, input)?
                .assign_product(after, tiles.matrix(colour, place)?.t());
            adjoint.resize(input.len(), 0.0);
            swap_modes(input, adjoint, rest, north, west);
            inputs.truncate(start);
        }
        Ok(())
    }
}

/// Copies `[first, second, run]` to `[second, first, run]`. Short runs get a loop of constant
/// length.
fn swap_modes(from: &[f64], to: &mut [f64], first: usize, second: usize, run: usize) {
    #[inline(always)]
    fn copy(from: &[f64], to: &mut [f64], first: usize, second: usize, run: usize) {
        for i in 0..first {
            for j in 0..second {
                to[(j * first + i) * run..][..run]
                    .copy_from_slice(&from[(i * second + j) * run..][..run]);
            }
        }
    }
    match run {
        _ if first == 1 || second == 1 => to.copy_from_slice(from),
        1 => copy(from, to, first, second, 1),
        2 => copy(from, to, first, second, 2),
        3 => copy(from, to, first, second, 3),
        4 => copy(from, to, first, second, 4),
        _ => copy(from, to, first, second, run),
    }
}
