//! Automata and grammars on trees.

mod chart;
mod counts;
mod features;
mod grammar;
mod scaled;
mod spectral;
mod syntax;
mod tree;
mod wta;

pub use chart::TreeChart;
pub use counts::TreeCounts;
pub use grammar::{BracketScore, Grammar, GrammarFit, GrammarParams};
pub use spectral::{WtaFit, WtaParams};
pub use syntax::{SyntaxNode, SyntaxTree, TaggedWord};
pub use tree::{Tree, TreeNode};
pub use wta::{BinaryRule, Wta};
