//! The estimators against normal equations, planted answers and the theorems about them.

mod bad_input;
mod cases;
mod cp;
mod folds;
mod forecasts;
mod gaps;
mod kernels;
mod linear;
mod routes;
mod scales;
mod search;
mod series;
mod splits;
mod statistics;
