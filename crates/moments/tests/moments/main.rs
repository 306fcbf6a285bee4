//! The estimators against naive loops, finite differences, quadrature and planted answers.

mod bad_input;
mod cases;
mod features;
mod linear;
mod planted;
mod records;
mod scores;
mod stein;
mod sums;
