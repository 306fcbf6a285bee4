//! Strings, their alphabets, and the competitions' files.

use std::io::Write;
use std::path::PathBuf;

use flate2::write::GzEncoder;
use polyad_automata::{Strings, Wa};
use polyad_io::sequences::*;
use polyad_io::{Error, Result};
use polyad_tensor_core::Matrix;

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path("file"), bytes).unwrap();
        self.path("file")
    }
}

fn read(bytes: impl AsRef<[u8]>) -> Result<(Strings, Alphabet)> {
    read_sequences(Folder::new().file(bytes), None)
}

fn spelt((strings, alphabet): &(Strings, Alphabet)) -> Vec<String> {
    let spell = |string: &[u32]| {
        let tokens = string.iter().map(|&symbol| alphabet.token(symbol as usize));
        tokens.collect::<Vec<_>>().join("|")
    };
    strings.iter().map(spell).collect()
}

#[track_caller]
fn check_refused<T: std::fmt::Debug>(result: Result<T, Error>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn each_format_is_detected_however_it_was_saved() {
    let cases = [
        ("3 4\n2 3 0\n0\n1 1\n", Format::Pautomac, ["3|0", "", "1"]),
        ("né à\n\nà\n", Format::Words, ["né|à", "", "à"]),
        ("7 7\n\n5 6 7\n", Format::Words, ["7|7", "", "5|6|7"]),
        ("né\n\n#\n", Format::Chars, ["n|é", "", "#"]),
    ];
    for (text, format, expected) in cases {
        let mut gzip = GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(text.as_bytes()).unwrap();
        let marked = format!("\u{feff}{text}");
        let forms: [Vec<u8>; 8] = [
            text.into(),
            text.trim_end().into(),
            text.replace('\n', "\r").into(),
            text.replace('\n', " \t\r\n").into(),
            text.replace(' ', "\t").into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.into(),
            gzip.finish().unwrap(),
        ];
        for bytes in forms {
            let found = read(bytes).unwrap();
            assert_eq!(found.1.format(), format);
            assert_eq!(spelt(&found), expected);
        }
    }
}

#[test]
fn a_faulty_pautomac_file_is_never_read_as_words() {
    for (text, cause) in [
        ("2 3\n1 0\n3 1 2\n", "line 3: the length is given as 3"),
        ("1 3\n2 0\n", "line 2: the length"),
        ("2 3\n1 0\n\n1 3\n", "line 4: symbol 3 is outside"),
        ("2 3\n1 0\n1 -1\n", "line 3: expected a symbol"),
        ("1 3\n1 0\n1 1\n", "line 1: 1 strings are declared"),
        ("999999999999999 3\n1 0\n", "but the file has 1"),
        ("1 3\n999999999999999 0\n", "line 2: the length"),
        ("1 99999999999\n0\n", "line 1: the size of the alphabet"),
        (
            "Run 4\n3 2\n1 0\n1 1\n2 0 0\n",
            "line 1: expected the number",
        ),
        ("0 3\n", "no sequences"),
        ("\n\n", "no sequences"),
        ("", "no sequences"),
        ("ab\0\0\0", "and so not text"),
    ] {
        check_refused(read(text), cause);
    }
    let words = read_sequences(Folder::new().file("1 3\n2 0\n"), Some(Format::Words));
    assert_eq!(spelt(&words.unwrap()), ["1|3", "2|0"]);
}

#[test]
fn what_is_written_reads_back() {
    let folder = Folder::new();
    for text in ["3 4\n2 3 0\n0\n1 1\n", "a <unk> b\n\n\n", "ab\n\nb\n"] {
        let (strings, alphabet) = read(text).unwrap();
        let mut written = Vec::new();
        write_strings(&mut written, &strings, &alphabet).unwrap();
        assert_eq!(written, text.as_bytes());

        save_strings(folder.path("out.gz"), &strings, &alphabet).unwrap();
        let kept = Alphabet::from_metadata(&alphabet.to_metadata(), alphabet.size()).unwrap();
        let encoded = kept.read(folder.path("out.gz")).unwrap();
        assert_eq!((encoded.strings, encoded.unseen), (strings, 0));
    }
}

#[test]
fn an_alphabet_holds_later_files_to_its_symbols() {
    let folder = Folder::new();
    let (_, words) = read("b </s> a\n").unwrap();
    let encoded = words.read(folder.file("a c d\n")).unwrap();
    assert_eq!(
        (encoded.strings.get(0), encoded.unseen),
        (&[1, 3, 3][..], 2)
    );
    assert_eq!([words.token(3), words.token(4)], ["<unk>", "<</s>>"]);
    check_refused(
        Alphabet::from_metadata(&words.to_metadata(), 9),
        "9 symbols",
    );

    let numbers = Alphabet::numeric(3);
    let encoded = numbers.read(folder.file("1 9\n1 2\n")).unwrap();
    assert_eq!(encoded.strings.alphabet_size(), 3);
    check_refused(numbers.read(folder.file("1 9\n1 3\n")), "line 2: symbol 3");
}

#[test]
fn numbers_far_apart_are_names() {
    let folder = Folder::new();
    for largest in [500u64, 65_000, 1 << 40] {
        let text = format!("2 {}\n2 443 80\n1 {largest}\n", largest + 2);
        let (strings, alphabet) = read(&text).unwrap();
        assert_eq!(strings, Strings::from_iter(4, [&[1, 0][..], &[2]]).unwrap());
        let mut written = Vec::new();
        write_strings(&mut written, &strings, &alphabet).unwrap();
        assert_eq!(written, text.as_bytes());

        let kept = Alphabet::from_metadata(&alphabet.to_metadata(), 4).unwrap();
        let later = kept.read(folder.file("1 444\n2 22 443\n")).unwrap();
        assert_eq!((later.strings.get(0), later.unseen), (&[3, 1][..], 1));
        let answers = kept.read_answers(folder.file("1.0 443 0.5 -1 0.25 22 0.25\n"));
        let expected = vec![vec![(1, 0.5), (4, 0.25), (5, 0.25)]];
        assert_eq!(answers.unwrap(), Answers::Spice(expected));
    }
    let open = Alphabet::numeric(3)
        .read_open(folder.file("1 9\n3 2 3 8\n"))
        .unwrap();
    assert_eq!((open.strings.get(0), open.unseen), (&[2, 3, 3][..], 2));
}

#[test]
fn a_later_file_of_another_kind_is_refused() {
    for (train, later, cause) in [
        (
            "0 1 1\n1 0\n1 1\n",
            "2 2\n2 0 1\n1 1\n",
            "a PAutomaC or SPiCe file",
        ),
        ("abba\nab\n", "a b b a\n", "a file of words"),
        ("a b b a\n", "abba\nab\n", "a file of characters"),
        ("the cat\n", &"the,cat\n".repeat(20), "hardly a token"),
    ] {
        let (_, alphabet) = read(train).unwrap();
        check_refused(alphabet.read(Folder::new().file(later)), cause);
    }
}

#[test]
fn answers_are_told_apart_and_checked() {
    let answers = |text| read_answers(Folder::new().file(text), 3);
    assert_eq!(
        answers("2\r\n0.75\r\n2.5e-01\r\n").unwrap(),
        Answers::Pautomac(vec![0.75, 0.25])
    );
    assert_eq!(
        answers("1.0 -1 1.0\n0.8 2 0.5 0 0.5 \n").unwrap(),
        Answers::Spice(vec![vec![(3, 1.0)], vec![(2, 0.5), (0, 0.5)]])
    );
    check_refused(answers("3\n0.5\n0.5\n"), "line 1: 3 probabilities");
    check_refused(answers("1\nNaN\n"), "line 2: expected a probability");
    check_refused(answers("1.0 3 1.0\n"), "a symbol below 3");
    check_refused(answers("1.0 1 1.0\n1.0 2\n"), "line 2: expected a SPiCe");
    check_refused(answers("1.0 1 0.5 1 0.5\n"), "twice");
}

#[test]
fn a_pautomac_model_becomes_its_automaton() {
    let text = "I: (state)\n\t(0) 1.0\nF: (state)\n\t(0) 0.5\n\t(1) 1.0\n\
        S: (state,symbol) \n\t(0,0) 0.25\n\t(0,1) 0.75\n\
        T: (state,symbol,state) \n\t(0,0,0) 1.0\n\t(0,1,1) 1.0\n";
    let model = |text: &str| read_pautomac_model(Folder::new().file(text));
    let wa = model(text).unwrap();
    assert_eq!([wa.initial(), wa.terminal()], [[1.0, 0.0], [0.5, 1.0]]);
    assert_eq!(wa.transitions()[0].as_slice(), [0.125, 0.0, 0.0, 0.0]);
    assert_eq!(wa.transitions()[1].as_slice(), [0.0, 0.375, 0.0, 0.0]);

    for (from, to, cause) in [
        (
            "(0,1,1)",
            "(0,1,999999999)",
            "line 11: the file is too short",
        ),
        ("(0,1,1)", "(0,0,0)", "line 11: this entry was given before"),
        ("(0,1) ", "(0) ", "line 8: expected (state,symbol)"),
        ("\t(0) 1.0\n", "", "no entry under I:"),
    ] {
        check_refused(model(&text.replace(from, to)), cause);
    }
}

#[test]
fn tokens_stay_text_in_graphs_and_tables() {
    let folder = Folder::new();
    let (_, alphabet) = read("=1+1 \"];\\N&lt;\n").unwrap();
    let emissions = Matrix::from_vec(1, 3, vec![0.5, 0.49, 0.01]).unwrap();
    let stay = vec![Matrix::identity(1).unwrap(); 3];
    let wa = Wa::from_pfa(vec![1.0], vec![0.5], &emissions, stay).unwrap();
    assert_eq!(
        save_dot(folder.path("a.dot"), &wa, &alphabet, 0.01).unwrap(),
        1
    );
    let graph = std::fs::read_to_string(folder.path("a.dot")).unwrap();
    assert!(graph.contains(r#"0 -> 0 [label="\"];\\N&amp;lt; : 0.25"];"#));
    assert!(graph.contains("left out: 1") && !graph.contains("<unk>"));

    let mut table = Vec::new();
    write_rankings(
        &mut table,
        &[vec![(1, 0.5), (0, 0.25), (3, 0.25)]],
        &alphabet,
    )
    .unwrap();
    assert_eq!(
        String::from_utf8(table).unwrap().trim_end(),
        r#""'=1+1",0.5,"""];\N&lt;",0.25,"</s>",0.25"#
    );
}

#[test]
fn records_commas_and_names_are_told_from_words() {
    let names = "ann\nbo\nmary ann\nzoe\nli\n";
    for (text, format, expected) in [
        (
            ">a 1\nAC\ngt\n\n>b\n>c\nT-\n",
            Format::Chars,
            &["A|C|G|T", "", "T|-"][..],
        ),
        (
            "@a\nAC\n+\n@#\n@b\nG\n+b\n#\n",
            Format::Chars,
            &["A|C", "G"],
        ),
        ("a,b,,\nb,,,\n", Format::Commas, &["a|b", "b"]),
        (
            "log in, buy\nbuy, log in, log in\nbuy\n",
            Format::Commas,
            &["log in|buy", "buy|log in|log in", "buy"],
        ),
        (
            names,
            Format::Chars,
            &["a|n|n", "b|o", "m|a|r|y| |a|n|n", "z|o|e", "l|i"],
        ),
        (
            "go\ngo\ngo stop\nstop\ngo\n",
            Format::Words,
            &["go", "go", "go|stop", "stop", "go"],
        ),
        (
            "no, it is\nit is, no\n",
            Format::Commas,
            &["no|it is", "it is|no"],
        ),
        (
            "well, it is so\nso it is, it is\n",
            Format::Words,
            &["well,|it|is|so", "so|it|is,|it|is"],
        ),
        (
            "> you said\nI did not\n",
            Format::Words,
            &[">|you|said", "I|did|not"],
        ),
    ] {
        let found = read(text).unwrap();
        assert_eq!(spelt(&found), expected);
        assert_eq!(found.1.format(), format, "{text}");
        let again = found.1.read(Folder::new().file(text)).unwrap();
        assert_eq!(again.strings, found.0);
    }
}

#[test]
fn later_prefixes_need_no_header() {
    for (text, first) in [
        ("3 1 2 0\n", &[1, 2, 0][..]),
        ("1 2", &[2]),
        ("0\n", &[]),
        ("1 3\n1 2\n", &[2]),
    ] {
        let strings = Alphabet::numeric(3)
            .read(Folder::new().file(text))
            .unwrap()
            .strings;
        assert_eq!((strings.len(), strings.get(0)), (1, first));
    }
}
