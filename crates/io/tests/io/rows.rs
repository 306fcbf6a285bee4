//! Picking and folding the columns of a file.

use polyad_io::{ArrayFile, Order, write_npy};
use polyad_tensor_core::Tensor;

use crate::fixture::{assert_refused, column_major, counting, open};

fn file_of(x: &Tensor) -> ArrayFile {
    let mut bytes = Vec::new();
    write_npy(&mut bytes, x.view()).unwrap();
    open(&bytes).unwrap()
}

#[test]
fn a_fold_keeps_the_order_of_the_entries_whole_and_in_batches() {
    for stored in [&[5, 24][..], &[5, 6, 4]] {
        for shape in [&[2, 3, 4][..], &[8, 3], &[24]] {
            let x = counting(stored);
            let folded = |order| file_of(&x).fold_rows(shape, order).unwrap();
            assert_eq!(folded(None).read::<f64>().unwrap().as_slice(), x.as_slice());

            let whole = folded(Some(Order::ColumnMajor)).read().unwrap();
            assert_eq!(whole.shape(), [&[5], shape].concat());
            assert_eq!(column_major(&whole), column_major(&x));

            let mut file = folded(Some(Order::ColumnMajor));
            assert_eq!(file.modes().len(), file.shape().len());
            let mut entries = Vec::new();
            while let Some(batch) = file.next_batch::<f64>(2).unwrap() {
                entries.extend(batch.into_vec());
            }
            assert_eq!(entries, whole.as_slice());
        }
    }
}

#[test]
fn a_fold_must_have_the_entries_of_a_row() {
    let table = || open(b"a,b,c,d\n1.5,2.5,3.5,4.5\n").unwrap();
    assert_refused(table().fold_rows(&[3, 2], None), "--shape 3x2");
}
