//! The validation error of every rank tuple at once.
//!
//! The bases are nested, so the model of ranks `R` is the corner `[..R₀, ..R₁, ..]` of one core
//! `S`. With `T` the held-out features in the input basis and `M` their products with the held-out
//! responses, its squared error is `‖Y‖² − 2⟨S, M⟩ + ⟨S, S ×₀ TᵀT⟩` over that corner. Folding `TᵀT`
//! into its lower triangle `J`, which doubles the entries below the diagonal, makes each entry's
//! share `S ∗ (S ×₀ J − 2M)` independent of the corner. A cumulative sum along every mode then
//! gives the whole table.

use std::sync::OnceLock;

use polyad_decomp::{ModeBasis, leading_eigen};
use polyad_tensor_core::{
    Matrix, Real, Tensor, TensorRef, mode_gram, mode_product, mode_products, vector,
};

use crate::inner_products::SampleGram;
use crate::params::Settings;
use crate::problem::response_basis;
use crate::reduction::{Reduction, Summable};
use crate::responses::Responses;
use crate::spectrum::damping;
use crate::sums::Sums;
use crate::training::Training;
use crate::{Kernel, Result, Split, Subspaces, samples};

/// Training and held-out samples, both in the principal axes of the training inputs.
pub(crate) struct Fold {
    /// The sum of squares of the training inputs along each axis: the eigenvalues of `XᵀX`.
    pub squares: Vec<f64>,
    /// `Y ×₀ Xᵀ` of the training samples, with one slice for each axis.
    cross: Tensor,
    responses: Responses,
    /// The Gram matrix in mode 0 of `cross` after whitening with no ridge, if mode 0 is its short
    /// side. Scaling its rows and columns gives the Gram matrix for any ridge.
    cross_gram: Option<Matrix>,
    /// The response bases for [`Subspaces::Responses`], which depend on no ridge. They have the
    /// `limits` of the first call of `errors`, so later calls must give the same limits.
    bases: OnceLock<Result<Vec<Matrix>>>,
    /// The sums of the held-out samples, taken about the training means.
    pub held_out: Sums,
}

impl Fold {
    pub(crate) fn of_samples<T: Real>(
        settings: &Settings,
        kernel: Kernel,
        train: &Training<'_, T>,
        test: &Training<'_, T>,
    ) -> Result<Self> {
        settings.observer.report("decomposing folds", 0, 1, None)?;
        let reduction = Reduction::new(settings, kernel, train)?;
        let held_out = test.sums(
            &vec![false; test.response_shape().len()],
            reduction.center.len(),
            |inputs| reduction.coordinates(inputs),
        )?;
        Self::new(
            settings,
            reduction.axes.squares,
            reduction.cross,
            reduction.responses,
            held_out,
        )
    }

    /// The fold of a linear model with more inputs than `training` has samples. It is built from
    /// the samples' inner products, which are computed here unless the folds have `shared` them.
    pub(crate) fn of_few_samples<T: Real>(
        settings: &Settings,
        training: &Training<'_, T>,
        shared: Option<&SampleGram>,
        split: &Split,
    ) -> Result<Self> {
        settings.observer.report("decomposing folds", 0, 1, None)?;
        let gram = match shared {
            Some(gram) => gram,
            None => &SampleGram::for_fold(settings, training, &split.train)?,
        };
        let train = training.subset(&split.train);
        let Some(reduction) = gram.reduce(settings, &train)? else {
            let test = training.subset(&split.test);
            return Self::of_samples(settings, Kernel::Linear, &train, &test);
        };
        let coordinates = reduction.coordinates(gram.between(&split.test, &split.train)?)?;
        let no_grams = vec![false; training.response_shape().len()];
        Self::new(
            settings,
            reduction.axes.squares,
            reduction.cross,
            reduction.responses,
            training.sums_of(&split.test, coordinates, &no_grams)?,
        )
    }

    pub(crate) fn of_sums(
        settings: &Settings,
        summable: &Summable,
        train: Sums,
        test: &Sums,
    ) -> Result<Self> {
        let (axes, train) = summable.rotate(settings, train)?;
        let held_out = test.in_coordinates(&axes.directions, &train.input_mean)?;
        Self::new(
            settings,
            axes.squares,
            train.cross,
            train.responses,
            held_out,
        )
    }

    fn new(
        settings: &Settings,
        squares: Vec<f64>,
        cross: Tensor,
        responses: Responses,
        mut held_out: Sums,
    ) -> Result<Self> {
        if settings.intercept {
            vector::add_scaled(
                held_out.responses.mean.as_mut_slice(),
                -1.0,
                responses.mean.as_slice(),
            );
        }
        held_out.uncenter()?;
        let short = squares.len().pow(2) <= cross.len();
        let cross_gram = short.then(|| whitened_gram(&cross, &squares)).transpose()?;
        Ok(Self {
            squares,
            cross,
            responses,
            cross_gram,
            bases: OnceLock::new(),
            held_out,
        })
    }

    /// The highest input rank that changes anything.
    pub(crate) fn input_rank(&self) -> usize {
        self.squares.len().min(self.held_out.responses.mean.len())
    }

