//! A sparse tensor that is compressed in some modes, and stays sparse in the others.
//!
//! Each combination of indices that is in use in the modes without a factor has one dense *row*,
//! as wide as the product of the ranks. The rows are made block by block, and are kept only if they
//! are few.

use std::borrow::Cow;
use std::ops::Range;

use polyad_tensor_core::parallel::{for_rows, grain};
use polyad_tensor_core::{
    CompressedRows, Matrix, MatrixRef, Real, Repeats, SparseTensor, Tensor, memory, vector,
};

use crate::Result;
use crate::basis::Gram;

/// The numbers in a block of rows, and in all the blocks that are kept.
const BLOCK: usize = 1 << 21;
const KEPT: usize = 1 << 25;
/// Up to this many rows, a fibre is cheaper by their inner products than by matrix products.
const SHORT_FIBRE: usize = 8;

/// For each mode, the `Iₙ × rₙ` factor by whose transpose it is multiplied, if any.
pub(crate) type Factors<'a, T> = [Option<MatrixRef<'a, T>>];

/// `x ×ₖ Uₖᵀ` over the modes `k` that have a factor, as a dense tensor.
pub(crate) fn compress<T: Real>(
    x: &SparseTensor<T>,
    factors: &Factors<'_, T>,
) -> Result<Tensor<T>> {
    let shape = compressed_shape(x.shape(), factors);
    let last = shortest_mode(x.shape());
    if let Some(factor) = factors[last].filter(|_| factors.iter().all(Option::is_some)) {
        let mut others = factors.to_vec();
        others[last] = None;
        let rows = Rows::new(x, &others, last)?;
        let mut core = Matrix::zeros(shape[last], rows.width)?;
        for block in rows.bands.iter().flatten() {
            let weights = gather(factor, &rows.indices(block))?;
            let values = rows.values(block)?;
            core.view_mut()
                .add_product(T::ONE, weights.t(), values.view());
        }
        return Ok(Tensor::fold(core.view(), last, &shape)?);
    }
    let mut dense = Tensor::zeros(&shape)?;
    let mode = factors.iter().rposition(Option::is_none).unwrap_or(0);
    let layout = Layout::new(&shape, factors);
    let rows = Rows::new(x, factors, mode)?;
    for block in rows.bands.iter().flatten() {
        for (&position, row) in block.leaders.iter().zip(rows.values(block)?.iter_rows()) {
            let slice = &mut dense.as_mut_slice()[layout.start(x, position as usize)..];
            for (&offset, &value) in layout.offsets.iter().zip(row) {
                slice[offset] = value;
            }
        }
    }
    Ok(dense)
}

/// The mode that is compressed last, when the entries have become dense.
pub(super) fn shortest_mode(shape: &[usize]) -> usize {
    let modes = 0..shape.len();
    modes.min_by_key(|&mode| shape[mode]).unwrap_or(0)
}

/// The values of `core ×ₖ Uₖ` at the stored entries of `x`, by position.
pub(crate) fn expand_at<T: Real>(
    x: &SparseTensor<T>,
    core: &Tensor<T>,
    factors: &Factors<'_, T>,
) -> Result<Vec<T>> {
    if let Some(factors) = factors.iter().copied().collect::<Option<Vec<_>>>() {
        return Ok(x.tucker_values(core.view(), &factors)?);
    }
    let layout = Layout::new(core.shape(), factors);
    let width = layout.offsets.len();
    let mut values = memory::zeros(&[x.entry_count()])?;
    for_rows(&mut values, 1, grain(2 * width), |positions, values| {
        let mut partial = Vec::with_capacity(width);
        for (position, value) in positions.zip(values) {
            let slice = &core.as_slice()[layout.start(x, position)..];
            partial.clear();
            partial.extend(layout.offsets.iter().map(|&offset| slice[offset]));
            for (factor, index) in factors.iter().zip(x.entry(position).indices()) {
                let Some(factor) = factor else { continue };
                let rest = partial.len() / factor.cols();
                let (sum, others) = partial.split_at_mut(rest);
                vector::scale(sum, factor[[index, 0]]);
                for (column, other) in (1..).zip(others.chunks_exact(rest)) {
                    vector::add_scaled(sum, factor[[index, column]], other);
                }
                partial.truncate(rest);
            }
            *value = partial[0];
        }
    });
    Ok(values)
}

