//! The field F_p, in blst's Montgomery form with R = 2³⁸⁴.
//!
//! Results are below p. So are arguments, unless a function allows more.

use crate::limbs::{self, FOLDING, Limbs, PLAIN, pack, reduce, unpack};
use crate::wide::Wide;
use crate::words::{self, P, Words};

/// Reduction divides by 2³⁹⁰. Shifting its input left by this much makes that a division by R.
pub const SHIFT: usize = 6;

/// a + b.
///
/// Given any 384 bits, this subtracts p exactly when the sum is at least p. blst depends on it: its
/// decoders check that a coordinate is below p by adding zero and comparing.
#[inline(always)]
pub fn add(a: &Words, b: &Words) -> Words {
    let (sum, carry) = words::overflowing_add(a, b);
    let (reduced, borrow) = words::overflowing_sub(&sum, &P);
    words::choose(borrow & !carry, &sum, &reduced)
}

/// a − b.
#[inline(always)]
pub fn sub(a: &Words, b: &Words) -> Words {
    let (difference, borrow) = words::overflowing_sub(a, b);
    words::add_p_if(borrow, &difference)
}

/// 3a.
#[inline(always)]
pub fn triple(a: &Words) -> Words {
    add(&add(a, a), a)
}

/// a·2^`count`, for a public count.
#[inline(always)]
pub fn shift_left(a: &Words, count: usize) -> Words {
    (0..count).fold(*a, |a, _| add(&a, &a))
}

/// a·b/R, for any a and b with a·b < 9p².
///
/// blst relies on that latitude when it multiplies any 384 bits by R² mod p, which is below 0.7p.
#[inline(always)]
pub fn mul(a: &Words, b: &Words) -> Words {
    finish(&reduce::<PLAIN>(&limbs::product(&unpack(a, SHIFT), &unpack(b, 0))))
}

/// a·b/R + c, where c is a [`wide::product`](crate::wide::product), with a single reduction. The two
/// products together must be below 9p².
#[inline(always)]
pub fn mul_add(a: &Words, b: &Words, c: &Wide) -> Words {
    let mut sum = limbs::product(&unpack(a, SHIFT), &unpack(b, 0));
    unroll!(for k in columns {
        sum[k] += c[k] as u64;
    });
    finish(&reduce::<PLAIN>(&sum))
}

/// a²/R.
#[inline(always)]
pub fn square(a: &Words) -> Words {
    finish(&reduce::<FOLDING>(&limbs::square(&unpack(a, SHIFT / 2))))
}

/// [`square`] applied `count` times and then [`mul`] by b: one link of an addition chain. The count is
/// public.
#[inline(always)]
pub fn square_n_mul(a: &Words, count: usize, b: &Words) -> Words {
    // y ≡ 2⁶·a is in Montgomery form for the radix 2³⁹⁰, so it stays unpacked between squarings. It
    // also stays below 64p with no subtraction, because (64p)²/2³⁹⁰ + p < 8p.
    let mut y = unpack(a, SHIFT);
    for _ in 0..count {
        y = reduce::<FOLDING>(&limbs::square(&y));
    }
    finish(&reduce::<PLAIN>(&limbs::product(&y, &unpack(b, 0))))
}

/// a/R, for any a: the way out of Montgomery form.
#[inline(always)]
pub fn from_montgomery(a: &Words) -> Words {
    let mut columns = [0; 26];
    columns[..13].copy_from_slice(&unpack(a, SHIFT));
    finish(&reduce::<FOLDING>(&columns))
}

/// The element that a reduction has left below 2p.
#[inline(always)]
fn finish(a: &Limbs) -> Words {
    let a = pack(a);
    let (reduced, borrow) = words::overflowing_sub(&a, &P);
    words::choose(borrow, &a, &reduced)
}
