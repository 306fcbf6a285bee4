//! Files that bzip2, xz and Zstandard have compressed, each in two streams.

use crate::fixture::{assert_refused, counting, kept, open, read};

#[test]
fn every_stream_is_read_and_damage_is_refused_or_harmless() {
    for (ending, format) in [("bz2", "bzip2"), ("xz", "xz"), ("zst", "Zstandard")] {
        let whole = kept(&format!("x.npy.{ending}"));
        let x = counting(&[3, 5, 4]);
        assert_eq!(read(&whole).unwrap(), x);
        assert_refused(read(&whole[..whole.len() - 3]), format);
        for at in (10..whole.len()).step_by(3) {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x10;
            assert!(
                read(&flipped).ok().is_none_or(|read| read == x),
                "{format}, byte {at}"
            );
        }
    }
}

#[test]
fn a_few_bytes_that_inflate_to_a_huge_array_are_refused_by_its_header() {
    assert_refused(open(&kept("zeros.npy.bz2")), "unpack it first");
}
