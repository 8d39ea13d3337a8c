//! The two source groups of BLS12-381.

use std::{io, mem, ops};

use blst::MultiPoint as _;
use blstrs::Scalar;
use ff::Field;
use group::Group as _;

use super::fixed_base::{Factors, Reused, Tabulate, one_by_one};
use super::{Group, Secret, affine, not_an_element, product_of_powers, vartime_product};
use crate::codec::{Decode, Encode};
use crate::hash::Domain;

/// For fewer, the division costs more than affine sums save.
const SUMS_TO_SHARE_A_DIVISION: usize = 48;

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

            fn to_entry(point: $affine) -> [u64; $len / 4] {
                // SAFETY: an affine point is two coordinates of plain limbs, with no padding.
                unsafe { mem::transmute(point) }
            }

            fn from_entry(entry: &[u64; $len / 4]) -> $affine {
                // SAFETY: as above, and every entry was made from a point.
                unsafe { mem::transmute(*entry) }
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
                Self::generator_pow_all(&[Secret::new(*exponent)])[0]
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
                Self::normalize(elements).into_iter().map(Self::to_entry).collect()
            }

            fn invert_entry(entry: &Self::Entry) -> Self::Entry {
                // By hand, since blstrs branches on whether the point is the identity.
                let point = Self::from_entry(entry);
                Self::to_entry(<$affine>::from_raw_unchecked(point.x(), -point.y(), false))
            }

            fn mul_entry(&mut self, entry: &Self::Entry) {
                self.0 += Self::from_entry(entry);
            }

            fn products(rows: usize, count: usize, factors: Factors<Self>) -> Vec<Self> {
                if count < SUMS_TO_SHARE_A_DIVISION {
                    return one_by_one(rows, count, factors);
                }
                let coordinates = |i, j| {
                    let point = Self::from_entry(&factors(i, j));
                    [point.x(), point.y()]
                };
                let point = |[x, y]: [_; 2]| Self(<$projective>::from_raw_unchecked(x, y, Field::ONE));
                affine::sums(rows, count, &coordinates).into_iter().map(point).collect()
            }

            fn generator_pow_all(exponents: &[Secret<Scalar>]) -> Vec<Self> {
                thread_local!(static POWERS: Reused<$name> = Reused::default());
                POWERS.with(|powers| powers.pow_all(Self::generator(), exponents))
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
