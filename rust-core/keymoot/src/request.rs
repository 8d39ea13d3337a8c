//! A request for a server's share of some result.
//!
//! A server decodes a request once. [`Request::access`] tells the policy and the audit log what it
//! asks for, and [`Request::evaluate`] answers that very value, so the two cannot drift apart.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::codec::{Decode, Encode, Versioned};
use crate::hash::{Digest, Domain, Hasher};
use crate::holder::{self, Holder};
use crate::keys::{Key, KeyId, KeyShare, Kind};
use crate::random::Rng;
use crate::records::{self, Span};
use crate::shamir::ServerId;
use crate::text::{Labels, Line};
use crate::{Error, Result, dise, ftkd, oblivious};

const REQUEST: Domain = Domain("request/v1");
const ANSWER: Domain = Domain("request/v1/answer");

#[derive(Encode, Decode)]
pub struct Request {
    pub(crate) key: KeyId,
    pub(crate) epoch: u32,
    pub(crate) query: Query,
    /// Whether the holder that the query names has vouched for it on this session.
    #[borsh(skip)]
    vouched: bool,
}

impl Versioned for Request {
    const NAME: &'static str = "the request";
    const VERSION: u16 = 1;
}

/// One variant for each protocol. Their order is part of the wire format.
#[derive(Clone, Encode, Decode)]
#[expect(clippy::large_enum_variant, reason = "there is one for each request")]
pub(crate) enum Query {
    Records(records::Query),
    Oblivious(oblivious::Query),
    Ftkd(ftkd::Query),
    Secrets(dise::Query),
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
    /// Why no policy can allow it, if that is so.
    #[tsify(optional, type = "string")]
    pub refusal: Option<&'static str>,
}

#[derive(Debug, Serialize, Tsify)]
pub struct Usage {
    pub operation: Operation,
    /// What a quota counts.
    pub elements: u64,
    /// Absent for operations that are not about a file.
    #[tsify(optional)]
    pub file: Option<FileUsage>,
    /// Of a key derivation.
    #[tsify(optional)]
    pub inputs: Option<Inputs>,
    /// Of identity-based encryption.
    #[tsify(optional)]
    pub recipient: Option<Line>,
    /// Of Gladius ciphertexts.
    #[tsify(optional)]
    pub address: Option<Address>,
    /// A name that the answer is bound to, as a writer's or a reader's. It must be the caller's own.
    #[tsify(optional)]
    pub caller: Option<Line>,
    #[serde(skip)]
    pub holder: Option<Holder>,
}

impl Usage {
    pub fn new(operation: Operation, elements: usize) -> Self {
        Self {
            operation,
            elements: elements as u64,
            file: None,
            inputs: None,
            recipient: None,
            address: None,
            caller: None,
            holder: None,
        }
    }
}

/// Whose a ciphertext is and what it holds, in its writer's words. It does not open under any others.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode, Serialize, Deserialize, Tsify)]
pub struct Address {
    #[tsify(optional)]
    pub owner: Option<Line>,
    pub labels: Labels,
}

/// A side that is empty is unbounded: a left key gives the whole key for every right input.
#[derive(Debug, Serialize, Tsify)]
pub struct Inputs {
    pub domain: Line,
    pub left: Vec<Line>,
    pub right: Vec<Line>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    Encrypt,
    Decrypt,
    Oprf,
    Sign,
    Wrap,
    Unwrap,
    DeriveLeft,
    DeriveRight,
    DeriveWhole,
    IdentityWrite,
    IdentityRead,
    Mac,
    MacVerify,
    Ctr,
    BlockEncrypt,
    BlockDecrypt,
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
        Self { key: key.id.clone(), epoch: key.epoch, query, vouched: false }
    }

    /// Decodes a request that came, with this voucher or none, on the session whose binding is `session`.
    pub fn receive(bytes: &[u8], session: &[u8], voucher: &[u8]) -> Result<Self> {
        let mut request = Self::from_bytes(bytes)?;
        let holder = request.usage().1.holder;
        request.vouched =
            holder.is_some_and(|holder| holder::has_vouched(holder, request.digest(), session, voucher));
        Ok(request)
    }

    pub fn access(&self) -> Access {
        let (kind, usage) = self.usage();
        let refusal = self.refusal(&usage);
        Access { request: self.digest(), key: self.key.clone(), epoch: self.epoch, kind, usage, refusal }
    }

    /// This server's answer. The caller has had [`Self::access`] allowed and logged.
    pub fn evaluate(&self, share: &KeyShare, rng: &mut Rng) -> Result<Vec<u8>> {
        if self.key != share.key.id || self.epoch != share.key.epoch {
            return Err(Error::invalid("the request is for another key or epoch than this share's"));
        }
        if let Some(refusal) = self.refusal(&self.usage().1) {
            return Err(Error::invalid(refusal));
        }
        let context = answer_context(self.digest(), share.server);
        match &self.query {
            Query::Records(query) => query.evaluate(share, context, rng),
            Query::Oblivious(query) => query.evaluate(share),
            Query::Ftkd(query) => query.evaluate(share, context, rng),
            Query::Secrets(query) => query.evaluate(share, context, rng),
        }
    }

    fn usage(&self) -> (Kind, Usage) {
        match &self.query {
            Query::Records(query) => query.usage(),
            Query::Oblivious(query) => query.usage(),
            Query::Ftkd(query) => (Kind::Atse, query.usage()),
            Query::Secrets(query) => (Kind::Secrets, query.usage()),
        }
    }

    fn refusal(&self, usage: &Usage) -> Option<&'static str> {
        (usage.holder.is_some() && !self.vouched)
            .then_some("this key is given only once, to the run that made its header")
    }

    pub(crate) fn digest(&self) -> Digest {
        REQUEST.hash(self)
    }
}

/// The context of the proofs in one server's answer to one request.
pub(crate) fn answer_context(request: Digest, server: ServerId) -> Hasher {
    ANSWER.hasher().and(&(request, server))
}
