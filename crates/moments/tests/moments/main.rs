//! The estimators against naive loops, finite differences, quadrature and planted answers.

mod bad_input;
mod cases;
mod features;
mod independent;
mod linear;
mod patches;
mod planted;
mod records;
mod reports;
mod scores;
mod stein;
mod stein_defaults;
mod sums;
mod wide;