    /// For each of `subspaces`, a table of shape `limits` whose entry `[i, j, ..]` is the held-out
    /// sum of squared errors at ranks `(i + 1, j + 1, ..)`. `limits` has one entry for reduced-rank
    /// regression (RRR). It is empty for ridge regression, which gives one table of one number.
    pub(crate) fn errors(
        &self,
        ridge: f64,
        limits: &[usize],
        subspaces: &[Subspaces],
    ) -> Result<Vec<Tensor>> {
        let damping = damping(&self.squares, ridge);
        // `z` is `Y ×₀ (XᵀX + ridge·I)^(−1/2) Xᵀ`, and `gram` is its Gram matrix in mode 0.
        let mut z = self.cross.clone();
        samples::scale_slices(&mut z, &damping);
        let gram = self.cross_gram.clone().map(|mut gram| {
            let shrinkage: Vec<f64> = damping
                .iter()
                .zip(&self.squares)
                .map(|(damping, square)| damping * square.sqrt())
                .collect();
            gram.scale_rows(&shrinkage);
            gram.scale_columns(&shrinkage);
            gram
        });
        let Some(&limit) = limits.first() else {
            return Ok(vec![self.ridge_error(z, gram, &damping)?]);
        };

        let rank = limit.min(self.input_rank());
        let basis = match gram {
            Some(gram) => leading_eigen(gram.view(), rank)?.vectors,
            None => ModeBasis::new(z.view(), 0, rank)?.vectors,
        };
        // Beyond this fold's rank the columns are zero, and the error stays as it is.
        let mut basis = Matrix::from_fn(basis.rows(), limit, |i, j| {
            if j < rank { basis[[i, j]] } else { 0.0 }
        })?;
        let core = mode_product(z.view(), basis.t(), 0)?;
        basis.scale_rows(&damping);
        let overlaps = basis
            .t()
            .matmul(self.held_out.input_gram.view().matmul(basis.view())?.view())?;
        let folded = Matrix::from_fn(limit, limit, |i, j| {
            overlaps[[i, j]] * (f64::from(j <= i) + f64::from(j < i))
        })?;
        // In the module's notation, `core` is `S`, `folded` is `J`, and `slope` is
        // `S ×₀ J − 2M`. The response modes are not yet in their bases.
        let mut slope = mode_product(core.view(), folded.view(), 0)?;
        vector::add_scaled(
            slope.as_mut_slice(),
            -2.0,
            mode_product(self.held_out.cross.view(), basis.t(), 0)?.as_slice(),
        );

        let table = |&subspaces: &Subspaces| {
            let bases = self.response_bases(z.view(), subspaces, limits)?;
            let rotations: Vec<_> = (1..).zip(bases.iter().map(Matrix::t)).collect();
            let core = mode_products(core.view(), &rotations)?;
            let slope = mode_products(slope.view(), &rotations)?;
            // For RRR, one entry sums over all responses.
            let width = core.len() / limits.iter().product::<usize>();
            let shares = core
                .as_slice()
                .chunks_exact(width)
                .zip(slope.as_slice().chunks_exact(width));
            let mut table = Tensor::from_vec(
                limits,
                shares
                    .map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum())
                    .collect(),
            )?;
            table.as_mut_slice()[0] += self.held_out.responses.squares;
            accumulate(&mut table);
            Ok(table)
        };
        subspaces.iter().map(table).collect()
    }

    fn ridge_error(&self, mut z: Tensor, gram: Option<Matrix>, damping: &[f64]) -> Result<Tensor> {
        samples::scale_slices(&mut z, damping);
        let coefficients = z;
        let held_out = &self.held_out;
        let predicted = match gram {
            Some(mut gram) => {
                gram.scale_rows(damping);
                gram.scale_columns(damping);
                vector::dot(gram.as_slice(), held_out.input_gram.as_slice())
            }
            None => vector::dot(
                mode_product(coefficients.view(), held_out.input_gram.view(), 0)?.as_slice(),
                coefficients.as_slice(),
            ),
        };
        let error = held_out.responses.squares
            - 2.0 * vector::dot(coefficients.as_slice(), held_out.cross.as_slice())
            + predicted;
        Ok(Tensor::from_vec(&[], vec![error])?)
    }

    fn response_bases(
        &self,
        z: TensorRef<'_>,
        subspaces: Subspaces,
        limits: &[usize],
    ) -> Result<Vec<Matrix>> {
        let bases = || {
            (1..limits.len())
                .map(|mode| response_basis(z, &self.responses, subspaces, mode, limits[mode]))
                .collect()
        };
        match (subspaces, self.bases.get()) {
            (Subspaces::Fitted, _) => bases(),
            (Subspaces::Responses, Some(known)) => known.clone(),
            // Not inside `get_or_init`: a thread that waits for the pool there may be handed this
            // fold again.
            (Subspaces::Responses, None) => {
                let found: Result<Vec<Matrix>> = bases();
                self.bases.get_or_init(|| found).clone()
            }
        }
    }
}

/// The Gram matrix in mode 0 of `cross` with whitened coordinates, whose entries are of the size of
/// `‖Y‖²`.
fn whitened_gram(cross: &Tensor, squares: &[f64]) -> Result<Matrix> {
    let mut whitened = cross.clone();
    samples::scale_slices(&mut whitened, &damping(squares, 0.0));
    Ok(mode_gram(whitened.view(), 0)?)
}

/// Replaces each entry by the sum over the corner that ends at it.
fn accumulate(table: &mut Tensor) {
    let mut block = table.len();
    for size in table.shape().to_vec() {
        let step = block / size;
        for entries in table.as_mut_slice().chunks_exact_mut(block) {
            (step..block).for_each(|i| entries[i] += entries[i - step]);
        }
        block = step;
    }
}
