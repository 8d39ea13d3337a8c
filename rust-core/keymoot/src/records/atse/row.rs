//! A leaf taken out of its file with its Merkle path, so that it can be kept in a database row and
//! decrypted alone. This is the paper's ciphertext `(j, γ, q_i, e_i)`, with a receipt.

use super::super::Span;
use super::super::batch::{Child, inner_hash, leaf_hash};
use super::super::file::File;
use super::super::header::{BatchHeader, FileHeader, Scheme};
use super::super::leaf::{FALSE_LEAF, Records};
use super::super::plan::{Cover, Selection};
use super::super::receipt::{ReceiptKey, Subject};
use super::super::seed::Seed;
use super::super::tree::{FAN_OUT, Node, Position, height};
use super::open::masks;
use crate::algebra::{G1, Gt};
use crate::codec::{Decode, Encode, Hex, Versioned, decode};
use crate::committee::Setting;
use crate::dprf::Derivation;
use crate::hash::Digest;
use crate::keys::Kind;
use crate::{Error, Result};

#[derive(Encode, Decode)]
pub struct Row {
    kind: Kind,
    pub(super) file: FileHeader,
    pub(super) batch: BatchHeader,
    receipt: [u8; G1::LEN],
    pub(super) leaf: Node,
    commitment: Digest,
    masked_seed: [u8; 32],
    ciphertext: Vec<u8>,
    /// The siblings at each level, from the leaf up and from left to right.
    pub(super) path: Vec<Vec<Child>>,
}

impl Versioned for Row {
    const NAME: &'static str = "the row";
    const VERSION: u16 = 1;
}

/// What one row holds: one record, unless its file has a coarser grain.
pub type RowRecords = Result<Records>;

impl File {
    /// Checks the leaves of a cover from [`File::plan`], and gives a row for each. It needs no key.
    pub fn extract(&self, cover: &[u8], bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        if self.header().scheme != Scheme::Atse {
            return Err(Error::invalid("rows can be taken only out of a file of the atse scheme"));
        }
        let Cover { entry, nodes, .. } = decode("a cover", cover)?;
        if nodes.iter().any(|node| node.position.level > 0) {
            return Err(Error::invalid("only a leaf can be taken out as a row"));
        }
        let batch = self.authenticate(entry, &nodes, bytes)?;
        let (layout, tree) = (&batch.layout, &batch.layout.tree);
        let row = |leaf: &Node| {
            let siblings = |level: u8| {
                let (own, parent) =
                    (tree.slot(leaf.position.ancestor(level - 1)), leaf.position.ancestor(level));
                tree.children(parent)
                    .filter(|&slot| slot != own)
                    .map(|slot| layout.child(bytes, slot))
                    .collect()
            };
            let slot = tree.slot(leaf.position);
            let row = Row {
                kind: Kind::Atse,
                file: self.header().clone(),
                batch: entry.header,
                receipt: batch.receipt,
                leaf: *leaf,
                commitment: Hex(decode("", &bytes[layout.frame(slot)])?),
                masked_seed: decode("", &bytes[layout.seal(slot)])?,
                ciphertext: bytes[layout.ciphertext(slot)].to_vec(),
                path: (1..=tree.root().position.level).map(siblings).collect(),
            };
            Ok(row.to_bytes())
        };
        nodes.iter().filter(|leaf| leaf.count > 0).map(row).collect()
    }
}

impl Row {
    /// Reads a row, and checks its path: the paper's `GVer`. Its receipt is checked when it is opened.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Kind::Atse.check_ciphertext(bytes)?;
        let row = Self::from_bytes(bytes)?;
        let leads_to_root = row.file.scheme == Scheme::Atse && row.climb().is_some();
        leads_to_root.then_some(row).ok_or_else(|| {
            Error::damaged("the row is damaged: its path does not lead to its batch's root and count")
        })
    }

    pub fn header(&self) -> &FileHeader {
        &self.file
    }

    fn climb(&self) -> Option<()> {
        let Node { position, first, count, span } = self.leaf;
        let leaves = self.batch.leaves.get();
        if position.level != 0 || position.index >= leaves || self.path.len() != usize::from(height(leaves)) {
            return None;
        }
        let mut node = Child { span, count, hash: leaf_hash(position, &self.commitment.0, &self.ciphertext) };
        let (mut index, mut before) = (position.index, 0u32);
        for (level, siblings) in (1..).zip(&self.path) {
            let (left, right) = siblings.split_at_checked((index % FAN_OUT) as usize)?;
            let children = [left, &[node], right].concat();
            let total =
                |nodes: &[Child]| nodes.iter().try_fold(0u32, |sum, node| sum.checked_add(node.count));
            (index, before) = (index / FAN_OUT, before.checked_add(total(left)?)?);
            node = Child {
                span: Span::hull(children.iter().map(|child| child.span)),
                count: total(&children)?,
                hash: inner_hash(Position { level, index }, &[], children),
            };
        }
        (before == first
            && node == Child { span: self.batch.span, count: self.batch.records, hash: self.batch.root })
        .then_some(())
    }

    fn decrypt(&self, mask: &Seed) -> RowRecords {
        let (seed, mut records) = (mask.xor(&Seed(self.masked_seed)), Records::default());
        if !seed.opens(&self.commitment.0) {
            return Err(Error::damaged("the row is damaged: its seal does not open"));
        }
        let read = records.add_leaf(
            &self.file,
            &self.batch.part(&self.leaf),
            &seed,
            &self.ciphertext,
            Selection::All,
        );
        read.map(|_| records).ok_or_else(|| Error::damaged(format!("the row is damaged: {FALSE_LEAF}")))
    }
}

/// One request for rows of one file. A row whose receipt or seal fails does not hold up the rest.
pub fn open_rows(setting: Setting, rows: &[Vec<u8>]) -> Result<Derivation<Gt, G1, Vec<RowRecords>>> {
    let rows = rows.iter().map(|row| Row::parse(row)).collect::<Result<Vec<_>>>()?;
    let file = rows.first().ok_or_else(|| Error::invalid("there are no rows"))?.file.clone();
    if rows.iter().any(|row| row.file != file) || file.key != setting.key.id {
        return Err(Error::invalid("the rows of one request must be from one file under this key"));
    }
    let receipts = ReceiptKey::of(&setting.key)?;
    let runs = || rows.chunk_by(|a, b| (a.batch, a.receipt) == (b.batch, b.receipt));
    let is_signed = |run: &[Row]| {
        vec![Subject::batch(run[0].batch.id(&file)).is_signed(receipts, &run[0].receipt); run.len()]
    };
    let signed: Vec<bool> = runs().flat_map(is_signed).collect();
    let wanted = Vec::from_iter(runs().map(|run| (run[0].batch, run.iter().map(|row| row.leaf).collect())))
        .try_into()?;

    masks(setting, file, wanted, move |masks| {
        let forged = || Error::damaged("the row's receipt does not hold, so its writer did not write it");
        rows.iter()
            .zip(signed)
            .zip(masks)
            .map(|((row, signed), mask)| if signed { row.decrypt(&mask) } else { Err(forged()) })
            .collect()
    })
}
