//! What a batch's keys are bound to.
//!
//! Servers compute every point below from the fields that they have authorised, never from a point
//! or a bare identifier that a client offers. So a client that lies about any field gets a key for
//! a batch that does not exist.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::Span;
use super::tree::{self, Node, Position};
use crate::algebra::G1;
use crate::cluster::ClusterId;
use crate::codec::{Decode, Encode, Hex};
use crate::hash::{Digest, Domain};
use crate::holder::Holder;
use crate::keys::{KeyId, Kind};
use crate::request::Part;
use crate::text::{Labels, Line};

const BATCH_ID: Domain = Domain("records/v1/batch-id");
const BATCH_POINT: Domain = Domain("records/v1/batch");
const NODE_POINT: Domain = Domain("records/v1/node");

pub const MAX_LEAVES: u32 = 4096;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Encode, Decode, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// Every node has a seal of its own, over a seed from which all seeds below it derive.
    #[default]
    Keytree,
    /// Only leaves have seals, and the key of any node above a leaf opens its seal.
    Hise,
    /// Only leaves have seals, and each has a key of its own. It takes a key of kind `atse`.
    Atse,
}

impl Scheme {
    pub fn kind(self) -> Kind {
        if self == Self::Atse { Kind::Atse } else { Kind::Records }
    }
}

/// What all the batches of a file have in common.
#[derive(Clone, PartialEq, Encode, Decode, Serialize, Tsify)]
pub struct FileHeader {
    #[tsify(type = "string")]
    pub cluster: ClusterId,
    pub key: KeyId,
    pub scheme: Scheme,
    pub writer: Line,
    pub dataset: Line,
    pub labels: Labels,
    /// Random.
    #[tsify(type = "string")]
    pub id: Hex<16>,
    /// Whether the records have times.
    pub timed: bool,
    /// The hash of the encrypted preamble, if the file has one.
    #[tsify(optional, type = "string")]
    pub preamble: Option<Digest>,
}

/// What sets one batch apart from the others of its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub struct BatchHeader {
    pub sequence: u32,
    /// The number of records in the batches before.
    pub first: RecordIndex,
    pub records: u32,
    pub leaves: LeafCount,
    pub span: Option<Span>,
    /// The hash of the list of leaves.
    pub outline: Digest,
    /// The Merkle root, the paper's `X_ε`.
    pub root: Digest,
    /// Under `atse`, the one run of the writer that may have the batch's left key.
    pub holder: Option<Holder>,
}

impl BatchHeader {
    pub fn id(&self, file: &FileHeader) -> BatchId {
        BatchId(BATCH_ID.hash(&(file, self)))
    }

    pub fn root_node(&self) -> Node {
        let position = Position { level: tree::height(self.leaves.get()), index: 0 };
        Node { position, first: 0, count: self.records, span: self.span }
    }

    /// The records under `node`, counted from the start of the file.
    pub fn part(&self, node: &Node) -> Part {
        Part { first: self.first.get() + u64::from(node.first), count: node.count, span: node.span }
    }
}

/// `B`: the hash of a batch's file header and its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode)]
pub struct BatchId(pub Digest);

impl BatchId {
    /// `A`, in place of the paper's `H(j, N, X_ε)`.
    pub fn point(&self) -> G1 {
        G1::hash(BATCH_POINT, self)
    }

    /// `P_ω`. Departure 1: the paper's `H(X_ω)` is not bound to the batch, so a reader of any other
    /// batch can ask for it there, and divide.
    pub fn node_point(&self, node: &Node) -> G1 {
        G1::hash(NODE_POINT, &(self, node))
    }
}

macro_rules! bounded {
    ($(#[$doc:meta])* $name:ident($int:ty) in $range:expr, $what:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Encode)]
        pub struct $name($int);

        impl $name {
            pub fn get(self) -> $int {
                self.0
            }
        }

        impl TryFrom<$int> for $name {
            type Error = crate::Error;

            fn try_from(value: $int) -> crate::Result<Self> {
                let in_range = $range.contains(&value);
                in_range.then_some(Self(value)).ok_or_else(|| crate::Error::invalid(concat!($what, " is out of range")))
            }
        }
        crate::codec::decode_via!($name, $int);
    };
}

bounded!(LeafCount(u32) in 1..=MAX_LEAVES, "a batch's number of leaves");
bounded!(
    /// Small enough that JavaScript counts on from it exactly.
    RecordIndex(u64) in 0..1 << 52, "a record's index"
);
