use polyad_tensor_core::{Random, Tensor};

use crate::shell::{Shell, assert_near};

#[test]
fn mixtures_sources_and_atoms_answer_their_commands() {
    let shell = Shell::new();
    let mut random = Random::new(0);
    shell.save(
        "x.npy",
        &Tensor::from_fn(&[900, 6], |i| {
            random.normal()
                + if i[1] % 3 == [0, 0, 0, 1, 1, 2][i[0] % 6] {
                    9.0
                } else {
                    0.0
                }
        })
        .unwrap(),
    );
    for flags in [
        "",
        "--components 3 --views 2,2,2",
        "--components 3 --start k-means",
        "--covariance diag",
        "--components 3 --covariance full",
    ] {
        let fit = shell.json(&format!("fit gmm x.npy {flags} -o m.polyad"));
        assert_eq!(fit["components"], 3);
        assert_eq!(fit["bic"].is_array(), !flags.contains("--components"));
        assert!(
            fit["log_likelihood"].as_f64().unwrap()
                > fit["baseline_log_likelihood"].as_f64().unwrap() + 5.0
        );
        shell.run("predict m.polyad x.npy -o p.npy");
        assert_eq!(
            shell.load("p.npy").as_slice()[..6],
            [0.0, 0.0, 0.0, 1.0, 1.0, 2.0]
        );
    }
    assert_eq!(shell.run("sample m.polyad -n 4").lines().count(), 4);
    let weights = Tensor::from_fn(&[900], |i| [0.0, 0.0, 0.0, 1.0, 1.0, 6.0][i[0] % 6]).unwrap();
    shell.save("w.npy", &weights);
    let fit = shell.json("fit gmm x.npy --weights w.npy -o m.polyad");
    assert_eq!(fit["components"], 2);
    assert!((fit["weights"][0].as_f64().unwrap() - 0.75).abs() < 1e-9);
    shell.fails("fit gmm x.npy --weights x.npy -o m.polyad", 1, "one number");
    shell.fails(
        "fit gmm x.npy --covariance full --views 2,2,2 -o m.polyad",
        2,
        "spherical",
    );
    shell.fails(
        "fit gmm x.npy --components 7 --start moments -o m.polyad",
        1,
        "at most 6",
    );
    shell.fails(
        "fit gmm x.npy --components 2 --views 3,3 -o m.polyad",
        2,
        "three widths",
    );

    let sources = Tensor::from_fn(&[4000, 4], |_| {
        if random.uniform() < 0.1 {
            random.normal()
        } else {
            0.0
        }
    })
    .unwrap()
    .into_matrix();
    shell.save(
        "mixed.npy",
        &sources
            .view()
            .matmul(random.orthonormal::<f64>(4, 4).unwrap().view())
            .unwrap()
            .into_tensor(&[4000, 4])
            .unwrap(),
    );
    for (method, key, factor) in [
        ("ica", "mean_kurtosis", 1.3),
        ("dictionary --atoms 4 --sparsity 2", "error", -0.5),
    ] {
        shell.run(&format!("fit {method} mixed.npy -o m.polyad"));
        let score = shell.json("score m.polyad mixed.npy");
        assert!(
            f64::signum(factor) * score[key].as_f64().unwrap()
                > factor * score[format!("baseline_{key}")].as_f64().unwrap(),
            "{score}"
        );
        shell.run("transform m.polyad mixed.npy -o codes.npy");
        assert_eq!(shell.load("codes.npy").shape(), [4000, 4]);
        shell.run("inspect m.polyad --plot m.svg");
        shell.run("export m.polyad -o m.npz");
    }
}

