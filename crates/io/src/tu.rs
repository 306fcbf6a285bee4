//! Labelled graphs in the format of the TU Dortmund collection.
//!
//! A data set `NAME` is a folder of text files, of which the first two must be there:
//!
//! | File | A line for each | Holds |
//! |---|---|---|
//! | `NAME_A.txt` | edge | its two vertices, which count from 1 across all graphs |
//! | `NAME_graph_indicator.txt` | vertex | its graph, from 1 |
//! | `NAME_node_labels.txt` | vertex | its label; otherwise 0 |
//! | `NAME_edge_labels.txt` | line of `NAME_A.txt` | its label; otherwise 0 |
//! | `NAME_graph_labels.txt` | graph | its class |
//!
//! Several labels of a vertex or an edge, each from 0 to 999, become one in which each has three
//! digits: `2, 7` is 2007.

use std::collections::hash_map::{Entry, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use polyad_automata::LabeledGraph;

use crate::text::{self, Line, filled_lines};
use crate::{Error, ErrorKind, Result, ledger};

const EDGES: &str = "_A.txt";
const INDICATOR: &str = "_graph_indicator.txt";
const VERTEX_LABELS: &str = "_node_labels.txt";
const EDGE_LABELS: &str = "_edge_labels.txt";
const CLASSES: &str = "_graph_labels.txt";
const ATTRIBUTES: [&str; 3] = [
    "_node_attributes.txt",
    "_edge_attributes.txt",
    "_graph_attributes.txt",
];

/// The content of a data set.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TuData {
    /// The graphs. An edge that is listed more than once, in either direction, is there once.
    pub graphs: Vec<LabeledGraph>,
    /// The class of each, if the set has them.
    pub classes: Option<Vec<i64>>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
    /// The files of real-valued attributes, which are not read.
    pub skipped: Vec<PathBuf>,
}

/// Reads the data set that `path` names: its folder, one of its files, or their common start,
/// such as `data/MUTAG`. Each file may be gzipped.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("TOY_A.txt"), "1, 2\n2, 1\n")?;
/// std::fs::write(folder.path().join("TOY_graph_indicator.txt"), "1\n1\n2\n")?;
///
/// let data = polyad_io::tu::read_graphs(folder.path())?;
/// assert_eq!(
///     (data.graphs.len(), data.graphs[0].edges()),
///     (2, &[[0, 1]][..])
/// );
/// # Ok::<(), polyad_io::Error>(())
/// ```
///
/// # Errors
/// No set, or several, at `path`; [`ErrorKind::BadLine`] for a line that is not the integers it
/// should be, an edge between two graphs, or one with two labels; files whose lengths disagree.
pub fn read_graphs(path: impl AsRef<Path>) -> Result<TuData> {
    let set = Set::find(path.as_ref()).map_err(|error| error.in_file(path.as_ref()))?;
    let skipped = Vec::from_iter(ATTRIBUTES.into_iter().filter_map(|end| set.file(end)));
    skipped
        .iter()
        .try_for_each(|file| ledger::note_input(file))?;
    let owners = text::parse(&set.required(INDICATOR)?, owners)?;
    let count = owners.iter().max().map_or(0, |last| last + 1);
    let mut vertices = vec![Vec::new(); count];
    let mut places = Vec::new();
    let labels = set.labels(VERTEX_LABELS, owners.len(), "vertices")?;
    for (vertex, &graph) in owners.iter().enumerate() {
        places.push(vertices[graph].len());
        vertices[graph].push(labels.as_ref().map_or(0, |labels| labels[vertex]));
    }

    let adjacency = set.required(EDGES)?;
    let listed = text::parse(&adjacency, |text| {
        filled_lines(text)
            .map(|line| Ok((line.number, ends(line, &owners)?)))
            .collect::<Result<Vec<_>>>()
    })?;
    if listed.is_empty() {
        return Err(Error::from(ErrorKind::NoData).in_file(&adjacency));
    }
    let labels = set.labels(EDGE_LABELS, listed.len(), "listed edges")?;
    let mut edges = vec![Vec::new(); count];
    let mut seen = HashMap::new();
    for (i, &(line, [a, b])) in listed.iter().enumerate() {
        let label = labels.as_ref().map_or(0, |labels| labels[i]);
        match seen.entry([a, b]) {
            Entry::Vacant(entry) => {
                entry.insert((line, label));
                edges[owners[a]].push(([places[a], places[b]], label));
            }
            Entry::Occupied(entry) if entry.get().1 == label => {}
            Entry::Occupied(entry) => {
                let (earlier, other) = entry.get();
                let cause = format!(
                    "this edge has the label {label}, but on line {earlier} it has {other}; edges \
                     are undirected, with one label each"
                );
                return Err(Error::from(ErrorKind::BadLine { line, cause }).in_file(&adjacency));
            }
        }
    }
    let graphs = vertices
        .into_iter()
        .zip(edges)
        .map(|(vertices, edges)| LabeledGraph::new(vertices, edges));
    Ok(TuData {
        graphs: graphs.collect::<Result<_, _>>()?,
        classes: set.labels(CLASSES, count, "graphs")?,
        files: [EDGES, INDICATOR, VERTEX_LABELS, EDGE_LABELS, CLASSES]
            .into_iter()
            .filter_map(|end| set.file(end))
            .collect(),
        skipped,
    })
}

