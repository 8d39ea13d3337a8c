//! From what a reader wants to the nodes that it must ask for, and the bytes that it must fetch.

use std::ops::Range;

use serde::Deserialize;
use tsify::Tsify;

use super::Span;
use super::batch::{Entry, Layout};
use super::file::File;
use super::header::Scheme;
use super::tree::Node;
use crate::codec::{Decode, Encode, decode, encode};
use crate::request::Part;
use crate::sort::sorted_by_key;
use crate::{Error, Result};

/// Parts of a batch that lie closer than this are fetched as one.
const MERGE_GAP: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Selection {
    All,
    /// No record, only the preamble.
    Preamble,
    /// The records numbered `start ≤ index < end`, from 0.
    Records {
        start: u64,
        end: u64,
    },
    Times(Span),
}

impl Selection {
    /// Whether any record of `part` may be selected.
    pub(super) fn touches(self, part: &Part) -> bool {
        match self {
            Self::All => true,
            Self::Preamble => part.count == 0,
            Self::Records { start, end } => {
                start.max(part.first) < end.min(part.first + u64::from(part.count))
            }
            Self::Times(window) => part.span.is_some_and(|span| window.overlaps(span)),
        }
    }

    fn takes_all_of(self, part: &Part) -> bool {
        match self {
            Self::All | Self::Preamble => self.touches(part),
            Self::Records { start, end } => start <= part.first && part.first + u64::from(part.count) <= end,
            Self::Times(window) => part.span.is_some_and(|span| window.contains(span)),
        }
    }

    pub(super) fn takes(self, index: u64, time: Option<i64>) -> bool {
        match self {
            Self::All => true,
            Self::Preamble => false,
            Self::Records { start, end } => (start..end).contains(&index),
            Self::Times(window) => time.is_some_and(|time| window.holds(time)),
        }
    }
}

/// The nodes of one batch that cover a selection.
#[derive(Clone, Encode, Decode)]
pub(super) struct Cover {
    pub entry: Entry,
    pub selection: Selection,
    pub nodes: Vec<Node>,
}

pub struct Plan {
    /// For [`super::Open`], unless `nodes` is zero.
    pub cover: Vec<u8>,
    pub nodes: usize,
    /// The parts of the batch that [`File::decrypt`] will look at.
    pub ranges: Vec<Range<usize>>,
    /// Leaves that the selection touches, but that reach outside the permitted window.
    pub withheld: Vec<Part>,
}

impl File {
    /// Whether the key of a batch's root is what to ask for. Under `atse` only leaves have keys.
    pub(super) fn opens_at_root(&self, selection: Selection, batch: &Part) -> bool {
        selection.takes_all_of(batch) && self.header().scheme != Scheme::Atse
    }

    /// Plans the reading of one located batch, of which `front` is the part that its location names.
    ///
    /// A location names none of a batch that is selected whole. If `selection` reaches outside
    /// `permitted`, such a batch may still have leaves to withhold, so pass all of it as `front`.
    pub fn plan(
        &self,
        entry: &[u8],
        front: &[u8],
        selection: Selection,
        permitted: Option<Span>,
    ) -> Result<Plan> {
        let entry: Entry = decode("a batch's entry", entry)?;
        let root = entry.header.root_node();
        let mut withheld = Vec::new();
        let barred =
            |node: &Node| permitted.zip(node.span).is_some_and(|(window, span)| !window.contains(span));
        let whole = self.opens_at_root(selection, &entry.header.part(&root));
        let (nodes, ranges) = if whole && !barred(&root) {
            (vec![root], Vec::from([Range { start: 0, end: entry.len as usize }]))
        } else if whole && front.is_empty() {
            return Err(Error::invalid("the range reaches outside the permitted window"));
        } else {
            // Spans are trusted only now that `read_front` has tied them to the manifest.
            let (_, layout) = entry.read_front(self.header().scheme, front)?;
            let touched = |leaf: &Node| selection.touches(&entry.header.part(leaf));
            let leaves = layout.tree.nodes[..layout.tree.leaf_count()].iter();
            withheld.extend(
                leaves
                    .clone()
                    .filter(|leaf| touched(leaf) && barred(leaf))
                    .map(|leaf| entry.header.part(leaf)),
            );
            let wanted = |leaf: &Node| touched(leaf) && !barred(leaf);
            let nodes = match self.header().scheme {
                Scheme::Atse => leaves.copied().filter(wanted).collect(),
                _ => layout.tree.cover(wanted),
            };
            let ranges = ranges_for(&layout, &nodes);
            (nodes, ranges)
        };
        Ok(Plan { nodes: nodes.len(), cover: encode(&Cover { entry, selection, nodes }), ranges, withheld })
    }
}

fn ranges_for(layout: &Layout, nodes: &[Node]) -> Vec<Range<usize>> {
    let mut parts = vec![layout.front()];
    for (slot, _) in layout.reach(nodes).into_iter().enumerate().filter(|&(_, reached)| reached) {
        let children = layout.hashes(layout.tree.children(layout.tree.nodes[slot].position));
        parts.extend([
            layout.hash(slot),
            children,
            layout.frame(slot),
            layout.seal(slot),
            layout.ciphertext(slot),
        ]);
    }
    parts.retain(|part| !part.is_empty());
    let mut parts = sorted_by_key(parts, |part| part.start);
    parts.dedup_by(|next, merged| {
        let close = next.start <= merged.end + MERGE_GAP;
        if close {
            merged.end = merged.end.max(next.end);
        }
        close
    });
    parts
}
