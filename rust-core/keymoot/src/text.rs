//! The two kinds of string that travel in the clear.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tsify::Tsify;

use crate::codec::{Encode, decode_via};
use crate::{Error, Result};

const MAX_LABELS: usize = 32;

/// The name of a key or of a label.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Encode, Serialize, Deserialize, Tsify)]
#[serde(try_from = "String")]
pub struct Name(String);

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        let well_formed = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        well_formed.then_some(Self(name)).ok_or_else(|| {
            Error::invalid(
                "a key or label name has 1 to 64 letters, digits, dots, dashes or underscores, \
                 and starts with a letter or digit",
            )
        })
    }
}
decode_via!(Name, String);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A writer, an owner, a dataset, a label's value, or a domain or input of key derivation: one line, in any script.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Serialize, Deserialize, Tsify)]
#[serde(try_from = "String")]
pub struct Line(String);

impl TryFrom<String> for Line {
    type Error = Error;

    fn try_from(line: String) -> Result<Self> {
        let well_formed = (1..=256).contains(&line.len()) && !line.contains(char::is_control);
        well_formed.then_some(Self(line)).ok_or_else(|| {
            Error::invalid("a writer, owner, dataset, label value, domain or input has 1 to 256 bytes and no control characters")
        })
    }
}
decode_via!(Line, String);

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a writer says about its data, for the policy to rule on. It is a map, kept as a sorted list,
/// because a tree's code is 3 KB of a browser's download.
#[derive(Debug, Clone, Default, PartialEq, Eq, Encode, Tsify)]
pub struct Labels(#[tsify(type = "Record<string, string>")] Vec<(Name, Line)>);

impl TryFrom<Vec<(Name, Line)>> for Labels {
    type Error = Error;

    fn try_from(list: Vec<(Name, Line)>) -> Result<Self> {
        Error::check_limit("the number of labels", list.len(), MAX_LABELS)?;
        if !list.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Error::invalid("labels must be in rising order of name"));
        }
        Ok(Self(list))
    }
}
decode_via!(Labels, Vec<(Name, Line)>);

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Labels {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self, M::Error> {
        let Self(mut list) = self;
        while let Some(label) = map.next_entry::<Name, Line>()?.filter(|_| list.len() <= MAX_LABELS) {
            list.insert(list.partition_point(|(name, _)| *name < label.0), label);
        }
        list.try_into().map_err(de::Error::custom)
    }
}
