//! Automata on circular strings and on pictures, against naive sums and planted models.

mod circles;
mod pictures;
