//! Arithmetic modulo a prime of 21 to 25 bits. An element is a `u32` below `q`.
//!
//! No element decides a branch or an index, or meets a division. Sums of products are reduced once.

use std::iter::zip;

use crate::vector::{Vector, pack, packed_len, unpack};

/// How many products a `u64` can sum.
const LAZY_TERMS: usize = 1 << 14;

#[derive(Clone, Copy)]
pub struct Field {
    pub q: u32,
    /// `L`, the length of `q`.
    pub bits: u32,
    /// `⌊2^(L + 30) / q⌋`.
    reciprocal: u32,
    /// `2^40 mod q`.
    fold: u32,
}

impl Field {
    pub const fn new(q: u32) -> Self {
        let bits = q.ilog2() + 1;
        assert!(21 <= bits && bits <= 25);
        let (reciprocal, fold) = ((1u64 << (bits + 30)) / q as u64, (1u64 << 40) % q as u64);
        Self { q, bits, reciprocal: reciprocal as u32, fold: fold as u32 }
    }

    /// Takes a two's complement value in `[-q, q)` into `[0, q)`.
    #[inline]
    fn lift(self, x: u32) -> u32 {
        x.wrapping_add(self.q & ((x as i32) >> 31) as u32)
    }

    /// For `|x| < q`.
    #[inline]
    pub fn signed(self, x: i32) -> u32 {
        self.lift(x as u32)
    }

    #[inline]
    pub fn add(self, a: u32, b: u32) -> u32 {
        self.lift((a + b).wrapping_sub(self.q))
    }

    #[inline]
    pub fn sub(self, a: u32, b: u32) -> u32 {
        self.lift(a.wrapping_sub(b))
    }

    #[inline]
    pub fn mul(self, a: u32, b: u32) -> u32 {
        self.barrett(product(a, b))
    }

    /// Barrett's division of `x < 2^(L + 29)`: a quotient that may be one too large, and a remainder in `[-q, q)`.
    #[inline]
    fn divide(self, x: u64) -> (u32, u32) {
        let quotient = (product((x >> (self.bits - 2)) as u32, self.reciprocal) >> 32) as u32 + 1;
        (quotient, (x as u32).wrapping_sub(quotient.wrapping_mul(self.q)))
    }

    /// `⌊x / q⌋`, for `x < 2^(L + 29)`.
    pub fn quotient(self, x: u64) -> u32 {
        let (quotient, remainder) = self.divide(x);
        quotient - (remainder >> 31)
    }

    #[inline]
    fn barrett(self, x: u64) -> u32 {
        self.lift(self.divide(x).1)
    }

    #[inline]
    pub fn reduce(self, x: u64) -> u32 {
        self.barrett(product((x >> 40) as u32, self.fold) + (x & ((1 << 40) - 1)))
    }

    pub fn sums(self, a: &[u32], b: &[u32]) -> Vector {
        zip(a, b).map(|(&a, &b)| self.add(a, b)).collect()
    }

    pub fn differences(self, a: &[u32], b: &[u32]) -> Vector {
        zip(a, b).map(|(&a, &b)| self.sub(a, b)).collect()
    }

    pub fn products(self, a: &[u32], b: &[u32]) -> Vector {
        zip(a, b).map(|(&a, &b)| self.mul(a, b)).collect()
    }

    /// Each element to a public exponent that is not zero.
    pub fn powers(self, bases: &[u32], exponent: u32) -> Vector {
        let step = |power: Vector, bit| {
            let square = self.products(&power, &power);
            if exponent >> bit & 1 == 1 { self.products(&square, bases) } else { square }
        };
        (0..exponent.ilog2()).rev().fold(bases.into(), step)
    }

    /// Zero stays zero.
    pub fn inverses(self, elements: &[u32]) -> Vector {
        self.powers(elements, self.q - 2)
    }