/// `shape`, with the rank of each factor in place of its mode's size.
pub(crate) fn compressed_shape<T: Real>(shape: &[usize], factors: &Factors<'_, T>) -> Vec<usize> {
    let sizes = factors.iter().zip(shape);
    sizes
        .map(|(factor, &size)| factor.map_or(size, MatrixRef::cols))
        .collect()
}

/// Where the rows lie in a dense tensor of the compressed shape.
struct Layout {
    /// The stride of each mode that has no factor, and 0 for the others.
    strides: Vec<usize>,
    /// How far each number of a row is from its first.
    offsets: Vec<usize>,
}

impl Layout {
    fn new<T: Real>(shape: &[usize], factors: &Factors<'_, T>) -> Self {
        let mut strides = vec![0; shape.len()];
        let mut offsets = vec![0];
        for (mode, &size) in shape.iter().enumerate() {
            let stride = shape[mode + 1..].iter().product();
            if factors[mode].is_none() {
                strides[mode] = stride;
            } else {
                let along = |offset| (0..size).map(move |index| offset + index * stride);
                offsets = offsets.into_iter().flat_map(along).collect();
            }
        }
        Self { strides, offsets }
    }

    /// Where the row of the entry at `position` starts.
    fn start<T: Real>(&self, x: &SparseTensor<T>, position: usize) -> usize {
        let entry = x.entry(position);
        let steps = entry.indices().zip(&self.strides);
        steps.map(|(index, stride)| index * stride).sum()
    }
}

/// The rows, fibre by fibre along one mode that has no factor.
struct Rows<'a, T: Real> {
    x: &'a SparseTensor<T>,
    mode: usize,
    /// A stand-in for the mode that numbers a block's rows, and then the factors.
    factors: Vec<MatrixRef<'a, T>>,
    width: usize,
    /// A band is one block of whole fibres, or the blocks of one long fibre.
    bands: Vec<Vec<Block<T>>>,
}

struct Block<T: Real> {
    /// For each row, the position of one of its entries.
    leaders: Vec<u32>,
    /// The rows of each fibre.
    fibres: Vec<Range<usize>>,
    content: Content<T>,
}

enum Content<T: Real> {
    Rows(Matrix<T>),
    /// The entries, by their row and their indices in the modes that have a factor.
    Entries(SparseTensor<T>),
}

impl<'a, T: Real> Rows<'a, T> {
    fn new(x: &'a SparseTensor<T>, factors: &Factors<'a, T>, mode: usize) -> Result<Self> {
        let (compressed, mut free): (Vec<usize>, Vec<usize>) =
            (0..x.order()).partition(|&other| factors[other].is_some());
        free.retain(|&other| other != mode);
        let ranks = Vec::from_iter(factors.iter().flatten().map(|factor| factor.cols()));
        let width = memory::checked_len::<T>(&ranks)?;
        let unread = MatrixRef::from_row(&[]);
        let mut rows = Self {
            x,
            mode,
            factors: Vec::from_iter([Some(unread)].iter().chain(factors).flatten().copied()),
            width,
            bands: Vec::new(),
        };
        if free.is_empty() && x.shape()[mode].saturating_mul(width) <= KEPT {
            rows.bands.push(vec![rows.one_fibre(factors)?]);
            return Ok(rows);
        }

        let positions = sorted(x, &[&free[..], &[mode]].concat())?;
        let agree = |a: u32, b: u32, modes: &[usize]| {
            let [a, b] = [a, b].map(|position| x.entry(position as usize));
            modes.iter().all(|&mode| a.index(mode) == b.index(mode))
        };
        let height = (BLOCK / width).max(1);
        let mut kept = 0;
        let mut block = |fibres: &[Vec<&[u32]>]| {
            let mut block = rows.block(fibres, &compressed)?;
            kept += block.leaders.len() * width;
            if kept <= KEPT {
                block.content = Content::Rows(rows.values(&block)?.into_owned());
            }
            Result::Ok(block)
        };
        let mut bands = Vec::new();
        let mut waiting = Vec::new();
        let mut waiting_rows = 0;
        for fibre in positions.chunk_by(|&a, &b| agree(a, b, &free)) {
            let fibre = Vec::from_iter(fibre.chunk_by(|&a, &b| agree(a, b, &[mode])));
            if fibre.len() > height {
                let parts = fibre.chunks(height).map(|part| block(&[part.to_vec()]));
                bands.push(parts.collect::<Result<_>>()?);
                continue;
            }
            if waiting_rows + fibre.len() > height {
                bands.push(vec![block(&waiting)?]);
                waiting.clear();
                waiting_rows = 0;
            }
            waiting_rows += fibre.len();
            waiting.push(fibre);
        }
        if !waiting.is_empty() {
            bands.push(vec![block(&waiting)?]);
        }
        Ok(Self { bands, ..rows })
    }

