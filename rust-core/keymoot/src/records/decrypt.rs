//! Checks a batch and decrypts its selected records: the last, local step of `DistGrDec`.

use super::batch::{Entry, Layout};
use super::file::File;
use super::header::{BatchId, Scheme};
use super::leaf::{FALSE_LEAF, Records};
use super::open::{Keys, Ticket};
use super::plan::{Cover, Selection};
use super::receipt::Subject;
use super::seal;
use super::seed::Seed;
use super::tree::Node;
use crate::algebra::{G1, G2};
use crate::codec::decode;
use crate::{Error, Result};

/// A batch in which some subtrees have been tied, hash by hash, to a root that has its receipt.
pub(super) struct Authentic<'a> {
    file: &'a File,
    entry: Entry,
    id: BatchId,
    pub receipt: [u8; G1::LEN],
    pub layout: Layout,
    bytes: &'a [u8],
}

impl File {
    /// Checks every byte of a located batch. It needs no key.
    pub fn verify_batch(&self, entry: &[u8], bytes: &[u8]) -> Result<()> {
        let entry: Entry = decode("a batch's entry", entry)?;
        self.authenticate(entry, &[entry.header.root_node()], bytes).map(drop)
    }

    /// Decrypts what a ticket covers. `bytes` is as long as the batch, and filled in where its plan says.
    pub fn decrypt(&self, ticket: &[u8], bytes: &[u8]) -> Result<Records> {
        let Ticket { cover: Cover { entry, selection, nodes }, keys } = decode("a ticket", ticket)?;
        let batch = self.authenticate(entry, &nodes, bytes)?;
        let subtrees: Result<Vec<_>> = match keys {
            Keys::Nodes(keys) if keys.len() == nodes.len() => {
                nodes.iter().zip(keys).map(|(node, key)| batch.seeds_under(node, key)).collect()
            }
            Keys::Masks(masks) if masks.len() == nodes.len() => {
                nodes.iter().zip(&masks).map(|(leaf, mask)| batch.unmask(leaf, mask)).collect()
            }
            _ => Err(Error::invalid("a ticket must hold a key for each node")),
        };
        let mut records = Records::default();
        for (slot, seed) in
            subtrees?.iter().flatten().filter(|(slot, _)| *slot < batch.layout.tree.leaf_count())
        {
            batch.read_leaf(*slot, seed, selection, &mut records).ok_or_else(|| entry.damaged(FALSE_LEAF))?;
        }
        Ok(records)
    }

    pub(super) fn authenticate<'a>(
        &'a self,
        entry: Entry,
        nodes: &[Node],
        bytes: &'a [u8],
    ) -> Result<Authentic<'a>> {
        let (front, layout) = entry.read_front(self.header().scheme, bytes)?;
        let id = entry.header.id(self.header());
        if bytes.len() != layout.len() {
            return Err(entry.damaged("it is cut off"));
        }
        if !Subject::batch(id).is_signed(self.receipt_key(), &front.receipt) {
            return Err(entry.damaged("its receipt does not hold, so its writer did not write it"));
        }
        if !nodes.iter().all(|node| layout.tree.has(node)) {
            return Err(Error::invalid("the ticket names a node that is not in its batch"));
        }
        let reached = layout.reach(nodes);
        let holds =
            |slot: usize| !reached[slot] || layout.merkle_hash(bytes, slot).0 == bytes[layout.hash(slot)];
        if bytes[layout.hash(reached.len() - 1)] != entry.header.root.0 || !(0..reached.len()).all(holds) {
            return Err(entry.damaged("its contents do not match its Merkle root"));
        }
        if reached.iter().all(|&reached| reached) && layout.seals_hash(bytes) != entry.seals {
            return Err(entry.damaged("its seals do not match the manifest"));
        }
        Ok(Authentic { file: self, entry, id, receipt: front.receipt, layout, bytes })
    }
}

impl Authentic<'_> {
    /// The seeds that the key of `node` opens, each checked against its commitment.
    pub fn seeds_under(&self, node: &Node, node_key: G1) -> Result<Vec<(usize, Seed)>> {
        let tree = &self.layout.tree;
        let seeds = match self.file.header().scheme {
            Scheme::Keytree => {
                self.unseal(tree.slot(node.position), 0, node_key).map(|seed| seed.spread(tree, node))
            }
            Scheme::Hise => (tree.under(node.position, 0))
                .map(|leaf| Some((leaf, self.unseal(leaf, node.position.level, node_key)?)))
                .collect(),
            Scheme::Atse => None,
        };
        self.committed(seeds)
    }

    /// Under `atse`, the seed of one leaf.
    fn unmask(&self, leaf: &Node, mask: &Seed) -> Result<Vec<(usize, Seed)>> {
        let slot = self.layout.tree.slot(leaf.position);
        let masked = self.bytes[self.layout.seal(slot)].first_chunk();
        self.committed(masked.map(|masked| vec![(slot, mask.xor(&Seed(*masked)))]))
    }

    fn committed(&self, seeds: Option<Vec<(usize, Seed)>>) -> Result<Vec<(usize, Seed)>> {
        let committed =
            |(slot, seed): &(usize, Seed)| seed.opens(&self.bytes[self.layout.frame(*slot)][..32]);
        seeds
            .filter(|seeds| seeds.iter().all(committed))
            .ok_or_else(|| self.entry.damaged("a seal does not open"))
    }

    /// Unmasks the seed at `slot`, using the seal's `S` number `opener`.
    pub fn unseal(&self, slot: usize, opener: u8, node_key: G1) -> Option<Seed> {
        let (masked, s_values) = self.bytes[self.layout.seal(slot)].split_first_chunk()?;
        let r: G2 = decode("", &self.bytes[self.layout.frame(slot)][32..]).ok()?;
        let s: G1 = decode("", s_values.chunks(G1::LEN).nth(opener.into())?).ok()?;
        let shared = seal::shared_secret(self.file.public_key(), node_key, &r, s);
        Some(seal::mask(&shared, self.id, self.layout.tree.nodes[slot].position).xor(&Seed(*masked)))
    }

    fn read_leaf(&self, slot: usize, seed: &Seed, selection: Selection, records: &mut Records) -> Option<()> {
        let (head, part) = (&self.file.head, self.entry.header.part(&self.layout.tree.nodes[slot]));
        let key = records.add_leaf(
            &head.header,
            &part,
            seed,
            &self.bytes[self.layout.ciphertext(slot)],
            selection,
        )?;
        if let Some((preamble, key)) = head.preamble.as_ref().zip(key).filter(|_| records.preamble.is_empty())
        {
            records.preamble = preamble.decrypt(&key)?;
        }
        Some(())
    }
}
