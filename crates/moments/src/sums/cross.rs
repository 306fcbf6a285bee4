use polyad_tensor_core::passes::{Statistics, Update};
use polyad_tensor_core::{Matrix, MatrixRef, Tensor, memory, record, vector};

use super::powers;
use crate::error::{check_model, check_order, check_parameter};
use crate::{Error, Labels, Projection, Result, samples};

/// The moments `E[y ⊗ (x − μ)^⊗m]` of labelled samples that come in batches, for `m` up to 4,
/// together with the moments of `x` alone.
///
/// ```
/// use polyad_moments::{CrossMoments, tensor_core::MatrixRef};
///
/// let mut sums = CrossMoments::new(2)?;
/// sums.update(
///     MatrixRef::new(4, 1, &[1.0, 3.0, 0.0, 4.0])?,
///     &[0u32, 0, 1, 1][..],
/// )?;
/// // Class 1 lies further from the mean.
/// assert_eq!(sums.cross(2)?.as_slice(), [0.5, 2.0]);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct CrossMoments {
    order: usize,
    projection: Option<Projection>,
    count: u64,
    /// Close to the mean.
    center: Vec<f64>,
    /// `Σ (1, y) ⊗ (1, x − center)^⊗order`, which holds all lower orders too. Empty without
    /// samples.
    sums: Vec<f64>,
}

record!(
    CrossMoments {
        order: usize,
        projection: Option<Projection>,
        count: u64,
        center: Vec<f64>,
        sums: Vec<f64>,
    }
    => |order, projection, count, center, sums| {
        CrossMoments {
            order,
            projection,
            count,
            center,
            sums,
        }
        .checked()
    }
);

impl CrossMoments {
    /// Empty sums for the moments up to `order`.
    ///
    /// # Errors
    /// An order that is not from 1 to 4.
    pub fn new(order: usize) -> Result<Self> {
        check_order(order, 4)?;
        Ok(Self {
            order,
            projection: None,
            count: 0,
            center: Vec::new(),
            sums: Vec::new(),
        })
    }

