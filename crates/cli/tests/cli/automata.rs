//! Models of strings, from the training file to every command.

use polyad_tensor_core::Random;
use serde_json::{Value, json};

use crate::shell::Shell;

/// A shell with `train`, whose strings are `(0 1)ⁿ` with probability `2⁻ⁿ⁻¹`, and with the same
/// strings as `words` and `chars`.
fn alternating() -> Shell {
    let shell = Shell::new();
    let mut random = Random::new(1);
    let repeats: Vec<usize> = (0..1000)
        .map(|_| (0..).take_while(|_| random.uniform() < 0.5).count())
        .collect();
    let lines = |line: fn(usize) -> String| repeats.iter().map(move |&n| line(n) + "\n");
    let counted = lines(|n| format!("{}{}", 2 * n, " 0 1".repeat(n)));
    shell.write("train", format!("1000 2\n{}", String::from_iter(counted)));
    shell.write("words", String::from_iter(lines(|n| "=a \"b, ".repeat(n))));
    shell.write("chars", String::from_iter(lines(|n| "é→".repeat(n))));
    shell.write("test", "3 2\n0\n2 0 1\n4 0 1 0 1\n");
    shell
}

fn number(report: &Value, key: &str) -> f64 {
    report[key].as_f64().unwrap()
}

