//! The columns of an OT extension between two servers, two at a time.
//!
//! This is Roy's SoftSpokenOT (Crypto 2022) with `k = 2`, which sends half of what IKNP does. For each two
//! bits of Δ, the holder has four streams `r₀` to `r₃`, and the verifier all but the one that the bits name.

use std::array;

use bytemuck::{cast_slice, cast_slice_mut};
use keymoot::codec::{Decode, Encode};
use keymoot::hash::Domain;

use crate::block::{Block, bit_at};
use crate::symmetric::Stream;

const LEAF: Domain = Domain("garbling/v1/columns/leaf");
const PAD: Domain = Domain("garbling/v1/columns/pad");

pub const COLUMNS: usize = 128;
pub const GROUPS: usize = COLUMNS / 2;
/// The most blocks of each column at once.
pub const STRIP: usize = 1088;
/// From one column of a matrix to the next. A multiple of 64 would put all in the same few cache lines.
pub const STRIDE: usize = STRIP + 4;

static ZEROS: [u8; 16 * STRIP] = [0; _];

/// The base OTs with one peer, in both directions.
#[derive(Clone, Encode, Decode, zeroize::ZeroizeOnDrop)]
pub struct Seeds {
    /// This server's key for the peer's bits.
    pub delta: Block,
    /// Seed `k` is the one of the peer's pair that bit `k` of Δ picks.
    pub chosen: [Block; COLUMNS],
    pub pairs: [[Block; 2]; COLUMNS],
}

/// The keys of each group's streams, encrypted.
pub type Locked = [[Block; 4]; GROUPS];

pub struct Holder(Vec<[Stream; 4]>);

pub struct Verifier {
    pub delta: Block,
    /// In each group, the streams `r_(Δ⊕1)`, `r_(Δ⊕2)` and `r_(Δ⊕3)`.
    streams: Vec<[Stream; 3]>,
}

impl Holder {
    /// The key of `r_(u+2v)` comes from seed `1 - u` of the group's first OT, and is sent under seed `1 - v`
    /// of its second.
    pub fn new(seeds: &Seeds, counter: Block) -> (Self, Locked) {
        let mut locked = [[Block::ZERO; 4]; GROUPS];
        let group = |([first, second], locked): (&[[Block; 2]; 2], &mut [Block; 4])| {
            array::from_fn(|i| {
                let (u, v) = (i & 1, i >> 1);
                let key = derive(LEAF, first[1 - u], v as u8);
                locked[i] = key ^ derive(PAD, second[1 - v], u as u8);
                Stream::new(key, counter)
            })
        };
        (Self(seeds.pairs.as_chunks().0.iter().zip(&mut locked).map(group).collect()), locked)
    }

    /// The MACs' columns are `r₁ ⊕ r₃` and `r₂ ⊕ r₃`, and the message is `U = r₀ ⊕ r₁ ⊕ r₂ ⊕ r₃ ⊕ x`.
    pub fn extend(&mut self, x: &[Block], matrix: &mut [Block], u: &mut [Block]) {
        let mut sum = vec![Block::ZERO; x.len()];
        let groups = matrix.chunks_mut(2 * STRIDE).zip(u.chunks_mut(x.len()));
        for ([r_0, r_1, r_2, r_3], (columns, u)) in self.0.iter_mut().zip(groups) {
            let (t_0, t_1) = columns.split_at_mut(STRIDE);
            r_3.apply(&ZEROS[..16 * x.len()], cast_slice_mut(&mut sum));
            r_1.apply(cast_slice(&sum), cast_slice_mut(&mut t_0[..x.len()]));
            r_2.apply(cast_slice(&sum), cast_slice_mut(&mut t_1[..x.len()]));
            for (((sum, &t_0), &t_1), &x) in sum.iter_mut().zip(&*t_0).zip(&*t_1).zip(x) {
                *sum ^= t_0 ^ t_1 ^ x;
            }
            r_0.apply(cast_slice(&sum), cast_slice_mut(u));
        }
        // Δ is odd, so with zeros as the keys' first column, `x` can be the MACs'.
        matrix[..x.len()].copy_from_slice(x);
    }
}

impl Verifier {
    /// Roy checks here that the holder has locked the right keys. A false one only adds to the columns that
    /// this server might compute, all of which are fixed before the coin of the extension's check.
    pub fn new(seeds: &Seeds, locked: &Locked, counter: Block) -> Self {
        let group = |(g, (&[first, second], locked)): (usize, (&[Block; 2], &[Block; 4]))| {
            let (u, v) = (bit_at(seeds.delta.bytes(), 2 * g), bit_at(seeds.delta.bytes(), 2 * g + 1));
            let pick = |a: Block, b: Block, bit| a ^ (a ^ b).times(bit);
            let locked = pick(pick(locked[0], locked[1], u), pick(locked[2], locked[3], u), 1 ^ v);
            [derive(LEAF, first, v), locked ^ derive(PAD, second, u), derive(LEAF, first, 1 ^ v)]
                .map(|key| Stream::new(key, counter))
        };
        let streams = seeds.chosen.as_chunks().0.iter().zip(locked).enumerate().map(group).collect();
        Self { delta: seeds.delta, streams }
    }

    /// Column `k` of the keys is that of the MACs plus `Δₖ·x`. The missing stream cancels out of it.
    pub fn extend(&mut self, u: &[Block], matrix: &mut [Block]) {
        let length = u.len() / GROUPS;
        let (mut both, mut sum) = (vec![Block::ZERO; length], vec![Block::ZERO; length]);
        let groups = matrix.chunks_mut(2 * STRIDE).zip(u.chunks(length));
        for (g, ([r_1, r_2, r_3], (columns, u))) in self.streams.iter_mut().zip(groups).enumerate() {
            r_3.apply(&ZEROS[..16 * length], cast_slice_mut(&mut both));
            for (k, (r, q)) in (2 * g..).zip([r_1, r_2].into_iter().zip(columns.chunks_mut(STRIDE))) {
                let bit = bit_at(self.delta.bytes(), k);
                for ((sum, &both), u) in sum.iter_mut().zip(&both).zip(u) {
                    *sum = both ^ u.times(bit);
                }
                r.apply(cast_slice(&sum), cast_slice_mut(&mut q[..length]));
            }
        }
        matrix[..length].fill(Block::ZERO);
    }
}

fn derive(domain: Domain, seed: Block, bit: u8) -> Block {
    domain.hash(&(seed, bit)).into()
}
