//! Matrix factorizations: the one module that calls faer's.
//!
//! They run in `f64` whatever the data's type, because the matrices that tensor methods factor are
//! small and often squared, and with faer on one thread, so that their bits do not depend on load.
//! Spectra are sorted downwards. Input that is not finite gives [`Error::NonFinite`].

mod cholesky;

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::householder;
use faer::linalg::qr::no_pivoting::factor as householder_qr;
use faer::linalg::svd::{self as faer_svd, ComputeSvdVectors};
use faer::{Conj, Mat, MatRef, Par};

pub use self::cholesky::Cholesky;
use crate::supervision::checkpoint;
use crate::{Error, Matrix, MatrixRef, Result, memory};

/// `A = V · diag(values) · Vᵀ`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Eigen {
    /// The eigenvalues.
    pub values: Vec<f64>,
    /// `V`: one orthonormal column for each value.
    pub vectors: Matrix,
}

impl Eigen {
    /// Pairs `values` with the columns of `vectors`.
    pub fn new(values: Vec<f64>, vectors: Matrix) -> Self {
        Self { values, vectors }
    }
}

/// `A = U · diag(values) · Vᵀ`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Svd {
    /// One orthonormal column for each value.
    pub u: Matrix,
    /// The singular values, from the largest down.
    pub values: Vec<f64>,
    /// One orthonormal column for each value.
    pub v: Matrix,
}

impl Svd {
    /// Pairs `values` with the columns of `u` and `v`.
    pub fn new(u: Matrix, values: Vec<f64>, v: Matrix) -> Self {
        Self { u, values, v }
    }
}

/// `A = Q · R`, with `min(rows, cols)` columns in `Q`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Qr {
    /// Orthonormal columns, also where `A` lacks rank.
    pub q: Matrix,
    /// Upper triangular.
    pub r: Matrix,
}

/// All eigenpairs of a symmetric matrix, of which the lower triangle is read.
///
/// # Errors
/// [`Error::ShapeMismatch`] unless `a` is square; [`Error::NoConvergence`].
pub fn symmetric_eigen(a: MatrixRef<'_>) -> Result<Eigen> {
    let n = square(a)?;
    let (a, scale) = normalized(a)?;
    let mut values = Diag::zeros(n);
    let mut vectors = zeros(n, n)?;
    if n > 0 {
        let scratch = evd::self_adjoint_evd_scratch::<f64>(
            n,
            ComputeEigenvectors::Yes,
            Par::Seq,
            Default::default(),
        );
        let mut scratch = workspace(scratch, &a)?;
        let stack = MemStack::new(&mut scratch);
        evd::self_adjoint_evd(
            a.as_ref(),
            values.as_mut(),
            Some(vectors.as_mut()),
            Par::Seq,
            stack,
            Default::default(),
        )
        .map_err(|_| Error::NoConvergence {
            factorization: "eigendecomposition",
        })?;
    }
    let values = (0..n).rev().map(|i| values[i] * scale).collect();
    Ok(Eigen {
        values,
        vectors: owned(vectors.as_ref().reverse_cols())?,
    })
}

/// Real vectors that span the eigenspaces of a square matrix, in no particular order: each real
/// eigenvector, and the real and imaginary parts of each complex pair.
///
/// # Errors
/// As [`symmetric_eigen`].
pub fn real_eigenvectors(a: MatrixRef<'_>) -> Result<Matrix> {
    let n = square(a)?;
    let (a, _) = normalized(a)?;
    let mut re = Diag::zeros(n);
    let mut im = Diag::zeros(n);
    let mut vectors = zeros(n, n)?;
    let no = ComputeEigenvectors::No;
    let yes = ComputeEigenvectors::Yes;
    let mut scratch = workspace(
        evd::evd_scratch::<f64>(n, no, yes, Par::Seq, Default::default()),
        &a,
    )?;
    let stack = MemStack::new(&mut scratch);
    evd::evd_real(
        a.as_ref(),
        re.as_mut(),
        im.as_mut(),
        None,
        Some(vectors.as_mut()),
        Par::Seq,
        stack,
        Default::default(),
    )
    .map_err(|_| Error::NoConvergence {
        factorization: "eigendecomposition",
    })?;
    owned(vectors.as_ref())
}

