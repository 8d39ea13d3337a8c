//! 128 bits in a SIMD register.

use std::ops::{BitAnd, BitXor, BitXorAssign};

use bytemuck::{Pod, Zeroable, cast};
use keymoot::codec::{Decode, Encode};
use keymoot::hash::Digest;
use keymoot::random::{self, Rng};
use keymoot_circuits::gf128::Gf128;
use wide::u64x2;

/// A MAC, a key, a label or a seed. It needs no alignment, so a message can be read as blocks where it lies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Encode, Decode, Pod, Zeroable)]
#[repr(transparent)]
pub struct Block([u8; 16]);

impl zeroize::DefaultIsZeroes for Block {}

impl Block {
    pub const ZERO: Self = Self([0; 16]);
    pub const ONE: Self = Self(1u128.to_le_bytes());

    pub fn new(low: u64, high: u64) -> Self {
        cast(u64x2::new([low, high]))
    }

    pub fn random(rng: &mut Rng) -> Self {
        Self(random::bytes(rng))
    }

    pub fn bytes(&self) -> &[u8; 16] {
        &self.0
    }

    /// The lowest bit. A secret bit is always a `u8` that is 0 or 1: a `bool` invites a branch.
    pub fn bit(self) -> u8 {
        self.0[0] & 1
    }

    #[must_use]
    pub fn with_bit(self, bit: u8) -> Self {
        (self & Self::new(!1, !0)) ^ Self::ONE.times(bit)
    }

    /// Itself or zero, in constant time.
    #[must_use]
    pub fn times(self, bit: u8) -> Self {
        self & cast(u64x2::splat(u64::from(bit).wrapping_neg()))
    }
}

impl BitXor for Block {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        cast(cast::<_, u64x2>(self) ^ cast::<_, u64x2>(other))
    }
}

impl BitAnd for Block {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        cast(cast::<_, u64x2>(self) & cast::<_, u64x2>(other))
    }
}

impl BitXorAssign for Block {
    fn bitxor_assign(&mut self, other: Self) {
        *self = *self ^ other;
    }
}

impl From<Digest> for Block {
    fn from(digest: Digest) -> Self {
        cast::<_, [Self; 2]>(digest.0)[0]
    }
}

impl From<Gf128> for Block {
    fn from(element: Gf128) -> Self {
        Self(element.0.to_le_bytes())
    }
}

impl From<Block> for Gf128 {
    fn from(block: Block) -> Self {
        Self(u128::from_le_bytes(block.0))
    }
}

pub fn xor_into(sums: &mut [Block], terms: &[Block]) {
    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum ^= term);
}

/// The lowest bit of each block, eight to a byte.
pub fn pack_bits(blocks: &[Block]) -> Vec<u8> {
    let byte = |eight: &[Block]| eight.iter().rev().fold(0, |byte, block| byte << 1 | block.bit());
    let (whole, rest) = blocks.as_chunks::<8>();
    whole.iter().map(|eight| byte(eight)).chain((!rest.is_empty()).then(|| byte(rest))).collect()
}

pub fn bit_at(bytes: &[u8], index: usize) -> u8 {
    bytes[index / 8] >> (index % 8) & 1
}
