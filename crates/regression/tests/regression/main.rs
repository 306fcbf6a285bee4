//! The estimators against normal equations, planted answers and the theorems about them.

mod bad_input;
mod cases;
mod gaps;
mod kernels;
mod linear;
mod search;
mod series;
mod statistics;
