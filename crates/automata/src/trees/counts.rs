//! The statistics of a sample of trees.

use std::collections::BTreeMap;

use polyad_tensor_core::{Matrix, memory, record, vector};
use serde::{Deserialize, Serialize};

use super::{BinaryRule, Tree, TreeNode, Wta};
use crate::error::{check_parameter, check_symbols};
use crate::{Error, Result};

/// The feature of a subtree: its symbol, or those of its children, of which an inner one has none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum Shape {
    Leaf(u32),
    Pair(Option<u32>, Option<u32>),
}

/// The feature of a context: whether the node is the right child, and its sibling. The root has
/// none.
pub(super) type Place = Option<(bool, Shape)>;

/// A node, seen one level deeper than its [`Shape`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Event {
    Leaf(u32),
    Inner(Shape, Shape),
}

impl Shape {
    fn symbol(self) -> Option<u32> {
        match self {
            Self::Leaf(symbol) => Some(symbol),
            Self::Pair(..) => None,
        }
    }
}

impl Event {
    pub(super) fn shape(self) -> Shape {
        match self {
            Self::Leaf(symbol) => Shape::Leaf(symbol),
            Self::Inner(left, right) => Shape::Pair(left.symbol(), right.symbol()),
        }
    }
}

/// How often each kind of node occurs in each kind of context: all that spectral learning needs of
/// a sample. Counts of parts of a sample merge into those of the whole.
///
/// ```
/// use polyad_automata::{Tree, TreeCounts, Wta};
///
/// let mut counts = TreeCounts::new(1);
/// let mut more = TreeCounts::new(1);
/// counts.update(&Tree::leaf(0))?;
/// more.update(&Tree::leaf(0).join(&Tree::leaf(0)))?;
/// counts.merge(&more)?;
/// let wta = Wta::params().fit_counts(&counts)?.model;
/// assert!((wta.value(&Tree::leaf(0))? - 0.5).abs() < 1e-9);
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct TreeCounts {
    pub(super) alphabet_size: usize,
    pub(super) trees: f64,
    pub(super) events: BTreeMap<(Place, Event), f64>,
}

record!(
    TreeCounts { alphabet_size: usize, trees: f64, events: BTreeMap<(Place, Event), f64> }
    => |alphabet_size: usize, trees: f64, events: BTreeMap<(Place, Event), f64>| {
        check_parameter("the number of trees", trees, trees >= 0.0, "at least 0")?;
        for (&(_, event), &count) in &events {
            check_parameter("a count", count, true, "finite")?;
            check_symbols(event.shape().symbol().as_slice(), alphabet_size)?;
        }
        Ok::<_, Error>(TreeCounts {
            alphabet_size,
            trees,
            events,
        })
    }
);

impl TreeCounts {
    /// Empty counts, to which trees can be added.
    pub fn new(alphabet_size: usize) -> Self {
        Self {
            alphabet_size,
            trees: 0.0,
            events: BTreeMap::new(),
        }
    }

    /// The counts that one tree drawn from `wta` has on average: statistics without sampling error.
    /// There are about `2·symbols⁶` of them.
    ///
    /// # Errors
    /// [`Error::DivergentTrees`]; an alphabet too large for memory.
    pub fn expected(wta: &Wta) -> Result<Self> {
        let size = wta.alphabet_size();
        memory::checked_len::<[(Place, Event, f64); 4]>(&[size + 2; 6])?;
        let totals = wta.state_totals()?;
        let context = wta.sibling_contexts()?;
        let leaves = || (0..).zip(wta.leaves().iter_rows().map(<[f64]>::to_vec));
        let children = Vec::from_iter(
            leaves()
                .map(|(symbol, state)| (Some(symbol), state))
                .chain([(None, wta.join(&totals, &totals))]),
        );
        let mut shapes =
            Vec::from_iter(leaves().map(|(symbol, state)| (Shape::Leaf(symbol), state)));
        for (left, x) in &children {
            shapes.extend(
                children
                    .iter()
                    .map(|(right, y)| (Shape::Pair(*left, *right), wta.join(x, y))),
            );
        }
        let mut nodes =
            Vec::from_iter(leaves().map(|(symbol, state)| (Event::Leaf(symbol), state)));
        let mut places = vec![(None, wta.root().to_vec())];
        for (shape, x) in &shapes {
            nodes.extend(
                shapes
                    .iter()
                    .map(|(right, y)| (Event::Inner(*shape, *right), wta.join(x, y))),
            );
            places
                .extend([false, true].map(|side| (Some((side, *shape)), context(side.into(), x))));
        }
        let events = places.iter().flat_map(|(place, outside)| {
            nodes
                .iter()
                .map(|(event, inside)| ((*place, *event), vector::dot(outside, inside)))
        });
        Ok(Self {
            alphabet_size: size,
            trees: 1.0,
            events: events.filter(|(_, count)| *count != 0.0).collect(),
        })
    }

    /// Counts one more tree.
    ///
    /// # Errors
    /// A symbol outside the alphabet; nothing is counted then.
    pub fn update(&mut self, tree: &Tree) -> Result<()> {
        tree.leaves()
            .try_for_each(|symbol| check_symbols(&[symbol], self.alphabet_size))?;
        let mut events: Vec<Event> = Vec::with_capacity(tree.nodes().len());
        let mut count = |place, event| *self.events.entry((place, event)).or_default() += 1.0;
        for &node in tree.nodes() {
            events.push(match node {
                TreeNode::Leaf(symbol) => Event::Leaf(symbol),
                TreeNode::Inner(left, right) => {
                    let left = events[left];
                    let right = events[right];
                    count(Some((false, right.shape())), left);
                    count(Some((true, left.shape())), right);
                    Event::Inner(left.shape(), right.shape())
                }
            });
        }
        count(None, events[events.len() - 1]);
        self.trees += 1.0;
        Ok(())
    }

    /// Adds the counts of another sample.
    ///
    /// # Errors
    /// Alphabets that differ.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let left = self.alphabet_size;
        let right = other.alphabet_size;
        if left != right {
            return Err(Error::AlphabetMismatch { left, right });
        }
        other
            .events
            .iter()
            .for_each(|(&key, count)| *self.events.entry(key).or_default() += count);
        self.trees += other.trees;
        Ok(())
    }

    /// The automaton of one state, in which each node branches or takes a symbol by their relative
    /// frequencies.
    ///
    /// # Errors
    /// No trees.
    pub fn baseline(&self) -> Result<Wta> {
        if self.events.is_empty() {
            return Err(Error::NoTrees);
        }
        let nodes: f64 = self.events.values().sum();
        let mut weight = 0.0;
        let mut leaves = Matrix::zeros(self.alphabet_size, 1)?;
        for (&(_, event), count) in &self.events {
            match event {
                Event::Leaf(symbol) => leaves[[symbol as usize, 0]] += count / nodes,
                Event::Inner(..) => weight += count / nodes,
            }
        }
        Wta::from_rules(
            vec![1.0],
            vec![BinaryRule {
                parent: 0,
                left: 0,
                right: 0,
                weight,
            }],
            leaves,
        )
    }
}
