//! Arrays that stay in Python, and over which it makes a pass whenever the work asks for one.

use std::sync::{Arc, mpsc};

use anyhow::Context as _;
use polyad_catalog::Pass;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::bytes::to_bytes;

/// A request, and where its answer goes.
type Letter = (Vec<u8>, mpsc::Sender<Vec<u8>>);

/// Makes the passes on the calling thread, which alone sees signals and the caller's Dask client.
pub(crate) struct Attendant<'py> {
    make_pass: Bound<'py, PyAny>,
    letters: mpsc::Receiver<Letter>,
}

impl<'py> Attendant<'py> {
    /// The attendant of the Python function `make_pass`, and how other threads call that.
    pub(crate) fn new(make_pass: Bound<'py, PyAny>) -> (Self, Pass) {
        let (mailbox, letters) = mpsc::channel();
        let pass = move |request| {
            let (reply, answer) = mpsc::channel();
            let sent = mailbox.send((request, reply)).ok();
            sent.and_then(|()| answer.recv().ok())
                .context("the pass was interrupted")
        };
        (Self { make_pass, letters }, Arc::new(pass))
    }

    /// Makes any pass that has been asked for. What it raises ends the work.
    pub(crate) fn attend(&self) -> PyResult<()> {
        if let Ok((request, reply)) = self.letters.try_recv() {
            let request = to_bytes(self.make_pass.py(), &request)?;
            let sums: PyBackedBytes = self.make_pass.call1((request,))?.extract()?;
            // Nobody listens if the work has been cancelled.
            let _ = reply.send(sums.to_vec());
        }
        Ok(())
    }
}
