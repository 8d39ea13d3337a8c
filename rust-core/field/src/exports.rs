//! The functions that replace blst's, under the names and signatures of its `vect.h`.
//!
//! blst also passes a modulus and its Montgomery constant. At this width they are always those of p, so
//! we ignore them.
//!
//! # Safety
//!
//! Every function here asks the same of its caller: the operands are readable and `out` is writable, for
//! the size of their types. They need not be aligned, as blst aligns only to 4 bytes. `out` may be an
//! operand, which is why no reference to blst's memory is ever made and operands are read first.

use crate::fp;
use crate::fp2::{self, Fp2};
use crate::words::Words;

/// Defines blst's function `name(out, operands.., rest..)` as `*out = body`, where the body sees the
/// operands by value.
macro_rules! replace {
    ($(fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(out: *mut $result, $($arg: <$type as Argument>::Raw),*) {
            // SAFETY: the caller passes readable operands.
            $(let $arg = unsafe { <$type>::read($arg) };)*
            let result: $result = $body;
            // SAFETY: the caller passes a writable `out`.
            unsafe { out.write_unaligned(result) }
        }
    )*};
}

replace! {
    fn add_mod_384(a: Words, b: Words, _p: usize) -> Words { fp::add(&a, &b) }
    fn sub_mod_384(a: Words, b: Words, _p: usize) -> Words { fp::sub(&a, &b) }
    fn mul_by_3_mod_384(a: Words, _p: usize) -> Words { fp::triple(&a) }
    fn lshift_mod_384(a: Words, count: usize, _p: usize) -> Words { fp::shift_left(&a, count) }

    fn mul_mont_384(a: Words, b: Words, _p: usize, _n0: usize) -> Words { fp::mul(&a, &b) }
    fn sqr_mont_384(a: Words, _p: usize, _n0: usize) -> Words { fp::square(&a) }
    fn from_mont_384(a: Words, _p: usize, _n0: usize) -> Words { fp::from_montgomery(&a) }
    fn sqr_n_mul_mont_383(a: Words, count: usize, _p: usize, _n0: usize, b: Words) -> Words {
        fp::square_n_mul(&a, count, &b)
    }

    fn mul_mont_384x(a: Fp2, b: Fp2, _p: usize, _n0: usize) -> Fp2 { fp2::mul(&a, &b) }
    fn sqr_mont_384x(a: Fp2, _p: usize, _n0: usize) -> Fp2 { fp2::square(&a) }
}

/// How C passes a value: a scalar as itself, an array by its address.
trait Argument {
    type Raw;

    /// # Safety
    ///
    /// An address must be readable for the size of `Self`.
    unsafe fn read(raw: Self::Raw) -> Self;
}

impl Argument for usize {
    type Raw = Self;

    unsafe fn read(raw: Self) -> Self {
        raw
    }
}

impl<T, const N: usize> Argument for [T; N] {
    type Raw = *const Self;

    #[inline(always)]
    unsafe fn read(raw: *const Self) -> Self {
        // SAFETY: the caller passes a readable address.
        unsafe { raw.read_unaligned() }
    }
}
