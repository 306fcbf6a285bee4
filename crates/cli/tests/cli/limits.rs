//! The command on a machine that is short of memory or of disk.
#![cfg(target_os = "linux")]

use polyad_tensor_core::{Random, Tensor};

use crate::shell::{Shell, assert_near};

#[test]
fn what_passes_a_limit_is_refused_under_a_memory_cap() {
    let shell = Shell::new();
    let npy = |shape: &str| {
        let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({shape})}}\n");
        [
            b"\x93NUMPY\x01\x00",
            &(header.len() as u16).to_le_bytes()[..],
            header.as_bytes(),
        ]
        .concat()
    };
    shell.write("terabyte.npy", npy("500000, 250000"));
    shell.write("modes.npy", npy(&"1, ".repeat(33)));
    shell.write("deep.txt", "(".repeat(2_000_000));
    // Gzip files may be joined, which makes a large one cheaply.
    let bomb = "yes 0,0,0 | head -c 6000000 | gzip > part; for i in $(seq 900); do cat part; done > bomb.gz";
    assert_eq!(shell.script(bomb).0, Some(0));
    for (line, cause) in [
        ("tucker terabyte.npy", "needs 1000000000000 bytes"),
        ("tucker modes.npy", "32"),
        ("tucker bomb.gz", "an eighth of the memory"),
        ("wa /dev/zero", "a line of more than 64 MiB"),
        ("wta deep.txt", "nested more than"),
        ("grammar deep.txt", "nested more than"),
    ] {
        let (code, message) = shell.script(&format!(
            "ulimit -v 1000000; $POLYAD fit {line} --threads 2 -o m.polyad"
        ));
        assert!(
            code == Some(1) && message.contains(cause),
            "{line}: {code:?}, {message}"
        );
    }
}

#[test]
fn a_save_that_runs_out_of_room_or_is_ended_leaves_the_old_file() {
    let shell = Shell::new();
    let x: Tensor = Random::new(0).normal_tensor(&[20, 20, 20]).unwrap();
    shell.save("x.npy", &x);
    shell.write("m.polyad", "old");
    let fit =
        "ulimit -c 0; ulimit -f 8; exec $POLYAD fit tucker x.npy --ranks 20,20,20 -o m.polyad";
    // Past the limit a write fails if the signal is ignored, and ends the process if not.
    let (code, message) = shell.script(&format!("trap '' XFSZ; {fit}"));
    assert!(code == Some(1) && message.contains("m.polyad"), "{message}");
    assert_eq!(shell.script(fit).0, None);
    assert_eq!(shell.bytes("m.polyad"), b"old");
    assert_eq!(std::fs::read_dir(shell.path("")).unwrap().count(), 2);
}

#[test]
fn no_cap_on_memory_makes_a_command_abort() {
    let shell = Shell::new();
    let mut random = Random::new(1);
    shell.save::<f64>("wide.npy", &random.normal_tensor(&[10, 200_000]).unwrap());
    let word = |_| format!("w{} ", (random.uniform() * 1000.0) as u32);
    shell.write("words.txt", String::from_iter((0..600_000).map(word)));
    shell.write("few.txt", "a b\n".repeat(20));
    shell.run("fit wa few.txt --rank 2 -o few.polyad");
    for line in [
        "fit pca wide.npy --rank 2 -o m.polyad",
        "fit gmm wide.npy --components 2 -o m.polyad",
        "fit wa words.txt --rank 2 -o m.polyad",
        "sample few.polyad -n 1000000 --json",
    ] {
        for megabytes in [50, 70] {
            let script = format!("ulimit -d {megabytes}000; $POLYAD {line} --threads 2");
            let (code, message) = shell.script(&script);
            let is_refused = code == Some(1) && message.contains("the process may hold");
            assert!(is_refused, "{script}: {code:?}, {message}");
        }
    }
}

#[test]
fn a_file_beyond_the_cap_is_fitted_and_scored_in_slabs() {
    let shell = Shell::new();
    let mut random = Random::new(2);
    let wave = |i: &[usize]| (i[0] as f64 + 0.1 * i[1] as f64 + 0.3 * i[2] as f64).sin();
    let x = Tensor::from_fn(&[400, 160, 150], |i| wave(i) + random.uniform() - 0.5).unwrap();
    shell.save("x.npy", &x);
    let capped = |line: &str| {
        let (code, message) = shell.script(&format!(
            "ulimit -d 70000; $POLYAD {line} --threads 2 --json > out"
        ));
        assert!(
            code == Some(0) && message.contains("read in slabs"),
            "{line}: {message}"
        );
        serde_json::from_slice::<serde_json::Value>(&shell.bytes("out")).unwrap()
    };
    let error = |report: &serde_json::Value| report["error"].as_f64().unwrap();
    for fit in ["tucker x.npy --ranks 2,2,2", "cp x.npy --rank 1"] {
        let expected = error(&shell.json(&format!("fit {fit} -o whole.polyad")));
        let found = error(&capped(&format!("fit {fit} -o m.polyad")));
        assert!(
            (found / expected - 1.0).abs() < 0.01,
            "{found} for {expected}"
        );
        assert!((error(&capped("score m.polyad x.npy")) - found).abs() < 1e-9);
        capped("transform m.polyad x.npy -o streamed.npy");
        shell.run("transform m.polyad x.npy -o whole.npy");
        assert_near(&shell.load("streamed.npy"), &shell.load("whole.npy"), 1e-9);
    }
}
