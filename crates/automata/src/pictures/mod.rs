//! Weighted models on pictures.

mod learn;
mod picture;
mod sweep;
mod tiles;

use polyad_tensor_core::{Matrix, Tensor, parallel, record};

pub use self::learn::{PictureFit, PictureParams};
pub use self::picture::Picture;
use self::sweep::{Cost, Sweep};
use self::tiles::Tiles;
use crate::circles::magnitude::Magnitude;
use crate::circles::targets::{check_targets, rmse};
use crate::{Error, Gwm, Result};

/// A function on pictures of every size. Each cell holds the tile
/// `T[colour, north, east, south, west]`, neighbours share the index between them, a vector for
/// each side closes the indices on the border, and the value is the sum over all indices.
///
/// Cells are absorbed in lines along the shorter side. With `s` cells to a line, the state has
/// `states^(s + 1)` entries, and a cell takes `2·states^(s + 3)` flops.
///
/// ```
/// use polyad_automata::{
///     Picture, PictureModel,
///     tensor_core::{Matrix, Tensor},
/// };
///
/// // A domino leaves each cell by exactly one side, and never crosses the border.
/// let tiles = Tensor::from_fn(&[1, 2, 2, 2, 2], |i| {
///     f64::from(i.iter().sum::<usize>() == 1)
/// })?;
/// let dominoes =
///     PictureModel::new(tiles, Matrix::from_fn(4, 2, |_, state| [1.0, 0.0][state])?)?;
/// assert_eq!(
///     dominoes.value(&Picture::new(8, 8, vec![0; 64])?)?,
///     12_988_816.0
/// );
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct PictureModel {
    tiles: Tensor,
    borders: Matrix,
}

record!(PictureModel { tiles: Tensor, borders: Matrix } => PictureModel::new);

impl PictureModel {
    /// Joins `tiles`, of shape `colours × n × n × n × n`, and `borders`, whose four rows of length
    /// `n` close the north, east, south and west sides.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] if the shapes are others, or a number is not finite.
    pub fn new(tiles: Tensor, borders: Matrix) -> Result<Self> {
        let reason = if borders.rows() != 4 || tiles.shape().get(1..) != Some(&[borders.cols(); 4])
        {
            "it needs tiles of shape colours x n x n x n x n, and borders of shape 4 x n"
        } else if !borders.is_finite() || tiles.view().check_finite().is_err() {
            "a weight is not finite"
        } else {
            return Ok(Self { tiles, borders });
        };
        Err(Error::InvalidModel {
            what: "a model on pictures",
            reason,
        })
    }

    /// The default parameters of learning from values.
    pub fn params() -> PictureParams {
        PictureParams::default()
    }

    /// The number of states on each edge between neighbouring cells.
    pub fn states(&self) -> usize {
        self.borders.cols()
    }

    /// The number of colours.
    pub fn colours(&self) -> usize {
        self.tiles.shape()[0]
    }

    /// The tiles `T[colour, north, east, south, west]`.
    pub fn tiles(&self) -> &Tensor {
        &self.tiles
    }

    /// The vectors of the north, east, south and west sides, as rows.
    pub fn borders(&self) -> &Matrix {
        &self.borders
    }

    /// The value of `picture`, which for a large one may round to 0 or infinity;
    /// [`log_value`](Self::log_value) does not.
    ///
    /// # Errors
    /// A colour without a tile; [`Error::PictureTooWide`]; weights so large that one step
    /// overflows.
    pub fn value(&self, picture: &Picture) -> Result<f64> {
        self.contract(picture).map(Magnitude::value)
    }

    /// The sign of the value, as −1, 0 or 1, and the natural log of its magnitude.
    ///
    /// # Errors
    /// As [`value`](Self::value).
    pub fn log_value(&self, picture: &Picture) -> Result<(f64, f64)> {
        self.contract(picture).map(Magnitude::log_value)
    }

    /// The value of `picture`, and its gradient with respect to the tiles. Takes three times the
    /// flops of the value alone, and keeps the state at every cell in memory.
    ///
    /// # Errors
    /// As [`value`](Self::value); a value or a slope beyond the range of `f64`.
    pub fn gradient(&self, picture: &Picture) -> Result<(f64, Tensor)> {
        self.check(picture, true)?;
        let tiles = self.closed()?;
        let mut sweep = Sweep::keeping(true);
        let value = sweep
            .forward(&tiles, picture)?
            .checked()?
            .prediction("picture", 0)?;
        let mut slopes = tiles.zeros()?;
        let mut gradient = Tensor::zeros(self.tiles.shape())?;
        sweep.backward(&tiles, picture, 1.0, &mut slopes)?;
        tiles.open(&slopes, gradient.as_mut_slice());
        gradient.view().check_finite()?;
        Ok((value, gradient))
    }

    /// The value of each picture.
    ///
    /// # Errors
    /// As [`value`](Self::value), before any is contracted; a value beyond the range of `f64`.
    pub fn predict(&self, pictures: &[Picture]) -> Result<Vec<f64>> {
        let cost = pictures.iter().try_fold(Cost::default(), |cost, picture| {
            Ok::<_, Error>(cost.max(self.check(picture, false)?))
        })?;
        let tiles = self.closed()?;
        let predict = |piece: std::ops::Range<usize>| {
            let mut sweep = Sweep::keeping(false);
            piece
                .map(|index| {
                    sweep
                        .forward(&tiles, &pictures[index])?
                        .checked()?
                        .prediction("picture", index)
                })
                .collect::<Result<Vec<_>>>()
        };
        parallel::reduce(pictures.len(), cost.grain(), predict, |a, b| {
            Ok([a?, b?].concat())
        })
    }

    /// The root mean square error on `pictures`.
    ///
    /// # Errors
    /// As [`predict`](Self::predict); no pictures, or not one finite value for each.
    pub fn score(&self, pictures: &[Picture], values: &[f64]) -> Result<f64> {
        check_targets(values, pictures.len(), "pictures")?;
        Ok(rmse(&self.predict(pictures)?, values))
    }

    /// The model that gives [`Graph::grid`](crate::Graph::grid), with the colours as its alphabet,
    /// the value of the picture.
    ///
    /// # Errors
    /// Lack of memory.
    pub fn to_gwm(&self) -> Result<Gwm> {
        let n = self.states();
        let tiles = self
            .tiles
            .as_slice()
            .chunks(n.pow(4))
            .map(|tile| Tensor::from_vec(&[n; 4], tile.to_vec()));
        let borders = self
            .borders
            .iter_rows()
            .map(|border| Tensor::from_vec(&[n], border.to_vec()));
        Gwm::new(tiles.chain(borders).collect::<Result<_, _>>()?)
    }

    fn contract(&self, picture: &Picture) -> Result<Magnitude> {
        self.check(picture, false)?;
        Sweep::keeping(false)
            .forward(&self.closed()?, picture)?
            .checked()
    }

    fn closed(&self) -> Result<Tiles> {
        Tiles::new(self.tiles.as_slice(), &self.borders)
    }

    fn check(&self, picture: &Picture, keep: bool) -> Result<Cost> {
        match (picture.last_colour(), self.colours()) {
            (colour, colours) if colour as usize >= colours => {
                Err(Error::UnknownColour { colour, colours })
            }
            _ => Cost::of(picture, self.states(), keep),
        }
    }
}
