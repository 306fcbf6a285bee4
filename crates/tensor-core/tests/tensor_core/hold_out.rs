//! Hold-out splits lose no item, and take the shares that they promise.

use polyad_tensor_core::{HoldOut, Random};

fn check_partition(split: &HoldOut<usize>, count: usize) {
    let mut all = [&split.held_out[..], &split.rest].concat();
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..count));
}

#[test]
fn a_random_split_holds_out_as_many_as_asked_or_all() {
    for (count, asked) in [(0, 0), (1, 0), (3, 7), (50, 5)] {
        let split = HoldOut::random(0..count, asked, &mut Random::new(1));
        check_partition(&split, count);
        assert_eq!(split.held_out.len(), asked.min(count));
    }
}

#[test]
fn a_periodic_split_holds_out_the_last_of_each_run() {
    let split = HoldOut::periodic(0..12, 5);
    check_partition(&split, 12);
    assert_eq!(split.held_out, [4, 9]);
}

#[test]
fn a_stratified_split_takes_its_share_of_each_class() {
    let classes = [vec![2; 4], vec![0; 21], vec![1; 10]].concat();
    for seed in 0..5 {
        let split = HoldOut::stratified(0..35, 5, |&i| classes[i], &mut Random::new(seed));
        check_partition(&split, 35);
        let held_out = Vec::from_iter(split.held_out.iter().map(|&i| classes[i]));
        assert_eq!(held_out, [0, 0, 0, 0, 1, 1]);
    }
}
