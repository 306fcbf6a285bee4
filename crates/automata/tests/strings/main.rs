//! Automata on strings, against naive products, enumeration and planted models.

mod algebra;
mod awkward;
mod cases;
mod distributions;
mod em;
mod few;
mod metrics;
mod ngram;
mod records;
mod spectral;
mod unigram;
