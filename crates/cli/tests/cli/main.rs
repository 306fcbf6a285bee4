//! The command as its users run it.

mod decomp;
mod real_data;
mod regression;
mod self_tuning;
mod shell;
