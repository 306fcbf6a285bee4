//! A plain tensor in a model file, which only the library writes.

use anyhow::Result;
use polyad_tensor_core::{Real, Tensor};

use super::shared;
use crate::data::Array;
use crate::model::Model;
use crate::report::Report;
use crate::schema::Schema;

impl<T: Real> Model for Tensor<T> {
    fn describe(&self, _: &Schema) -> Report {
        shared::describe::<T>("tensor", self.shape(), Report::default(), self.len())
    }

    fn arrays(&self, _: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        Ok(vec![Array::from(self.clone()).named("tensor")])
    }
}