#[test]
fn every_format_of_documents_gives_the_same_topics() {
    let shell = Shell::new();
    let words = ["ant", "bee", "cod", "don't", "eel", "élan"];
    let count = |document: usize, word: usize| {
        if word / 3 == usize::from(document.is_multiple_of(3)) {
            1 + (document + word) % 4
        } else {
            0
        }
    };
    let line =
        |document| {
            String::from_iter((0..6).map(|word| {
                format!("{}, ", words[word].to_uppercase()).repeat(count(document, word))
            }))
        };
    shell.write(
        "text.txt",
        String::from_iter((0..60).map(|document| line(document) + "\r\n")),
    );
    let entries = String::from_iter(
        (0..360)
            .filter(|n| count(n / 6, n % 6) > 0)
            .map(|n| format!("{} {} {}\n", n / 6 + 1, n % 6 + 1, count(n / 6, n % 6))),
    );
    shell.write("docword.txt", format!("60\n6\n180\n{entries}"));
    shell.write(
        "counts.mtx",
        format!(
            "%%MatrixMarket matrix coordinate integer general\n% a comment\n60 6 180\n{entries}"
        ),
    );
    shell.save(
        "counts.npy",
        &Tensor::from_fn(&[60, 6], |i| count(i[0], i[1]) as f64).unwrap(),
    );
    shell.write("words.txt", words.join("\n"));

    let mut expected = shell.json("fit lda text.txt --topics 2 -o m.polyad");
    let report = expected.as_object_mut().unwrap();
    report.remove("common_words");
    for key in ["common_words_left_out", "rare_words_left_out"] {
        assert_eq!(report.remove(key).unwrap(), 0);
    }
    assert!(
        words[3..].contains(&expected["top_words"][1]["words"][0].as_str().unwrap()),
        "{expected}"
    );
    for file in ["docword.txt", "counts.mtx", "counts.npy"] {
        assert_eq!(
            shell.json(&format!(
                "fit lda {file} --topics 2 --vocabulary words.txt -o m.polyad"
            )),
            expected
        );
    }
    assert!(shell.run("inspect m.polyad").contains("élan"));
    shell.write("new.txt", "An eel!\n\nbee");
    assert!(
        shell
            .notes("predict m.polyad new.txt -o p.npy")
            .contains("1 tokens")
    );
    assert_eq!(shell.load("p.npy").as_slice(), [1.0, 0.0, 0.0]);
    assert_eq!(
        shell.json("fit lda text.txt --depth 1 -o tree.polyad")["top_words"][1]["topic"],
        "1:R"
    );
    assert!(
        shell.json("score tree.polyad counts.mtx")["perplexity"]
            .as_f64()
            .unwrap()
            < 3.1
    );

    for (content, cause) in [
        ("1\n6\n1\n1 2 -3\n", "line 4: expected a count"),
        ("1\n6\n2\n1 2 3\n", "2 entries are declared"),
        ("1\n6\n1\n1 7 3\n", "from 1 to 6"),
        ("1\n5\n1\n1 2 3\n", "vocabulary of 5"),
        ("4000000000\n6\n1\n1 2 3\n", "far more"),
        ("99999999999\n6\n1\n1 2 3\n", "the number of documents"),
        ("\n", "no words"),
    ] {
        shell.write("bad.txt", content);
        shell.fails("score m.polyad bad.txt", 1, cause);
    }
    shell.run("fit lda docword.txt --topics 2 -o m.polyad");
    shell.fails("predict m.polyad text.txt", 1, "--vocabulary");
    shell.fails("fit lda new.txt --topics 2 -o m.polyad", 1, "3 tokens");
}

#[test]
fn robust_pca_writes_both_parts() {
    let shell = Shell::new();
    let low = Tensor::from_fn(&[30, 20], |i| {
        (1.0 + i[0] as f64).sqrt() * (2.0 + (i[1] as f64).sin())
    })
    .unwrap();
    let spikes = Tensor::from_fn(&[30, 20], |i| {
        if (7 * i[0] + 3 * i[1]) % 23 == 0 {
            50.0
        } else {
            0.0
        }
    })
    .unwrap();
    shell.save(
        "x.npy",
        &Tensor::from_fn(&[30, 20], |i| low[i] + spikes[i]).unwrap(),
    );
    shell.run("fit robust-pca x.npy --rank 1 --outliers s.npy -o m.polyad");
    shell.run("reconstruct m.polyad -o l.npy");
    assert_near(&shell.load("l.npy"), &low, 1e-8);
    assert_near(&shell.load("s.npy"), &spikes, 1e-8);
}
