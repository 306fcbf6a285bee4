//! No command loses a file, whatever names it is given.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use polyad_io::{Metadata, save_bundle};
use polyad_tensor_core::{Random, Tensor};

use crate::shell::Shell;

fn shell_with_files() -> Shell {
    let shell = Shell::new();
    let mut random = Random::new(0);
    let mut normal = |shape: &[usize]| -> Tensor { random.normal_tensor(shape).unwrap() };
    shell.save("x.npy", &normal(&[30, 3]));
    shell.save("cube.npy", &normal(&[5, 4, 3]));
    shell.save("factor.npy", &normal(&[5, 1]));
    let member = normal(&[30, 3]);
    let members = ["x", "y"].map(|name| (name.to_owned(), member.view()));
    save_bundle(shell.path("both.npz"), &members, &Metadata::new()).unwrap();
    shell.write("own.txt", "a b\n".repeat(20));
    shell.write("other.txt", "b a\n".repeat(20));
    shell.write("G_A.txt", "1, 2\n3, 4\n");
    shell.write("G_graph_indicator.txt", "1\n1\n2\n2\n");
    shell.write("G_graph_labels.txt", "0\n1\n");
    shell.write("G_node_attributes.txt", "0.5\n".repeat(4));
    shell.run("fit cp cube.npy --rank 1 -o cp.svg");
    shell.run("accumulate pca x.npy -o sums.polyad");
    shell
}

#[test]
fn no_output_replaces_an_input() {
    let shell = shell_with_files();
    fs::create_dir(shell.path("folder")).unwrap();
    for (line, input) in [
        ("fit pca x.npy -o", "x.npy"),
        ("fit ridge both.npz:x both.npz:y -o", "both.npz"),
        (
            "fit cp cube.npy --rank 1 --fixed 0=factor.npy -o",
            "factor.npy",
        ),
        ("fit cp cube.npy --rank 1 --warm-start cp.svg -o", "cp.svg"),
        (
            "fit robust-pca cube.npy --rank 1 -o m.polyad --outliers",
            "cube.npy",
        ),
        (
            "fit wa own.txt --rank 2 --related other.txt -o",
            "other.txt",
        ),
        ("fit gwm G -o", "G_graph_labels.txt"),
        ("fit gwm G -o", "G_node_attributes.txt"),
        ("transform cp.svg cube.npy -o", "cube.npy"),
        ("inspect cp.svg --plot", "cp.svg"),
        ("merge sums.polyad sums.polyad -o", "sums.polyad"),
    ] {
        let before = shell.bytes(input);
        let [soft, hard] = ["soft", "hard"].map(|kind| format!("{kind}-{input}"));
        symlink(input, shell.path(&soft)).unwrap();
        fs::hard_link(shell.path(input), shell.path(&hard)).unwrap();
        for name in [input, &format!("folder/../{input}"), &soft, &hard] {
            shell.fails(&format!("{line} {name}"), 1, "is an input");
            assert_eq!(shell.bytes(input), before);
        }
        for link in [soft, hard] {
            fs::remove_file(shell.path(&link)).unwrap();
        }
    }
}

#[test]
fn two_outputs_cannot_be_one_file() {
    let shell = shell_with_files();
    symlink("new.npy", shell.path("link.npy")).unwrap();
    for name in ["new.npy", "./new.npy", "link.npy"] {
        let line = format!("fit robust-pca cube.npy --rank 1 --outliers new.npy -o {name}");
        shell.fails(&line, 2, "the same file");
        assert!(!shell.path("new.npy").exists());
    }
}

#[test]
fn a_read_only_file_is_kept() {
    let shell = shell_with_files();
    shell.script("echo old > m.polyad; chmod a-w m.polyad");
    shell.fails("fit pca x.npy -o m.polyad", 1, "read-only");
    assert_eq!(shell.bytes("m.polyad"), b"old\n");
}

#[test]
fn a_model_on_standard_output_is_alone_there() {
    let shell = shell_with_files();
    shell.run("fit pca x.npy -o expected.polyad");
    for redirection in [">", "| cat >"] {
        let script = format!("$POLYAD fit pca x.npy -o /dev/stdout {redirection} m.polyad");
        assert!(shell.script(&script).1.contains("variances"));
        assert_eq!(shell.bytes("m.polyad"), shell.bytes("expected.polyad"));
    }
}
