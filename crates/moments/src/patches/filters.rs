//! Filters from the second-order cross-moments of patches and labels.

use std::ops::Range;

use polyad_tensor_core::linalg::symmetric_eigen;
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, memory, vector};
use rayon::prelude::*;

use super::layout::{Canvas, Layout, Levels};
use crate::{Error, Labels, Moments, Result, samples};

/// Cross-moments are formed in so many regions along each side.
const REGIONS: usize = 4;
/// The most patches behind the whitening, and behind the moment of one class in one region.
const WHITENING_PATCHES: usize = 40_000;
const GROUP_PATCHES: usize = 8000;
/// The most pixels behind the level of a channel.
const LEVEL_PIXELS: usize = 20_000;
/// The most principal components of the patches that are kept.
const DIMENSIONS: usize = 128;
/// A moment offers at least so many of its eigenvectors, if it has them.
const CANDIDATES: usize = 12;
/// A candidate is skipped if its `|cos|` with a kept one is above the first of these bounds. Each
/// later bound serves if too few are left.
const LIKENESS: [f64; 4] = [0.6, 0.75, 0.9, 0.99];

impl Levels {
    /// The median of each channel, which is the background if it has one, and its deviation.
    pub(super) fn of(x: MatrixRef<'_>, layout: &Layout, seed: u64) -> Result<Self> {
        let mut random = Random::new(seed);
        let all = x.rows() * layout.pixels();
        let some = Vec::from_iter((0..all.min(LEVEL_PIXELS)).map(|i| {
            if all > LEVEL_PIXELS {
                random.below(all)
            } else {
                i
            }
        }));
        let level = |channel: usize| {
            let value = |i: usize| {
                x[[
                    i / layout.pixels(),
                    layout.index(i % layout.pixels(), channel),
                ]]
            };
            let mut values = Vec::from_iter(some.iter().map(|&i| value(i)));
            let center = *values
                .select_nth_unstable_by(some.len() / 2, f64::total_cmp)
                .1;
            let mut squares = 0.0;
            for sample in 0..x.rows() {
                for pixel in 0..layout.pixels() {
                    squares += (x[[sample, layout.index(pixel, channel)]] - center).powi(2);
                }
            }
            (center, squares / all as f64)
        };
        let (centers, squares): (Vec<_>, Vec<_>) =
            (0..layout.channels()).into_par_iter().map(level).unzip();
        samples::check_range(&squares)?;
        if !squares.iter().any(|square| square.is_normal()) {
            return Err(Error::Constant { what: "samples" });
        }
        let scale = |square: &f64| {
            if square.is_normal() {
                square.sqrt().recip()
            } else {
                0.0
            }
        };
        Ok(Self {
            centers,
            scales: squares.iter().map(scale).collect(),
        })
    }
}

/// The patches of flattened samples.
pub(super) struct Patches<'a> {
    pub x: MatrixRef<'a>,
    pub layout: &'a Layout,
    pub levels: &'a Levels,
    pub seed: u64,
}

/// A rectangle of positions.
struct Region {
    rows: Range<usize>,
    columns: Range<usize>,
}

/// The samples behind one cross-moment.
struct Group {
    samples: Vec<usize>,
    /// The weight of each: 1 within a class, or else the standardised label.
    weights: Vec<f64>,
}

/// An eigenvector of a cross-moment.
struct Candidate {
    strength: f64,
    direction: Vec<f64>,
}

