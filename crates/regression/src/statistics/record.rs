//! The serialised form. A released variant never changes; a new format is a new variant.

use polyad_tensor_core::{Matrix, Tensor};
use serde::{Deserialize, Serialize};

use crate::responses::Responses;
use crate::sums::Sums;
use crate::{Error, Statistics};

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    /// In shuffled folds.
    V1(StatisticsV1),
    /// In blocked folds.
    V2(StatisticsV1),
}

#[derive(Serialize, Deserialize)]
pub(super) struct StatisticsV1 {
    folds: usize,
    grams: bool,
    samples: u64,
    epsilon: f64,
    input_shape: Vec<usize>,
    parts: Vec<PartV1>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PartV1 {
    fold: usize,
    weight: f64,
    input_mean: Vec<f64>,
    input_gram: Matrix,
    cross: Tensor,
    response_mean: Tensor,
    response_squares: f64,
    response_grams: Vec<Option<Matrix>>,
}

impl From<Statistics> for Record {
    fn from(
        Statistics {
            folds,
            shuffled,
            grams,
            samples,
            epsilon,
            input_shape,
            parts,
        }: Statistics,
    ) -> Self {
        let part = |(
            fold,
            Sums {
                weight,
                input_mean,
                input_gram,
                cross,
                responses,
            },
        ): (usize, Sums)| PartV1 {
            fold,
            weight,
            input_mean,
            input_gram,
            cross,
            response_mean: responses.mean,
            response_squares: responses.squares,
            response_grams: responses.grams,
        };
        let variant = if shuffled { Self::V1 } else { Self::V2 };
        variant(StatisticsV1 {
            folds,
            grams,
            samples,
            epsilon,
            input_shape,
            parts: parts.into_iter().map(part).collect(),
        })
    }
}

impl TryFrom<Record> for Statistics {
    type Error = Error;

    fn try_from(record: Record) -> Result<Self, Error> {
        let shuffled = matches!(record, Record::V1(_));
        let (Record::V1(record) | Record::V2(record)) = record;
        let StatisticsV1 {
            folds,
            grams,
            samples,
            epsilon,
            input_shape,
            parts,
        } = record;
        let invalid = |reason| {
            Err(Error::InvalidModel {
                what: "regression statistics",
                reason,
            })
        };
        let inputs = input_shape
            .iter()
            .try_fold(1usize, |len, &size| len.checked_mul(size));
        let in_order = parts.is_sorted_by(|a, b| a.fold < b.fold)
            && parts.last().map_or(0, |part| part.fold) < folds;
        if !in_order || samples < parts.len() as u64 || !(0.0..1e-3).contains(&epsilon) {
            return invalid("the counts do not agree");
        }
        for part in &parts {
            let width = part.input_mean.len();
            let shape = parts[0].response_mean.shape();
            let gram_shapes = part
                .response_grams
                .iter()
                .map(|gram| gram.as_ref().map(Matrix::shape));
            let inputs_fit = inputs == Some(width) && part.input_gram.shape() == [width; 2];
            let responses_fit = part.response_mean.shape() == shape
                && gram_shapes.eq(shape.iter().map(|&size| grams.then_some([size; 2])));
            if !inputs_fit || !responses_fit || part.cross.shape() != [&[width], shape].concat() {
                return invalid("the shapes do not agree");
            }
            let matrices = part
                .response_grams
                .iter()
                .flatten()
                .chain([&part.input_gram]);
            let mut squares = matrices
                .clone()
                .flat_map(Matrix::diagonal)
                .chain([part.response_squares]);
            let arrays = matrices.map(Matrix::as_slice).chain([
                &part.input_mean[..],
                part.cross.as_slice(),
                part.response_mean.as_slice(),
            ]);
            let is_finite = arrays
                .flatten()
                .chain([&part.weight, &part.response_squares])
                .all(|value| value.is_finite());
            if !is_finite || part.weight <= 0.0 || squares.any(|square| square < 0.0) {
                return invalid("a number is not finite, or a sum of squares is negative");
            }
        }
        let part = |part: PartV1| {
            let responses = Responses {
                mean: part.response_mean,
                squares: part.response_squares,
                grams: part.response_grams,
            };
            (
                part.fold,
                Sums {
                    weight: part.weight,
                    input_mean: part.input_mean,
                    input_gram: part.input_gram,
                    cross: part.cross,
                    responses,
                },
            )
        };
        Ok(Self {
            folds,
            shuffled,
            grams,
            samples,
            epsilon,
            input_shape,
            parts: parts.into_iter().map(part).collect(),
        })
    }
}
