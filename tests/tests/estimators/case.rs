//! An estimator as the checks see it: from a table of numbers to a file and an answer.

use anyhow::Result;
use polyad_io::{Metadata, ModelFile, Stored, model};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random};

pub(crate) struct Outcome {
    pub file: Vec<u8>,
    pub answer: Vec<f64>,
    pub answer_from_file: Vec<f64>,
}

type Fit = dyn Fn(&Matrix, Observer) -> Result<Outcome>;

pub(crate) struct Case {
    pub name: &'static str,
    /// A sample a row, with any label last.
    pub rows: Matrix,
    /// The power of the data's scale in the answer. `None` if the estimator sees only symbols or
    /// counts, which have no unit.
    pub degree: Option<i32>,
    /// False for the few closed forms that take no observer.
    pub is_observed: bool,
    /// True if NaN is a gap, and no error.
    pub takes_gaps: bool,
    pub fit: Box<Fit>,
}

impl Case {
    pub(crate) fn new<M: Stored>(
        name: &'static str,
        rows: Matrix,
        degree: impl Into<Option<i32>>,
        fit: impl Fn(&Matrix, Observer) -> Result<M> + 'static,
        answer: impl Fn(&M, &Matrix) -> Result<Vec<f64>> + 'static,
    ) -> Self {
        let fit = Box::new(move |rows: &Matrix, observer| {
            let model = fit(rows, observer)?;
            let file = model::to_bytes(&model, &Metadata::new())?;
            // Only the fit may refuse: a model that it returned has to load and to answer.
            let loaded = ModelFile::from_bytes(file.clone())
                .and_then(|file| file.load())
                .expect(name);
            let [answer, answer_from_file] =
                [model, loaded].map(|model| answer(&model, rows).expect(name));
            Ok(Outcome {
                file,
                answer,
                answer_from_file,
            })
        });
        Self {
            name,
            rows,
            degree: degree.into(),
            is_observed: true,
            takes_gaps: false,
            fit,
        }
    }

    pub(crate) fn taking_gaps(self) -> Self {
        Self {
            takes_gaps: true,
            ..self
        }
    }

    pub(crate) fn unobserved(self) -> Self {
        Self {
            is_observed: false,
            ..self
        }
    }
}

/// Rows of normal inputs, each followed by its `label`.
pub(crate) fn labelled(
    count: usize,
    inputs: usize,
    label: impl Fn(&[f64], &mut Random) -> f64,
) -> Matrix {
    let mut random = Random::new(0);
    let mut rows = random.normal_matrix(count, inputs + 1).unwrap();
    rows.iter_rows_mut()
        .for_each(|row| row[inputs] = label(row, &mut random));
    rows
}

/// All columns but the last.
pub(crate) fn inputs(rows: &Matrix) -> MatrixRef<'_> {
    rows.view().columns(0..rows.cols() - 1)
}

pub(crate) fn labels(rows: &Matrix) -> Vec<f64> {
    rows.view().column(rows.cols() - 1)
}
