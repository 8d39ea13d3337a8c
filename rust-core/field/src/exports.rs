//! The functions that replace blst's, under the names and signatures of its `vect.h` and `fields.h`.
//!
//! blst also passes a modulus and its Montgomery constant. At this width they are always those of p, so
//! we ignore them.
//!
//! # Safety
//!
//! Every function here asks the same of its caller: operands and `out` point to values of their types.
//! `out` may be an operand, so it is written only after the last use of every reference.

use core::arch::wasm32::{u64x2_splat, v128, v128_bitselect, v128_load, v128_store};

use crate::fp;
use crate::fp2::{self, Fp2};
use crate::fp6::Fp6;
use crate::fp12::{self, Fp12};
use crate::words::{self, Words};

/// Defines blst's function `name(out, arguments..)` as `*out = body`.
macro_rules! replace {
    ($(fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(out: *mut $result, $($arg: <$type as Argument>::Raw),*) {
            let result: $result = {
                // SAFETY: the operands are valid, and nothing is written while this block borrows them.
                $(let $arg = unsafe { <$type>::from_raw($arg) };)*
                $body
            };
            // SAFETY: `out` is valid, and no reference to an operand is left.
            unsafe { out.write(result) }
        }
    )*};
}

replace! {
    fn add_mod_384(a: &Words, b: &Words, _p: usize) -> Words { fp::add(a, b) }
    fn sub_mod_384(a: &Words, b: &Words, _p: usize) -> Words { fp::sub(a, b) }
    fn mul_by_3_mod_384(a: &Words, _p: usize) -> Words { fp::triple(a) }
    fn lshift_mod_384(a: &Words, count: usize, _p: usize) -> Words { fp::shift_left(a, count) }

    fn mul_mont_384(a: &Words, b: &Words, _p: usize, _n0: usize) -> Words { fp::mul(a, b) }
    fn sqr_mont_384(a: &Words, _p: usize, _n0: usize) -> Words { fp::square(a) }
    fn from_mont_384(a: &Words, _p: usize, _n0: usize) -> Words { fp::from_montgomery(a) }
    fn sqr_n_mul_mont_383(a: &Words, count: usize, _p: usize, _n0: usize, b: &Words) -> Words {
        fp::square_n_mul(a, count, b)
    }

    fn mul_mont_384x(a: &Fp2, b: &Fp2, _p: usize, _n0: usize) -> Fp2 { fp2::mul(a, b) }
    fn sqr_mont_384x(a: &Fp2, _p: usize, _n0: usize) -> Fp2 { fp2::square(a) }

    fn mul_fp12(a: &Fp12, b: &Fp12) -> Fp12 { fp12::mul(a, b) }
    fn mul_by_xy00z0_fp12(a: &Fp12, line: &Fp6) -> Fp12 { fp12::mul_by_line(a, line) }
    fn sqr_fp12(a: &Fp12) -> Fp12 { fp12::square(a) }
    fn cyclotomic_sqr_fp12(a: &Fp12) -> Fp12 { fp12::cyclotomic_square(a) }
}

/// Copies `size` bytes to `out`, from `a` if `choose_a` is 1 and from `b` if it is 0. blst's table
/// look-ups are made of these, and its own version moves four bytes at a time.
#[unsafe(no_mangle)]
unsafe extern "C" fn vec_select(out: *mut u32, a: *const u32, b: *const u32, size: usize, choose_a: u32) {
    let mask = words::mask(choose_a != 0);
    let (vectors, words) = (size / 16, size / 4);
    for i in 0..vectors {
        // SAFETY: all three point to `size` bytes, and vector loads and stores need no alignment.
        unsafe {
            let (a, b) = (v128_load(a.cast::<v128>().add(i)), v128_load(b.cast::<v128>().add(i)));
            v128_store(out.cast::<v128>().add(i), v128_bitselect(a, b, u64x2_splat(mask)));
        }
    }
    for i in 4 * vectors..words {
        // SAFETY: all three point to `size` bytes of aligned words.
        unsafe { *out.add(i) = (*a.add(i) & mask as u32) | (*b.add(i) & !mask as u32) };
    }
}

/// How C passes an argument. A reference in the signature itself would promise that the operand stays
/// unchanged for the whole call, which writing to `out` can break.
trait Argument {
    type Raw;

    /// # Safety
    ///
    /// A pointer must be valid, and its target unchanged for as long as the result is used.
    unsafe fn from_raw(raw: Self::Raw) -> Self;
}

impl Argument for usize {
    type Raw = Self;

    unsafe fn from_raw(raw: Self) -> Self {
        raw
    }
}

impl<T> Argument for &T {
    type Raw = *const T;

    unsafe fn from_raw(raw: *const T) -> Self {
        // SAFETY: this is the caller's promise.
        unsafe { &*raw }
    }
}
