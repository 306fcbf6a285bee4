//! Fits that are sums over samples, with the sums as bytes, so that they can cross a cluster.
//!
//! A [`Plan`] starts empty sums. These take batches and merge anywhere, by the [`Passes`] of their
//! estimator. The plan then steps to a fit, or to the plan of another pass.
//!
//! CP and Tucker instead ask for each pass over a [remote](Array::remote) array when they need it.

use std::marker::PhantomData;

use anyhow::{Result, bail};
use polyad_decomp::slabs::{Request, Slab, Sums};
use polyad_io::Metadata;
use polyad_tensor_core::passes::Step;
use polyad_tensor_core::{Precision, SparseTensor, vector};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::call::Call;
use crate::data::{Array, explain_nan};
use crate::estimator::{Estimator, Fit};
use crate::in_precision;
use crate::parcel::{decode, encode};

/// The plan of an estimator, as its adapter writes it.
pub(crate) trait Summed: Sized + Send + Sync + 'static {
    type Sums: Serialize + DeserializeOwned;

    /// The plan of the first pass. What only a pass over the data can tell, such as the number of
    /// samples, the alphabet or the names of the modes, the face gives as `known`.
    fn plan(call: &Call, known: &Metadata) -> Result<Self>;

    fn start(&self) -> Result<Self::Sums>;

    /// Adds the inputs of `batch`, whose first row is sample `first` of all. Its parameters are
    /// what is known, if the face gives that again.
    fn update(sums: &mut Self::Sums, batch: &Call, first: usize) -> Result<()>;

    fn merge(sums: &mut Self::Sums, other: &Self::Sums) -> Result<()>;

    /// `call` has the parameters again, and any sample of the data that the face fetched.
    fn step(&self, sums: Self::Sums, call: &Call) -> Result<Step<Self, Fit>>;
}

/// The plan of one pass, of any estimator.
pub trait Plan: Send + Sync {
    /// The sums of no samples.
    fn start(&self) -> Result<Vec<u8>>;

    /// Goes on from the `sums` of all samples.
    fn step(&self, sums: &[u8], call: &Call) -> Result<Step<Box<dyn Plan>, Fit>>;
}

impl<P: Summed> Plan for P {
    fn start(&self) -> Result<Vec<u8>> {
        encode(Summed::start(self)?)
    }

    fn step(&self, sums: &[u8], call: &Call) -> Result<Step<Box<dyn Plan>, Fit>> {
        Ok(match Summed::step(self, decode(sums)?, call)? {
            Step::Again(plan) => Step::Again(Box::new(plan)),
            Step::Done(fit) => Step::Done(fit),
        })
    }
}

/// What needs no plan at hand.
pub trait Passes: Sync {
    /// The plan of the first pass, for a settled `call`.
    fn plan(&self, call: &Call, known: &Metadata) -> Result<Box<dyn Plan>>;

    /// `sums` with the inputs of `batch` added, whose first row is sample `first` of all.
    fn update(&self, sums: &[u8], batch: &Call, first: usize) -> Result<Vec<u8>>;

    /// The union of `sums` and `others`.
    fn merge(&self, sums: &[u8], others: &[&[u8]]) -> Result<Vec<u8>>;
}

/// The [`Passes`] of the plan `P`.
pub(crate) struct Of<P>(pub PhantomData<P>);

/// An estimator, and its passes.
pub(crate) type Entry = (&'static Estimator, &'static dyn Passes);

impl<P: Summed> Passes for Of<P> {
    fn plan(&self, call: &Call, known: &Metadata) -> Result<Box<dyn Plan>> {
        Ok(Box::new(P::plan(call, known)?))
    }

    fn update(&self, sums: &[u8], batch: &Call, first: usize) -> Result<Vec<u8>> {
        let mut sums = decode(sums)?;
        P::update(&mut sums, batch, first)?;
        encode(sums)
    }

    fn merge(&self, sums: &[u8], others: &[&[u8]]) -> Result<Vec<u8>> {
        let mut sums = decode(sums)?;
        for other in others {
            P::merge(&mut sums, &decode(other)?)?;
        }
        encode(sums)
    }
}

/// One chunk of a [remote](Array::remote) array.
pub enum Chunk<'a> {
    /// All of its entries.
    Dense(Array<'a>),
    /// Those that are not zero.
    Sparse(SparseTensor),
}

/// The answer to `request` of the `chunk` whose first entry has the index `start`.
pub fn answer_slab(request: &[u8], chunk: Chunk<'_>, start: &[usize]) -> Result<Vec<u8>> {
    let (precision, request) = match request {
        [4, request @ ..] => (Precision::Single, request),
        [8, request @ ..] => (Precision::Double, request),
        _ => bail!("this is no request to slabs"),
    };
    let sums = in_precision!(precision, T => {
        let request: Request<T> = decode(request)?;
        match chunk {
            Chunk::Dense(x) => request.answer(Slab::Dense(x.read()?.view()), start),
            Chunk::Sparse(x) => {
                let x = x.with_values(vector::cast(x.values()))?;
                request.answer(Slab::Sparse(&x), start)
            }
        }
    });
    encode(sums.map_err(explain_nan)?)
}

/// The union of the `answers` of some slabs.
pub fn merge_slabs(answers: &[&[u8]]) -> Result<Vec<u8>> {
    let mut sums = Sums::default();
    for answer in answers {
        sums.merge(decode(answer)?)?;
    }
    encode(sums)
}
