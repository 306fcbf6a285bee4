//! The command as its users run it.

mod real_data;
mod regression;
mod shell;
