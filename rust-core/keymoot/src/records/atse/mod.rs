//! The `atse` scheme (Fig. 11 of its paper): one left key seals a batch, and each leaf is opened by
//! a whole key of its own.
//!
//! The batch's Merkle tree is the group commitment of Fig. 16, with fan-out 4. A leaf's hash hides
//! and binds its records, with the leaf's seed in the place of `r_i`; every inner hash covers its
//! children's counts, and so the root binds the `N` that the writer tells the servers. The left
//! input is the batch's id `B`, and the right input is `B` with the leaf's place, count and span.

mod open;
mod row;
mod seal;

pub(super) use open::answer as answer_open;
pub use open::open_leaves;
pub use row::{Row, RowRecords, open_rows};
pub use seal::GroupDraft;
pub(super) use seal::answer as answer_seal;

use super::header::BatchId;
use super::tree::Node;
use crate::algebra::{G1, G2};
use crate::ftkd::Space;

fn left(batch: BatchId) -> G2 {
    Space::Records.left(&batch)
}

fn right(batch: BatchId, leaf: &Node) -> G1 {
    Space::Records.right(&(batch, leaf))
}

#[cfg(test)]
mod tests;
