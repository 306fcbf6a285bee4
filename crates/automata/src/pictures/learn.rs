//! Learning the tiles from pictures with values.

use std::ops::Range;

use polyad_optim::{Adam, Weights};
use polyad_tensor_core::{Matrix, Observer, Random, Stop, memory, parallel, vector};

use super::sweep::{Cost, Sweep};
use super::tiles::Tiles;
use super::{Picture, PictureModel};
use crate::circles::targets::check_targets;
use crate::error::check_parameter;
use crate::{Error, Result};

/// The deviation of the first weights.
const DEVIATION: f64 = 0.1;
const MAX_GRADIENT: f64 = 1.0;

/// A learnt [`PictureModel`], and what the fit found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PictureFit {
    /// The model, with a tile for each colour up to the highest in the pictures.
    pub model: PictureModel,
    /// The root mean square error on the training pictures.
    pub rmse: f64,
    /// The number of batches that were trained on.
    pub steps: usize,
    /// Always the limit on steps, because training runs to the end of the learning rate's schedule.
    pub stop: Stop,
}

/// The parameters of learning by Adam on the squared error. Start from [`PictureModel::params`].
///
/// The borders are the first unit vector, and the tiles start near the constant function 1, so the
/// values should be of that order. To predict larger pictures, train on several sizes: one size
/// leaves open how the value grows.
///
/// ```
/// use polyad_automata::{Picture, PictureModel};
///
/// // Each cell of colour 1 halves the value.
/// let pictures = (0..16)
///     .map(|bits| Picture::new(2, 2, (0..4).map(|i| bits >> i & 1).collect()))
///     .collect::<Result<Vec<_>, _>>()?;
/// let values = Vec::from_iter((0..16u32).map(|bits| 0.5f64.powi(bits.count_ones() as i32)));
/// let fit = PictureModel::params()
///     .states(1)
///     .max_steps(500)
///     .fit(&pictures, &values)?;
/// assert!((fit.model.value(&Picture::new(1, 3, vec![1; 3])?)? - 0.125).abs() < 1e-3);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct PictureParams {
    states: usize,
    max_steps: usize,
    batch_size: usize,
    learning_rate: f64,
    seed: u64,
    observer: Observer,
}

impl Default for PictureParams {
    fn default() -> Self {
        Self {
            states: 4,
            max_steps: 2000,
            batch_size: 32,
            learning_rate: 0.01,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl PictureParams {
    /// The number of states on each edge between neighbouring cells. Default: 4.
    pub fn states(self, states: usize) -> Self {
        Self { states, ..self }
    }

    /// The number of batches. Default: 2000.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// The number of pictures in a batch. A smaller training set makes one batch. Default: 32.
    pub fn batch_size(self, batch_size: usize) -> Self {
        Self { batch_size, ..self }
    }

    /// Adam's learning rate, which falls linearly to 0 over the second half of the steps. Default:
    /// 0.01.
    pub fn learning_rate(self, learning_rate: f64) -> Self {
        Self {
            learning_rate,
            ..self
        }
    }

    /// The seed of the first weights and of the batches. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees each batch's error, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Learns the function from `pictures` and one value for each. The pictures may differ in size.
    ///
    /// # Errors
    /// No pictures, or not one finite value for each; a parameter that is not positive;
    /// [`Error::PictureTooWide`]; values far from 1 in size; cancellation.
    pub fn fit(&self, pictures: &[Picture], values: &[f64]) -> Result<PictureFit> {
        for (name, count) in [
            ("the number of states", self.states),
            ("the number of steps", self.max_steps),
            ("the size of a batch", self.batch_size),
        ] {
            check_parameter(name, count as f64, count > 0, "at least 1")?;
        }
        check_parameter(
            "the learning rate",
            self.learning_rate,
            self.learning_rate > 0.0,
            "positive",
        )?;
        check_targets(values, pictures.len(), "pictures")?;
        // Adam's steps have a fixed length, and start from a model whose values are near 1.
        let size = values
            .iter()
            .fold(0.0, |size: f64, value| size.max(value.abs()));
        if size > 0.0 && !(1e-6..=1e12).contains(&size) {
            return Err(Error::Unsupported(
                "the largest value must be from 1e-6 to 1e12 in size; scale the values to about 1",
            ));
        }
        let n = self.states;
        let cost = pictures.iter().try_fold(Cost::default(), |cost, picture| {
            Ok::<_, Error>(cost.max(Cost::of(picture, n, true)?))
        })?;
        let colours = pictures.iter().map(Picture::last_colour).fold(0, u32::max) as usize + 1;
        // The weights, Adam's means, and the closed tiles with their slopes.
        memory::checked_len::<[f64; 16]>(&[colours, n + 1, n + 1, n + 1, n + 1])?;

        let mut random = Random::new(self.seed);
        let mut weights = Matrix::from_fn(colours, n.pow(4), |_, entry| {
            if entry == 0 {
                1.0
            } else {
                DEVIATION * random.normal()
            }
        })?;
        let borders = Matrix::from_fn(4, n, |_, state| f64::from(state == 0))?;
        let mut tiles = Tiles::new(weights.as_slice(), &borders)?;
        let mut gradient = weights.zeroed();
        let mut adam = Adam::new(self.learning_rate).clip(MAX_GRADIENT);
        let mut order = Vec::from_iter(0..pictures.len());
        let size = self.batch_size.min(pictures.len());
        for step in 0..self.max_steps {
            let turn = step % (pictures.len() / size);
            if turn == 0 {
                random.shuffle(&mut order);
            }
            let batch = &order[turn * size..][..size];
            let differentiate = |piece: Range<usize>| {
                let mut sweep = Sweep::keeping(true);
                let mut slopes = tiles.zeros()?;
                let mut loss = 0.0;
                for &index in &batch[piece] {
                    let residual = sweep.forward(&tiles, &pictures[index])?.value() - values[index];
                    sweep.backward(
                        &tiles,
                        &pictures[index],
                        2.0 * residual / size as f64,
                        &mut slopes,
                    )?;
                    loss += residual * residual / size as f64;
                }
                Ok::<_, Error>((loss, slopes))
            };
            let (loss, slopes) = parallel::reduce(size, cost.grain(), differentiate, |a, b| {
                let (loss, mut slopes) = a?;
                let (more, others) = b?;
                vector::add_scaled(&mut slopes, 1.0, &others);
                Ok((loss + more, slopes))
            })?;
            if !loss.is_finite() {
                return Err(Error::Unsupported(
                    "the squared error overflows; scale the values to about 1, lower the learning \
                     rate, or use smaller pictures",
                ));
            }
            self.observer
                .report("Adam", step, self.max_steps, Some(loss.sqrt()))?;
            tiles.open(&slopes, gradient.as_mut_slice());
            adam.set_rate(
                self.learning_rate * (2.0 - 2.0 * step as f64 / self.max_steps as f64).min(1.0),
            );
            adam.step(&mut weights, &mut gradient);
            tiles.assign(weights.as_slice());
        }
        let model = PictureModel::new(weights.into_tensor(&[colours, n, n, n, n])?, borders)?;
        Ok(PictureFit {
            rmse: model.score(pictures, values)?,
            model,
            steps: self.max_steps,
            stop: Stop::Limit,
        })
    }
}
