//! Automata with several outputs, which only the library fits.

use anyhow::Result;
use polyad_automata::{MultitaskWa, VectorWa};
use polyad_io::Stored;

use super::{training, verbs};
use crate::data::Array;
use crate::model::Model;
use crate::report::Report;
use crate::schema::Schema;

impl Model for VectorWa {
    fn describe(&self, _: &Schema) -> Report {
        let symbols = self.transitions().len();
        let [states, outputs] = self.terminals().shape();
        let parameters = states * (1 + symbols * states + outputs);
        training::describe(Self::KIND, symbols, states, parameters).put("outputs", outputs)
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        Ok(vec![
            Array::vector(self.initial()).named("initial"),
            verbs::transitions(self.transitions(), schema)?,
            Array::from(self.terminals().clone()).named("terminals"),
        ])
    }
}

impl Model for MultitaskWa {
    fn describe(&self, schema: &Schema) -> Report {
        self.automaton().describe(schema).put("method", Self::KIND)
    }

    fn arrays(&self, schema: &Schema, dense: bool) -> Result<Vec<Array<'static>>> {
        self.automaton().arrays(schema, dense)
    }
}
