//! Models of graphs with ports, which only the library learns and saves.

use anyhow::Result;
use polyad_automata::Gwm;
use polyad_io::plot::Chart;
use polyad_tensor_core::Tensor;

use crate::charts;
use crate::data::Array;
use crate::model::Model;
use crate::report::Report;
use crate::schema::Schema;

impl Model for Gwm {
    fn describe(&self, _: &Schema) -> Report {
        let parameters: usize = self.tensors().iter().map(Tensor::len).sum();
        Report::of("method", "ranked-gwm")
            .put("states", self.states())
            .put("arities", self.arities())
            .put("parameters", parameters)
    }

    fn arrays(&self, _: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let named = |(label, tensor)| Array::from(tensor).named(format!("label_{label}"));
        Ok(self
            .tensors()
            .iter()
            .cloned()
            .enumerate()
            .map(named)
            .collect())
    }

    fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
        let norms = Vec::from_iter(self.tensors().iter().map(|tensor| tensor.view().norm()));
        Ok(vec![charts::spectrum("Norm of each label's tensor", norms)])
    }
}
