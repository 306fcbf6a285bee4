//! `fit wta` and `fit grammar`, and the files that they read.

use crate::shell::Shell;

const BANK: &str = "(S (NP (D the) (N cat)) (VP (V sat)))\n(S (VP (V go)))\n";
const PARSES: &str = "(ROOT (S (NP (D the) (N cat)) (VP (V sat))))\n(ROOT (S (VP (V go))))\n";

fn with_grammar() -> Shell {
    let shell = Shell::new();
    shell.write("bank.mrg", BANK.repeat(30));
    shell.run("fit grammar bank.mrg --states 2 -o g.polyad");
    shell
}

#[test]
fn a_tree_automaton_goes_through_every_command() {
    let shell = Shell::new();
    shell.write("trees.txt", "a\n(a b)\n((a b)\n b)\n(a b)\n".repeat(50));
    let fit = shell.json("fit wta trees.txt -o m.polyad");
    assert!(fit["train_loss"].as_f64() < fit["baseline_loss"].as_f64());
    shell.write("new.txt", "(a b) (a c)");
    let rows = &shell.json("predict m.polyad new.txt")["rows"];
    assert!((rows[0][1].as_f64().unwrap().exp() - 0.5).abs() < 0.05 && rows[1][0] == 0.0);
    assert!(
        shell
            .notes("score m.polyad new.txt")
            .contains("not seen in training: 1 of 2")
    );
    shell.run("sample m.polyad -n 50 -o drawn.txt");
    assert_eq!(shell.json("score m.polyad drawn.txt")["zero"], 0);
    shell.run("inspect m.polyad --plot m.svg");
    shell.run("export m.polyad -o m.npz");
    assert_eq!(shell.load("m.npz:tensor").order(), 3);
    shell.fails("fit wta trees.txt --rank 30 -o m.polyad", 1, "rank 30");
}

#[test]
fn a_grammar_goes_through_every_command() {
    let shell = with_grammar();
    shell.write("tagged.txt", "the/D cat/N sat/V\r\ngo/V\r\n\r\n");
    assert_eq!(shell.run("predict g.polyad tagged.txt"), PARSES);
    shell.run("predict g.polyad tagged.txt -o out.ptb");
    assert_eq!(shell.json("score g.polyad out.ptb")["f1"], 100.0);
    shell.fails("predict g.polyad tagged.txt -o out.npy", 2, ".ptb");
    shell.write("odd.txt", "(/X V\n");
    assert_eq!(
        shell.run("predict g.polyad odd.txt"),
        "(ROOT (X -LRB-) (V V))\n"
    );
    assert!(
        shell
            .notes("predict g.polyad odd.txt")
            .contains("did not see the tag \"X\"")
    );
    shell.run("sample g.polyad -n 9 -o drawn.ptb");
    assert_eq!(
        shell.json("fit grammar bank.mrg out.ptb --dev drawn.ptb -o h.polyad")["states"],
        1
    );
    shell.run("inspect g.polyad --plot g.svg");
    shell.run("export g.polyad -o g.npz");
    assert_eq!(shell.load("g.npz:rules").shape(), [2, 4]);
}

#[test]
fn treebanks_are_read_as_they_come() {
    let shell = with_grammar();
    let text = "\u{feff}*x* (header *x*\r\n( (S-TPC=2\r\n\t(NP-SBJ-1 (D the)(N cat))\r\n (VP (V sat) (NP (NP (-NONE- *T*-1))))) )\r\n\r\n\
        (ROOT (S (-NONE- 0)))\n# note\n\u{feff}(TOP (S (NP-SBJ (-NONE- *)) (VP (V go))))";
    shell.write("raw.mrg", text);
    assert_eq!(shell.run("predict g.polyad raw.mrg"), PARSES);
    assert_eq!(shell.json("score g.polyad raw.mrg")["f1"], 100.0);
}

#[test]
fn bad_trees_are_located() {
    let shell = Shell::new();
    for (method, text, cause) in [
        (
            "grammar",
            "(S (A a))\n (S (A a)\n(S (A a))",
            "line 2, column 2: unbalanced",
        ),
        ("grammar", "(S (A é)))", "line 1, column 10: unbalanced"),
        (
            "grammar",
            "(S (A a b))",
            "column 9: a leaf is a tag and one word",
        ),
        ("grammar", "(S (A a) b)", "column 10: expected a bracket"),
        ("grammar", "(S (A))", "neither a word nor children"),
        ("grammar", "(S ((A a)))", "no label"),
        ("grammar", "(())", "empty"),
        ("grammar", "\n", "no trees"),
        (
            "wta",
            "(a b)\n(a (b c d))",
            "line 2, column 4: a node has exactly 2 children, but this one has 3",
        ),
        ("wta", "(a)", "has 1"),
        ("wta", "a b c", "outside all brackets"),
    ] {
        shell.write("bad.txt", text);
        shell.fails(&format!("fit {method} bad.txt -o m.polyad"), 1, cause);
    }
}

#[test]
fn deep_trees_do_not_overflow_the_stack() {
    let shell = Shell::new();
    let depth = 100_000;
    let nested =
        |open: &str, leaf: &str| format!("{}{leaf}{}\n", open.repeat(depth), ")".repeat(depth));
    shell.write("comb.txt", nested("(a ", "b"));
    shell.run("fit wta comb.txt --rank 1 -o m.polyad");
    shell.run("predict m.polyad comb.txt");
    shell.write("chain.ptb", nested("(S ", "(A a)"));
    shell.write("comb.ptb", nested("(S (B b) ", "(B b)"));
    shell.run("fit grammar chain.ptb comb.ptb --states 2 -o g.polyad");
    assert_eq!(shell.json("score g.polyad chain.ptb")["f1"], 100.0);
    shell.fails("score g.polyad comb.ptb", 1, "100001 words");
}