/// The thin singular value decomposition, with `min(rows, cols)` values.
///
/// # Errors
/// [`Error::NoConvergence`].
pub fn svd(a: MatrixRef<'_>) -> Result<Svd> {
    let [m, n] = a.shape();
    let (a, scale) = normalized(a)?;
    let size = m.min(n);
    let mut u = zeros(m, size)?;
    let mut values = Diag::zeros(size);
    let mut v = zeros(n, size)?;
    if size > 0 {
        let thin = ComputeSvdVectors::Thin;
        let mut scratch = workspace(
            faer_svd::svd_scratch::<f64>(m, n, thin, thin, Par::Seq, Default::default()),
            &a,
        )?;
        let stack = MemStack::new(&mut scratch);
        faer_svd::svd(
            a.as_ref(),
            values.as_mut(),
            Some(u.as_mut()),
            Some(v.as_mut()),
            Par::Seq,
            stack,
            Default::default(),
        )
        .map_err(|_| Error::NoConvergence {
            factorization: "singular value decomposition",
        })?;
    }
    let values = (0..size).map(|i| values[i] * scale).collect();
    Ok(Svd {
        u: owned(u.as_ref())?,
        values,
        v: owned(v.as_ref())?,
    })
}

/// The pseudo-inverse, in which singular values below `max(rows, cols) · ε` of the largest count as
/// zero.
///
/// # Errors
/// As [`svd`].
pub fn pseudo_inverse(a: MatrixRef<'_>) -> Result<Matrix> {
    let Svd { u, values, mut v } = svd(a)?;
    let cutoff = values.first().unwrap_or(&0.0) * a.rows().max(a.cols()) as f64 * f64::EPSILON;
    v.scale_columns(
        &values
            .iter()
            .map(|&s| if s > cutoff { 1.0 / s } else { 0.0 })
            .collect::<Vec<_>>(),
    );
    v.view().matmul(u.t())
}

/// The thin QR factorization, by Householder reflections.
///
/// # Errors
/// [`Error::TooLarge`].
pub fn qr(a: MatrixRef<'_>) -> Result<Qr> {
    let [m, n] = a.shape();
    let (mut a, scale) = normalized(a)?;
    let size = m.min(n);
    let mut q = zeros(m, size)?;
    q.diagonal_mut().fill(1.0);
    if size > 0 {
        let block = householder_qr::recommended_block_size::<f64>(m, n);
        let mut factor = Mat::zeros(block, size);
        let scratch = householder_qr::qr_in_place_scratch::<f64>(
            m,
            n,
            block,
            Par::Seq,
            Default::default(),
        )
        .or(
            householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<f64>(
                m, block, size,
            ),
        );
        let mut scratch = workspace(scratch, &a)?;
        let stack = MemStack::new(&mut scratch);
        householder_qr::qr_in_place(
            a.as_mut(),
            factor.as_mut(),
            Par::Seq,
            stack,
            Default::default(),
        );
        let basis = a.as_ref().subcols(0, size);
        householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
            basis,
            factor.as_ref(),
            Conj::No,
            q.as_mut(),
            Par::Seq,
            stack,
        );
    }
    let r = Matrix::from_fn(size, n, |i, j| if i <= j { a[(i, j)] * scale } else { 0.0 })?;
    Ok(Qr {
        q: owned(q.as_ref())?,
        r,
    })
}

fn square(a: MatrixRef<'_>) -> Result<usize> {
    if a.rows() != a.cols() {
        let operation = "a factorization of a square matrix";
        return Err(Error::ShapeMismatch {
            operation,
            left: a.shape().to_vec(),
            right: vec![a.rows(); 2],
        });
    }
    Ok(a.rows())
}

/// A copy of `a` divided by a power of two near its norm, and that power: faer squares entries.
fn normalized(a: MatrixRef<'_>) -> Result<(Mat<f64>, f64)> {
    checkpoint();
    memory::checked_len::<f64>(&a.shape())?;
    let norm = a.as_tensor().map_or(0.0, |a| a.norm());
    if !norm.is_finite() {
        a.as_tensor()?.check_finite()?;
    }
    let scale = if norm > 0.0 {
        norm.log2().floor().clamp(-1020.0, 1020.0).exp2()
    } else {
        1.0
    };
    let inverse = 1.0 / scale;
    Ok((
        Mat::from_fn(a.rows(), a.cols(), |i, j| a[[i, j]] * inverse),
        scale,
    ))
}

fn zeros(rows: usize, cols: usize) -> Result<Mat<f64>> {
    memory::checked_len::<f64>(&[rows, cols])?;
    Ok(Mat::zeros(rows, cols))
}

/// faer's workspace for factoring `a`.
fn workspace(size: StackReq, a: &Mat<f64>) -> Result<MemBuffer> {
    let refusal = || Error::TooLarge {
        shape: vec![a.nrows(), a.ncols()],
        bytes: size.size_bytes() as f64,
    };
    memory::checked_len::<u8>(&[size.size_bytes()]).map_err(|_| refusal())?;
    MemBuffer::try_new(size).map_err(|_| refusal())
}

fn owned(a: MatRef<'_, f64>) -> Result<Matrix> {
    Matrix::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)])
}
