//! The shape of a batch: a tree of fan-out 4 over its leaves, with the records and times under each node.

use std::ops::Range;

use super::Span;
use crate::codec::{Decode, Encode};

pub const FAN_OUT: u32 = 4;

/// Level 0 holds the leaves; the last node of a level may have fewer than four children.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub struct Position {
    pub level: u8,
    pub index: u32,
}

impl Position {
    /// The node above this one at `level`, or this one itself.
    pub fn ancestor(self, level: u8) -> Self {
        Self { level, index: self.index / FAN_OUT.pow((level - self.level).into()) }
    }
}

/// The level of the root.
pub fn height(leaves: u32) -> u8 {
    (leaves - 1).checked_ilog(FAN_OUT).map_or(0, |log| log as u8 + 1)
}

/// What is public about a leaf.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub struct Leaf {
    pub records: u32,
    pub len: u32,
    pub span: Option<Span>,
}

/// A node `ω`, with all that its key is bound to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub struct Node {
    pub position: Position,
    /// Counted from the start of the batch.
    pub first: u32,
    pub count: u32,
    pub span: Option<Span>,
}

/// The nodes, level by level from the leaves up. A node's place in that order is its *slot*.
///
/// Inner nodes are computed from the leaves, so spans and counts nest by construction.
pub struct Tree {
    pub nodes: Vec<Node>,
    /// The slots of each level.
    levels: Vec<Range<usize>>,
}

impl Tree {
    /// There must be a leaf, and the records must number fewer than `2^32`.
    pub fn new(leaves: &[Leaf]) -> Self {
        let mut first = 0;
        let leaf_node = |(index, leaf): (u32, &Leaf)| {
            first += leaf.records;
            let position = Position { level: 0, index };
            Node { position, first: first - leaf.records, count: leaf.records, span: leaf.span }
        };
        let mut nodes: Vec<Node> = (0..).zip(leaves).map(leaf_node).collect();
        let mut levels = Vec::from([Range { start: 0, end: nodes.len() }]);
        for level in 1..=height(leaves.len() as u32) {
            let parent = |(index, children): (u32, &[Node])| Node {
                position: Position { level, index },
                first: children[0].first,
                count: children.iter().map(|child| child.count).sum(),
                span: Span::hull(children.iter().map(|child| child.span)),
            };
            let below = &nodes[levels[levels.len() - 1].clone()];
            let parents: Vec<Node> = (0..).zip(below.chunks(FAN_OUT as usize)).map(parent).collect();
            levels.push(nodes.len()..nodes.len() + parents.len());
            nodes.extend(parents);
        }
        Self { nodes, levels }
    }

    pub fn root(&self) -> &Node {
        &self.nodes[self.nodes.len() - 1]
    }

    pub fn leaf_count(&self) -> usize {
        self.levels[0].len()
    }

    pub fn has(&self, node: &Node) -> bool {
        let level = self.levels.get(usize::from(node.position.level));
        level.and_then(|slots| self.nodes[slots.clone()].get(node.position.index as usize)) == Some(node)
    }

    pub fn slot(&self, position: Position) -> usize {
        self.levels[usize::from(position.level)].start + position.index as usize
    }

    /// The slots of the nodes at `level` that lie under `position`, or are it.
    pub fn under(&self, position: Position, level: u8) -> Range<usize> {
        let width = FAN_OUT.pow((position.level - level).into()) as usize;
        let slots = &self.levels[usize::from(level)];
        let start = slots.start + position.index as usize * width;
        start..slots.end.min(start + width)
    }

    /// Empty for a leaf.
    pub fn children(&self, position: Position) -> Range<usize> {
        position.level.checked_sub(1).map_or(0..0, |level| self.under(position, level))
    }

    /// The fewest nodes that have under them exactly the leaves that are `wanted`, left to right.
    pub fn cover(&self, wanted: impl Fn(&Node) -> bool) -> Vec<Node> {
        let mut full: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let children = self.children(node.position);
            full.push(if children.is_empty() {
                wanted(node)
            } else {
                full[children].iter().all(|&full| full)
            });
        }
        let (mut cover, mut pending) = (Vec::new(), vec![self.nodes.len() - 1]);
        while let Some(slot) = pending.pop() {
            if full[slot] {
                cover.push(self.nodes[slot]);
            } else {
                pending.extend(self.children(self.nodes[slot].position).rev());
            }
        }
        cover
    }
}