    /// The inner product, as far as the shorter vector goes.
    pub fn dot(self, a: &[u32], b: &[u32]) -> u32 {
        let lazily = |(a, b): (&[u32], &[u32])| self.reduce(zip(a, b).map(|(&a, &b)| product(a, b)).sum());
        zip(a.chunks(LAZY_TERMS), b.chunks(LAZY_TERMS)).map(lazily).fold(0, |sum, part| self.add(sum, part))
    }

    /// `Σ weights[i] · rows[i]`, for rows of one length.
    pub fn combine(self, weights: &[u32], rows: &[impl AsRef<[u32]>]) -> Vector {
        self.combine_slices(weights, &Vec::from_iter(rows.iter().map(AsRef::as_ref)))
    }

    fn combine_slices(self, weights: &[u32], rows: &[&[u32]]) -> Vector {
        const BLOCK: usize = 256;
        assert!(weights.len() == rows.len() && rows.len() <= LAZY_TERMS);
        let mut result = Vector::zeros(rows[0].len());
        let mut sums = zeroize::Zeroizing::new([0u64; BLOCK]);
        for (block, result) in result.chunks_mut(BLOCK).enumerate() {
            let (sums, at) = (&mut sums[..result.len()], block * BLOCK);
            sums.fill(0);
            let ((weights, last_weights), (rows, last_rows)) = (weights.as_chunks(), rows.as_chunks());
            zip(weights, rows).for_each(|(weights, rows)| accumulate::<4>(sums, weights, rows, at));
            zip(last_weights, last_rows).for_each(|(&weight, row)| accumulate(sums, &[weight], &[row], at));
            zip(result, sums).for_each(|(result, sum)| *result = self.reduce(*sum));
        }
        result
    }

    /// Uniform elements, from whatever `fill` writes. Only candidates that are thrown away affect the time.
    pub fn sample(self, count: usize, mut fill: impl FnMut(&mut [u8])) -> Vector {
        const BATCH: usize = 4096;
        let (mut elements, mut found) = (Vector::zeros(count), 0);
        let mut bytes = vec![0; packed_len(count.min(BATCH).next_multiple_of(8), self.bits)];
        while found < count {
            // Eight candidates fill whole bytes, so batches read as one stream.
            let wanted = (count - found).min(BATCH).next_multiple_of(8);
            let bytes = &mut bytes[..packed_len(wanted, self.bits)];
            fill(bytes);
            let candidates = unpack(bytes, self.bits, wanted);
            for (element, &candidate) in
                zip(&mut elements[found..], candidates.iter().filter(|&&c| c < self.q))
            {
                *element = candidate;
                found += 1;
            }
        }
        bytes.fill(0);
        zeroize::optimization_barrier(&bytes[..]);
        elements
    }

    pub fn encode(self, elements: &[u32]) -> Vec<u8> {
        pack(elements, self.bits)
    }

    /// Accepts only what [`Self::encode`] gives for `count` elements.
    pub fn decode(self, bytes: &[u8], count: usize) -> Option<Vector> {
        if bytes.len() != packed_len(count, self.bits) {
            return None;
        }
        let mut elements = unpack(bytes, self.bits, count + 1);
        let padding = elements.take(1)[0];
        let excess = elements.iter().fold(0, |excess, &element| excess | (self.q - 1).wrapping_sub(element));
        (padding == 0 && excess >> 31 == 0).then_some(elements)
    }
}

#[inline]
fn product(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b)
}

/// Adds several rows at once, so that each sum is loaded and stored less often.
#[inline]
fn accumulate<const ROWS: usize>(sums: &mut [u64], weights: &[u32; ROWS], rows: &[&[u32]; ROWS], at: usize) {
    let rows = rows.map(|row| &row[at..at + sums.len()]);
    for (j, sum) in sums.iter_mut().enumerate() {
        *sum += (0..ROWS).map(|i| product(weights[i], rows[i][j])).sum::<u64>();
    }
}
