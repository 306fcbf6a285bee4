//! The command as its users run it.

mod automata;
mod decomp;
mod moments;
mod real_data;
mod regression;
mod self_tuning;
mod shell;
