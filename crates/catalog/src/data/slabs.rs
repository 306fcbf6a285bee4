//! Arrays that are read in passes: files too large for memory, and what a face holds elsewhere.

use polyad_decomp::slabs::{Request, Slab, Slabs, Sums};
use polyad_io::ArrayFile;
use polyad_tensor_core::{Observer, Precision, Real, memory};

use super::array::{Array, Entries, Pass};
use crate::parcel::{decode, encode_request};

/// The entries of a slab of a file, unless memory is short.
const SLAB: usize = 1 << 22;
/// How many slabs must fit in memory.
const SLABS_IN_MEMORY: usize = 24;

/// Whether an array of so many `bytes` is better read in passes, as a fit or a score in memory may
/// need two more of its size. One that `has_gaps` is given more of a chance, since passes take none.
pub fn is_beyond_memory(bytes: f64, has_gaps: bool) -> bool {
    let copies = if has_gaps { 2.0 } else { 3.0 };
    copies * bytes > memory::limit() as f64
}

impl Array<'_> {
    /// An array that stays with the face, which makes each `pass` over it.
    pub fn remote(shape: &[usize], precision: Precision, pass: Pass) -> Self {
        Self::new(shape, Entries::Remote(precision, pass))
    }

    /// Its slabs, if it is not to be read whole.
    pub(crate) fn slabs<T: Real>(&mut self, observer: &Observer) -> Option<Box<dyn Slabs<T> + '_>> {
        let entries: f64 = self.shape.iter().map(|&size| size as f64).product();
        let bytes = entries * size_of::<T>() as f64;
        if matches!(&self.entries, Entries::File(file) if file.has_slabs())
            && is_beyond_memory(bytes, self.has_gaps)
        {
            self.note(&format!(
                "read in slabs, as it takes {} and the process may hold {}",
                memory::Bytes(bytes),
                memory::Bytes(memory::limit() as f64)
            ));
        } else if !matches!(self.entries, Entries::Remote(..)) {
            return None;
        }
        match &mut self.entries {
            Entries::File(file) => Some(Box::new(FileSlabs {
                shape: &self.shape,
                file: std::sync::Mutex::new(file),
                observer: observer.clone(),
            })),
            Entries::Remote(_, pass) => Some(Box::new(RemoteSlabs {
                shape: &self.shape,
                pass,
            })),
            _ => None,
        }
    }
}

struct FileSlabs<'a> {
    shape: &'a [usize],
    /// The lock lets threads share a reader that is not made for that.
    file: std::sync::Mutex<&'a mut ArrayFile>,
    observer: Observer,
}

impl<T: Real> Slabs<T> for FileSlabs<'_> {
    fn shape(&self) -> &[usize] {
        self.shape
    }

    fn sum(&self, request: &Request<T>) -> polyad_decomp::Result<Sums> {
        let most = SLAB.min(memory::limit() / (SLABS_IN_MEMORY * size_of::<f64>()));
        let total = self.shape.iter().product();
        let mut done = 0;
        let mut sums = Sums::default();
        let file = self.file.lock().expect("a pass that panics ends the fit");
        file.for_each_slab::<T, anyhow::Error>(most, |slab, start| {
            self.observer.report("reading", done, total, None)?;
            done += slab.len();
            Ok(sums.merge(request.answer(Slab::Dense(slab), start)?)?)
        })
        .map_err(of_slabs)?;
        Ok(sums)
    }
}

struct RemoteSlabs<'a> {
    shape: &'a [usize],
    pass: &'a Pass,
}

impl<T: Real> Slabs<T> for RemoteSlabs<'_> {
    fn shape(&self) -> &[usize] {
        self.shape
    }

    fn sum(&self, request: &Request<T>) -> polyad_decomp::Result<Sums> {
        let sums = encode_request(request).and_then(|request| (self.pass)(request));
        sums.and_then(|sums| decode(&sums)).map_err(of_slabs)
    }
}

fn of_slabs(error: anyhow::Error) -> polyad_decomp::Error {
    let described = |error| polyad_decomp::Error::Slabs(format!("{error:#}"));
    error.downcast().unwrap_or_else(described)
}

/// Says why a NaN cannot be a gap.
pub(crate) fn explain_nan(error: polyad_decomp::Error) -> anyhow::Error {
    match error {
        polyad_decomp::Error::Tensor(polyad_tensor_core::Error::NonFinite { value, .. })
            if value.is_nan() =>
        {
            anyhow::anyhow!("{error}; a tensor that is read in slabs cannot have gaps")
        }
        error => error.into(),
    }
}
