//! The kernels against naive loops, over random orders, shapes and memory layouts.

mod bad_input;
mod cases;
mod hold_out;
mod interop;
mod linalg;
mod network;
mod products;
mod sparse;
mod supervision;
mod views;