impl Patches<'_> {
    /// The weighted mean of `p·pᵀ` over the patches of a `group` in a `region`, or over about
    /// `most` of them. With a `whitening`, the patches are multiplied by it first.
    fn moment(
        &self,
        group: &Group,
        region: &Region,
        most: usize,
        whitening: Option<&Matrix>,
        random: &mut Random,
    ) -> Result<Matrix> {
        let area = region.rows.len() * region.columns.len();
        let each = area.min(most.div_ceil(group.samples.len()).max(area.isqrt()));
        let size = whitening.map_or(self.layout.patch_len(), Matrix::cols);
        let mut moment = Matrix::zeros(size, size)?;
        let mut canvas = Canvas::new(self.layout, self.levels)?;
        let mut members = Vec::from_iter(0..group.samples.len());
        random.shuffle(&mut members);
        members.truncate(most.div_ceil(each));
        let share = 1.0 / (members.len() * each) as f64;
        for members in members.chunks(samples::PANEL.div_ceil(each)) {
            let mut patches = Matrix::zeros(members.len() * each, self.layout.patch_len())?;
            let mut weights = Vec::new();
            for &member in members {
                canvas.load(self.x, group.samples[member]);
                for i in 0..each {
                    let place = if each == area { i } else { random.below(area) };
                    let row = region.rows.start + place / region.columns.len();
                    let column = region.columns.start + place % region.columns.len();
                    canvas.copy_patch(row, column, patches.row_mut(weights.len()));
                    weights.push(group.weights[member]);
                }
            }
            if let Some(whitening) = whitening {
                patches = patches.view().matmul(whitening.view())?;
            }
            let mut weighted = patches.clone();
            weighted.scale_rows(&weights);
            moment
                .view_mut()
                .add_product(share, weighted.t(), patches.view());
        }
        Ok(moment)
    }

    /// A column of weights for each leading principal component of the patches. Its variance is
    /// taken to lie the share `shrinkage` of the way to the mean variance.
    pub(super) fn whitening(&self, shrinkage: f64) -> Result<Matrix> {
        let size = self.layout.patch_len();
        memory::checked_len::<[f64; 4]>(&[size, size])?;
        let everywhere = Region {
            rows: 0..self.layout.rows.positions(),
            columns: 0..self.layout.columns.positions(),
        };
        let all = Group::class((0..self.x.rows()).collect());
        let mut random = Random::stream(self.seed, 1);
        let moment = self.moment(&all, &everywhere, WHITENING_PATCHES, None, &mut random)?;
        let mean = moment.diagonal().iter().sum::<f64>() / size as f64;
        if !mean.is_normal() {
            return Err(Error::Constant { what: "patches" });
        }
        let eigen = polyad_decomp::leading_eigen(moment.view(), size.min(DIMENSIONS))?;
        let varied = eigen
            .values
            .iter()
            .take_while(|&&value| value > 1e-10 * mean);
        let scales = Vec::from_iter(varied.map(|value| {
            ((1.0 - shrinkage) * value + shrinkage * mean)
                .sqrt()
                .recip()
        }));
        let mut whitening = eigen.vectors.view().columns(0..scales.len()).to_matrix();
        whitening.scale_columns(&scales);
        Ok(whitening)
    }

    /// Up to `count` unlike unit directions in the whitened patches, the strongest first.
    pub(super) fn directions(
        &self,
        y: Labels<'_>,
        whitening: &Matrix,
        count: usize,
        observer: &Observer,
    ) -> Result<Vec<Vec<f64>>> {
        let groups = Group::of_labels(y)?;
        let regions = self.regions();
        let offered = CANDIDATES.max(count.saturating_mul(4) / (groups.len() * regions.len()));
        let mut candidates = Vec::new();
        for (step, region) in regions.iter().enumerate() {
            observer.report("cross-moments of patches", step, regions.len(), None)?;
            let moment = |(index, group): (usize, &Group)| {
                let mut random =
                    Random::stream(self.seed, (2 + step * groups.len() + index) as u64);
                // One moment of numbers stands for those of several classes.
                let most = GROUP_PATCHES
                    * if matches!(y, Labels::Classes(_)) {
                        1
                    } else {
                        8
                    };
                self.moment(group, region, most, Some(whitening), &mut random)
            };
            let moments = groups
                .par_iter()
                .enumerate()
                .map(moment)
                .collect::<Result<Vec<_>>>()?;
            let share = |group: &Group| group.samples.len() as f64 / self.x.rows() as f64;
            // Standardised numbers are centred already.
            let mut common = Matrix::zeros(whitening.cols(), whitening.cols())?;
            if matches!(y, Labels::Classes(_)) {
                for (group, moment) in groups.iter().zip(&moments) {
                    common.add_scaled(share(group), moment);
                }
            }
            let extremes = |(mut moment, group): (Matrix, &Group)| {
                moment.add_scaled(-1.0, &common);
                let eigen = symmetric_eigen(moment.view())?;
                // The moment of a rare class is mostly noise, which falls as this root.
                let strengths = Vec::from_iter(
                    eigen
                        .values
                        .iter()
                        .map(|value| value.abs() * share(group).sqrt()),
                );
                let strongest = samples::falling(&strengths).into_iter().take(offered);
                Ok(Vec::from_iter(strongest.map(|k| Candidate {
                    strength: strengths[k],
                    direction: eigen.vectors.view().column(k),
                })))
            };
            let found = moments
                .into_par_iter()
                .zip(&groups)
                .map(extremes)
                .collect::<Result<Vec<_>>>()?;
            candidates.extend(found.into_iter().flatten());
        }
        Ok(unlike(candidates, count))
    }

    fn regions(&self) -> Vec<Region> {
        let [rows, columns] = [self.layout.rows, self.layout.columns].map(|side| {
            let parts = REGIONS.min(side.positions());
            Vec::from_iter((0..parts).map(|part| side.part(part, parts)))
        });
        let regions = rows.iter().flat_map(|rows| {
            columns.iter().map(|columns| Region {
                rows: rows.clone(),
                columns: columns.clone(),
            })
        });
        regions.collect()
    }
}

impl Group {
    fn class(samples: Vec<usize>) -> Self {
        let weights = vec![1.0; samples.len()];
        Self { samples, weights }
    }

    /// One for each class that has samples, or for each output.
    fn of_labels(y: Labels<'_>) -> Result<Vec<Self>> {
        let mut all = Vec::from_iter(0..y.count());
        match y {
            Labels::Classes(classes) => {
                all.sort_by_key(|&sample| classes[sample]);
                let runs = all.chunk_by(|&a, &b| classes[a] == classes[b]);
                Ok(runs.map(|run| Self::class(run.to_vec())).collect())
            }
            Labels::Values(values) => {
                let centered = samples::shifted(values, &Moments::of(1, values)?.mean()?)?;
                let output = |j: usize| {
                    let mut weights = centered.view().column(j);
                    vector::normalize(&mut weights);
                    vector::scale(&mut weights, (all.len() as f64).sqrt());
                    Self {
                        samples: all.clone(),
                        weights,
                    }
                };
                Ok((0..values.cols()).map(output).collect())
            }
        }
    }
}

fn unlike(mut candidates: Vec<Candidate>, count: usize) -> Vec<Vec<f64>> {
    candidates.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    let mut kept: Vec<Vec<f64>> = Vec::new();
    for bound in LIKENESS {
        for Candidate { direction, .. } in &candidates {
            let is_unlike = |other: &Vec<f64>| vector::dot(other, direction).abs() <= bound;
            if kept.len() < count && kept.iter().all(is_unlike) {
                kept.push(direction.clone());
            }
        }
    }
    kept
}