fn column(csv: &str) -> Vec<f64> {
    csv.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn an_automaton_learns_the_probabilities_of_its_source() {
    let shell = alternating();
    for flags in ["", " --refine", " --rank 2 --statistic prefix"] {
        let fit = shell.json(&format!("fit wa train -o m{flags}"));
        // Two of the three tokens of a mean string take one bit each.
        assert!((number(&fit, "train_perplexity") - 4f64.cbrt()).abs() < 0.05);
        assert!((number(&fit, "baseline_perplexity") - 3.0).abs() < 0.05);
        assert_eq!(fit["candidates"].is_null(), flags.contains("--rank"));

        let logs = column(&shell.run("predict m test"));
        assert_eq!(logs.len(), 3);
        for (log, expected) in logs.iter().zip([0.5, 0.25, 0.125]) {
            // Three standard errors of a frequency among 1000 strings.
            assert!((log.exp() - expected).abs() < 0.05, "{flags}: {logs:?}");
        }
    }
}

#[test]
fn every_kind_answers_every_command() {
    let shell = alternating();
    for method in ["wa", "nlwa --states 3", "rnn --states 3"] {
        let fit = shell.json(&format!("fit {method} train -o m"));
        assert!(number(&fit, "train_perplexity") < number(&fit, "baseline_perplexity"));
        let inspected = shell.json("inspect m --plot m.svg");
        let mut keys = fit.as_object().unwrap().iter();
        assert!(keys.all(|(key, value)| inspected[key] == *value));
        let svg = String::from_utf8(shell.bytes("m.svg")).unwrap();
        assert_eq!(svg.contains("Held-out perplexity"), method == "wa");

        let score = shell.json("score m train");
        assert_eq!(score["perplexity"], fit["train_perplexity"]);
        assert_eq!(score["baseline_perplexity"], fit["baseline_perplexity"]);
        shell.run("predict m train -o logs.npy");
        let total: f64 = shell.load("logs.npy").as_slice().iter().sum();
        assert!((total - number(&score, "log_likelihood")).abs() < 1e-8);

        let states = shell.json("transform m test");
        assert_eq!(states["shape"], json!([3, fit["states"]]));
        shell.run("sample m -n 20 --seed 3 -o drawn.gz");
        assert_eq!(shell.json("score m drawn.gz")["strings"], 20);
        assert_eq!(shell.run("sample m -n 20"), shell.run("sample m -n 20"));

        let names = shell.json("export m -o m.json")["arrays"].clone();
        let exported: Value = serde_json::from_slice(&shell.bytes("m.json")).unwrap();
        let first = names[0].as_str().unwrap();
        shell.run("export m -o m.npz");
        assert_eq!(
            shell.load(&format!("m.npz:{first}")).shape()[0],
            exported[first].as_array().unwrap().len()
        );
    }
    shell.fails("export m -o m.dot", 1, "does not apply");
}

#[test]
fn next_tokens_are_ranked_and_scored() {
    let shell = alternating();
    shell.run("fit wa train -o m");
    shell.write("prefixes", "2 2\n1 0\n0\n");
    let next = shell.json("predict m prefixes --next 9");
    assert_eq!(
        (&next["tokens"][0][0], &next["tokens"][1][2]),
        (&json!(1), &json!(1))
    );
    shell.run("predict m prefixes --next 2 -o next.npy");
    shell.run("predict m prefixes --next 2 -o next.csv");
    let table = shell.load("next.npy");
    assert_eq!(table.as_slice(), shell.load("next.csv").as_slice());
    assert_eq!(table.as_slice()[4] + table.as_slice()[6], -1.0);

    // The true tokens come first and third, for gains of 1 and 1/2.
    shell.write("targets", "1.0 1 1.0\n1.0 1 1.0\n");
    assert_eq!(shell.json("score m prefixes targets")["ndcg_at_5"], 0.75);
    shell.fails("score m test targets", 1, "2 targets for 3 prefixes");

    shell.write("solution", "3\n0.5\n0.25\n0.25\n");
    let score = shell.json("score m test solution");
    assert!((number(&score, "pautomac_minimum") - 8f64.sqrt()).abs() < 1e-12);
    let ratio = number(&score, "pautomac_score") / 8f64.sqrt();
    let excess = number(&score, "pautomac_excess_percent");
    assert!(excess > 0.0 && (excess - 100.0 * (ratio - 1.0)).abs() < 1e-9);
    shell.fails("score m prefixes solution", 1, "for 2 strings");
}

#[test]
fn text_keeps_its_tokens() {
    let shell = alternating();
    assert_eq!(shell.json("fit wa words -o m")["format"], "words");
    shell.write("new", "=a\n=a unheard\n");
    let logs = column(&shell.run("predict m new"));
    assert!(logs.len() == 2 && logs.iter().all(|log| log.is_finite()));
    assert!(
        shell
            .run("predict m new --next 1")
            .starts_with(r#""""b,","#)
    );
    assert_eq!(shell.json("predict m new --next 1")["tokens"][0][0], "\"b,");
    assert!(shell.run("sample m -n 20").contains("=a \"b,\n"));
    shell.fails("predict m new --next 1 -o next.npy", 2, ".csv or .tsv");

    let all = shell.json("export m -o m.dot --threshold 0");
    assert_eq!(all["transitions_left_out"], 0);
    let graph = String::from_utf8(shell.bytes("m.dot")).unwrap();
    assert!(graph.contains(r#"[label="\"b, : "#));
    let none = shell.json("export m -o m.dot --threshold 1e99");
    assert_eq!(none["transitions_left_out"], graph.matches(" -> ").count());

    assert_eq!(shell.json("fit wa chars -o m")["format"], "chars");
    assert_eq!(
        shell.json("inspect m")["tokens"],
        json!(["é", "→", "\u{fffd}"])
    );
    assert!(shell.run("sample m -n 20").contains("é→\n"));
}

#[test]
fn few_strings_back_off_and_the_export_says_how() {
    let shell = Shell::new();
    shell.write("few", "banana\nbandana\ncabana\nnab\ncanna\nband\n");
    let fit = shell.json("fit wa few -o m");
    assert_eq!(shell.json("inspect m")["ngram_order"], fit["ngram_order"]);
    let graph = shell.json("export m -o m.dot");
    assert_eq!(graph["ngram_weight"], fit["ngram_weight"]);
    shell.run("export m -o m.npz");
    let shares = shell.load("m.npz:shares");
    assert!((shares.as_slice()[1] - number(&fit, "ngram_weight")).abs() < 1e-12);
    assert_eq!(fit["ngram_order"], shell.load("m.npz:ngrams").shape()[1]);
    // There are 31 letters and 6 ends.
    let counts = shell.load("m.npz:ngram_counts");
    assert_eq!(counts.as_slice().iter().sum::<f64>(), 37.0);

    assert!(shell.json("fit wa few --related few -o m")["ngram_weight"].is_number());
    for flag in ["--rank 2", "--no-backoff"] {
        assert!(shell.json(&format!("fit wa few {flag} -o m"))["ngram_weight"].is_null());
    }
}

#[test]
fn numbers_are_names_and_an_unseen_one_is_unlikely() {
    let shell = alternating();
    let train = String::from_utf8(shell.bytes("train")).unwrap();
    let ports = train.replace(" 0 1", " 80 65000");
    shell.write("ports", ports.replacen("1000 2", "1000 65001", 1));
    shell.write("later", "2 70000\n2 80 65000\n2 80 22\n");
    shell.write("wide", "2 9\n2 0 1\n2 0 8\n");
    for method in ["wa", "rnn --states 3"] {
        for (train, later, size) in [("train", "wide", 2), ("ports", "later", 3)] {
            let fit = shell.json(&format!("fit {method} {train} -o m"));
            assert_eq!(fit["alphabet_size"], size);
            let logs = column(&shell.run(&format!("predict m {later}")));
            assert!(logs[1].is_finite() && logs[1] < logs[0] - 3.0, "{logs:?}");
            assert!(number(&shell.json(&format!("score m {later}")), "perplexity") > 1.0);
            assert_eq!(shell.json(&format!("transform m {later}"))["shape"][0], 2);
        }
    }
    shell.write("prefix", "1 81\n1 80\n");
    assert_eq!(
        shell.json("predict m prefix --next 1")["tokens"][0][0],
        65000
    );
}

#[test]
fn all_next_tokens_are_listed_over_an_alphabet_of_a_given_size() {
    let shell = alternating();
    assert_eq!(
        shell.json("fit wa train --symbols 4 -o m")["alphabet_size"],
        4
    );
    let table = shell.json("predict m test --probabilities");
    assert_eq!(
        table["modes"][1]["labels"],
        json!(["0", "1", "2", "3", "-1"])
    );
    let empty = table["rows"][0][4].as_f64().unwrap();
    let logs = column(&shell.run("predict m test --log-density"));
    assert!((logs[0] - empty.ln()).abs() < 1e-12);
    shell.fails("fit wa train --symbols 1 -o m", 1, "symbol 1");
}

#[test]
fn bad_data_and_bad_usage_are_told_apart() {
    let shell = alternating();
    shell.run("fit wa train -o m");
    let model = shell.bytes("m");
    shell.write("short", "2 2\n1 0\n3 0 1\n");
    shell.write("wide", "1 8\n1 8\n");
    shell.write("empty", "");
    for (line, code, cause) in [
        ("fit wa short -o m", 1, "short: line 3"),
        ("fit rnn empty -o m", 1, "no sequences"),
        (
            "fit wa words --format pautomac -o m",
            1,
            "the number of strings",
        ),
        (
            "fit wa train --rank 500 -o m",
            1,
            "rank of the Hankel matrix",
        ),
        ("fit wa train -o train", 1, "is an input"),
        ("sample m -n 1 -o m", 1, "is an input"),
        ("predict m wide", 1, "line 2: symbol 8"),
        ("reconstruct m", 1, "does not apply"),
        ("fit wa train --rank 0 -o m", 2, "--rank"),
        ("predict m test --next 0", 2, "--next"),
        ("transform m test --mode 1", 2, "--mode"),
        ("score m test test test", 2, "one file of strings"),
        ("export m -o m.json --threshold 1", 2, ".dot"),
        ("export m -o m.dot --threshold -1", 2, "negative"),
    ] {
        shell.fails(line, code, cause);
    }
    assert_eq!(shell.bytes("m"), model);
}
