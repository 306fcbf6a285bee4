//! Numbers that name rows or columns, and numbers that only look so.

use crate::fixture::{assert_refused, open};

#[test]
fn identifiers_are_not_data() {
    let width = |name: &str, first: &str| {
        let text = format!("{name},a,b\n{first},1.5,2\n1044,3.5,4\n1029,2.5,7\n");
        open(text.as_bytes()).unwrap().shape()[1]
    };
    for name in [
        "PatientNo",
        "userid",
        "zip",
        "Sample No.",
        "subject_number",
        "StoreCode",
    ] {
        assert_eq!(width(name, "1731"), 2, "{name}");
    }
    for name in ["acid", "NO", "amino", "cell_number", "weight"] {
        assert_eq!(width(name, "1731"), 3, "{name}");
    }
    assert_eq!(width("place", "0731"), 2);
    let visits = open(b"subject,visit,a,b\n7,1,1.5,2\n7,2,3.5,4\n8,1,2.5,7\n").unwrap();
    assert_eq!(visits.columns().unwrap(), ["a", "b"]);
}

#[test]
fn round_numbers_above_measurements_are_no_sample() {
    let rows = "3.14,9.21,0.57,7.73\n8.02,1.19,6.66,2.41\n5.38,4.47,9.93,0.12\n";
    let below = |first: &str| open(format!("{first}\n{rows}").as_bytes());
    assert_eq!(
        below("0,6,12,24").unwrap().columns().unwrap(),
        ["0", "6", "12", "24"]
    );
    for first in ["0,0.5,1,2", "0.0,0.5,1.0,2.0", "1,2,4,8"] {
        assert_refused(below(first), "--header");
    }
    assert_eq!(below("0,1.27,4.61,8.09").unwrap().shape(), [4, 4]);
    let path = open(b"0,2,5\n0.1,2.13,4.71\n0.2,2.31,4.48\n0.3,2.57,4.09\n");
    assert_eq!(path.unwrap().shape(), [4, 3]);
}
