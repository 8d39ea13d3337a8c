//! The part of encrypting a batch that needs no server, and is the same for every scheme.

use super::batch::{Entry, Front, Layout, outline_hash};
use super::batcher::PlainBatch;
use super::file::File;
use super::header::{BatchHeader, BatchId, Scheme};
use super::seed::Seed;
use super::tree::Leaf;
use crate::algebra::G1;
use crate::codec::{Hex, decode, encode};
use crate::holder::Holder;
use crate::random::Rng;
use crate::{Error, Result};

/// A batch whose leaves are encrypted and whose Merkle root is fixed, but whose seeds are not yet sealed.
pub(super) struct Unsealed {
    pub file: File,
    pub header: BatchHeader,
    pub id: BatchId,
    pub layout: Layout,
    /// One for each seal.
    pub seeds: Vec<Seed>,
    leaves: Vec<Leaf>,
    bytes: Vec<u8>,
}

pub struct SealedBatch {
    pub bytes: Vec<u8>,
    /// For [`super::SignManifest`].
    pub entry: Vec<u8>,
}

impl Unsealed {
    /// `plain` comes from [`super::Batcher::take`]. `framed` gives, for a number of seals, what each
    /// one's frame holds after its commitment.
    pub fn new<const N: usize>(
        file: File,
        plain: &[u8],
        holder: Option<Holder>,
        framed: impl FnOnce(usize, &mut Rng) -> Vec<[u8; N]>,
        rng: &mut Rng,
    ) -> Result<Self> {
        let PlainBatch { sequence, first, leaves, plaintext } = decode("the batch to encrypt", plain)?;
        let scheme = file.header().scheme;
        let layout = Layout::new(scheme, &leaves)?;
        let tree = &layout.tree;
        let mut bytes = vec![0; layout.ciphertext(0).start];
        bytes.extend_from_slice(&plaintext);
        if bytes.len() != layout.len() {
            return Err(Error::invalid("the batch to encrypt is not as long as its leaves"));
        }

        let seeds: Vec<Seed> = match scheme {
            Scheme::Keytree => {
                Seed::random(rng).spread(tree, tree.root()).into_iter().map(|(_, seed)| seed).collect()
            }
            Scheme::Hise | Scheme::Atse => (0..layout.sealed).map(|_| Seed::random(rng)).collect(),
        };
        for (slot, (seed, rest)) in seeds.iter().zip(framed(layout.sealed, rng)).enumerate() {
            bytes[layout.frame(slot)].copy_from_slice(&encode(&(seed.commitment(), rest)));
        }
        for (slot, node) in tree.nodes.iter().enumerate() {
            if node.position.level == 0 {
                seeds[slot]
                    .apply_cipher(first.get() + u64::from(node.first), &mut bytes[layout.ciphertext(slot)]);
            }
            let hash = layout.merkle_hash(&bytes, slot);
            bytes[layout.hash(slot)].copy_from_slice(&hash.0);
        }

        let header = BatchHeader {
            sequence,
            first,
            records: tree.root().count,
            leaves: (leaves.len() as u32).try_into()?,
            span: tree.root().span,
            outline: outline_hash(&leaves),
            root: Hex(decode("", &bytes[layout.hash(tree.nodes.len() - 1)])?),
            holder,
        };
        Ok(Self { id: header.id(file.header()), file, header, layout, seeds, leaves, bytes })
    }

    /// Writes in the receipt, and each seal as `seal_at` gives it for its slot.
    pub fn seal(mut self, receipt: G1, seal_at: impl Fn(&Self, usize) -> Vec<u8>) -> SealedBatch {
        for slot in 0..self.layout.sealed {
            let seal = seal_at(&self, slot);
            self.bytes[self.layout.seal(slot)].copy_from_slice(&seal);
        }
        let Self { header, layout, leaves, mut bytes, .. } = self;
        let len = layout.len() as u32;
        layout.write_front(&mut bytes, &Front::new(len, header, G1::encode_all(&[receipt])[0], leaves));
        SealedBatch { entry: encode(&Entry { header, len, seals: layout.seals_hash(&bytes) }), bytes }
    }
}
