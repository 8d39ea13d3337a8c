//! The bytes of one batch, and the Merkle tree over them.
//!
//! ```text
//! front    "B", length, header, receipt, the list of leaves
//! hashes   for each node:  its Merkle hash
//! frames   for each seal:  the commitment to its seed, R
//! seals    for each seal:  the masked seed, each S
//! leaves   for each leaf:  its ciphertext
//! ```
//!
//! The front fixes where everything else lies, so a reader fetches only the parts that it needs.
//! Hashes, frames and leaves exist before the servers are asked, and are under the receipt. Seals
//! come after; the commitments catch a change in one that is used, and the manifest in any.

use std::ops::Range;

use super::Span;
use super::header::{BatchHeader, Scheme};
use super::tree::{Leaf, Node, Position, Tree};
use crate::algebra::{G1, G2};
use crate::codec::{Decode, Encode, Hex, decode, encode};
use crate::hash::{Digest, Domain};
use crate::{Error, Result};

const OUTLINE: Domain = Domain("records/v1/outline");
const LEAF_HASH: Domain = Domain("records/v1/leaf");
const INNER_HASH: Domain = Domain("records/v1/inner");
const SEALS: Domain = Domain("records/v1/seals");

/// No batch is longer, so that a reader's memory is bounded whatever a file claims.
pub const MAX_BATCH_LEN: usize = 32 << 20;
const TAG: u8 = b'B';

#[derive(Encode, Decode)]
pub struct Front {
    tag: u8,
    len: u32,
    pub header: BatchHeader,
    pub receipt: [u8; G1::LEN],
    pub leaves: Vec<Leaf>,
}

impl Front {
    pub fn new(len: u32, header: BatchHeader, receipt: [u8; G1::LEN], leaves: Vec<Leaf>) -> Self {
        Self { tag: TAG, len, header, receipt, leaves }
    }

    /// The length and header that a batch at the start of `bytes` claims.
    pub fn peek(bytes: &[u8]) -> Option<(u32, BatchHeader)> {
        Decode::deserialize(&mut bytes.strip_prefix(&[TAG])?).ok()
    }

    /// The length of a front with `leaves` leaves, whose header may name a holder.
    pub const fn len(leaves: usize, timed: bool, held: bool) -> usize {
        let span = if timed { 17 } else { 1 };
        let header = 4 + 8 + 4 + 4 + span + 32 + 32 + if held { 33 } else { 1 };
        1 + 4 + header + G1::LEN + 4 + leaves * (4 + 4 + span)
    }
}

pub fn outline_hash(leaves: &[Leaf]) -> Digest {
    OUTLINE.hash(leaves)
}

/// What a node's parent hashes of it.
#[derive(Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub struct Child {
    pub span: Option<Span>,
    pub count: u32,
    pub hash: Digest,
}

pub fn leaf_hash(position: Position, frame: &[u8], ciphertext: &[u8]) -> Digest {
    LEAF_HASH.hash(&(position, frame, ciphertext))
}

pub fn inner_hash(position: Position, frame: &[u8], children: impl IntoIterator<Item = Child>) -> Digest {
    children
        .into_iter()
        .fold(INNER_HASH.hasher().and(&(position, frame)), |hasher, child| hasher.and(&child))
        .finish()
}

/// What the manifest holds about a batch.
#[derive(Clone, Copy, Encode, Decode)]
pub struct Entry {
    pub header: BatchHeader,
    pub len: u32,
    /// The hash of the batch's seals.
    pub seals: Digest,
}

impl Entry {
    pub fn front_len(&self) -> usize {
        Front::len(
            self.header.leaves.get() as usize,
            self.header.span.is_some(),
            self.header.holder.is_some(),
        )
    }

    pub fn damaged(&self, problem: &str) -> Error {
        Error::damaged(format!("batch {} is damaged: {problem}", self.header.sequence))
    }

    /// Reads the front at the start of `bytes`, and accepts it only if it is this entry's.
    pub fn read_front(&self, scheme: Scheme, bytes: &[u8]) -> Result<(Front, Layout)> {
        let front = bytes.get(..self.front_len()).and_then(|front| decode::<Front>("", front).ok());
        let front =
            front.filter(|front| (front.tag, front.len, front.header) == (TAG, self.len, self.header));
        let front = front
            .ok_or_else(|| self.damaged("it was changed, moved or replaced: the manifest lists another"))?;
        if outline_hash(&front.leaves) != self.header.outline {
            return Err(self.damaged("its list of leaves was changed"));
        }
        // From here on a failure is the writer's doing.
        let layout = Layout::new(scheme, &front.leaves).ok().filter(|layout| {
            *layout.tree.root() == self.header.root_node()
                && front.leaves.len() == self.header.leaves.get() as usize
                && layout.front().len() == self.front_len()
                && layout.len() == self.len as usize
        });
        Ok((front, layout.ok_or_else(|| self.damaged("its leaves do not add up to its header"))?))
    }
}

