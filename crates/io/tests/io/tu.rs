//! Data sets of graphs.

use polyad_automata::LabeledGraph;
use polyad_io::Result;
use polyad_io::tu::{TuData, read_graphs};

use crate::fixture::{assert_refused, gzip};

const FILES: [(&str, &str); 5] = [
    ("T_A.txt", "2, 1\n1, 2\n3, 4\n5, 4\n4, 5\n5, 5\n"),
    ("T_graph_indicator.txt", "1\n1\n2\n2\n2\n"),
    ("T_node_labels.txt", "7\n-1\n0\n0\n3\n"),
    ("T_edge_labels.txt", "1\n1\n0\n2\n2\n0\n"),
    ("T_graph_labels.txt", "1\n-1\n"),
];

/// Reads `path` in a folder of [`FILES`], with some added, replaced or removed.
fn read(path: &str, changes: &[(&str, Option<&[u8]>)]) -> Result<TuData> {
    let folder = tempfile::tempdir()?;
    for (name, bytes) in FILES
        .map(|(name, text)| (name, Some(text.as_bytes())))
        .iter()
        .chain(changes)
    {
        match bytes {
            Some(bytes) => std::fs::write(folder.path().join(name), bytes)?,
            None => std::fs::remove_file(folder.path().join(name))?,
        }
    }
    read_graphs(folder.path().join(path))
}

#[test]
fn every_way_to_name_and_spell_a_set_gives_its_graphs() -> Result<()> {
    let graphs = [
        LabeledGraph::new(vec![7, -1], [([0, 1], 1)])?,
        LabeledGraph::new(vec![0, 0, 3], [([0, 1], 0), ([1, 2], 2), ([2, 2], 0)])?,
    ];
    let zipped = gzip(FILES[0].1.as_bytes());
    for data in [
        read("", &[("._T_A.txt", Some(b"\0"))])?,
        read(
            "T",
            &[(
                "T_A.txt",
                Some(b"\xef\xbb\xbf2 1\r\n1,2\r\n3\t4\r\n5;4\r\n4.0e0, 5.0\r\n\r\n5, 5"),
            )],
        )?,
        read("T_node_labels.txt", &[("U_A.txt", Some(b""))])?,
        read("", &[("T_A.txt", None), ("T_A.txt.gz", Some(&zipped))])?,
    ] {
        assert_eq!(
            (&data.graphs[..], data.classes),
            (&graphs[..], Some(vec![1, -1]))
        );
    }
    let bare = read(
        "",
        &[
            ("T_node_labels.txt", None),
            ("T_edge_labels.txt", None),
            ("T_graph_labels.txt", None),
            ("T_node_attributes.txt", Some(b"")),
        ],
    )?;
    assert_eq!(
        (bare.graphs[1].vertex_labels(), bare.graphs[1].edge_labels()),
        (&[0; 3][..], &[0; 3][..])
    );
    assert_eq!(
        (bare.classes, bare.files.len(), bare.skipped.len()),
        (None, 2, 1)
    );
    Ok(())
}

#[test]
fn a_bad_set_is_refused_with_its_file_and_line() {
    for (name, text, cause) in [
        (
            "T_A.txt",
            "1, 2\n0, 1\n",
            "T_A.txt: line 2: there is no vertex 0",
        ),
        ("T_A.txt", "2, 3\n", "joins graph 1 to graph 2"),
        ("T_A.txt", "1, 2, 3\n", "expected two vertices"),
        (
            "T_edge_labels.txt",
            "1\n2\n0\n2\n2\n0\n",
            "line 2: this edge has the label 2, but on line 1 it has 1",
        ),
        ("T_node_labels.txt", "1\n", "1 labels for 5 vertices"),
        (
            "T_graph_labels.txt",
            "1\n0.5\n",
            "line 2: expected one integer",
        ),
        (
            "T_graph_indicator.txt",
            "1\n99999999999\n",
            "graph 2 has none",
        ),
        ("T_graph_indicator.txt", "0\n", "from 1"),
        ("T_graph_indicator.txt", "", "no numbers"),
        ("T_A.txt", "", "no numbers"),
        ("U_A.txt", "", "2 data sets"),
    ] {
        assert_refused(read("", &[(name, Some(text.as_bytes()))]), cause);
    }
    assert_refused(
        read("", &[("T_graph_indicator.txt", None)]),
        "without this file",
    );
    assert_refused(read("", &[("T_A.txt", None)]), "TU data set");
}

#[test]
fn several_labels_of_a_vertex_become_one() -> Result<()> {
    let labels = |text: &[u8]| read("", &[("T_node_labels.txt", Some(text))]);
    let data = labels(b"2, 7\n7, 2\n0, 1\n1, 0\n0, 1\n")?;
    assert_eq!(
        data.graphs[0],
        LabeledGraph::new(vec![2007, 7002], [([0, 1], 1)])?
    );
    assert_refused(
        labels(b"2, 7\n7\n0, 1\n1, 0\n0, 1\n"),
        "line 2: expected 2 labels",
    );
    Ok(())
}
