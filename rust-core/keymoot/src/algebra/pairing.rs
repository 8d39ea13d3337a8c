//! The pairing and its target group.
//!
//! This works on blst's own types, because blstrs raises to a power in `G_T` with a branch on every
//! bit of the exponent, and does not share squarings between Miller loops.

use std::{io, mem, ops};

use blst::{blst_fp, blst_fp6, blst_fp12};
use blstrs::{G1Affine, G2Affine, Scalar};

use super::fixed_base::{Tabulate, windowed_pow};
use super::{G1, G2, Group, not_an_element};
use crate::codec::{Decode, Encode};

/// An element of `G2` with the 68 lines of its Miller loop worked out.
pub struct Prepared(Box<[blst_fp6; 68]>);

impl Prepared {
    pub fn new(q: &G2) -> Self {
        let mut lines = Box::new([blst_fp6::default(); 68]);
        // SAFETY: blst writes exactly 68 lines.
        unsafe { blst::blst_precompute_lines(lines.as_mut_ptr(), G2Affine::from(q.0).as_ref()) };
        Self(lines)
    }

    pub fn generator() -> &'static Self {
        static GENERATOR: std::sync::LazyLock<Prepared> =
            std::sync::LazyLock::new(|| Prepared::new(&G2::generator()));
        &GENERATOR
    }
}

/// `∏ e(p, q)`, with one run of squarings and one final exponentiation.
pub fn pairing_product(pairs: &[(G1, &Prepared)]) -> Gt {
    /// The curve's parameter is `-Z`.
    const Z: u64 = 0xd201_0000_0001_0000;

    // blst's lines are evaluated at (-2x, 2y).
    let points: Vec<[blst_fp; 2]> = (pairs.iter().map(|(p, _)| G1Affine::from(p.0)))
        .map(|p| [(-(p.x() + p.x())).into(), (p.y() + p.y()).into()])
        .collect();
    let mut step = 0;
    let mut multiply_by_lines = |f: *mut blst_fp12| {
        for (point, (_, q)) in points.iter().zip(pairs) {
            let mut line = q.0[step];
            for (coefficient, coordinate) in line.fp2[1..].iter_mut().zip(point) {
                for half in coefficient.fp.iter_mut().map(std::ptr::from_mut) {
                    // SAFETY: the pointers are valid, and blst lets the result overwrite an operand.
                    unsafe { blst::blst_fp_mul(half, half, coordinate) };
                }
            }
            // SAFETY: as above.
            unsafe { blst::blst_fp12_mul_by_xy00z0(f, f, &line) };
        }
        step += 1;
    };

    let mut product = Gt::identity();
    let f = &raw mut product.0;
    for bit in (0..63).rev() {
        // SAFETY: as above.
        unsafe { blst::blst_fp12_sqr(f, f) };
        multiply_by_lines(f);
        if Z >> bit & 1 == 1 {
            multiply_by_lines(f);
        }
    }
    Gt(product.invert().0.final_exp())
}

/// The target group, a subgroup of the twelfth-degree extension field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Gt(blst_fp12);

impl Gt {
    fn coefficients(&mut self) -> impl Iterator<Item = &mut blst_fp> {
        self.0.fp6.iter_mut().flat_map(|half| &mut half.fp2).flat_map(|pair| &mut pair.fp)
    }

    fn words(self) -> [u64; 72] {
        // SAFETY: twelve coefficients of six plain limbs, with no padding.
        unsafe { mem::transmute::<blst_fp12, [u64; 72]>(self.0) }
    }

    fn from_words(words: [u64; 72]) -> Self {
        // SAFETY: as in `words`.
        Self(unsafe { mem::transmute::<[u64; 72], blst_fp12>(words) })
    }
}

impl Group for Gt {
    type Scalar = Scalar;

    fn identity() -> Self {
        Self(blst_fp12::default())
    }

    fn generator() -> Self {
        pairing_product(&[(G1::generator(), Prepared::generator())])
    }

    fn invert(&self) -> Self {
        let mut inverse = *self;
        // SAFETY: the pointer is valid. In this subgroup the inverse is the conjugate.
        unsafe { blst::blst_fp12_conjugate(&mut inverse.0) };
        inverse
    }

    fn square(&self) -> Self {
        let mut square = *self;
        // SAFETY: the pointers are valid.
        unsafe { blst::blst_fp12_cyclotomic_sqr(&mut square.0, &self.0) };
        square
    }

    fn pow(&self, exponent: &Scalar) -> Self {
        windowed_pow(*self, exponent)
    }
}

impl ops::Mul for Gt {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0)
    }
}

impl Tabulate for Gt {
    type Entry = [u64; 72];
    const USES_TO_PAY_OFF: usize = 4;

    fn entries(elements: &[Self]) -> Vec<Self::Entry> {
        elements.iter().map(|element| element.words()).collect()
    }

    fn invert_entry(entry: &Self::Entry) -> Self::Entry {
        Self::from_words(*entry).invert().words()
    }

    fn mul_entry(&mut self, entry: &Self::Entry) {
        self.0 *= Self::from_words(*entry).0;
    }
}

/// Twelve big-endian coefficients of 48 bytes, in the order of the tower `Fp12 / Fp6 / Fp2`.
impl Encode for Gt {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        { *self }.coefficients().try_for_each(|coefficient| writer.write_all(&to_big_endian(coefficient)))
    }
}

impl Decode for Gt {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let mut element = Self::identity();
        for coefficient in element.coefficients() {
            let bytes = <[u8; 48]>::deserialize_reader(reader)?;
            // SAFETY: blst reads 48 bytes.
            unsafe { blst::blst_fp_from_bendian(coefficient, bytes.as_ptr()) };
            if to_big_endian(coefficient) != bytes {
                return Err(not_an_element());
            }
        }
        (element.0.in_group() && element != Self::identity()).then_some(element).ok_or_else(not_an_element)
    }
}

fn to_big_endian(coefficient: &blst_fp) -> [u8; 48] {
    let mut bytes = [0; 48];
    // SAFETY: blst writes 48 bytes.
    unsafe { blst::blst_bendian_from_fp(bytes.as_mut_ptr(), coefficient) };
    bytes
}
