//! Wires, and the order of bits: everywhere, bit `i` of some bytes is bit `i % 8` of byte `i / 8`.

use std::array;

/// A bit of a circuit that is being built, or a place on a [`crate::Program`]'s tape.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wire(u32);

impl Wire {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn range(first: usize, count: usize) -> Vec<Self> {
        (first..first + count).map(Self::at).collect()
    }

    /// The low `N` bits of a public number.
    pub(crate) fn number<const N: usize>(value: u64) -> [Self; N] {
        array::from_fn(|i| Self((value >> i & 1) as u32))
    }

    /// Public bytes.
    pub(crate) fn bytes(bytes: &[u8]) -> Vec<Self> {
        bits(bytes).map(|bit| Self(bit.into())).collect()
    }

    /// The XOR, where it takes no gate.
    pub(crate) fn known_xor(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::ZERO, wire) | (wire, Self::ZERO) => Some(wire),
            _ => (self == other).then_some(Self::ZERO),
        }
    }
}

/// Each is 0 or 1.
pub fn bits(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes.iter().flat_map(|byte| (0..8).map(move |i| byte >> i & 1))
}