/// The path of a set's files, up to their endings.
struct Set(PathBuf);

impl Set {
    fn find(path: &Path) -> Result<Self> {
        let named = |file: &Path, end: &str| {
            let name = file.file_name()?.to_str()?;
            // macOS leaves a hidden twin of each file in the archives that it makes.
            let start = name
                .strip_suffix(".gz")
                .unwrap_or(name)
                .strip_suffix(end)
                .filter(|start| !start.starts_with("._"))?;
            Some(file.with_file_name(start))
        };
        let mut starts = Vec::new();
        if path.is_dir() {
            for entry in fs::read_dir(path)? {
                starts.extend(named(&entry?.path(), EDGES));
            }
        } else {
            starts.extend(
                [EDGES, INDICATOR, VERTEX_LABELS, EDGE_LABELS, CLASSES]
                    .into_iter()
                    .chain(ATTRIBUTES)
                    .find_map(|end| named(path, end)),
            );
        }
        starts.sort();
        starts.dedup();
        if starts.len() > 1 {
            return Err(ErrorKind::Unsupported {
                found: format!("a folder of {} data sets", starts.len()),
                remedy: "name one by its file NAME_A.txt",
            }
            .into());
        }
        match starts.pop() {
            Some(start) => Ok(Self(start)),
            None if Self(path.to_owned()).file(EDGES).is_some() => Ok(Self(path.to_owned())),
            None => {
                fs::metadata(path)?;
                Err(ErrorKind::Unsupported {
                    found: "graphs here".to_owned(),
                    remedy: "name the folder of a TU data set, unpacked, with its NAME_A.txt and \
                             NAME_graph_indicator.txt",
                }
                .into())
            }
        }
    }

    fn path(&self, end: &str) -> PathBuf {
        let mut path = self.0.clone().into_os_string();
        path.push(end);
        path.into()
    }

    fn file(&self, end: &str) -> Option<PathBuf> {
        [self.path(end), self.path(&format!("{end}.gz"))]
            .into_iter()
            .find(|path| path.exists())
    }

    fn required(&self, end: &str) -> Result<PathBuf> {
        let missing = || ErrorKind::Unsupported {
            found: "a TU data set without this file".to_owned(),
            remedy: "it needs NAME_A.txt and NAME_graph_indicator.txt",
        };
        self.file(end)
            .ok_or_else(|| Error::from(missing()).in_file(&self.path(end)))
    }

