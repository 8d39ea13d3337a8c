//! The two source groups of BLS12-381.

use std::{io, mem, ops};

use blst::MultiPoint as _;
use blstrs::Scalar;
use group::Group as _;
use subtle::{Choice, ConditionallySelectable};

use super::fixed_base::{Reused, Tabulate};
use super::{Group, not_an_element, product_of_powers, vartime_product};
use crate::codec::{Decode, Encode};
use crate::hash::Domain;

macro_rules! curve {
    ($(#[$doc:meta])* $name:ident, $len:literal, $projective:ty, $affine:ty, $affines:ty, $suite:literal, $product:path) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub struct $name(pub(super) $projective);

        impl $name {
            /// The length of the standard compressed encoding.
            pub const LEN: usize = $len;

            /// `hash_to_curve` of RFC 9380, with SHA-256 and the simplified SWU map, under the tag `dst`.
            pub fn hash_with_tag(dst: &[u8], message: &[u8]) -> Self {
                Self(<$projective>::hash_to_curve(message, dst, &[]))
            }

            /// A point whose logarithm nobody knows, from a value that is first hashed in `domain`.
            pub fn hash(domain: Domain, value: &impl Encode) -> Self {
                Self::hash_with_tag($suite, &domain.hash(value).0)
            }

            /// Encodes many elements for the price of one field inversion.
            pub fn encode_all(elements: &[Self]) -> Vec<[u8; $len]> {
                Self::normalize(elements).iter().map(<$affine>::to_compressed).collect()
            }

            fn normalize(elements: &[Self]) -> Vec<$affine> {
                if elements.is_empty() {
                    return Vec::new();
                }
                let raw: Vec<_> = elements.iter().map(|element| *element.0.as_ref()).collect();
                let wrap = |raw: &_| {
                    let mut point = <$affine>::default();
                    *point.as_mut() = *raw;
                    point
                };
                <$affines>::from(&raw).as_slice().iter().map(wrap).collect()
            }
        }

        impl Group for $name {
            type Scalar = Scalar;

            fn identity() -> Self {
                Self(<$projective>::identity())
            }

            fn generator() -> Self {
                Self(<$projective>::generator())
            }

            fn invert(&self) -> Self {
                Self(-self.0)
            }

            fn square(&self) -> Self {
                Self(self.0.double())
            }

            fn pow(&self, exponent: &Scalar) -> Self {
                Self(self.0 * exponent)
            }

            fn generator_pow(exponent: &Scalar) -> Self {
                thread_local!(static POWERS: Reused<$name> = Reused::default());
                POWERS.with(|powers| powers.pow(Self::generator(), exponent))
            }

            fn vartime_product(bases: &[Self], exponents: &[Scalar]) -> Self {
                $product(bases, exponents)
            }
        }

        impl ops::Mul for $name {
            type Output = Self;

            #[expect(clippy::suspicious_arithmetic_impl, reason = "blstrs writes the group additively")]
            fn mul(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
        }

        // SAFETY: a point is three coordinates of 64-bit limbs.
        unsafe impl keymoot_kernels::Words for $name {}

        impl Tabulate for $name {
            type Entry = [u64; $len / 4];
            const USES_TO_PAY_OFF: usize = 10;

            fn entries(elements: &[Self]) -> Vec<Self::Entry> {
                // SAFETY: an affine point is two coordinates of plain limbs, with no padding.
                let words = |point| unsafe { mem::transmute::<$affine, Self::Entry>(point) };
                Self::normalize(elements).into_iter().map(words).collect()
            }

            fn mul_entry(&mut self, entry: &Self::Entry, inverted: Choice) {
                // SAFETY: as above, and every entry was made from a point.
                let point = unsafe { mem::transmute::<Self::Entry, $affine>(*entry) };
                // Negate both ways by hand: blstrs branches on whether the point is the identity.
                let y = ConditionallySelectable::conditional_select(&point.y(), &-point.y(), inverted);
                self.0 += <$affine>::from_raw_unchecked(point.x(), y, false);
            }
        }

        impl Encode for $name {
            fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
                writer.write_all(&self.0.to_compressed())
            }
        }

        impl Decode for $name {
            fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
                // `from_compressed` checks the curve equation and the subgroup.
                let point = <$projective>::from_compressed(&Decode::deserialize_reader(reader)?).into_option();
                point.map(Self).filter(|point| *point != Self::identity()).ok_or_else(not_an_element)
            }
        }
    };
}

curve!(
    /// The small group: hashed points, node keys and signatures.
    G1, 48, blstrs::G1Projective, blstrs::G1Affine, blst::p1_affines,
    b"KEYMOOT-V01-CS01-with-BLS12381G1_XMD:SHA-256_SSWU_RO_",
    vartime_product_in_g1
);
curve!(
    /// The large group: public keys, and the `R` of a seal.
    G2, 96, blstrs::G2Projective, blstrs::G2Affine, blst::p2_affines,
    b"KEYMOOT-V01-CS01-with-BLS12381G2_XMD:SHA-256_SSWU_RO_",
    vartime_product
);

/// Requests name many elements of `G1`, so here blst's own method is worth its size.
fn vartime_product_in_g1(bases: &[G1], exponents: &[Scalar]) -> G1 {
    // For a few terms, the endomorphism in `pow` saves more than shared doublings do.
    if bases.len() < 4 {
        return product_of_powers(bases, exponents);
    }
    let bits = exponents.iter().map(Scalar::num_bits).max().unwrap_or(0).max(1) as usize;
    let packed: Vec<u8> =
        exponents.iter().flat_map(|e| e.to_bytes_le().into_iter().take(bits.div_ceil(8))).collect();
    let raw: Vec<_> = bases.iter().map(|base| *base.0.as_ref()).collect();
    let mut product = G1::identity();
    *product.0.as_mut() = blst::p1_affines::from(&raw).as_slice().mult(&packed, bits);
    product
}
