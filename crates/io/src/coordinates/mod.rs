//! Text that lists the entries of an array: `.tns`, Tensor Toolbox's form, Matrix Market and UCI's
//! bags of words.

mod entries;
mod market;
mod tns;
mod toolbox;

use std::path::Path;

pub(crate) use entries::{Entries, Values, numbers};
pub(crate) use tns::positions;

use crate::Result;
use crate::array::Loaded;
use crate::text::lines;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Listing {
    Market,
    Uci,
    Toolbox,
    Tns,
}

impl Listing {
    /// The format of a file that begins with `start`. Only a `.tns` file without a header needs its
    /// name to be told from a table.
    pub(crate) fn detect(start: &str, path: &Path) -> Option<Self> {
        let head = Vec::from_iter(entries::filled(start).take(4));
        // The first rows of a table may have so many empty cells that they look like a header.
        let is_padded = lines(start)
            .find(|line| !line.trim().is_empty() && !line.starts_with(['#', '%']))
            .is_some_and(|line| {
                let mut cells = line.split([',', ';', '\t']);
                cells.any(|cell| cell.trim().is_empty())
            });
        if market::banner(start).is_some() {
            Some(Self::Market)
        } else if toolbox::recognises(&head) {
            Some(Self::Toolbox)
        } else if tns::is_named(&head, path) {
            Some(Self::Tns)
        } else if is_padded {
            None
        } else if market::is_uci(&head) {
            Some(Self::Uci)
        } else {
            tns::has_header(&head).then_some(Self::Tns)
        }
    }

    pub(crate) fn read(self, text: &str, values: Values, from_zero: bool) -> Result<Loaded> {
        let lines = entries::filled(text);
        match self {
            Self::Market => market::read(market::banner(text), lines, values),
            Self::Uci => market::read_uci(lines, values),
            Self::Toolbox => toolbox::read(lines, values),
            Self::Tns => tns::read(lines, values, from_zero),
        }
    }
}
