//! `sample`: new strings, spelt like those of training.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use polyad_automata::SequenceModel;
use polyad_io::sequences::{save_strings, write_strings};
use polyad_tensor_core::memory;
use serde_json::Value;

use super::alphabet;
use super::next::token;
use crate::model::Call;
use crate::report::Report;
use crate::terminal;

#[derive(Args)]
pub(crate) struct Sampling {
    /// How many to draw
    #[arg(short = 'n', long)]
    pub count: NonZeroUsize,
    /// Cut a string at this many tokens; draw a tree with more leaves anew
    #[arg(long, default_value = "10000")]
    pub max_length: NonZeroUsize,
    /// Where to write them; strings keep the format of the training file [default: standard output]
    #[arg(short, long)]
    pub output: Option<PathBuf>,
}

impl Sampling {
    pub(super) fn run(&self, model: &impl SequenceModel, call: &Call) -> Result<()> {
        let alphabet = alphabet(model, call)?;
        let (count, max_length) = (self.count.get(), self.max_length.get());
        memory::checked_len::<usize>(&[count])?;
        let strings = model.sample(count, max_length, call.context.seed)?;
        let cut = strings.iter().filter(|string| string.len() == max_length);
        if let cut @ 1.. = cut.count() {
            eprintln!("note: {cut} of the {count} strings stop at --max-length {max_length}");
        }
        match &self.output {
            Some(path) => {
                save_strings(path, &strings, &alphabet)?;
                Report::default()
                    .put("output", path.display().to_string())
                    .put("count", count)
                    .print(call.context.json)
            }
            None if call.context.json => {
                let spell = |string: &[u32]| -> Value {
                    let symbols = string.iter().map(|&symbol| symbol as usize);
                    symbols.map(|symbol| token(symbol, &alphabet)).collect()
                };
                let samples: Value = strings.iter().map(spell).collect();
                Report::default().put("samples", samples).print(true)
            }
            None => Ok(terminal::print(|out| {
                write_strings(out, &strings, &alphabet)
            })?),
        }
    }
}
