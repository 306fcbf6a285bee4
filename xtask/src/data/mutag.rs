//! 188 molecules, and whether each is mutagenic.

use std::path::Path;

use anyhow::{Context, Result};
use polyad_automata::LabeledGraph;
use polyad_io::tu::read_graphs;

use super::set::github;
use super::{DataFile, DataSet};

/// The five files of the TU format.
pub const SET: DataSet = DataSet {
    name: "mutag",
    title: "MUTAG: 188 molecules and their mutagenicity",
    credit: "Measurements: Debnath, Lopez de Compadre, Debnath, Shusterman and Hansch, Journal of \
        Medicinal Chemistry 34(2), 1991. Graphs: Kriege and Mutzel, ICML 2012. From the TUDataset \
        collection of Morris, Kriege, Bause, Kersting, Mutzel and Neumann, 2020, as distributed with GraKeL.",
    terms: "The data states no licence. Use it for experiments, with the citations, and do not redistribute it.",
    homepage: "https://chrsmrrs.github.io/datasets/",
    files,
};

const REVISION: &str = "24d496d8dac448bd520ac8d83b571fbaafc0db71";
const CHECKSUMS: [(&str, &str); 5] = [
    (
        "MUTAG_A.txt",
        "d9656ca7493f3445d737c711710bb36fd432dddd1c0ea32e1d4713c86ebd28e2",
    ),
    (
        "MUTAG_edge_labels.txt",
        "4669ce755075ff86c3240709345745886400908fa637a49310459b9c267b3e56",
    ),
    (
        "MUTAG_graph_indicator.txt",
        "7d520a4d6c7961c0cdeabe076d8fe27e795b6d373485c9a2b744987e560a2056",
    ),
    (
        "MUTAG_graph_labels.txt",
        "a1518ea39ba3426bd42f57396b9c4baffe68e9adc718caeeab0119c6591a5f2c",
    ),
    (
        "MUTAG_node_labels.txt",
        "678f429965490e84dd27713017538c995fc05d1621beac910848b600015ee863",
    ),
];

fn files() -> Vec<DataFile> {
    let address = |name| {
        github(
            "ysig/GraKeL",
            REVISION,
            &format!("grakel/tests/data/MUTAG/{name}"),
        )
    };
    CHECKSUMS
        .map(|(name, sha256)| DataFile::fetched(name, sha256, [address(name)]))
        .into()
}

/// The molecules in `folder`, and their classes, 1 or −1.
///
/// # Errors
/// A file that is missing or damaged.
pub fn read(folder: &Path) -> Result<(Vec<LabeledGraph>, Vec<i64>)> {
    let data = read_graphs(folder)?;
    Ok((
        data.graphs,
        data.classes.context("MUTAG_graph_labels.txt is missing")?,
    ))
}
