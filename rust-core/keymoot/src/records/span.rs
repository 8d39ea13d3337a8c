//! Time, in milliseconds since 1970, and the grain at which records can be granted.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::codec::{Encode, decode_via};
use crate::{Error, Result};

/// The range of a JavaScript `Date`, so that every span can be shown.
const MAX_TIME: i64 = 8_640_000_000_000_000;

/// The times `from ≤ time < to`. Never empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Serialize, Deserialize, Tsify)]
#[serde(try_from = "Bounds")]
pub struct Span {
    from: i64,
    to: i64,
}

#[derive(crate::codec::Decode, Deserialize)]
struct Bounds {
    from: i64,
    to: i64,
}

impl TryFrom<Bounds> for Span {
    type Error = Error;

    fn try_from(Bounds { from, to }: Bounds) -> Result<Self> {
        Self::new(from, to)
    }
}
decode_via!(Span, Bounds);

impl Span {
    pub fn new(from: i64, to: i64) -> Result<Self> {
        if from >= to {
            Err(Error::invalid("a time range must start before it ends"))
        } else if from < -MAX_TIME || to > MAX_TIME {
            Err(Error::invalid("a time is out of range: times are milliseconds since 1970"))
        } else {
            Ok(Self { from, to })
        }
    }

    /// The multiple of `unit` in which `time` falls.
    pub(super) fn around(time: i64, unit: u32) -> Result<Self> {
        let from = time.saturating_sub(time.rem_euclid(unit.into()));
        Self::new(from.min(MAX_TIME), from.saturating_add(unit.into()))
    }

    pub(super) fn holds(self, time: i64) -> bool {
        (self.from..self.to).contains(&time)
    }

    pub(super) fn contains(self, other: Self) -> bool {
        self.from <= other.from && other.to <= self.to
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.from < other.to && other.from < self.to
    }

    /// The least span that contains all of `spans`.
    pub(super) fn hull(spans: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        spans.into_iter().flatten().reduce(|a, b| Self { from: a.from.min(b.from), to: a.to.max(b.to) })
    }
}

/// What goes into one leaf, the smallest thing that can be granted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Grain {
    /// This many records in a row.
    Records(#[tsify(type = "number")] std::num::NonZeroU32),
    /// A run of records whose times fall in the same multiple of this many milliseconds.
    Milliseconds(#[tsify(type = "number")] std::num::NonZeroU32),
}