    /// Empty sums that apply `projection` to each sample before they add it.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn projected(order: usize, projection: Projection) -> Result<Self> {
        Ok(Self {
            projection: Some(projection),
            ..Self::new(order)?
        })
    }

    fn checked(self) -> Result<Self> {
        check_order(self.order, 4)?;
        let block = memory::checked_len::<f64>(&vec![self.center.len() + 1; self.order])?;
        let is_empty = self.count == 0;
        let fits = is_empty
            || self
                .projection
                .as_ref()
                .is_none_or(|map| map.outputs() == self.center.len());
        let valid = fits
            && self.sums.len().is_multiple_of(block)
            && is_empty == self.sums.is_empty()
            && is_empty == self.center.is_empty();
        check_model("moments", valid, &[&self.center, &self.sums]).map(|()| self)
    }

    /// Adds the rows of `x` with their labels. Later batches may bring new classes.
    ///
    /// # Errors
    /// As [`Moments::update`](crate::Moments::update); not one label for each row; labels whose
    /// length differs from earlier ones.
    pub fn update<'a>(&mut self, x: MatrixRef<'_>, y: impl Into<Labels<'a>>) -> Result<()> {
        self.add(x, Some(y.into()))
    }

    pub(super) fn add(&mut self, x: MatrixRef<'_>, y: Option<Labels<'_>>) -> Result<()> {
        let probes = samples::take(x, &samples::spread(x.rows(), 64))?;
        samples::check_part(probes.view(), x)?;
        samples::check_columns(
            "samples",
            self.projection
                .as_ref()
                .map_or(x.cols(), Projection::inputs),
            x.cols(),
        )?;
        y.map(|y| y.check(x.rows())).transpose()?;
        let outputs = y.map_or(Ok(0), |y| {
            y.outputs((self.count > 0).then(|| self.outputs()))
        })?;
        let image = |x: MatrixRef<'_>| {
            self.projection
                .as_ref()
                .map_or_else(|| x.try_to_matrix(), |map| map.apply(x))
        };
        // Measured from one of them, a constant column has exactly no spread.
        let some = image(probes.view())?;
        let mut center = some.row(0).to_vec();
        vector::add_scaled(
            &mut center,
            1.0 / some.rows() as f64,
            &samples::column_sums(&samples::shifted(some.view(), some.row(0))?),
        );

        let size = center.len() + 1;
        memory::checked_len::<[f64; 4]>(&[&[outputs + 1][..], &vec![size; self.order]].concat())?;
        let [packed] = samples::sum(
            x.rows(),
            [powers::packed_shape(size, self.order, outputs + 1)],
            |rows, [packed]| {
                let panel = x.row_range(rows.clone());
                samples::check_part(panel, x)?;
                let z = match &self.projection {
                    Some(map) => after_ones(map.apply(panel)?.view(), &center)?,
                    None => after_ones(panel, &center)?,
                };
                let labels =
                    y.map_or(Ok(Matrix::zeros(rows.len(), 0)?), |y| y.rows(rows, outputs))?;
                Ok::<_, Error>(powers::add(
                    packed,
                    &z,
                    &samples::with_ones(&labels)?,
                    self.order,
                )?)
            },
        )?;
        let sums = powers::unpack(&packed, size, self.order)?.into_vec();
        self.absorb(Self {
            order: self.order,
            projection: None,
            count: x.rows() as u64,
            center,
            sums,
        })
    }

    /// Adds the samples of `other`. An output that one of the two lacks, such as a class that it
    /// did not see, counts as 0 for its samples.
    ///
    /// # Errors
    /// Sums that differ in their order, projection or number of columns.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if (self.order, &self.projection) != (other.order, &other.projection) {
            return Err(Error::Unsupported(
                "the moments are of different orders or projections",
            ));
        }
        if other.count == 0 {
            Ok(())
        } else {
            self.absorb(other.clone())
        }
    }

    fn absorb(&mut self, mut other: Self) -> Result<()> {
        let count = self.count.saturating_add(other.count);
        let mut center = other.mean()?;
        if self.count > 0 {
            samples::check_columns("samples", self.center.len(), center.len())?;
            let share = self.count as f64 / count as f64;
            center
                .iter_mut()
                .zip(self.mean()?)
                .for_each(|(center, own)| *center += share * (own - *center));
        }
        other.recenter(center);
        if self.count > 0 {
            let mut own = self.clone();
            own.recenter(other.center.clone());
            other.sums.resize(other.sums.len().max(own.sums.len()), 0.0);
            vector::add_scaled(&mut other.sums[..own.sums.len()], 1.0, &own.sums);
        }
        samples::check_range(&other.sums)?;
        (self.count, self.center, self.sums) = (count, other.center, other.sums);
        Ok(())
    }

    /// Along each mode, index `i` gains the shift of coordinate `i` times index 0.
    fn recenter(&mut self, center: Vec<f64>) {
        let size = center.len() + 1;
        for run in (0..self.order).map(|mode| size.pow(mode as u32)) {
            for slab in self.sums.chunks_exact_mut(run * size) {
                let (ones, rest) = slab.split_at_mut(run);
                for (entries, (old, new)) in rest
                    .chunks_exact_mut(run)
                    .zip(self.center.iter().zip(&center))
                {
                    entries
                        .iter_mut()
                        .zip(&*ones)
                        .for_each(|(entry, one)| *entry += (old - new) * one);
                }
            }
        }
        self.center = center;
    }

    pub(super) fn without_labels(&self) -> Self {
        Self {
            sums: self.sums[..self.sums.len() / (self.outputs() + 1)].to_vec(),
            center: self.center.clone(),
            projection: self.projection.clone(),
            ..*self
        }
    }

    /// The number of samples.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The length of a label, or the number of classes.
    pub fn outputs(&self) -> usize {
        (self.sums.len() / (self.center.len() + 1).pow(self.order as u32)).saturating_sub(1)
    }

    /// The mean `μ` of the samples.
    ///
    /// # Errors
    /// No samples.
    pub fn mean(&self) -> Result<Vec<f64>> {
        let sums = self.sums.get(1..).ok_or(Error::NoSamples)?;
        Ok(self
            .center
            .iter()
            .zip(sums)
            .map(|(center, sum)| center + sum / self.count as f64)
            .collect())
    }

    /// The mean of `(x − μ)^⊗order`.
    ///
    /// # Errors
    /// No samples; an order above that of the sums.
    pub fn central(&self, order: usize) -> Result<Tensor> {
        let moment = self.part(0..1, order)?;
        Ok(moment.reshape(&vec![self.center.len(); order])?)
    }

    /// The mean of `y ⊗ (x − μ)^⊗order`. Order 0 gives the mean label.
    ///
    /// # Errors
    /// As [`central`](Self::central).
    pub fn cross(&self, order: usize) -> Result<Tensor> {
        self.part(1..self.outputs() + 1, order)
    }

    fn part(&self, blocks: std::ops::Range<usize>, order: usize) -> Result<Tensor> {
        check_parameter(
            "the order",
            order as f64,
            order <= self.order,
            "at most that of the sums",
        )?;
        if self.count == 0 {
            return Err(Error::NoSamples);
        }
        let size = self.center.len() + 1;
        Ok(Tensor::from_fn(
            &[&[blocks.len()][..], &vec![size - 1; order]].concat(),
            |index| {
                let block = (blocks.start + index[0]) * size.pow(self.order as u32);
                self.sums[block + index[1..].iter().fold(0, |place, i| place * size + i + 1)]
                    / self.count as f64
            },
        )?)
    }
}

impl Statistics for CrossMoments {
    type Error = Error;

    fn merge(&mut self, other: &Self) -> Result<()> {
        Self::merge(self, other)
    }
}

impl Update<(MatrixRef<'_>, Labels<'_>)> for CrossMoments {
    fn update(&mut self, (x, y): (MatrixRef<'_>, Labels<'_>)) -> Result<()> {
        Self::update(self, x, y)
    }
}

/// The `rows` less `center`, after a first column of ones.
fn after_ones(rows: MatrixRef<'_>, center: &[f64]) -> Result<Matrix> {
    let Some(entries) = rows.as_tensor()?.as_slice() else {
        return Ok(samples::with_ones(&samples::shifted(rows, center)?)?);
    };
    let mut result = Vec::new();
    memory::reserve(&mut result, entries.len() + rows.rows())?;
    for row in entries.chunks_exact(rows.cols()) {
        result.push(1.0);
        result.extend(row.iter().zip(center).map(|(entry, center)| entry - center));
    }
    Ok(Matrix::from_vec(rows.rows(), rows.cols() + 1, result)?)
}
