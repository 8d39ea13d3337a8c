//! The field F_p, in blst's Montgomery form with R = 2³⁸⁴.
//!
//! Results are below p. So are arguments, unless a function allows more.

use crate::limbs::{self, Limbs, pack, reduce, unpack};
use crate::words::{self, P, Words};

/// Reduction divides by 2³⁹⁰. Shifting its input left by this much makes that a division by R.
pub const SHIFT: usize = 6;

/// a + b.
#[inline(always)]
pub fn add(a: &Words, b: &Words) -> Words {
    canonical(&words::add(a, b))
}

/// a − b.
#[inline(always)]
pub fn sub(a: &Words, b: &Words) -> Words {
    words::lift(&words::sub(a, b))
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

/// a·b/R, for any a and b with a·b < p·R.
#[inline(never)]
pub fn mul(a: &Words, b: &Words) -> Words {
    finish(&reduce(&limbs::product(&unpack(a, SHIFT), &unpack(b, 0))))
}

/// a²/R.
#[inline(always)]
pub fn square(a: &Words) -> Words {
    finish(&reduce(&limbs::square(&unpack(a, SHIFT / 2))))
}

/// [`square`] applied `count` times and then [`mul`] by b: one link of an addition chain. The count is
/// public.
#[inline(always)]
pub fn square_n_mul(a: &Words, count: usize, b: &Words) -> Words {
    // y ≡ 2⁶·a is in Montgomery form for the radix 2³⁹⁰, so it stays unpacked between squarings. It
    // also stays below 64p with no subtraction, because (64p)²/2³⁹⁰ + p < 8p.
    let mut y = unpack(a, SHIFT);
    for _ in 0..count {
        y = reduce(&limbs::square(&y));
    }
    finish(&reduce(&limbs::product(&y, &unpack(b, 0))))
}

/// a/R, for any a: the way out of Montgomery form.
#[inline(always)]
pub fn from_montgomery(a: &Words) -> Words {
    let mut columns = [0; 26];
    columns[..13].copy_from_slice(&unpack(a, SHIFT));
    finish(&reduce(&columns))
}

/// a mod p, for a < 2p.
#[inline(always)]
fn canonical(a: &Words) -> Words {
    sub(a, &P)
}

/// The element that a reduction has left below 2p.
#[inline(always)]
fn finish(a: &Limbs) -> Words {
    canonical(&pack(a))
}
