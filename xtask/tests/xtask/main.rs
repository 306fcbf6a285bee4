//! The crate from outside: the command, its downloads, and its readers on the real data.

mod command;
mod download;
mod real_data;
mod real_strings;
mod server;
mod treebank;
