//! Vectors of small integers, and their packing into bytes.

use std::ops::{Deref, DerefMut};

/// Field elements or bits, wiped when dropped.
#[derive(Clone, Default, PartialEq, Eq)]
#[cfg_attr(test, derive(Debug))]
pub struct Vector(Vec<u32>);

impl Vector {
    pub fn zeros(len: usize) -> Self {
        Self(vec![0; len])
    }

    pub fn concat(parts: &[impl AsRef<[u32]>]) -> Self {
        let mut all = Vec::with_capacity(parts.iter().map(|part| part.as_ref().len()).sum());
        parts.iter().for_each(|part| all.extend_from_slice(part.as_ref()));
        Self(all)
    }

    /// Grows by hand, because a `Vec` would leave its old memory unwiped.
    pub fn append(&mut self, more: &[u32]) {
        let len = self.len() + more.len();
        if len > self.0.capacity() {
            let mut larger = Vec::with_capacity(len.max(2 * self.len()));
            larger.extend_from_slice(self);
            *self = Self(larger);
        }
        self.0.extend_from_slice(more);
    }

    /// Removes the last `count` elements.
    pub fn take(&mut self, count: usize) -> Self {
        let at = self.len() - count;
        let taken = Self::from(&self[at..]);
        self[at..].fill(0);
        zeroize::optimization_barrier(&self[at..]);
        self.0.truncate(at);
        taken
    }

    /// The elements at these public places.
    pub fn gather(&self, places: &[usize]) -> Self {
        places.iter().map(|&place| self[place]).collect()
    }
}

impl Drop for Vector {
    fn drop(&mut self) {
        self.fill(0);
        zeroize::optimization_barrier(&self[..]);
    }
}

impl Deref for Vector {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &self.0
    }
}

impl DerefMut for Vector {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}

impl AsRef<[u32]> for Vector {
    fn as_ref(&self) -> &[u32] {
        self
    }
}

impl From<&[u32]> for Vector {
    fn from(elements: &[u32]) -> Self {
        Self(elements.to_vec())
    }
}

/// Secrets should come from an iterator that knows its length, so that they are written once.
impl FromIterator<u32> for Vector {
    #[inline]
    fn from_iter<I: IntoIterator<Item = u32>>(elements: I) -> Self {
        Self(Vec::from_iter(elements))
    }
}

pub fn packed_len(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

/// `width` bits of each value, low bit first. The last byte is filled with zeros.
pub fn pack(values: &[u32], width: u32) -> Vec<u8> {
    let len = packed_len(values.len(), width);
    let mut bytes = vec![0; len + 8];
    let (mut at, mut window, mut held) = (0, 0u64, 0);
    for &value in values {
        window |= u64::from(value) << held;
        held += width;
        bytes[at..at + 8].copy_from_slice(&window.to_le_bytes());
        at += held as usize / 8;
        window >>= held & !7;
        held &= 7;
    }
    bytes.truncate(len);
    bytes
}

/// The first `count` values of up to 25 bits each. Bits past the end are zero.
pub fn unpack(bytes: &[u8], width: u32, count: usize) -> Vector {
    let value = |i: usize| {
        let bit = i * width as usize;
        let rest = bytes.get(bit / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(word) => u32::from_le_bytes(*word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)),
        };
        word >> (bit % 8) & ((1 << width) - 1)
    };
    (0..count).map(value).collect()
}
