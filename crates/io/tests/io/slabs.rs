//! Slabs of a file, against the file read whole.

use polyad_io::{ArrayFile, Error, Order, ReadOptions};
use polyad_tensor_core::Tensor;
use proptest::prelude::*;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn slabs_hold_each_entry_once(
        shape in prop::collection::vec(1..5usize, 2..5),
        most in 1..40usize,
        is_fortran: bool,
        is_folded: bool,
    ) {
        let order = if is_fortran { "True" } else { "False" };
        let sizes: String = shape.iter().map(|size| format!("{size},")).collect();
        let header = format!("{{'descr': '>i2', 'fortran_order': {order}, 'shape': ({sizes})}}");
        let mut bytes = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
        let len: usize = shape.iter().product();
        bytes.extend((1..=len as i16).flat_map(i16::to_be_bytes));
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("x.npy");
        std::fs::write(&path, bytes)?;

        let mut file = ArrayFile::open(&path, &ReadOptions::default())?;
        if is_folded {
            file = file.fold_rows(&[len / shape[0] / shape[1], shape[1]], Some(Order::ColumnMajor))?;
        }
        let mut sum = Tensor::<f32>::zeros(file.shape())?;
        file.for_each_slab::<f32, Error>(most, |slab, start| {
            assert!(is_folded || slab.len() <= most);
            for (position, value) in slab.iter().enumerate() {
                let index = slab.index_at(position).into_iter().zip(start);
                sum[Vec::from_iter(index.map(|(i, start)| i + start))] += value;
            }
            Ok(())
        })?;
        prop_assert_eq!(sum, file.read()?);
    }
}