    /// All the rows at once, where every other mode has a factor. This needs no copy of the
    /// entries.
    fn one_fibre(&self, factors: &Factors<'_, T>) -> Result<Block<T>> {
        let all = factors
            .iter()
            .map(|factor| factor.unwrap_or(self.factors[0]));
        let mut values = self.x.project_others(&Vec::from_iter(all), self.mode)?;
        let used = self.x.used(self.mode);
        if used.len() < values.rows() {
            values = gather(values.view(), used)?;
        }
        let groups = self.x.groups(self.mode)?;
        let leaders = used.iter().filter_map(|&index| groups.get(index).next());
        Ok(Block {
            leaders: leaders.map(|entry| entry.position as u32).collect(),
            fibres: std::iter::once(0..used.len()).collect(),
            content: Content::Rows(values),
        })
    }

    /// The block of `fibres`, each of which lists the positions of the entries of each of its rows.
    fn block(&self, fibres: &[Vec<&[u32]>], compressed: &[usize]) -> Result<Block<T>> {
        let mut leaders = Vec::new();
        let mut ranges = Vec::new();
        let mut coordinates = Vec::new();
        let mut values = Vec::new();
        for fibre in fibres {
            ranges.push(leaders.len()..leaders.len() + fibre.len());
            for row in fibre {
                for entry in row.iter().map(|&position| self.x.entry(position as usize)) {
                    coordinates.push(leaders.len());
                    coordinates.extend(compressed.iter().map(|&mode| entry.index(mode)));
                    values.push(entry.value);
                }
                leaders.push(row[0]);
            }
        }
        let mut shape = vec![leaders.len()];
        shape.extend(compressed.iter().map(|&mode| self.x.shape()[mode]));
        let entries = SparseTensor::new(&shape, &coordinates, &values, Repeats::Refuse)?;
        Ok(Block {
            leaders,
            fibres: ranges,
            content: Content::Entries(entries),
        })
    }

    fn values<'b>(&self, block: &'b Block<T>) -> Result<Cow<'b, Matrix<T>>> {
        Ok(match &block.content {
            Content::Rows(rows) => Cow::Borrowed(rows),
            Content::Entries(entries) => Cow::Owned(entries.project_others(&self.factors, 0)?),
        })
    }

    /// The index of each row of `block` along the mode.
    fn indices(&self, block: &Block<T>) -> Vec<usize> {
        let index = |&position: &u32| self.x.entry(position as usize).index(self.mode);
        block.leaders.iter().map(index).collect()
    }
}

/// The unfolding `Y` of `x ×ₖ Uₖᵀ` along a mode that has no factor.
pub(crate) struct Unfolding<'a, T: Real> {
    rows: Rows<'a, T>,
    trace: f64,
}

