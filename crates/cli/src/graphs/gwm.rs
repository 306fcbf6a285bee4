//! Models of graphs with ports, which the library learns and saves.

use anyhow::Result;
use polyad_automata::Gwm;
use polyad_io::plot::Chart;
use polyad_tensor_core::Tensor;

use crate::model::{Model, spectrum_chart};
use crate::report::Report;

impl Model for Gwm {
    fn describe(&self) -> Report {
        Report::default()
            .put("method", "ranked-gwm")
            .put("states", self.states())
            .put("arities", self.arities())
            .put(
                "parameters",
                self.tensors().iter().map(Tensor::len).sum::<usize>(),
            )
    }

    fn commands(&self) -> &'static str {
        "the library, which builds graphs with ports"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(self
            .tensors()
            .iter()
            .enumerate()
            .map(|(label, tensor)| (format!("label_{label}"), tensor.clone()))
            .collect())
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let norms = self
            .tensors()
            .iter()
            .map(|tensor| tensor.view().norm())
            .collect();
        Ok(vec![spectrum_chart(
            "Norm of each label's tensor",
            [(String::new(), norms)],
        )])
    }
}
