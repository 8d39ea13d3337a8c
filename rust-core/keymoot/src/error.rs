//! What can go wrong. No message holds a secret or a record's contents.

use serde::Serialize;
use tsify::Tsify;

use crate::shamir::ServerId;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The caller's mistake.
    #[error("{0}")]
    Invalid(String),
    /// The input is larger than a documented limit.
    #[error("{what} is over the limit of {limit}")]
    Limit { what: &'static str, limit: usize },
    /// Stored bytes do not decode, or fail a check.
    #[error("{0}")]
    Damaged(String),
    #[error(
        "{what} has format version {found}, which this release cannot read: it is newer, or it is damaged"
    )]
    Version { what: &'static str, found: u16 },
    #[error("{0} belongs to another cluster")]
    WrongCluster(&'static str),
    #[error("key {name} is of kind {kind}, which does not offer this operation")]
    WrongKind { name: String, kind: &'static str },
    #[error("{what} has {have} of the {need} administrators' signatures that it needs")]
    Unsigned { what: &'static str, have: usize, need: usize },
    #[error("server {} {}", .0.server, .0.reason)]
    Misbehaved(Fault),
    #[error("the secure channel failed: {0}")]
    Channel(&'static str),
    /// A multi-round protocol stopped, and no one server is provably to blame.
    #[error("{0}")]
    Aborted(String),
}

/// A server, and what it did that an honest one never does.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Tsify)]
pub struct Fault {
    pub server: ServerId,
    #[tsify(type = "string")]
    pub reason: &'static str,
}

/// The stable name of an error. Messages may be reworded; codes stay.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    InvalidInput,
    LimitExceeded,
    DamagedData,
    UnsupportedVersion,
    WrongCluster,
    WrongKeyKind,
    Denied,
    PeerMisbehaved,
    Unavailable,
}

impl Error {
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Invalid(_) => ErrorCode::InvalidInput,
            Self::Limit { .. } => ErrorCode::LimitExceeded,
            Self::Damaged(_) => ErrorCode::DamagedData,
            Self::Version { .. } => ErrorCode::UnsupportedVersion,
            Self::WrongCluster(_) => ErrorCode::WrongCluster,
            Self::WrongKind { .. } => ErrorCode::WrongKeyKind,
            Self::Unsigned { .. } => ErrorCode::Denied,
            Self::Misbehaved(_) => ErrorCode::PeerMisbehaved,
            Self::Channel(_) | Self::Aborted(_) => ErrorCode::Unavailable,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    pub fn damaged(message: impl Into<String>) -> Self {
        Self::Damaged(message.into())
    }

    pub fn check_limit(what: &'static str, size: usize, limit: usize) -> Result<()> {
        if size > limit { Err(Self::Limit { what, limit }) } else { Ok(()) }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Misbehaved(fault)
    }
}
