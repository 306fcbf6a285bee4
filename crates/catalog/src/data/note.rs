//! What the user should know beside a result.

use std::sync::Arc;

/// A remark, which the command prints on standard error.
#[derive(Debug, Clone, PartialEq)]
pub enum Note {
    /// What was read, skipped or assumed.
    Info(String),
    /// Why the result may mislead.
    Warning(String),
}

/// Receives each note as it is made.
pub type Listener = Arc<dyn Fn(Note) + Send + Sync>;
