//! ristretto255 (RFC 9496), for the protocols that need no pairing.

use std::{io, mem, ops, ptr};

use curve25519_dalek::Scalar;
use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT;
use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
use curve25519_dalek::traits::{Identity, VartimeMultiscalarMul};
use ff::PrimeField;
use sha2::{Digest as _, Sha512};
use subtle::{Choice, ConditionallySelectable};

use super::fixed_base::{Reused, Tabulate};
use super::{Exponent, Group, not_an_element, select};
use crate::codec::{Decode, Encode};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(align(8))]
pub struct Ristretto(RistrettoPoint);

impl Exponent for Scalar {}

impl Ristretto {
    pub const LEN: usize = 32;

    /// `hash_to_ristretto255` of RFC 9380, with SHA-512 and the tag `dst`, of at most 255 bytes.
    pub fn hash_with_tag(dst: &[u8], message: &[u8]) -> Self {
        // expand_message_xmd (§5.3.1), of which one block is enough.
        let tagged = |hasher: Sha512| hasher.chain_update(dst).chain_update([dst.len() as u8]).finalize();
        let b_0 = tagged(Sha512::new_with_prefix([0; 128]).chain_update(message).chain_update([0, 64, 0]));
        let b_1 = tagged(Sha512::new_with_prefix(b_0).chain_update([1]));
        Self(RistrettoPoint::from_uniform_bytes(&b_1.into()))
    }

    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        self.0.compress().0
    }

    /// The encodings of `base^exponent` for each base, none of which may be the identity. Squares can
    /// be encoded together without square roots, so this raises to half the exponent.
    pub fn encode_powers(bases: &[Self], exponent: &Scalar) -> Vec<[u8; Self::LEN]> {
        let half = super::Secret::new(exponent * Scalar::TWO_INV);
        let roots: Vec<RistrettoPoint> = bases.iter().map(|base| base.pow(&half).0).collect();
        RistrettoPoint::double_and_compress_batch(&roots).iter().map(|point| point.0).collect()
    }
}

impl Group for Ristretto {
    type Scalar = Scalar;

    fn identity() -> Self {
        Self(RistrettoPoint::identity())
    }

    fn generator() -> Self {
        Self(RISTRETTO_BASEPOINT_POINT)
    }

    fn invert(&self) -> Self {
        Self(-self.0)
    }

    fn square(&self) -> Self {
        *self * *self
    }

    fn pow(&self, exponent: &Scalar) -> Self {
        Self(self.0 * exponent)
    }

    fn generator_pow(exponent: &Scalar) -> Self {
        thread_local!(static POWERS: Reused<Ristretto> = Reused::default());
        POWERS.with(|powers| powers.pow(Self::generator(), exponent))
    }

    fn vartime_product(bases: &[Self], exponents: &[Scalar]) -> Self {
        Self(RistrettoPoint::vartime_multiscalar_mul(exponents, bases.iter().map(|base| base.0)))
    }
}

impl ops::Mul for Ristretto {
    type Output = Self;

    #[expect(clippy::suspicious_arithmetic_impl, reason = "dalek writes the group additively")]
    fn mul(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

/// A point is four field elements of plain limbs, with no padding. Entries are only ever copied whole,
/// so nothing here depends on the order of those limbs.
impl Tabulate for Ristretto {
    type Entry = [u64; 20];
    const USES_TO_PAY_OFF: usize = 4;
    const MAX_WINDOW: usize = 6;

    fn entries(elements: &[Self]) -> Vec<Self::Entry> {
        // SAFETY: see above; `transmute` checks the size.
        elements
            .iter()
            .map(|point| unsafe { mem::transmute::<RistrettoPoint, Self::Entry>(point.0) })
            .collect()
    }

    fn mul_entry(&mut self, entry: &Self::Entry, inverted: Choice) {
        // SAFETY: see above; every entry was made from a point.
        let mut point = Self(unsafe { mem::transmute::<Self::Entry, RistrettoPoint>(*entry) });
        point.conditional_assign(&point.invert(), inverted);
        self.0 += point.0;
    }
}

impl ConditionallySelectable for Ristretto {
    fn conditional_select(a: &Self, b: &Self, choice: Choice) -> Self {
        let mut chosen = *a;
        chosen.conditional_assign(b, choice);
        chosen
    }

    /// Whole words let the compiler use vectors, which dalek's own limb by limb selection does not.
    fn conditional_assign(&mut self, other: &Self, choice: Choice) {
        const { assert!(size_of::<Self>() == size_of::<[u64; 20]>()) };
        // SAFETY: as for `Tabulate`, and `Self` is aligned for words. The result is all of one point or
        // all of the other.
        let (to, from): (&mut [u64; 20], &[u64; 20]) =
            unsafe { (&mut *ptr::from_mut(self).cast(), &*ptr::from_ref(other).cast()) };
        select::assign(to, from, choice);
    }
}

impl Encode for Ristretto {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&self.to_bytes())
    }
}

impl Decode for Ristretto {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let point = CompressedRistretto(Decode::deserialize_reader(reader)?).decompress();
        point.map(Self).filter(|point| *point != Self::identity()).ok_or_else(not_an_element)
    }
}
