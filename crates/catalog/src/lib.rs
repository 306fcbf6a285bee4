//! Polyad's estimators as its faces see them: a fitted model with its names, its parameters and
//! its baseline.
//!
//! The method crates know numbers, and the command and the Python package know flags and Python
//! objects. This crate lies between them, so that both faces mean the same by a model. It serves
//! those two, and promises nothing to other programs, which use the method crates.
//!
//! ```
//! use polyad_catalog::{Array, Call, Face, Fitted, Input, Verb, registry};
//! use polyad_io::{Labels, Mode};
//! use polyad_tensor_core::Tensor;
//!
//! let table = |columns: [&str; 2], entries: Vec<f64>| {
//!     let labels = Some(Labels::Text(columns.map(String::from).to_vec()));
//!     let modes = vec![Mode::default(), Mode { name: None, labels }];
//!     let array = Array::from(Tensor::from_vec(&[2, 2], entries)?).with_modes(modes);
//!     anyhow::Ok(Call::new(Face::Python).with_input(Input::memory("X", array)))
//! };
//! let call = table(["NO2", "O3"], vec![1.0, 2.0, 2.0, 4.0])?.with_param("rank", 1);
//! let (fitted, _) = Fitted::fit(registry::find("cp")?, call)?;
//!
//! // Later data is matched to the model by its labels.
//! let swapped = table(["O3", "NO2"], vec![2.0, 1.0, 4.0, 2.0])?;
//! assert!(fitted.score(swapped)?["error"].as_f64().unwrap() < 1e-12);
//! assert!(fitted.verbs().contains(&Verb::Transform));
//! # anyhow::Ok(())
//! ```

mod call;
mod charts;
mod data;
mod error;
mod estimator;
mod estimators;
mod fitted;
mod migration;
mod model;
mod packed;
mod page;
mod param;
mod parcel;
pub mod passes;
pub mod registry;
mod report;
mod samples;
mod schema;

pub use call::{Call, Face, Optionally};
pub use data::*;
pub use error::{Usage, WrongType, is_usage};
pub use estimator::{Attribute, Estimator, Fit, Origin, Port};
pub use estimators::{Forecast, forecast, search_rows};
pub use fitted::Fitted;
pub use model::Verb;
pub use param::{Flag, Param, Type};
pub use report::{Report, listed_modes, rounded};
pub use schema::{Schema, Tokens};
