//! The command as its users run it.

mod automata;
mod circles;
mod decomp;
mod files;
mod graphs;
mod latent;
mod later_files;
mod limits;
mod moments;
mod real_data;
mod regression;
mod rnn2;
mod self_tuning;
mod shell;
mod trees;
