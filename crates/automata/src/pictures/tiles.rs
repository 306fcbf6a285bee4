//! The tiles as matrices, with the sides that lie on the border closed.

use polyad_tensor_core::{Matrix, MatrixMut, MatrixRef, memory};

use crate::Result;

/// How a cell lies in a sweep, whose lines run from west to east and follow each other southwards.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// Whether its north, east, south and west sides are on the border.
    pub closed: [bool; 4],
    /// Whether the sweep sees the picture mirrored in its diagonal, which swaps north with west and
    /// south with east.
    pub mirrored: bool,
}

const PLACES: usize = 32;

impl Place {
    fn numbered(number: usize) -> Self {
        Self {
            closed: std::array::from_fn(|side| number >> side & 1 == 1),
            mirrored: number >= PLACES / 2,
        }
    }

    fn number(self) -> usize {
        self.closed
            .iter()
            .rev()
            .fold(usize::from(self.mirrored), |number, &closed| {
                2 * number + usize::from(closed)
            })
    }

    /// The sizes of the north, east, south and west indices.
    pub(super) fn sizes(self, states: usize) -> [usize; 4] {
        self.closed.map(|closed| if closed { 1 } else { states })
    }
}

/// Entry `from` of a tile adds to entry `to` of its closed forms, times `weight`.
struct Term {
    from: usize,
    to: usize,
    weight: f64,
}

/// For each colour and each place, the matrix from `(north, west)` to `(south, east)`.
pub(super) struct Tiles {
    states: usize,
    terms: Vec<Term>,
    /// Where each place starts among the entries of one colour, and where the last ends.
    starts: [usize; PLACES + 1],
    entries: Vec<f64>,
}

impl Tiles {
    pub(super) fn new(tiles: &[f64], borders: &Matrix) -> Result<Self> {
        let n = borders.cols();
        memory::checked_len::<[Term; PLACES]>(&[n; 4])?;
        let mut terms = Vec::new();
        let mut starts = [0; PLACES + 1];
        for (number, place) in (0..PLACES).map(Place::numbered).enumerate() {
            let sizes = place.sizes(n);
            starts[number + 1] = starts[number] + sizes.iter().product::<usize>();
            for from in 0..n.pow(4) {
                let index = [
                    from / (n * n * n),
                    from / (n * n) % n,
                    from / n % n,
                    from % n,
                ];
                let mut to = 0;
                let mut weight = 1.0;
                for side in [0, 3, 2, 1] {
                    let original = if place.mirrored { 3 - side } else { side };
                    if place.closed[side] {
                        weight *= borders[[original, index[original]]];
                    } else {
                        to = to * n + index[original];
                    }
                }
                if weight != 0.0 {
                    terms.push(Term {
                        from,
                        to: starts[number] + to,
                        weight,
                    });
                }
            }
        }
        let entries = memory::zeros(&[tiles.len() / n.pow(4), starts[PLACES]])?;
        let mut closed = Self {
            states: n,
            terms,
            starts,
            entries,
        };
        closed.assign(tiles);
        Ok(closed)
    }

    pub(super) fn states(&self) -> usize {
        self.states
    }

    /// Takes new weights for the same colours.
    pub(super) fn assign(&mut self, tiles: &[f64]) {
        self.entries.fill(0.0);
        for (closed, tile) in self
            .entries
            .chunks_mut(self.starts[PLACES])
            .zip(tiles.chunks(self.states.pow(4)))
        {
            self.terms
                .iter()
                .for_each(|term| closed[term.to] += term.weight * tile[term.from]);
        }
    }

    /// Room for a slope in each entry of the closed forms.
    pub(super) fn zeros(&self) -> Result<Vec<f64>> {
        Ok(memory::zeros(&[self.entries.len()])?)
    }

    /// Adds what `slopes` in the closed forms amount to in the tiles.
    pub(super) fn open(&self, slopes: &[f64], gradient: &mut [f64]) {
        for (closed, tile) in slopes
            .chunks(self.starts[PLACES])
            .zip(gradient.chunks_mut(self.states.pow(4)))
        {
            self.terms
                .iter()
                .for_each(|term| tile[term.from] += term.weight * closed[term.to]);
        }
    }

    pub(super) fn matrix(&self, colour: u32, place: Place) -> Result<MatrixRef<'_>> {
        let (start, rows, cols) = self.locate(colour, place);
        Ok(MatrixRef::new(
            rows,
            cols,
            &self.entries[start..][..rows * cols],
        )?)
    }

    /// The part of `slopes` that belongs to a [`matrix`](Self::matrix).
    pub(super) fn slopes<'a>(
        &self,
        slopes: &'a mut [f64],
        colour: u32,
        place: Place,
    ) -> Result<MatrixMut<'a>> {
        let (start, rows, cols) = self.locate(colour, place);
        Ok(MatrixMut::new(
            rows,
            cols,
            &mut slopes[start..][..rows * cols],
        )?)
    }

    fn locate(&self, colour: u32, place: Place) -> (usize, usize, usize) {
        let [north, east, south, west] = place.sizes(self.states);
        (
            colour as usize * self.starts[PLACES] + self.starts[place.number()],
            north * west,
            south * east,
        )
    }
}