/// Where each part of a batch lies.
pub struct Layout {
    pub tree: Tree,
    /// The first so many slots have seals.
    pub sealed: usize,
    /// How many `S` values a seal has: one for its own node, and under `hise` one for each above.
    /// Under `atse` it has none, and no `R`.
    pub openers: u8,
    hashes: usize,
    frames: usize,
    seals: usize,
    /// Where each leaf starts, and then where the batch ends.
    leaves: Vec<usize>,
}

impl Layout {
    pub fn new(scheme: Scheme, leaves: &[Leaf]) -> Result<Self> {
        // Summed widely first, so that nothing below can overflow. A record takes at least 4 bytes.
        let total: u64 = leaves.iter().map(|leaf| u64::from(leaf.len).max(4 * u64::from(leaf.records))).sum();
        let timed = leaves.first().is_some_and(|leaf| leaf.span.is_some());
        if leaves.is_empty()
            || total > MAX_BATCH_LEN as u64
            || leaves.iter().any(|leaf| leaf.span.is_some() != timed)
        {
            return Err(Error::invalid("these leaves do not make a batch"));
        }
        let tree = Tree::new(leaves);
        let (sealed, openers) = match scheme {
            Scheme::Keytree => (tree.nodes.len(), 1),
            Scheme::Hise => (leaves.len(), tree.root().position.level + 1),
            Scheme::Atse => (leaves.len(), 0),
        };
        let hashes = Front::len(leaves.len(), timed, scheme == Scheme::Atse);
        let frames = hashes + tree.nodes.len() * 32;
        let seals = frames + sealed * Self::frame_len(openers);
        let mut starts = vec![seals + sealed * Self::seal_len(openers)];
        for leaf in leaves {
            starts.push(starts[starts.len() - 1] + leaf.len as usize);
        }
        Ok(Self { tree, sealed, openers, hashes, frames, seals, leaves: starts })
    }

    pub fn len(&self) -> usize {
        self.leaves[self.leaves.len() - 1]
    }

    pub fn front(&self) -> Range<usize> {
        0..self.hashes
    }

    pub fn hashes(&self, slots: Range<usize>) -> Range<usize> {
        self.hashes + slots.start * 32..self.hashes + slots.end * 32
    }

    pub fn hash(&self, slot: usize) -> Range<usize> {
        self.hashes(slot..slot + 1)
    }

    /// The commitment and `R`. Empty for a node without a seal.
    pub fn frame(&self, slot: usize) -> Range<usize> {
        self.if_sealed(slot, self.frames, Self::frame_len(self.openers))
    }

    /// The masked seed and each `S`, lowest node first. Empty for a node without a seal.
    pub fn seal(&self, slot: usize) -> Range<usize> {
        self.if_sealed(slot, self.seals, Self::seal_len(self.openers))
    }

    /// Empty for an inner node.
    pub fn ciphertext(&self, slot: usize) -> Range<usize> {
        if slot < self.tree.leaf_count() { self.leaves[slot]..self.leaves[slot + 1] } else { 0..0 }
    }

    /// A node's Merkle hash, from its frame and from its ciphertext or its children's stored hashes.
    pub fn merkle_hash(&self, bytes: &[u8], slot: usize) -> Digest {
        let position = self.tree.nodes[slot].position;
        let frame = &bytes[self.frame(slot)];
        match position.level {
            0 => leaf_hash(position, frame, &bytes[self.ciphertext(slot)]),
            _ => inner_hash(
                position,
                frame,
                self.tree.children(position).map(|child| self.child(bytes, child)),
            ),
        }
    }

    pub fn child(&self, bytes: &[u8], slot: usize) -> Child {
        let Node { span, count, .. } = self.tree.nodes[slot];
        Child { span, count, hash: Hex(bytes[self.hash(slot)].try_into().expect("a hash has 32 bytes")) }
    }

    pub fn seals_hash(&self, bytes: &[u8]) -> Digest {
        SEALS.hash(&bytes[self.seals..self.leaves[0]])
    }

    pub fn write_front(&self, bytes: &mut [u8], front: &Front) {
        bytes[self.front()].copy_from_slice(&encode(front));
    }

    /// Marks the slots whose hashes tie the subtrees at `nodes` to the root: those under them, and above.
    pub fn reach(&self, nodes: &[Node]) -> Vec<bool> {
        let mut reached = vec![false; self.tree.nodes.len()];
        for Node { position, .. } in nodes {
            for level in 0..=self.tree.root().position.level {
                reached[self.tree.under(position.ancestor(level.max(position.level)), level)].fill(true);
            }
        }
        reached
    }

    fn frame_len(openers: u8) -> usize {
        if openers == 0 { 32 } else { 32 + G2::LEN }
    }

    fn seal_len(openers: u8) -> usize {
        32 + usize::from(openers) * G1::LEN
    }

    fn if_sealed(&self, slot: usize, table: usize, len: usize) -> Range<usize> {
        if slot < self.sealed { table + slot * len..table + (slot + 1) * len } else { 0..0 }
    }
}
