//! Products that are added and subtracted before they are reduced.
//!
//! A reduction costs more than the product it follows. A coefficient in F_p¹² is a sum of many products,
//! and reducing the sum instead of each term takes a multiplication from 54 reductions to 12.

use crate::fp::SHIFT;
use crate::limbs::{self, BITS, Columns, FOLDING, MASK, P, pack, unpack};
use crate::words::{self, Words};

/// The integer Σ column\[k\]·2³⁰ᵏ, which stands for that integer over 2³⁹⁰ in F_p. Its columns are signed
/// and far from full, so sums and differences go column by column, with no carries.
pub type Wide = [i64; 26];

/// How many results of [`product`], of either sign, may be summed before they are reduced.
pub const MAX_TERMS: u64 = 128;

/// a·b/R, for a and b below 8p. Its columns are below 2³⁰, and its value is below 7p·2³⁹⁰.
#[inline(never)]
pub fn product(a: &Words, b: &Words) -> Wide {
    let columns = limbs::carried(limbs::product(&unpack(a, SHIFT), &unpack(b, 0)));
    let mut wide = [0; 26];
    unroll!(for k in columns {
        wide[k] = columns[k] as i64;
    });
    wide
}

/// The element that t stands for.
#[inline(never)]
pub fn reduce(t: &Wide) -> Words {
    canonical(&quotient(t))
}

/// The element 3t + `factor`·a, for a public factor of ±2: the last step of a cyclotomic squaring.
#[inline(never)]
pub fn reduce_tripled(t: &Wide, factor: i64, a: &Words) -> Words {
    let (mut x, a) = (quotient(t), unpack(a, 0));
    unroll!(for i in limbs {
        x[i] = 3 * x[i] + factor * a[i] as i64;
    });
    canonical(&x)
}

/// The limbs of an integer in (0, 2¹¹·p) that is congruent to t/2³⁹⁰.
#[inline(always)]
fn quotient(t: &Wide) -> [i64; 13] {
    let mut columns = [0; 26];
    unroll!(for k in columns {
        columns[k] = (t[k] + BIAS[k] as i64) as u64;
    });
    limbs::reduce::<FOLDING>(&columns).map(|limb| limb as i64)
}

/// A multiple of p with columns large enough to make those of any sum positive.
const BIAS: Columns = {
    let mut bias = [0; 26];
    // 8·MAX_TERMS·p·2³⁹⁰ outweighs the sum as a whole, and so its top column.
    unroll!(for i in limbs {
        bias[13 + i] = 8 * MAX_TERMS * P[i];
    });
    // Every other column borrows from the next, which leaves the value as it is.
    let loan = MAX_TERMS << (BITS + 1);
    unroll!(for k in columns {
        if k < 25 {
            bias[k] += loan;
        }
        if k > 0 {
            bias[k] -= loan >> BITS;
        }
    });
    bias
};

/// x mod p, for |x| < 2¹³·p with signed limbs of which all but the top one are below 2³³.
#[inline(always)]
fn canonical(x: &[i64; 13]) -> Words {
    // The top limbs alone give x/p to within 2⁻⁶. With q rounded from that, x − q·p is inside (−p, p).
    const RECIPROCAL: i64 = (1 << 44) / P[12] as i64;
    let q = (x[12] * RECIPROCAL + (1 << 43)) >> 44;
    let mut remainder = [0; 13];
    let mut column = 0;
    unroll!(for i in limbs {
        column = x[i] - q * P[i] as i64 + (column >> BITS);
        remainder[i] = column as u64 & MASK;
    });
    // Packing drops the bits from 2³⁸⁴ up, which leaves the remainder in two's complement.
    words::add_p_if(column < 0, &pack(&remainder))
}
