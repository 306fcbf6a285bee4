//! Texts, and the words that are kept of them.

use polyad_io::Result;
use polyad_io::documents::{Corpus, Reader};
use polyad_tensor_core::Random;
use proptest::prelude::*;
use tempfile::NamedTempFile;

use crate::fixture::{assert_refused, config};

fn read(text: &str, reader: Reader) -> Result<Corpus> {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(file.path(), text).unwrap();
    reader.read(file.path())
}

/// Documents of `length` tokens on one of four subjects. Each token is one of five words of
/// grammar, one of twenty on the subject, or one of a long tail.
fn text(length: usize, line_end: &str, seed: u64) -> String {
    let mut random = Random::new(seed);
    let mut text = String::from("once ");
    for document in 0..24_000 / length {
        for _ in 0..length {
            text += &match random.below(10) {
                0..3 => format!("grammar{} ", random.below(5)),
                3..5 => format!("subject{}x{} ", document % 4, random.below(20)),
                _ => format!("tail{} ", random.below(1500)),
            };
        }
        text += line_end;
    }
    text
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, ..config() })]

    #[test]
    fn grammar_and_rare_words_are_left_out_of_long_and_short_documents(
        length in prop_oneof![Just(6), Just(20), Just(120)],
        line_end in prop_oneof![Just("\n"), Just("\r\n\r\n\r\n")],
        seed: u64,
    ) {
        let text = text(length, line_end, seed);
        let corpus = read(&text, Reader::default())?;
        let mut common = corpus.too_common;
        common.sort();
        prop_assert_eq!(common, Vec::from_iter((0..5).map(|word| format!("grammar{word}"))));
        let words = corpus.words.unwrap();
        prop_assert!(!words.contains(&"once".to_owned()));
        prop_assert_eq!(words.iter().filter(|word| word.starts_with("subject")).count(), 80);

        let all = read(&text, Reader::default().min_documents(1).max_share(1.0))?;
        prop_assert_eq!(all.words.unwrap().len(), words.len() + 5 + corpus.too_rare);
    }
}

#[test]
fn punctuation_of_any_script_is_no_part_of_a_word() {
    let check = |text: &str, expected: &[&str]| {
        let mut expected = expected.to_vec();
        expected.sort_unstable();
        assert_eq!(
            read(text, Reader::default()).unwrap().words.unwrap(),
            expected
        );
    };
    check("यह किताब है। वह घर है॥", &["यह", "किताब", "है", "वह", "घर"]);
    check("نعم، لا؟ نعم؛", &["نعم", "لا"]);
    check(
        "«L’Été», don't _stop_ at 3.14!",
        &["l'été", "don't", "stop", "at", "3.14"],
    );
    check("caf\u{e9} cafe\u{301}", &["caf\u{e9}"]);
    check("北京 大学，北京。", &["北京", "大学"]);
    check("一二三四五一二三四五", &["一", "二", "三", "四", "五"]);
}

#[test]
fn limits_that_leave_no_word_say_so() {
    let text = "a b\n".repeat(10);
    assert_refused(
        read(&text, Reader::default()),
        "2 are in nearly every document",
    );
}

/// The count of each word in each document.
fn rows(corpus: &Corpus) -> Vec<Vec<(u32, u32)>> {
    let documents = 0..corpus.counts.len();
    documents
        .map(|index| corpus.counts.get(index).to_vec())
        .collect()
}

#[test]
fn counts_are_the_same_in_every_format_and_never_prose() {
    let expected = [
        vec![(0, 2), (3, 1)],
        vec![(1, 5), (2, 1)],
        vec![(0, 1), (3, 3)],
    ];
    let entries = "1 1 2\n1 4 1\n2 2 5\n2 3 1\n3 1 1\n3 4 3\n";
    let market = format!("%%MatrixMarket matrix coordinate integer general\n3 4 6\n{entries}");
    let words = Some(["ant", "bee", "cat", "dog"].map(String::from).to_vec());
    for (text, first_word, words) in [
        ("2,0,0,1\n0,5,1,0\n1,0,0,3\n", 0, &None),
        ("2 0 0 1\n0 5 1 0\n1 0 0 3\n", 0, &None),
        ("ant,bee,cat,dog\n2,0,0,1\n0,5,1,0\n1,0,0,3\n", 0, &words),
        (
            "title;ant;bee;cat;dog\nOn ants;2;;;1\nBees;;5;1;\nDogs;1;;;3\n",
            0,
            &words,
        ),
        ("2 0:2 3:1\n2 2:1 1:5\n2 0:1 3:3\n", 0, &None),
        (&market, 1, &None),
        (&format!("3\n4\n6\n{entries}"), 1, &None),
        (
            "doc,word,n\na,ant,2\na,dog,1\nb,bee,5\nb,cat,1\nc,ant,1\nc,dog,3\n",
            0,
            &words,
        ),
    ] {
        let corpus = read(text, Reader::default()).unwrap();
        assert_eq!(rows(&corpus), expected, "{text}");
        assert_eq!(
            (corpus.is_text, corpus.first_word, &corpus.words),
            (false, first_word, words)
        );
    }
    for prose in [
        "1,a fine film\n2,a poor film\n3,no film\n",
        "12 7 7\n3 12 9 9 4 1\n7\n5 3\n",
    ] {
        assert!(read(prose, Reader::default()).unwrap().is_text, "{prose}");
    }
}

#[test]
fn later_counts_are_read_by_the_vocabulary() {
    let reader = Reader::default().vocabulary(["ant", "bee", "cat"].map(String::from).to_vec());
    let corpus = read("cat,eel,ant\n1,2,3\n4,0,0\n", reader.clone()).unwrap();
    assert_eq!(rows(&corpus), [vec![(0, 3), (2, 1)], vec![(2, 4)]]);
    assert_eq!(corpus.skipped, 2);
    let short = read("1 0:2\n0\n", Reader::default().vocabulary_size(9)).unwrap();
    assert_eq!((short.counts.len(), short.counts.vocabulary_size()), (2, 9));
    for (text, cause) in [
        ("1 0:2\n1 3:1\n", "line 2: word 3 is outside"),
        ("1 0:2\n2 1:1\n", "line 2: a line of LDA-C"),
        ("1 0:2\n1 1:-1\n", "line 2: expected a count"),
        ("2\n3\n1\n1 1 -4\n", "line 4: expected a count"),
        (
            "999999999\n3\n1\n1 1 4\n",
            "far more than the file can hold",
        ),
    ] {
        assert_refused(read(text, reader.clone()), cause);
    }
}

#[test]
fn the_header_tells_documents_from_words() {
    for text in [
        "term,document,count\ncat,d1,2\ndog,d1,1\nhat,d2,3\n",
        "n,word,doc\n2,cat,7\n1,dog,7\n3,hat,9\n",
        "word,book,n\ncat,Book One,2\ndog,Book One,1\nhat,Book Two,3\n",
    ] {
        let corpus = read(text, Reader::default()).unwrap();
        assert_eq!(corpus.words.unwrap(), ["cat", "dog", "hat"], "{text}");
        assert_eq!(corpus.counts.get(0), [(0, 2), (1, 1)]);
    }
}
