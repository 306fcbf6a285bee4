//! Trees in brackets: treebanks, and binary trees of symbols. Any file may be gzipped.
//!
//! ```
//! use polyad_io::treebank::parse_treebank;
//!
//! let trees = parse_treebank("( (S (NP-SBJ (-NONE- *))\r\n  (VP (VB Go))) )")?;
//! assert_eq!(trees[0].to_string(), "(S (VP (VB Go)))");
//! # Ok::<(), polyad_io::Error>(())
//! ```

mod binary;
mod penn;
mod tokens;

pub use binary::{format_tree, read_trees, read_trees_with};
pub use penn::{parse_treebank, read_sentences, read_treebank};
