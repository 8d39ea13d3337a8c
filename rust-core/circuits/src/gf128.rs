//! The field of 2¹²⁸ elements, and Shamir sharing over it. All arithmetic takes constant time.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

use keymoot::codec::{Decode, Encode};
use keymoot::random::{self, Rng};
use keymoot::shamir::ServerId;
use zeroize::{DefaultIsZeroes, Zeroizing};

/// Bit `k` is the coefficient of `xᵏ`, modulo `x¹²⁸ + x⁷ + x² + x + 1`. Its bytes are little-endian.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Encode, Decode)]
pub struct Gf128(pub u128);

impl DefaultIsZeroes for Gf128 {}

impl Gf128 {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    pub fn random(rng: &mut Rng) -> Self {
        Self(u128::from_le_bytes(random::bytes(rng)))
    }

    /// A server's point: the element whose bits are its number.
    pub fn point(server: ServerId) -> Self {
        Self(u16::from(server).into())
    }

    #[must_use]
    pub fn times_x(self) -> Self {
        Self((self.0 << 1) ^ ((self.0 >> 127).wrapping_neg() & 0x87))
    }

    /// The power `2¹²⁸ - 2`, which takes zero to zero.
    #[must_use]
    pub fn invert(self) -> Self {
        let root = (1..127).fold(self, |power, _| power * power * self);
        root * root
    }

    /// `Σ aᵢ·bᵢ`.
    pub fn dot(a: &[Self], b: &[Self]) -> Self {
        assert_eq!(a.len(), b.len());
        a.iter().zip(b).map(|(&a, &b)| a * b).sum()
    }
}

#[expect(clippy::suspicious_arithmetic_impl, reason = "the field has characteristic 2")]
impl Add for Gf128 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl AddAssign for Gf128 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Gf128 {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

impl Mul for Gf128 {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let term = |k: u32| Self(self.0 & (other.0 >> k & 1).wrapping_neg());
        (0..128).rev().fold(Self::ZERO, |product, k| product.times_x() + term(k))
    }
}

/// For each of `servers`, its share of each secret. Any `t` of them determine the secrets.
pub fn share(secrets: &[Gf128], t: usize, servers: &[ServerId], rng: &mut Rng) -> Vec<Zeroizing<Vec<Gf128>>> {
    let mut shares = vec![Zeroizing::new(vec![Gf128::ZERO; secrets.len()]); servers.len()];
    for (a, &secret) in secrets.iter().enumerate() {
        // Horner's rule, drawing the coefficients from the highest down.
        for degree in (0..t).rev() {
            let coefficient = if degree == 0 { secret } else { Gf128::random(rng) };
            for (share, &server) in shares.iter_mut().zip(servers) {
                share[a] = share[a] * Gf128::point(server) + coefficient;
            }
        }
    }
    shares
}

/// The weights that take the shares of `servers`, who are distinct, to their polynomial's value at `x`.
pub fn lagrange(servers: &[ServerId], x: Gf128) -> Vec<Gf128> {
    let weight = |&i: &ServerId| {
        let others = || servers.iter().filter(move |&&j| j != i).map(|&j| Gf128::point(j));
        let product = |x: Gf128| others().fold(Gf128::ONE, |product, x_j| product * (x + x_j));
        product(x) * product(Gf128::point(i)).invert()
    };
    servers.iter().map(weight).collect()
}
