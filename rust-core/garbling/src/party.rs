//! One member of a session: its key Δ, and how it enters and opens shared bits.

use std::mem;

use bytemuck::cast_slice;
use keymoot::hash::{Digest, Domain};
use keymoot::shamir::ServerId;
use keymoot::{Error, Fault, Result};
use keymoot_joint::Peers;

use crate::block::{Block, bit_at, pack_bits};
use crate::columns::Seeds;
use crate::extension::{Extension, Keys};
use crate::shares::Shares;
use crate::symmetric::{Hash, Sha256};

const OPENED: Domain = Domain("garbling/v1/opened");

pub struct Party {
    /// The same towards every peer. It dies with the session.
    pub delta: Block,
    /// Among the members. The first adds the public constants, and evaluates garbled circuits.
    pub position: usize,
    pub others: Vec<ServerId>,
    pub extension: Extension,
    pub hash: Hash,
    /// For each peer, the MACs of the bits opened to it since the last check, and those that it owes.
    unchecked: Vec<[Sha256; 2]>,
    prefix: Digest,
}

/// When the MACs of an opening are compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    /// With those of all earlier openings.
    Now,
    /// Only for bits that stay uniformly random however anyone has cheated.
    Later,
}

impl Party {
    /// All `seeds` have the same Δ.
    pub async fn start(seeds: &[Seeds], peers: &mut Peers<'_>) -> Result<Self> {
        let prefix = OPENED.hash(&peers.run());
        Ok(Self {
            delta: seeds[0].delta,
            position: crate::position(peers),
            others: peers.others(),
            extension: Extension::start(seeds, Keys::Disposable, peers).await?,
            hash: Hash::new(peers.coin().await?),
            unchecked: seeds.iter().map(|_| [hasher(prefix), hasher(prefix)]).collect(),
            prefix,
        })
    }

    /// Among the members, of the peer that has this place among the others.
    pub fn position_of(&self, peer: usize) -> usize {
        peer + usize::from(peer >= self.position)
    }

    pub fn lanes(&self) -> usize {
        2 * self.others.len()
    }

    /// The public bit 1, on each lane: it is the first member's share, under the key `Δ ⊕ 1`.
    pub fn one(&self) -> Vec<Block> {
        let mut one = vec![Block::ZERO; self.lanes()];
        match self.position {
            0 => one[..self.others.len()].fill(Block::ONE),
            _ => one[self.others.len()] = self.delta ^ Block::ONE,
        }
        one
    }

    /// Turns the random shares from `first` to the end into each member's `bits`, which they hide.
    pub async fn enter(
        &self,
        shares: &mut Shares,
        first: usize,
        bits: &[u8],
        peers: &mut Peers<'_>,
    ) -> Result<()> {
        let (macs, keys) = shares.macs_and_keys();
        let mut ours = pack_bits(&macs[0][first..]);
        ours.iter_mut().zip(bits).for_each(|(ours, bits)| *ours ^= bits);
        for (&peer, macs) in self.others.iter().zip(macs) {
            peers.send(peer, &ours).await?;
            add_where(&mut macs[first..], &ours, Block::ONE);
        }
        let mut all = Vec::new();
        for (&peer, keys) in self.others.iter().zip(keys) {
            let theirs = peers.receive_exact(peer, ours.len()).await?;
            add_where(&mut keys[first..], &theirs, self.delta ^ Block::ONE);
            all.push(theirs);
        }
        all.insert(self.position, ours);
        peers.note(&all);
        crate::agree(peers).await
    }

    /// The bits, eight to a byte. A peer gets one hash in place of all their MACs.
    pub async fn open(&mut self, mut shares: Shares, check: Check, peers: &mut Peers<'_>) -> Result<Vec<u8>> {
        let (macs, keys) = shares.macs_and_keys();
        let mut bits = pack_bits(&macs[0]);
        let prefix = self.prefix;
        let digest = |macs: &mut Sha256, more: &[Block]| {
            macs.update(cast_slice(more));
            if check == Check::Now {
                mem::replace(macs, hasher(prefix)).finish().to_vec()
            } else {
                Vec::new()
            }
        };
        let mut length = 0;
        for ((&peer, [sent, _]), macs) in self.others.iter().zip(&mut self.unchecked).zip(macs) {
            let message = [&bits[..], &digest(sent, macs)].concat();
            peers.send(peer, &message).await?;
            length = message.len();
        }
        for (i, keys) in keys.iter_mut().enumerate() {
            let message = peers.receive_exact(self.others[i], length).await?;
            let (theirs, claimed) = message.split_at(bits.len());
            add_where(keys, theirs, self.delta);
            if digest(&mut self.unchecked[i][1], keys) != claimed {
                return Err(self.blame(i, "opened a bit with a false MAC"));
            }
            bits.iter_mut().zip(theirs).for_each(|(bits, theirs)| *bits ^= theirs);
        }
        Ok(bits)
    }

    /// Opens a result, but only once everything that led to it has been checked.
    pub async fn reveal(&mut self, shares: Shares, peers: &mut Peers<'_>) -> Result<Vec<u8>> {
        self.open(Shares::empty(self.lanes()), Check::Now, peers).await?;
        self.open(shares, Check::Now, peers).await
    }

    /// With three or more, an honest peer that a cheater has misled fails checks too.
    pub fn blame(&self, peer: usize, reason: &'static str) -> Error {
        match self.others[..] {
            [server] => Fault { server, reason }.into(),
            _ => Error::Aborted(format!("server {} {reason}, or was misled by another", self.others[peer])),
        }
    }
}

fn hasher(prefix: Digest) -> Sha256 {
    let mut hasher = Sha256::new();
    hasher.update(&prefix.0);
    hasher
}

/// Adds `term` to each block whose bit is set.
fn add_where(blocks: &mut [Block], bits: &[u8], term: Block) {
    blocks.iter_mut().enumerate().for_each(|(i, block)| *block ^= term.times(bit_at(bits, i)));
}
