//! Bytes in and out. Everything is [Borsh](https://borsh.io): each value has exactly one encoding,
//! so what is hashed or signed is unambiguous, and no claimed length sizes a large allocation.

use std::fmt;

pub use borsh::{BorshDeserialize as Decode, BorshSerialize as Encode};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Result};

pub fn encode(value: &(impl Encode + ?Sized)) -> Vec<u8> {
    borsh::to_vec(value).expect("encoding into memory cannot fail")
}

/// Decodes all of `bytes`; `what` names them in the error.
pub fn decode<T: Decode>(what: &str, bytes: &[u8]) -> Result<T> {
    borsh::from_slice(bytes).map_err(|cause| Error::damaged(format!("{what} is damaged: {cause}")))
}

/// A format that is stored or sent on its own, and so starts with its version.
pub trait Versioned: Encode + Decode {
    const NAME: &'static str;
    const VERSION: u16;

    fn to_bytes(&self) -> Vec<u8> {
        encode(&(Self::VERSION, self))
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (version, body) = bytes.split_at(bytes.len().min(2));
        check_version(Self::NAME, decode(Self::NAME, version)?, Self::VERSION)?;
        decode(Self::NAME, body)
    }
}

pub fn check_version(what: &'static str, found: u16, expected: u16) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Version { what, found }) }
}

/// Makes a type decode as `$raw` and then pass through its `TryFrom<$raw>`, its checking constructor.
#[macro_export]
macro_rules! decode_via {
    ($type:ty, $raw:ty) => {
        impl $crate::codec::Decode for $type {
            fn deserialize_reader<R: std::io::Read>(reader: &mut R) -> std::io::Result<Self> {
                Self::try_from(<$raw as $crate::codec::Decode>::deserialize_reader(reader)?)
                    .map_err(std::io::Error::other)
            }
        }
    };
}
pub use decode_via;

/// Public bytes of a fixed length, which JSON shows in hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub struct Hex<const N: usize>(pub [u8; N]);

impl<const N: usize> std::str::FromStr for Hex<N> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = [0; N];
        hex::decode_to_slice(text, &mut bytes)
            .map_err(|_| Error::invalid(format!("expected {} hexadecimal digits", 2 * N)))?;
        Ok(Self(bytes))
    }
}

impl<const N: usize> fmt::Display for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl<const N: usize> fmt::Debug for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<const N: usize> Serialize for Hex<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Hex<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <String as Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
