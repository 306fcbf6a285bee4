//! Graph weighted models.

mod classifier;
mod gwm;

pub(crate) use classifier::GwmArgs;
