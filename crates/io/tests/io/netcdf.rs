//! NetCDF and HDF5 files as their C libraries write them.

use std::io::Read;

use polyad_io::{Labels, ReadOptions};

use crate::fixture::*;

#[test]
fn packed_data_is_read_with_its_gaps_and_coordinates() {
    for name in ["classic.nc.gz", "4.nc.gz"] {
        let file = open(&kept(name)).unwrap();
        let expected = [
            "time: 2020-02-28 2020-02-29 2020-03-01",
            "lat: 50 50.1 50.2 50.3 50.4",
            "site: Ayr Ely Rye Ba",
        ];
        assert_eq!(spelt_modes(&file), expected);
        assert!(matches!(file.modes()[0].labels, Some(Labels::Dates(_))));
        let mut x = file.read::<f64>().unwrap();
        assert!(std::mem::replace(&mut x.as_mut_slice()[7], 7.0).is_nan());
        assert_eq!(x, counting(&[3, 5, 4]));
        assert_refused(open_member(&kept(name), "name"), "holds text");
        assert_refused(open_member(&kept(name), "snow"), "rain");
    }
}

#[test]
fn times_follow_their_units_zone_and_calendar() {
    let bytes = kept("times.nc.gz");
    for (name, labels) in [
        ("zoned", "2020-01-01 2020-01-02"),
        ("utc", "1970-01-01T00:00:00 1970-01-01T00:00:01"),
        ("noleap", "2020-02-28 2020-03-01"),
        ("months", "1960-01-01 1961-02-01"),
        ("unreal", "57 59"),
    ] {
        let file = open_member(&bytes, name).unwrap();
        assert_eq!(spelt_modes(&file), [format!("{name}: {labels}")]);
    }
    assert!(read(&bytes).unwrap().as_slice()[1].is_nan());
}

#[test]
fn plain_hdf5_gets_no_guessed_labels_and_no_unwritten_gigabytes() {
    let bytes = kept("plain.h5.gz");
    let file = open_member(&bytes, "/run/x").unwrap();
    assert_eq!(spelt_modes(&file), ["", "", ""]);
    assert_eq!(file.read().unwrap(), counting(&[3, 5, 4]));
    assert_refused(read_member(&bytes, "huge"), "stores so few");
    assert_refused(read(&bytes), "several arrays: huge, scale, run/x");
}

#[test]
fn a_file_that_is_cut_short_names_its_format() {
    for (name, member, format) in [
        ("classic.nc.gz", ":rain", "NetCDF"),
        ("4.nc.gz", ":rain", "NetCDF"),
        ("v73.mat.gz", ":set", "MATLAB"),
    ] {
        let mut whole = Vec::new();
        let packed = kept(name);
        flate2::read::GzDecoder::new(&packed[..])
            .read_to_end(&mut whole)
            .unwrap();
        let open = |bytes| open_with(bytes, member, &ReadOptions::default());
        assert_eq!(open(&whole).unwrap().shape(), [3, 5, 4]);
        for tenths in 2..9 {
            assert_refused(open(&whole[..whole.len() * tenths / 10]), format);
        }
    }
}
