//! A request for a server's share of some result.
//!
//! A server decodes a request once. [`Request::access`] tells the policy and the audit log what it
//! asks for, and [`Request::evaluate`] answers that very value, so the two cannot drift apart.

use serde::Serialize;
use tsify::Tsify;

use crate::codec::{Decode, Encode, Versioned};
use crate::hash::{Digest, Domain, Hasher};
use crate::keys::{Key, KeyId, KeyShare, Kind};
use crate::random::Rng;
use crate::records::{self, Span};
use crate::shamir::ServerId;
use crate::text::{Labels, Line};
use crate::{Error, Result, oblivious};

const REQUEST: Domain = Domain("request/v1");
const ANSWER: Domain = Domain("request/v1/answer");

#[derive(Encode, Decode)]
pub struct Request {
    pub(crate) key: KeyId,
    pub(crate) epoch: u32,
    pub(crate) query: Query,
}

impl Versioned for Request {
    const NAME: &'static str = "the request";
    const VERSION: u16 = 1;
}

/// One variant for each protocol. Their order is part of the wire format.
#[derive(Encode, Decode)]
pub(crate) enum Query {
    Records(records::Query),
    Oblivious(oblivious::Query),
}

/// What a request would release, in the terms that the policy and the audit log use.
#[derive(Debug, Serialize, Tsify)]
pub struct Access {
    /// The hash of the whole request.
    #[tsify(type = "string")]
    pub request: Digest,
    pub key: KeyId,
    pub epoch: u32,
    /// The kind of key that offers the operation.
    pub kind: Kind,
    pub usage: Usage,
}

#[derive(Debug, Serialize, Tsify)]
pub struct Usage {
    pub operation: Operation,
    /// What a quota counts.
    pub elements: u64,
    /// Absent for operations that are not about a file.
    #[tsify(optional)]
    pub file: Option<FileUsage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Encrypt,
    Decrypt,
    Oprf,
    Sign,
    Unwrap,
}

#[derive(Debug, Serialize, Tsify)]
pub struct FileUsage {
    pub id: String,
    pub writer: Line,
    pub dataset: Line,
    pub labels: Labels,
    pub timed: bool,
    /// One for each key or seal that is asked for. A false one buys a useless key.
    pub parts: Vec<Part>,
}

/// A run of a file's records, and a span that holds all their times.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Tsify)]
pub struct Part {
    pub first: u64,
    pub count: u32,
    #[tsify(optional)]
    pub span: Option<Span>,
}

impl Request {
    pub(crate) fn new(key: &Key, query: Query) -> Self {
        Self { key: key.id.clone(), epoch: key.epoch, query }
    }

    pub fn access(&self) -> Access {
        let (kind, usage) = match &self.query {
            Query::Records(query) => (Kind::Records, query.usage()),
            Query::Oblivious(query) => query.usage(),
        };
        Access { request: self.digest(), key: self.key.clone(), epoch: self.epoch, kind, usage }
    }

    /// This server's answer. The caller has had [`Self::access`] allowed and logged.
    pub fn evaluate(&self, share: &KeyShare, rng: &mut Rng) -> Result<Vec<u8>> {
        if self.key != share.key.id || self.epoch != share.key.epoch {
            return Err(Error::invalid("the request is for another key or epoch than this share's"));
        }
        let context = answer_context(self.digest(), share.server);
        match &self.query {
            Query::Records(query) => query.evaluate(share, context, rng),
            Query::Oblivious(query) => query.evaluate(share),
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        REQUEST.hash(self)
    }
}

/// The context of the proofs in one server's answer to one request.
pub(crate) fn answer_context(request: Digest, server: ServerId) -> Hasher {
    ANSWER.hasher().and(&(request, server))
}
