//! Authenticated shared bits.
//!
//! A bit is the XOR of one share from each member. For each share `x` and each other member, the holder has
//! a MAC `M` and that verifier has a key `K`, with `M = K ⊕ x·Δ`. Every Δ is odd and every key is even, so a
//! MAC's lowest bit is the share, which needs no place of its own.

use std::ops::{BitXorAssign, Range};

use crate::block::{Block, xor_into};

/// One member's part of a list of bits: a lane of MACs for each peer, then a lane of keys for each.
/// Whatever is linear is the same on every lane.
#[derive(Clone)]
pub struct Shares {
    pub lanes: Vec<Vec<Block>>,
}

impl Shares {
    pub fn empty(lanes: usize) -> Self {
        Self { lanes: vec![Vec::new(); lanes] }
    }

    pub fn len(&self) -> usize {
        self.lanes[0].len()
    }

    pub fn macs(&self) -> &[Vec<Block>] {
        &self.lanes[..self.lanes.len() / 2]
    }

    pub fn keys(&self) -> &[Vec<Block>] {
        &self.lanes[self.lanes.len() / 2..]
    }

    pub fn macs_and_keys(&mut self) -> (&mut [Vec<Block>], &mut [Vec<Block>]) {
        let peers = self.lanes.len() / 2;
        self.lanes.split_at_mut(peers)
    }

    #[must_use]
    pub fn map(&self, linear: impl Fn(&[Block]) -> Vec<Block>) -> Self {
        Self { lanes: self.lanes.iter().map(|lane| linear(lane)).collect() }
    }

    #[must_use]
    pub fn slice(&self, range: Range<usize>) -> Self {
        self.map(|lane| lane[range.clone()].to_vec())
    }

    pub fn append(&mut self, more: &Self) {
        self.lanes.iter_mut().zip(&more.lanes).for_each(|(lane, more)| lane.extend_from_slice(more));
    }

    /// Removes the last `count`.
    pub fn take(&mut self, count: usize) -> Self {
        Self { lanes: self.lanes.iter_mut().map(|lane| lane.split_off(lane.len() - count)).collect() }
    }
}

impl BitXorAssign<&Self> for Shares {
    fn bitxor_assign(&mut self, other: &Self) {
        self.lanes.iter_mut().zip(&other.lanes).for_each(|(lane, other)| xor_into(lane, other));
    }
}
