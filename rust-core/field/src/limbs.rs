//! Montgomery multiplication on 13 limbs of 30 bits.
//!
//! WASM has no carry flag and no 128-bit product. Short limbs make up for both: a 64-bit column holds
//! the sum of 16 limb products, so a carry is taken once a column and not once a product.

use crate::words::{self, Words};

pub const BITS: usize = 30;
pub const MASK: u64 = (1 << BITS) - 1;

/// The integer Σ limb\[i\]·2³⁰ⁱ, with every limb below 2³⁰.
pub type Limbs = [u64; 13];

/// The integer Σ column\[k\]·2³⁰ᵏ: a product whose carries have not been taken.
pub type Columns = [u64; 26];

pub const P: Limbs = unpack(&words::P, 0);

/// −1/p mod 2³⁰.
const P_INVERSE: u64 = 0x3ffc_fffd;
const _: () = assert!((P[0] * P_INVERSE + 1) & MASK == 0);

/// Splits a·2^`shift` into limbs, for a shift of at most 6.
#[inline(always)]
pub const fn unpack(&Words(a): &Words, shift: usize) -> Limbs {
    let mut limbs = [0; 13];
    limbs[0] = (a[0] << shift) & MASK;
    unroll!(for i in limbs {
        if i > 0 {
            let (word, offset) = ((BITS * i - shift) / 64, (BITS * i - shift) % 64);
            let mut bits = a[word] >> offset;
            if offset + BITS > 64 && word < 5 {
                bits |= a[word + 1] << (64 - offset);
            }
            limbs[i] = bits & MASK;
        }
    });
    limbs
}

/// Joins the limbs of an integer below 2³⁸⁴.
#[inline(always)]
pub fn pack(a: &Limbs) -> Words {
    let mut words = [0; 6];
    unroll!(for i in limbs {
        let (word, offset) = (BITS * i / 64, BITS * i % 64);
        words[word] |= a[i] << offset;
        if offset + BITS > 64 && word < 5 {
            words[word + 1] |= a[i] >> (64 - offset);
        }
    });
    Words(words)
}

/// a·b.
#[inline(always)]
pub fn product(a: &Limbs, b: &Limbs) -> Columns {
    let mut columns = [0; 26];
    unroll!(for i in limbs {
        unroll!(for j in limbs {
            columns[i + j] += a[i] * b[j];
        });
    });
    columns
}

/// a², in 91 limb products instead of 169.
#[inline(always)]
pub fn square(a: &Limbs) -> Columns {
    let mut columns = [0; 26];
    unroll!(for i in limbs {
        columns[2 * i] += a[i] * a[i];
        unroll!(for j in limbs {
            if i < j {
                columns[i + j] += (2 * a[i]) * a[j];
            }
        });
    });
    columns
}

/// The same integer with every column below 2³⁰, for a product of two [`Limbs`].
#[inline(always)]
pub fn carried(mut t: Columns) -> Columns {
    unroll!(for k in columns {
        carry_from(&mut t, k);
    });
    t
}

/// Montgomery reduction: (t + m·p)/2³⁹⁰, for an m that makes it an integer.
///
/// The result is congruent to t/2³⁹⁰ and below t/2³⁹⁰ + 1.001p. If that exceeds 2³⁹⁰, the top limb takes
/// the excess. A column of `t` may be as large as [`product`] can make it, plus 2⁴⁰.
///
/// The first `FOLDS` rounds use [`FOLD`]. Give [`FOLDING`] or [`PLAIN`].
#[inline(always)]
pub fn reduce<const FOLDS: usize>(t: &Columns) -> Limbs {
    let mut t = *t;
    unroll!(for k in columns {
        if const { crowded(FOLDS) }[k] {
            carry_from(&mut t, k);
        }
    });
    // Round k clears column k by adding a multiple of p.
    unroll!(for k in limbs {
        if k < FOLDS {
            carry_from(&mut t, k);
            unroll!(for j in limbs {
                t[k + 1 + j] += t[k] * FOLD[j];
            });
        } else {
            let m = t[k].wrapping_mul(P_INVERSE) & MASK;
            unroll!(for j in limbs {
                t[k + j] += m * P[j];
            });
            carry_from(&mut t, k);
        }
    });
    let mut quotient = [0; 13];
    unroll!(for k in limbs {
        carry_from(&mut t, 13 + k);
        quotient[k] = t[13 + k];
    });
    quotient
}

/// Moves the bits of column k from 2³⁰ up into the next column, if there is one.
#[inline(always)]
fn carry_from(t: &mut Columns, k: usize) {
    if k < 25 {
        t[k + 1] += t[k] >> BITS;
        t[k] &= MASK;
    }
}

/// 2⁻³⁰ mod p, which is (p·[`P_INVERSE`] + 1)/2³⁰.
///
/// A column's low limb times this, one column higher, is congruent to the limb where it was. Folding it
/// up in that way saves the multiplication by `P_INVERSE` that the next round would have to wait for.
const FOLD: Limbs = {
    let mut fold = [0; 13];
    let mut column = P[0] * P_INVERSE + 1;
    unroll!(for i in limbs {
        column = (column >> BITS) + if i < 12 { P[i + 1] * P_INVERSE } else { 0 };
        fold[i] = column & MASK;
    });
    fold
};

/// The quicker way to reduce a square or a finished product.
///
/// Folding adds a multiple of p that is a limb longer than the usual one. With two ordinary rounds after
/// it, that leaves the result less than p/2³⁰ larger.
pub const FOLDING: usize = 11;

/// The quicker way to reduce a [`product`] in the function that takes it. The product's own
/// multiplications fill the waits, and with folding V8 spills more registers.
pub const PLAIN: usize = 0;

/// The columns that could overflow in [`reduce`] unless they are carried first: a few in the middle.
const fn crowded(folds: usize) -> [bool; 26] {
    // The 2⁴⁰ that `reduce` allows, and the incoming carries.
    let mut worst = [1u128 << 41; 26];
    unroll!(for k in limbs {
        unroll!(for j in limbs {
            worst[k + j] += (MASK * MASK) as u128;
            if k < folds {
                worst[k + 1 + j] += (MASK * FOLD[j]) as u128;
            } else {
                worst[k + j] += (MASK * P[j]) as u128;
            }
        });
    });
    let mut crowded = [false; 26];
    unroll!(for k in columns {
        crowded[k] = worst[k] > u64::MAX as u128;
    });
    crowded
}
