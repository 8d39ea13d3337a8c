//! Encrypts one batch: the paper's `DistGrEnc`.

use super::batch::{Entry, Front, Layout, outline_hash};
use super::batcher::PlainBatch;
use super::file::File;
use super::header::{BatchHeader, Scheme};
use super::query::{SealAnswer, SealBases, Step};
use super::seal;
use super::seed::Seed;
use super::tree::Leaf;
use crate::algebra::{G1, G2, Group, Gt, Powers, Scalar, Secret};
use crate::codec::{Hex, decode, encode};
use crate::exchange::{Answers, Protocol};
use crate::hash::Hasher;
use crate::random::Rng;
use crate::request::Request;
use crate::shamir::ServerId;
use crate::{Error, Result};

/// A batch whose Merkle root is fixed, and which waits for the servers before it can be sealed.
pub struct Draft {
    file: File,
    header: BatchHeader,
    leaves: Vec<Leaf>,
    layout: Layout,
    bytes: Vec<u8>,
    /// The seed and the exponent `r` of each seal.
    seeds: Vec<Seed>,
    rs: Vec<Secret<Scalar>>,
    bases: SealBases,
}

pub struct SealedBatch {
    pub bytes: Vec<u8>,
    /// For [`super::SignManifest`].
    pub entry: Vec<u8>,
}

impl Draft {
    /// The local step before round 1. `plain` comes from [`super::Batcher::take`].
    pub fn new(file: File, plain: &[u8], rng: &mut Rng) -> Result<Self> {
        let PlainBatch { sequence, first, leaves, plaintext } = decode("the batch to encrypt", plain)?;
        let layout = Layout::new(file.header().scheme, &leaves)?;
        let tree = &layout.tree;
        let mut bytes = vec![0; layout.ciphertext(0).start];
        bytes.extend_from_slice(&plaintext);
        if bytes.len() != layout.len() {
            return Err(Error::invalid("the batch to encrypt is not as long as its leaves"));
        }

        let seeds = match file.header().scheme {
            Scheme::Keytree => {
                Seed::random(rng).spread(tree, tree.root()).into_iter().map(|(_, seed)| seed).collect()
            }
            Scheme::Hise => Vec::from_iter((0..layout.sealed).map(|_| Seed::random(rng))),
        };
        let rs: Vec<_> = (0..layout.sealed).map(|_| Secret::random(rng)).collect();
        let big_rs = G2::encode_all(&rs.iter().map(|r| G2::generator_pow(r)).collect::<Vec<_>>());
        for (slot, (seed, big_r)) in seeds.iter().zip(big_rs).enumerate() {
            bytes[layout.frame(slot)].copy_from_slice(&encode(&(seed.commitment(), big_r)));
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
        };
        let bases = SealBases::new(file.header(), &header);
        Ok(Self { file, header, leaves, layout, bytes, seeds, rs, bases })
    }

    /// Every `S_ω = P_ω^r`, in the order in which the seals store them.
    fn s_values(&self) -> Vec<G1> {
        let (tree, id) = (&self.layout.tree, self.header.id(self.file.header()));
        let openers = usize::from(self.layout.openers);
        let mut values = vec![G1::identity(); self.layout.sealed * openers];
        for (slot, node) in tree.nodes.iter().enumerate() {
            let (seals, column) = match self.file.header().scheme {
                Scheme::Keytree => (slot..slot + 1, 0),
                Scheme::Hise => (tree.under(node.position, 0), usize::from(node.position.level)),
            };
            let p = Powers::new(id.node_point(node), seals.len());
            for seal in seals {
                values[seal * openers + column] = p.pow(&self.rs[seal]);
            }
        }
        values
    }
}

impl Protocol for Draft {
    type Answer = SealAnswer;
    /// `e(z, g2)` and the receipt.
    type Combined = (Gt, G1);
    type Output = SealedBatch;

    fn request(&self) -> Request {
        self.file.request(Step::Seal(self.header))
    }

    fn check(&self, server: ServerId, answer: &SealAnswer, context: Hasher) -> bool {
        self.bases.check(self.file.public_key(), server, answer, context)
    }

    fn combine(&self, answers: &Answers<SealAnswer>) -> Result<(Gt, G1), Vec<ServerId>> {
        let lagrange = answers.lagrange();
        Ok((
            lagrange.combine(answers.values().map(|a| a.paired)),
            lagrange.combine(answers.values().map(|a| a.receipt)),
        ))
    }

    /// The writer needs no pairing for a seal, since `e(z, R) = e(z, g2)^r`.
    fn finish(self, (paired, receipt): (Gt, G1)) -> Result<SealedBatch> {
        let s_values = G1::encode_all(&self.s_values());
        let Self { file, header, leaves, layout, mut bytes, seeds, rs, .. } = self;
        let (id, paired) = (header.id(file.header()), Powers::new(paired, layout.sealed));
        for (slot, s) in s_values.chunks(layout.openers.into()).enumerate() {
            let masked =
                seal::mask(&seeds[slot], &paired.pow(&rs[slot]), id, layout.tree.nodes[slot].position);
            bytes[layout.seal(slot)].copy_from_slice(&[&masked.0, s.as_flattened()].concat());
        }
        let len = layout.len() as u32;
        layout.write_front(&mut bytes, &Front::new(len, header, G1::encode_all(&[receipt])[0], leaves));
        Ok(SealedBatch { entry: encode(&Entry { header, len, seals: layout.seals_hash(&bytes) }), bytes })
    }
}
