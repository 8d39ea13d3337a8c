//! Montgomery multiplication on 13 limbs of 30 bits.
//!
//! WASM has no carry flag and no 128-bit product. Short limbs make up for both: a 64-bit column holds
//! the sum of 16 limb products, so a carry is taken once a column and not once a product.

use crate::words::{self, Words};

const BITS: usize = 30;
const MASK: u64 = (1 << BITS) - 1;

/// The integer Σ limb\[i\]·2³⁰ⁱ, with every limb below 2³⁰.
pub type Limbs = [u64; 13];

/// The integer Σ column\[k\]·2³⁰ᵏ: a product whose carries have not been taken.
pub type Columns = [u64; 26];

const P: Limbs = unpack(&words::P, 0);

/// −1/p mod 2³⁰.
const P_INVERSE: u64 = 0x3ffc_fffd;
const _: () = assert!((P[0] * P_INVERSE + 1) & MASK == 0);

/// Splits a·2^`shift` into limbs, for a shift of at most 6.
#[inline(always)]
pub const fn unpack(a: &Words, shift: usize) -> Limbs {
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
    words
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

/// Montgomery reduction by product scanning: (t + m·p)/2³⁹⁰, for the m < 2³⁹⁰ that makes it an integer.
///
/// The result is congruent to t/2³⁹⁰ and below t/2³⁹⁰ + p, which must not exceed 2³⁹⁰. No column of `t`
/// may be larger than [`product`] can make it.
#[inline(always)]
pub fn reduce(t: &Columns) -> Limbs {
    let mut m = [0; 13];
    let mut carry = 0;
    // The low half: each limb of m is chosen to clear one column.
    unroll!(for k in limbs {
        let (mut column, early_carry) = make_room(t, k);
        unroll!(for i in limbs {
            if i < k {
                column += m[i] * P[k - i];
            }
        });
        column += carry;
        m[k] = column.wrapping_mul(P_INVERSE) & MASK;
        carry = ((column + m[k] * P[0]) >> BITS) + early_carry;
    });
    // The high half is the quotient.
    let mut quotient = [0; 13];
    unroll!(for k in limbs {
        let (mut column, early_carry) = make_room(t, 13 + k);
        unroll!(for i in limbs {
            if i > k {
                column += m[i] * P[13 + k - i];
            }
        });
        column += carry;
        quotient[k] = column & MASK;
        carry = (column >> BITS) + early_carry;
    });
    debug_assert_eq!(carry, 0);
    quotient
}

/// Column k of `t`, and the carry taken out of it beforehand if adding m·p could overflow it.
#[inline(always)]
fn make_room(t: &Columns, k: usize) -> (u64, u64) {
    if CROWDED[k] { (t[k] & MASK, t[k] >> BITS) } else { (t[k], 0) }
}

/// The columns whose worst case in [`reduce`] exceeds 64 bits: a few in the middle.
const CROWDED: [bool; 26] = {
    const LARGEST_CARRY: u128 = 1 << 35;
    let mut worst = [LARGEST_CARRY; 26];
    unroll!(for i in limbs {
        unroll!(for j in limbs {
            worst[i + j] += (MASK * MASK + MASK * P[j]) as u128;
        });
    });
    let mut crowded = [false; 26];
    unroll!(for k in limbs {
        crowded[k] = worst[k] > u64::MAX as u128;
        crowded[13 + k] = worst[13 + k] > u64::MAX as u128;
    });
    crowded
};
