//! What sets the three kinds of model apart.

use anyhow::Result;
use polyad_automata::{Backoff, NonlinearWa, Rnn, StochasticWa, Strings, Wa};
use polyad_tensor_core::{Matrix, Tensor};

use super::model::Automaton;
use crate::model::named;

impl Automaton for StochasticWa {
    fn size(&self) -> (usize, usize) {
        (self.states(), self.parameter_count())
    }

    fn embed(&self, strings: &Strings) -> Result<Matrix> {
        Ok(self.transform(strings)?)
    }

    fn weights(&self) -> Result<Vec<(String, Tensor)>> {
        let wa = self.to_wa()?;
        let vector = |values: &[f64]| Tensor::from_vec(&[values.len()], values.to_vec());
        let entries = wa.transitions().iter().flat_map(Matrix::as_slice);
        let shape = [wa.alphabet_size(), wa.states(), wa.states()];
        let transitions = Tensor::from_vec(&shape, entries.copied().collect())?;
        let mut arrays = vec![
            ("initial".to_owned(), vector(wa.initial())?),
            ("transitions".to_owned(), transitions),
            ("terminal".to_owned(), vector(wa.terminal())?),
        ];
        if !self.spectrum().is_empty() {
            arrays.push(("singular_values".to_owned(), vector(self.spectrum())?));
        }
        if let Some(Backoff { ngram, weight, .. }) = self.backoff() {
            let tokens = ngram
                .counts()
                .flat_map(|(run, _)| run.iter().copied().map(f64::from));
            let runs = Tensor::from_vec(&[ngram.counts().len(), ngram.order()], tokens.collect())?;
            let counts = Vec::from_iter(ngram.counts().map(|(_, count)| count as f64));
            let discounts = Tensor::from_vec(&[ngram.order(), 3], ngram.discounts().concat())?;
            arrays.extend([
                ("ngrams".to_owned(), runs),
                ("ngram_counts".to_owned(), vector(&counts)?),
                ("ngram_discounts".to_owned(), discounts),
                ("shares".to_owned(), vector(&[1.0 - weight, *weight])?),
            ]);
        }
        Ok(arrays)
    }

    fn spectrum(&self) -> &[f64] {
        self.singular_values()
    }

    fn linear(&self) -> Result<Option<Wa>> {
        Ok(Some(self.to_wa()?))
    }

    fn ngram(&self) -> Option<&Backoff> {
        self.backoff()
    }
}

macro_rules! network {
    ($model:ty) => {
        impl Automaton for $model {
            fn size(&self) -> (usize, usize) {
                (self.states(), self.parameter_count())
            }

            fn embed(&self, strings: &Strings) -> Result<Matrix> {
                Ok(self.transform(strings)?)
            }

            fn weights(&self) -> Result<Vec<(String, Tensor)>> {
                let arrays = self.arrays().into_iter();
                arrays.map(|(name, array)| named(name, &array)).collect()
            }
        }
    };
}

network!(NonlinearWa);
network!(Rnn);
