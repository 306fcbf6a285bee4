//! The serialised form. A released variant never changes; a new format is a new variant.

use serde::{Deserialize, Serialize};

use super::grams::{Grams, MAX_ORDER, sort_key};
use crate::{Error, Ngram, Strings};

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    V1 {
        alphabet_size: usize,
        tokens: Vec<u32>,
        counts: Vec<u64>,
        /// Their number is the order.
        discounts: Vec<[f64; 3]>,
    },
}

impl From<Ngram> for Record {
    fn from(model: Ngram) -> Self {
        Self::V1 {
            alphabet_size: model.grams.alphabet_size,
            tokens: model.grams.tokens,
            counts: model.grams.counts,
            discounts: model.discounts,
        }
    }
}

impl TryFrom<Record> for Ngram {
    type Error = Error;

    fn try_from(record: Record) -> Result<Self, Error> {
        let Record::V1 {
            alphabet_size,
            tokens,
            counts,
            discounts,
        } = record;
        Strings::new(alphabet_size)?;
        let invalid = |reason| {
            let what = "an n-gram";
            Err(Error::InvalidModel { what, reason })
        };
        let order = discounts.len();
        if !(1..=MAX_ORDER).contains(&order)
            || counts.is_empty()
            || tokens.len() != order * counts.len()
        {
            return invalid("its sizes do not agree");
        }
        let leaves_some = |discounts: &[f64; 3]| {
            let mut pairs = discounts.iter().zip([1.0, 2.0, 3.0]);
            pairs.all(|(&discount, count)| discount > 0.0 && discount < count)
        };
        if counts.contains(&0)
            || tokens.iter().any(|&token| token as usize > alphabet_size)
            || !discounts.iter().all(leaves_some)
        {
            return invalid("a token, a count or a discount is out of range");
        }
        let runs = tokens.chunks_exact(order);
        if !runs.is_sorted_by(|a, b| sort_key(a).lt(sort_key(b))) {
            return invalid("its runs of tokens are out of order");
        }
        let grams = Grams {
            order,
            alphabet_size,
            tokens,
            counts,
        };
        Self::new(grams, Some(discounts))
    }
}
