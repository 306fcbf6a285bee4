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