    /// One label for each of `count` `things`, if the file is there.
    fn labels(&self, end: &str, count: usize, things: &str) -> Result<Option<Vec<i64>>> {
        let parser = |text: &str| {
            let first = filled_lines(text).next().filter(|_| end != CLASSES);
            let width = first
                .and_then(all_integers)
                .map_or(1, |labels| labels.len());
            let labels = filled_lines(text)
                .map(|line| label(line, width))
                .collect::<Result<Vec<_>>>()?;
            if labels.len() == count {
                return Ok(labels);
            }
            Err(ErrorKind::Damaged {
                part: "the data set",
                cause: format!("there are {} labels for {count} {things}", labels.len()),
            }
            .into())
        };
        self.file(end)
            .map(|path| text::parse(&path, parser))
            .transpose()
    }
}

/// The graph of each vertex, from 0.
fn owners(text: &str) -> Result<Vec<usize>> {
    let owner = |line: Line<'_>| match integers(line, "the number of a graph")?.map(usize::try_from)
    {
        [Ok(graph @ 1..)] => Ok(graph - 1),
        _ => Err(line.unexpected(line.text, "the number of a graph, from 1")),
    };
    let owners = filled_lines(text).map(owner).collect::<Result<Vec<_>>>()?;
    let mut filled = vec![false; owners.len() + 1];
    owners
        .iter()
        .for_each(|&graph| filled[graph.min(owners.len())] = true);
    let gap = filled.iter().take_while(|&&filled| filled).count();
    match filled_lines(text)
        .zip(&owners)
        .find(|&(_, &graph)| graph > gap)
    {
        Some((line, graph)) => Err(line.error(format!(
            "this vertex is in graph {}, but graph {} has none; graphs count from 1 without gaps",
            graph + 1,
            gap + 1
        ))),
        None if owners.is_empty() => Err(ErrorKind::NoData.into()),
        None => Ok(owners),
    }
}

/// The vertices of an edge, from 0, the lower first.
fn ends(line: Line<'_>, owners: &[usize]) -> Result<[usize; 2]> {
    let vertex = |number: i64| match usize::try_from(number) {
        Ok(number) if (1..=owners.len()).contains(&number) => Ok(number - 1),
        _ => Err(line.error(format!(
            "there is no vertex {number}; they count from 1 to {}",
            owners.len()
        ))),
    };
    let [a, b] = integers(line, "two vertices, such as `1, 2`")?.map(vertex);
    let a = a?;
    let b = b?;
    if owners[a] != owners[b] {
        return Err(line.error(format!(
            "this edge joins graph {} to graph {}",
            owners[a] + 1,
            owners[b] + 1
        )));
    }
    Ok([a.min(b), a.max(b)])
}

/// The `width` labels on `line` as one, which does not depend on the rest of the data set.
fn label(line: Line<'_>, width: usize) -> Result<i64> {
    if width <= 1 {
        return Ok(integers::<1>(line, "one integer label")?[0]);
    }
    let append = |joint: i64, &label: &i64| {
        let shifted = joint
            .checked_mul(1000)
            .filter(|_| (0..1000).contains(&label));
        shifted?.checked_add(label)
    };
    let labels = all_integers(line).filter(|labels| labels.len() == width);
    let expected = format!("{width} labels from 0 to 999, as on the first line, and at most 6");
    labels
        .and_then(|labels| labels.iter().try_fold(0, append))
        .ok_or_else(|| line.unexpected(line.text, &expected))
}

fn integers<const N: usize>(line: Line<'_>, expected: &str) -> Result<[i64; N]> {
    all_integers(line)
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or_else(|| line.unexpected(line.text, expected))
}

fn all_integers(line: Line<'_>) -> Option<Vec<i64>> {
    // NumPy's `savetxt` writes integers as `1.000e+00`.
    let integer = |field: &str| {
        field.parse().ok().or_else(|| {
            let number = field.parse::<f64>().ok()?;
            (number.fract() == 0.0 && number.abs() < 1e15).then_some(number as i64)
        })
    };
    let fields = line
        .text
        .split(|c: char| matches!(c, ',' | ';' | '"') || c.is_whitespace())
        .filter(|field| !field.is_empty());
    fields.map(integer).collect()
}
