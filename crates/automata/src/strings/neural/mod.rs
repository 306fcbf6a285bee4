//! Automata whose transitions and read-out are small neural networks.

mod factorize;
mod hankel;
mod network;
mod nonlinear;
mod record;
mod rnn;
mod train;
mod unroll;

pub use nonlinear::{NonlinearWa, NonlinearWaParams};
pub use rnn::{Rnn, RnnParams};
pub use train::NeuralFit;
