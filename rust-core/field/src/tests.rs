//! The arithmetic against native blst, which shares no code with it. In a debug build these also show
//! that no column overflows.

use core::array::from_fn;
use core::mem::transmute_copy;

use blst::*;

use crate::fp2::Fp2;
use crate::fp6::Fp6;
use crate::fp12::Fp12;
use crate::words::{self, P, Words};
use crate::{fp, fp2, fp12, limbs, wide};

/// Calls a function of blst on arrays of [`Words`], which it sees as its structs of the same layout.
macro_rules! blst {
    ($function:ident($($operand:expr),* $(; $count:expr)?)) => {{
        let mut out = Default::default();
        // SAFETY: both kinds of type are plain words, and `transmute_copy` checks that it has enough.
        unsafe {
            $function(&mut out, $(&transmute_copy(&$operand),)* $($count)?);
            transmute_copy(&out)
        }
    }};
}

const ZERO: Words = Words([0; 6]);
const ONE: Words = Words([1, 0, 0, 0, 0, 0]);
const ALL_ONES: Words = Words([u64::MAX; 6]);

/// A seeded source of operands that favours those which stretch carries and final subtractions.
struct Edges(u64);

impl Edges {
    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    /// Any 384 bits.
    fn words(&mut self) -> Words {
        let small = Words([self.next() % 4, 0, 0, 0, 0, 0]);
        match self.next() % 6 {
            0 => small,
            1 => words::sub(&words::sub(&P, &ONE), &small),
            2 => words::add(&P, &small),
            3 => Words(from_fn(|_| self.next())),
            _ => Words(from_fn(|i| {
                let bit = 1 << (self.next() % 64);
                [0, u64::MAX, u64::MAX, bit, !bit, P.0[i]][self.next() as usize % 6]
            })),
        }
    }

    fn fp(&mut self) -> Words {
        let mut a = self.words();
        while !words::overflowing_sub(&a, &P).1 {
            a.0[5] >>= 1;
        }
        a
    }

    fn fp2(&mut self) -> Fp2 {
        from_fn(|_| self.fp())
    }

    fn fp6(&mut self) -> Fp6 {
        from_fn(|_| self.fp2())
    }

    fn fp12(&mut self) -> Fp12 {
        from_fn(|_| self.fp6())
    }
}

fn check(cases: usize, mut case: impl FnMut(&mut Edges)) {
    let mut edges = Edges(0x6b65_796d_6f6f_7421);
    (0..cases).for_each(|_| case(&mut edges));
}

#[track_caller]
fn same<T: PartialEq + core::fmt::Debug>(ours: T, blst: T) {
    assert_eq!(ours, blst);
}

#[test]
fn sums_in_fp() {
    check(10_000, |edges| {
        let (a, b) = (edges.fp(), edges.fp());
        same(fp::add(&a, &b), blst!(blst_fp_add(a, b)));
        same(fp::sub(&a, &b), blst!(blst_fp_sub(a, b)));
        same(fp::triple(&a), blst!(blst_fp_mul_by_3(a)));
        same(fp::shift_left(&a, 3), blst!(blst_fp_lshift(a; 3)));
    });
}

#[test]
fn adding_zero_changes_exactly_the_integers_from_p_up() {
    check(10_000, |edges| {
        let a = edges.words();
        let below_p = { a.0 }.iter().rev().lt({ P.0 }.iter().rev());
        assert_eq!(fp::add(&a, &ZERO) == a, below_p, "{a:x?}");
    });
}

#[test]
fn products_in_fp() {
    check(5_000, |edges| {
        let (a, b) = (edges.fp(), edges.fp());
        same(fp::mul(&a, &b), blst!(blst_fp_mul(a, b)));
        same(fp::square(&a), blst!(blst_fp_sqr(a)));
    });
}

#[test]
fn any_384_bits_enter_and_leave_montgomery_form() {
    let r: Words = blst!(blst_fp_to(ONE));
    let r_squared: Words = blst!(blst_fp_to(r));
    check(5_000, |edges| {
        let a = edges.words();
        let reduced = (0..9).fold(a, |a, _| fp::add(&a, &ZERO));
        same(fp::mul(&a, &r_squared), blst!(blst_fp_to(reduced)));
        same(fp::mul(&r_squared, &a), blst!(blst_fp_to(reduced)));
        same(fp::from_montgomery(&a), blst!(blst_fp_from(reduced)));
    });
}

#[test]
fn chains_of_squarings() {
    check(500, |edges| {
        let (a, b, count) = (edges.fp(), edges.fp(), edges.next() as usize % 20);
        let power = (0..count).fold(a, |a, _| blst!(blst_fp_sqr(a)));
        same(fp::square_n_mul(&a, count, &b), blst!(blst_fp_mul(power, b)));
    });
}

#[test]
fn both_reductions_agree_on_the_fullest_columns() {
    let residue = |limbs: [u64; 13]| {
        limbs.iter().rev().fold(ZERO, |high, &limb| {
            fp::add(&fp::shift_left(&high, limbs::BITS), &Words([limb, 0, 0, 0, 0, 0]))
        })
    };
    // (2³⁸⁴ − 1)·2⁶ times (2³⁸⁴ − 1)·2⁶, over 2³⁹⁰.
    let full = limbs::unpack(&ALL_ONES, fp::SHIFT);
    let a = (0..9).fold(ALL_ONES, |a, _| fp::add(&a, &ZERO));
    let square: Words = blst!(blst_fp_sqr(a));
    let expected = fp::shift_left(&square, fp::SHIFT);
    same(residue(limbs::reduce::<{ limbs::PLAIN }>(&limbs::product(&full, &full))), expected);
    same(residue(limbs::reduce::<{ limbs::FOLDING }>(&limbs::square(&full))), expected);
}

#[test]
fn the_longest_sums_of_the_largest_products() {
    let seven_p = (0..7).fold(ZERO, |sum, _| words::add(&sum, &P));
    check(1_000, |edges| {
        let (a, b) = (edges.fp(), edges.fp());
        let product = wide::product(&words::add(&a, &seven_p), &words::add(&b, &seven_p));
        let expected: Words = blst!(blst_fp_mul(a, b));
        let expected: Words = blst!(blst_fp_lshift(expected; wide::MAX_TERMS.ilog2() as usize));
        let sum = product.map(|column| column * wide::MAX_TERMS as i64);
        same(wide::reduce(&sum), expected);
        same(wide::reduce(&sum.map(|column| -column)), blst!(blst_fp_sub(ZERO, expected)));
    });
}

#[test]
fn products_in_fp2() {
    check(2_000, |edges| {
        let (a, b) = (edges.fp2(), edges.fp2());
        same(fp2::mul(&a, &b), blst!(blst_fp2_mul(a, b)));
        same(fp2::square(&a), blst!(blst_fp2_sqr(a)));
    });
}

#[test]
fn products_in_fp12() {
    check(300, |edges| {
        let (a, b, line) = (edges.fp12(), edges.fp12(), edges.fp6());
        same(fp12::mul(&a, &b), blst!(blst_fp12_mul(a, b)));
        same(fp12::mul_by_line(&a, &line), blst!(blst_fp12_mul_by_xy00z0(a, line)));
        same(fp12::square(&a), blst!(blst_fp12_sqr(a)));
        // Outside the subgroup this is no square, but it is the same polynomial as blst's.
        same(fp12::cyclotomic_square(&a), blst!(blst_fp12_cyclotomic_sqr(a)));
    });
}
