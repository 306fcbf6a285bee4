//! Classifiers of graphs.

use crate::shell::Shell;

/// Paths with two vertices of each of two labels, which alternate in class 5 and not in class −1.
fn paths() -> Shell {
    let shell = Shell::new();
    let lines = |line: &dyn Fn(usize) -> String| (0..20).map(line).collect::<String>();
    shell.write(
        "P_A.txt",
        lines(&|g| {
            (1..4)
                .map(|v| format!("{}, {}\n", 4 * g + v, 4 * g + v + 1))
                .collect()
        }),
    );
    shell.write(
        "P_graph_indicator.txt",
        lines(&|g| format!("{}\n", g + 1).repeat(4)),
    );
    shell.write(
        "P_node_labels.txt",
        lines(&|g| ["0\n1\n0\n1\n", "0\n0\n1\n1\n"][g % 2].to_owned()),
    );
    shell.write(
        "P_graph_labels.txt",
        lines(&|g| ["5\n", "-1\n"][g % 2].to_owned()),
    );
    shell
}

#[test]
fn a_classifier_is_chosen_scored_and_exported() {
    let shell = paths();
    assert!(shell.json("fit gwm . -o m.polyad")["states"].as_u64() > Some(1));
    let score = shell.json("score m.polyad P");
    assert_eq!(
        (&score["accuracy"], &score["baseline_accuracy"]),
        (&1.0.into(), &0.5.into())
    );
    shell.run("predict m.polyad P_A.txt -o classes.npy");
    assert_eq!(shell.load("classes.npy").as_slice()[..2], [5.0, -1.0]);
    assert!(
        shell
            .run("predict m.polyad . --probabilities")
            .contains("class -1")
    );
    shell.run("inspect m.polyad --plot m.svg");
    shell.run("export m.polyad -o m.npz");
    assert_eq!(shell.load("m.npz:edge_weights").order(), 4);

    shell.write("P_node_labels.txt", "9\n".repeat(80));
    assert!(
        shell
            .notes("predict m.polyad .")
            .contains("not seen in training")
    );
}

#[test]
fn bad_graphs_and_flags_are_refused() {
    let shell = paths();
    shell.fails("fit gwm . --states 0 -o m.polyad", 2, "at least 1");
    shell.fails(
        "fit gwm . --states 99999999999 -o m.polyad",
        1,
        "more than this machine",
    );
    shell.write("P_graph_labels.txt", "1\n".repeat(20));
    shell.fails("fit gwm . -o m.polyad", 1, "two classes");

    shell.write(
        "K_A.txt",
        (1..=80)
            .flat_map(|a| (1..a).map(move |b| format!("{a}, {b}\n")))
            .collect::<String>(),
    );
    shell.write("K_graph_indicator.txt", "1\n".repeat(80) + "2\n");
    shell.fails("fit gwm K -o m.polyad", 1, "graph_labels");
    shell.write("K_graph_labels.txt", "0\n1\n");
    shell.fails("fit gwm K --states 4 -o m.polyad", 1, "too wide");
}
