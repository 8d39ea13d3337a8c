//! Groups of prime order, written multiplicatively.

mod affine;
mod both;
mod curves;
mod fixed_base;
mod pairing;
mod ristretto;
mod short;

use std::io;
use std::ops::{Deref, Mul};

pub use blstrs::Scalar;
pub use both::Both;
pub use curves::{G1, G2};
pub use fixed_base::{Powers, Reused, Tabulate};
pub use pairing::{Gt, Prepared, pairing_product};
pub use ristretto::Ristretto;
pub use short::ShortExponents;
use zeroize::Zeroize;

use crate::codec::{Decode, Encode};
use crate::hash::Hasher;
use crate::random::Rng;

/// A group of prime order. Decoding accepts only its elements, and never the identity.
pub trait Group: Copy + Eq + Mul<Output = Self> + Encode + Decode + 'static {
    type Scalar: Exponent;

    fn identity() -> Self;
    fn generator() -> Self;
    fn invert(&self) -> Self;
    fn square(&self) -> Self;

    /// Takes the same time for every base and exponent.
    fn pow(&self, exponent: &Self::Scalar) -> Self;

    /// `g^exponent`, in constant time.
    fn generator_pow(exponent: &Self::Scalar) -> Self {
        Self::generator().pow(exponent)
    }

    fn product(factors: impl IntoIterator<Item = Self>) -> Self {
        factors.into_iter().reduce(Self::mul).unwrap_or_else(Self::identity)
    }

    /// `∏ bases[j]^exponents[j]`, for public exponents.
    fn vartime_product(bases: &[Self], exponents: &[Self::Scalar]) -> Self {
        vartime_product(bases, exponents)
    }

    /// `self^exponent`, for a small public exponent.
    fn vartime_pow(&self, exponent: u64) -> Self {
        (0..u64::BITS - exponent.leading_zeros()).rev().fold(Self::identity(), |power, bit| {
            if exponent >> bit & 1 == 1 { power.square() * *self } else { power.square() }
        })
    }
}

/// For a few public exponents. Lagrange coefficients are often small, and a combination's first is 1.
fn product_of_powers<G: Group>(bases: &[G], exponents: &[G::Scalar]) -> G {
    let small = |exponent: G::Scalar| {
        let repr = ff::PrimeField::to_repr(&exponent);
        repr.split_first_chunk().filter(|(_, high)| *high == [0; 24]).map(|(low, _)| u64::from_le_bytes(*low))
    };
    G::product(bases.iter().zip(exponents).map(|(base, &exponent)| {
        match (small(exponent), small(-exponent)) {
            (Some(exponent), _) => base.vartime_pow(exponent),
            (_, Some(negated)) => base.vartime_pow(negated).invert(),
            _ => base.pow(&exponent),
        }
    }))
}

/// Pippenger's method, a nibble or a byte at a time. Short exponents cost less.
fn vartime_product<G: Group>(bases: &[G], exponents: &[G::Scalar]) -> G {
    if bases.len() < 8 {
        return product_of_powers(bases, exponents);
    }
    let window = if bases.len() < 400 { 4 } else { 8 };
    let exponents: Vec<[u8; 32]> = exponents.iter().map(ff::PrimeField::to_repr).collect();
    let bytes = (0..32).rfind(|&i| exponents.iter().any(|exponent| exponent[i] != 0)).map_or(0, |i| i + 1);
    (0..8 * bytes).step_by(window).rev().fold(G::identity(), |product, bit| {
        let mut buckets = vec![G::identity(); 1 << window];
        for (base, exponent) in bases.iter().zip(&exponents) {
            let digit = usize::from(exponent[bit / 8] >> (bit % 8)) % (1 << window);
            buckets[digit] = buckets[digit] * *base;
        }
        let running = buckets[1..].iter().rev().scan(G::identity(), |running, bucket| {
            *running = *running * *bucket;
            Some(*running)
        });
        product.vartime_pow(1 << window) * G::product(running)
    })
}

/// An integer modulo a group's order, whose `Repr` is little-endian.
pub trait Exponent: ff::PrimeField<Repr = [u8; 32]> + Zeroize {
    /// The first 128 bits of a hash: a challenge, or a coefficient in a random combination.
    fn short(hasher: Hasher) -> Self {
        let mut repr = hasher.finish().0;
        repr[16..].fill(0);
        Self::from_repr(repr).expect("every group here has more than 2^128 elements")
    }
}

impl Exponent for Scalar {}

/// An exponent that can be encoded, and is wiped when dropped.
pub struct Secret<S: Exponent>(S);

impl<S: Exponent> Secret<S> {
    pub fn new(exponent: S) -> Self {
        Self(exponent)
    }

    pub fn random(rng: &mut Rng) -> Self {
        Self(S::random(rng))
    }
}

impl<S: Exponent> Deref for Secret<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.0
    }
}

impl<S: Exponent> Drop for Secret<S> {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl<S: Exponent> Encode for Secret<S> {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&self.0.to_repr())
    }
}

impl<S: Exponent> Decode for Secret<S> {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let exponent = S::from_repr(Decode::deserialize_reader(reader)?).into_option();
        exponent.map(Self).ok_or_else(|| io::Error::other("an exponent is out of range"))
    }
}

fn not_an_element() -> io::Error {
    io::Error::other("a group element is the identity, or lies outside its group")
}

#[cfg(test)]
mod tests;
