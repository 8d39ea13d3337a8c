use std::collections::BTreeMap;

use super::fuzz;
use crate::Error;
use crate::codec::{Decode, Encode, Hex, Versioned, decode, encode};
use crate::testing::assert_refused;
use crate::text::{Labels, Line, Name};

#[derive(Debug, PartialEq, Encode, Decode)]
struct Sample(u8);

impl Versioned for Sample {
    const NAME: &'static str = "the sample";
    const VERSION: u16 = 3;
}

#[test]
fn a_format_starts_with_its_version_and_has_nothing_after_its_end() {
    assert_eq!(Sample(7).to_bytes(), [3, 0, 7]);
    assert_eq!(Sample::from_bytes(&[3, 0, 7]), Ok(Sample(7)));
    assert_eq!(Sample::from_bytes(&[4, 0, 7]), Err(Error::Version { what: "the sample", found: 4 }));
    for bytes in [&[][..], &[3], &[3, 0], &[3, 0, 7, 0]] {
        assert_refused(Sample::from_bytes(bytes), "the sample is damaged");
    }
}

#[test]
fn hexadecimal_has_an_exact_length() {
    assert_eq!("01ff".parse(), Ok(Hex([1, 255])));
    assert_eq!(Hex([1, 255]).to_string(), "01ff");
    for text in ["", "01f", "01ff00", "01fg", "01é"] {
        assert_refused(text.parse::<Hex<2>>(), "4 hexadecimal digits");
    }
}

#[test]
fn names_and_lines_are_checked_when_decoded() {
    for good in ["a", "0._-Z", &"n".repeat(64)] {
        assert!(decode::<Name>("", &encode(good)).is_ok());
    }
    for bad in ["", ".a", "a/b", "a b", "é", &"n".repeat(65)] {
        assert_refused(decode::<Name>("", &encode(bad)), "1 to 64");
    }
    assert!(decode::<Line>("", &encode(&"é".repeat(128))).is_ok());
    for bad in ["", "a\nb", "\u{1b}[2J", &"n".repeat(257)] {
        assert_refused(decode::<Line>("", &encode(bad)), "1 to 256");
    }
}

#[test]
fn labels_are_few_sorted_and_distinct() {
    let many = |count| encode(&BTreeMap::from_iter((0..count).map(|i: u8| (i.to_string(), "v"))));
    assert!(decode::<Labels>("", &many(32)).is_ok());
    assert_refused(decode::<Labels>("", &many(33)), "over the limit");
    for pairs in [[("b", "v"), ("a", "v")], [("a", "v"), ("a", "w")]] {
        assert_refused(decode::<Labels>("", &encode(&pairs[..])), "damaged");
    }
    fuzz::decodes_canonically::<Labels>(&many(3));
}
