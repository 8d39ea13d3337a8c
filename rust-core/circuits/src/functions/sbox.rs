//! The AES S-box in 32 ANDs at depth 5, by way of the subfield of 16 elements.
//!
//! In the AES field `w = 0x5c` has `w⁴ = w + 1`, so it spans the subfield, and `Y = 0xa2` has
//! `Y² = Y + w³`. Every byte is `aY + b` with `a` and `b` in the subfield, and its inverse is
//! `ae·Y + (ae + be)`, where `e = 1 / (w³a² + ab + b²)`. Squares and constant multiples are linear,
//! each of the three products takes 9 ANDs, and the small inverse takes 5.

use std::sync::LazyLock;

use crate::builder::Builder;
use crate::wire::Wire;

pub(super) type Byte = [Wire; 8];
/// Over the basis `1, w, w², w³`.
type Nibble = [Wire; 4];

const W: u8 = 0x5c;
const Y: u8 = 0xa2;
/// The constant of the S-box's affine map.
const OFFSET: u8 = 0x63;

/// FIPS 197, section 5.1.1.
pub(super) fn forward(c: &mut Builder, x: Byte) -> Byte {
    let tower = c.linear(&x, |i| to_tower(1 << i));
    let inverse = invert(c, tower);
    let mixed = c.linear(&inverse, |i| mix(from_tower(1 << i)));
    c.xor_each(mixed, Wire::number(OFFSET.into()))
}

/// FIPS 197, section 5.3.2.
pub(super) fn backward(c: &mut Builder, x: Byte) -> Byte {
    let mixed = c.xor_each(x, Wire::number(OFFSET.into()));
    let tower = c.linear(&mixed, |i| to_tower(unmix(1 << i)));
    let inverse = invert(c, tower);
    c.linear(&inverse, |i| from_tower(1 << i))
}

/// Takes and gives `b` in the low half and `a` in the high one. Zero stays zero.
fn invert(c: &mut Builder, x: Byte) -> Byte {
    let [b0, b1, b2, b3, a0, a1, a2, a3] = x;
    let (a, b) = (spread(c, [a0, a1, a2, a3]), spread(c, [b0, b1, b2, b3]));
    let squares = c.linear(&x, |i| {
        let square = small_product(1 << (i % 4), 1 << (i % 4));
        if i < 4 { square } else { small_product(0b1000, square) }
    });
    let ab = multiply(c, a, b);
    let norm = c.xor_each(squares, ab);
    let e = invert_small(c, norm);
    let e = spread(c, e);
    let (ae, be) = (multiply(c, a, e), multiply(c, b, e));
    let low = c.xor_each(ae, be);
    std::array::from_fn(|i| if i < 4 { low[i] } else { ae[i - 4] })
}

/// The nine sums that two levels of Karatsuba's method multiply.
fn spread(c: &mut Builder, [x0, x1, x2, x3]: Nibble) -> [Wire; 9] {
    let [even, odd] = c.xor_each([x0, x1], [x2, x3]);
    [x0, x1, c.xor(x0, x1), x2, x3, c.xor(x2, x3), even, odd, c.xor(even, odd)]
}

fn multiply(c: &mut Builder, x: [Wire; 9], y: [Wire; 9]) -> Nibble {
    // (x₀ + x₁z)(y₀ + y₁z) = x₀y₀(1 + z) + x₁y₁(z + z²) + (x₀ + x₁)(y₀ + y₁)z, with z = w and then w².
    let weights = |z: u8| [1 ^ z, z ^ small_product(z, z), z];
    let products = c.and_each(x, y);
    c.linear(&products, |i| small_product(weights(0b10)[i % 3], weights(0b100)[i / 3]))
}

fn invert_small(c: &mut Builder, [x0, x1, x2, x3]: Nibble) -> Nibble {
    let mut product = |left: &[Wire], right: &[Wire]| {
        let (left, right) = (c.sum(left), c.sum(right));
        c.and(left, right)
    };
    let g1 = product(&[x0], &[x1]);
    let g2 = product(&[x3, g1], &[x0, x2, x3]);
    let g3 = product(&[g1, g2], &[x1, x3, g1]);
    let g4 = product(&[x2, x3, g1], &[x0, x1, x2]);
    let g5 = product(&[x0, g1, g2], &[x2, x3]);
    [c.sum(&[x0, x1, g3, g4]), c.sum(&[x2, g2, g4]), c.sum(&[x2, x3, g2, g5]), c.sum(&[x1, x2, g3])]
}

// The rest works on public constants, to find the matrices.

fn from_tower(x: u8) -> u8 {
    let embed = |nibble: u8| (0..4).rev().fold(0, |sum, i| product(sum, W) ^ (nibble >> i & 1));
    product(embed(x >> 4), Y) ^ embed(x & 15)
}

fn to_tower(x: u8) -> u8 {
    static TABLE: LazyLock<[u8; 256]> = LazyLock::new(|| {
        let mut table = [0; 256];
        (0..=255).for_each(|tower| table[usize::from(from_tower(tower))] = tower);
        table
    });
    TABLE[usize::from(x)]
}

/// The linear part of the affine map.
fn mix(x: u8) -> u8 {
    (0..5).fold(0, |sum, i| sum ^ x.rotate_left(i))
}

fn unmix(x: u8) -> u8 {
    x.rotate_left(1) ^ x.rotate_left(3) ^ x.rotate_left(6)
}

/// In the AES field.
pub(super) fn product(x: u8, y: u8) -> u8 {
    (0..8).rev().fold(0, |sum: u8, i| (sum << 1) ^ ((sum >> 7) * 0x1b) ^ ((y >> i & 1) * x))
}

/// In the subfield, over its own basis.
fn small_product(x: u8, y: u8) -> u8 {
    (0..4).rev().fold(0, |sum: u8, i| (sum << 1) ^ ((sum >> 3) * 0b10011) ^ ((y >> i & 1) * x))
}