impl<'a, T: Real> Unfolding<'a, T> {
    pub(crate) fn new(
        x: &'a SparseTensor<T>,
        factors: &Factors<'a, T>,
        mode: usize,
    ) -> Result<Self> {
        let rows = Rows::new(x, factors, mode)?;
        let mut trace = 0.0;
        for block in rows.bands.iter().flatten() {
            trace += vector::norm(rows.values(block)?.as_slice()).powi(2);
        }
        Ok(Self { rows, trace })
    }

    /// Adds what the whole fibres of `block` contribute to `Y·Yᵀ·z`.
    fn add_fibres(&self, block: &Block<T>, z: &Matrix<T>, image: &mut Matrix<T>) -> Result<()> {
        let values = self.rows.values(block)?;
        let indices = self.rows.indices(block);
        for fibre in &block.fibres {
            if fibre.len() > SHORT_FIBRE {
                let rows = values.view().row_range(fibre.clone());
                let indices = &indices[fibre.clone()];
                let inner = rows.t().matmul(gather(z.view(), indices)?.view())?;
                scatter(&rows.matmul(inner.view())?, indices, image);
                continue;
            }
            for a in fibre.clone() {
                for b in fibre.clone() {
                    let overlap = T::from_f64(vector::dot(values.row(a), values.row(b)));
                    vector::add_scaled(image.row_mut(indices[a]), overlap, z.row(indices[b]));
                }
            }
        }
        Ok(())
    }

    /// The same for one fibre that fills several blocks, each of which is made twice.
    fn add_long_fibre(
        &self,
        band: &[Block<T>],
        z: &Matrix<T>,
        image: &mut Matrix<T>,
    ) -> Result<()> {
        let mut inner = Matrix::zeros(self.rows.width, z.cols())?;
        for block in band {
            let weights = gather(z.view(), &self.rows.indices(block))?;
            let values = self.rows.values(block)?;
            inner
                .view_mut()
                .add_product(T::ONE, values.t(), weights.view());
        }
        for block in band {
            let part = self.rows.values(block)?.view().matmul(inner.view())?;
            scatter(&part, &self.rows.indices(block), image);
        }
        Ok(())
    }
}

impl<T: Real> Gram<T> for Unfolding<'_, T> {
    fn size(&self) -> usize {
        self.rows.x.shape()[self.rows.mode]
    }

    fn trace(&self) -> f64 {
        self.trace
    }

    fn apply(&self, z: &Matrix<T>) -> Result<Matrix<T>> {
        let mut image = Matrix::zeros(z.rows(), z.cols())?;
        for band in &self.rows.bands {
            match &band[..] {
                [block] => self.add_fibres(block, z, &mut image)?,
                _ => self.add_long_fibre(band, z, &mut image)?,
            }
        }
        Ok(image)
    }
}

/// The positions of the entries, sorted by their indices along `modes`, of which the first matters
/// most.
fn sorted<T: Real>(x: &SparseTensor<T>, modes: &[usize]) -> Result<Vec<u32>> {
    let mut positions = Vec::from_iter(0..x.entry_count() as u32);
    for &mode in modes.iter().rev() {
        let index = |&position: &u32| (x.entry(position as usize).index(mode), position);
        let slices = CompressedRows::from_entries(x.shape()[mode], positions.iter().map(index))?;
        positions.copy_from_slice(slices.entries());
    }
    Ok(positions)
}

/// The rows `indices` of `matrix`.
fn gather<T: Real>(matrix: MatrixRef<'_, T>, indices: &[usize]) -> Result<Matrix<T>> {
    let entry = |i: usize, j| matrix[[indices[i], j]];
    Ok(Matrix::from_fn(indices.len(), matrix.cols(), entry)?)
}

/// Adds `rows` to the rows `indices` of `sum`.
fn scatter<T: Real>(rows: &Matrix<T>, indices: &[usize], sum: &mut Matrix<T>) {
    for (row, &index) in rows.iter_rows().zip(indices) {
        vector::add_scaled(sum.row_mut(index), T::ONE, row);
    }
}
