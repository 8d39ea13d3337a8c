//! ristretto255 (RFC 9496), for the protocols that need no pairing.

use std::{io, ops};

use curve25519_dalek::Scalar;
use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT;
use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
use curve25519_dalek::traits::Identity;
use ff::PrimeField;
use keymoot_kernels::Words;
use sha2::{Digest as _, Sha512};

use super::fixed_base::{Reused, Tabulate};
use super::{Exponent, Group, Secret, not_an_element};
use crate::codec::{Decode, Encode};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C, align(8))]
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
        let half = Secret::new(exponent * Scalar::TWO_INV);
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
        Self::generator_pow_all(&[Secret::new(*exponent)])[0]
    }
}

impl ops::Mul for Ristretto {
    type Output = Self;

    #[expect(clippy::suspicious_arithmetic_impl, reason = "dalek writes the group additively")]
    fn mul(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

// SAFETY: a point is four field elements of plain limbs, and the wrapper aligns it.
unsafe impl Words for Ristretto {}

impl Tabulate for Ristretto {
    type Entry = Self;
    const USES_TO_PAY_OFF: usize = 4;
    const MAX_WINDOW: usize = 6;

    fn entries(elements: &[Self]) -> Vec<Self> {
        elements.to_vec()
    }

    fn invert_entry(entry: &Self) -> Self {
        entry.invert()
    }

    fn mul_entry(&mut self, entry: &Self) {
        self.0 += &entry.0;
    }

    fn generator_pow_all(exponents: &[Secret<Scalar>]) -> Vec<Self> {
        thread_local!(static POWERS: Reused<Ristretto> = Reused::default());
        POWERS.with(|powers| powers.pow_all(Self::generator(), exponents))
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
