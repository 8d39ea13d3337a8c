//! Shamir sharing with Feldman's commitments, and Lagrange combination in the exponent.

use std::num::NonZeroU16;
use std::{fmt, io};

use ff::Field;
use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::algebra::{Exponent, Group, Secret};
use crate::codec::{Decode, Encode, decode_via};
use crate::random::Rng;
use crate::{Error, Result};

/// The most servers that a cluster can have.
pub const MAX_SERVERS: usize = 64;

/// A server's number, from 1: the point at which it holds every sharing polynomial.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Encode, Serialize, Deserialize, Tsify)]
#[serde(try_from = "u16")]
pub struct ServerId(#[tsify(type = "number")] NonZeroU16); // the secret is at zero

impl TryFrom<u16> for ServerId {
    type Error = Error;

    fn try_from(id: u16) -> Result<Self> {
        Error::check_limit("a server's id", id.into(), MAX_SERVERS)?;
        NonZeroU16::new(id).map(Self).ok_or_else(|| Error::invalid("server ids start at 1"))
    }
}
decode_via!(ServerId, u16);

impl ServerId {
    fn x(self) -> u64 {
        self.0.get().into()
    }

    fn index(self) -> usize {
        usize::from(self.0.get()) - 1
    }
}

impl From<ServerId> for u16 {
    fn from(id: ServerId) -> Self {
        id.0.get()
    }
}

impl fmt::Display for ServerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A secret polynomial with `t` coefficients, the constant one first.
pub struct Polynomial<S: Exponent>(Vec<Secret<S>>);

impl<S: Exponent> Polynomial<S> {
    pub fn hiding(secret: Secret<S>, t: usize, rng: &mut Rng) -> Self {
        Self(std::iter::once(secret).chain((1..t).map(|_| Secret::random(rng))).collect())
    }

    pub fn secret(&self) -> &S {
        &self.0[0]
    }

    pub fn share(&self, server: ServerId) -> Secret<S> {
        let x = S::from(server.x());
        Secret::new(self.0.iter().rev().fold(S::ZERO, |value, coefficient| value * x + **coefficient))
    }

    pub fn commit<G: Group<Scalar = S>>(&self) -> Sharing<G> {
        Sharing::new(self.0.iter().map(|coefficient| G::generator_pow(coefficient)).collect())
    }
}

/// The public side of a shared secret `k`: `g` to each coefficient of its polynomial.
#[derive(Clone)]
pub struct Sharing<G> {
    commitments: Vec<G>,
    public_shares: Vec<std::cell::OnceCell<G>>,
}

impl<G: Group> Sharing<G> {
    fn new(commitments: Vec<G>) -> Self {
        Self { commitments, public_shares: vec![Default::default(); MAX_SERVERS] }
    }

    pub fn threshold(&self) -> usize {
        self.commitments.len()
    }

    /// `g^k`.
    pub fn public_key(&self) -> G {
        self.commitments[0]
    }

    /// `g^(k_i)`, by Horner's rule in the exponent.
    pub fn public_share(&self, server: ServerId) -> G {
        *self.public_shares[server.index()].get_or_init(|| {
            let step = |value: G, commitment: &G| value.vartime_pow(server.x()) * *commitment;
            self.commitments.iter().rev().fold(G::identity(), step)
        })
    }

    /// Whether `share` is the server's point on the committed polynomial (Feldman, FOCS 1987).
    pub fn vouches_for(&self, server: ServerId, share: &G::Scalar) -> bool {
        G::generator_pow(share) == self.public_share(server)
    }

    /// The same sharing in another group, under a homomorphism that takes generator to generator.
    pub fn map<H: Group>(&self, project: impl Fn(&G) -> H) -> Sharing<H> {
        Sharing::new(self.commitments.iter().map(project).collect())
    }

    /// The sharing of the sum of two secrets with the same threshold.
    pub fn plus(&self, other: &Self) -> Self {
        Self::new(self.commitments.iter().zip(&other.commitments).map(|(a, b)| *a * *b).collect())
    }
}

impl<G: Group> Encode for Sharing<G> {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&[self.commitments.len() as u8])?;
        self.commitments.iter().try_for_each(|commitment| commitment.serialize(writer))
    }
}

impl<G: Group> Decode for Sharing<G> {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let t = usize::from(u8::deserialize_reader(reader)?);
        if !(2..=MAX_SERVERS).contains(&t) {
            return Err(io::Error::other("a threshold is out of range"));
        }
        (0..t).map(|_| G::deserialize_reader(reader)).collect::<io::Result<_>>().map(Self::new)
    }
}

/// The coefficients that take the shares of some servers to the secret.
pub struct Lagrange<S>(Vec<S>);

impl<S: Exponent> Lagrange<S> {
    /// `λ_i = ∏_{j≠i} j / (j - i)`. The servers must be distinct.
    pub fn at_zero(servers: impl IntoIterator<Item = ServerId>) -> Self {
        let xs: Vec<S> = servers.into_iter().map(|server| S::from(server.x())).collect();
        let coefficient = |(i, x_i): (usize, &S)| {
            let others = || xs.iter().enumerate().filter(move |(j, _)| *j != i).map(|(_, x_j)| *x_j);
            let denominator: S = others().map(|x_j| x_j - x_i).product();
            others().product::<S>() * Field::invert(&denominator).expect("the servers are distinct")
        };
        Self(xs.iter().enumerate().map(coefficient).collect())
    }

    pub fn coefficients(&self) -> &[S] {
        &self.0
    }

    /// `X^k`, from the shares `X^(k_i)` in the servers' order.
    pub fn combine<G: Group<Scalar = S>>(&self, shares: impl IntoIterator<Item = G>) -> G {
        G::vartime_product(&shares.into_iter().collect::<Vec<_>>(), &self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algebra::{G1, Scalar};
    use crate::codec::{decode, encode};
    use crate::testing::{assert_refused, rng, server};

    #[test]
    fn any_t_shares_give_the_secret_and_fewer_do_not() {
        let rng = &mut rng();
        let f = Polynomial::<Scalar>::hiding(Secret::random(rng), 4, rng);
        let sharing = f.commit::<G1>();
        for subset in 1..64u16 {
            let servers = || (1..=6).filter(|id| subset >> (id - 1) & 1 == 1).map(server);
            let combined = Lagrange::at_zero(servers()).combine(servers().map(|i| sharing.public_share(i)));
            assert_eq!(combined == G1::generator_pow(f.secret()), subset.count_ones() >= 4);
        }
    }

    #[test]
    fn a_sharing_vouches_only_for_the_right_share() {
        let rng = &mut rng();
        let f = Polynomial::<Scalar>::hiding(Secret::random(rng), 3, rng);
        assert!(f.commit::<G1>().vouches_for(server(64), &f.share(server(64))));
        assert!(!f.commit::<G1>().vouches_for(server(2), &f.share(server(3))));
    }

    #[test]
    fn a_sharing_needs_two_shares_or_more_and_no_more_than_there_are_servers() {
        let sharing = |t| decode::<Sharing<G1>>("", &encode(&Sharing::new(vec![G1::generator(); t])));
        assert!(sharing(2).is_ok() && sharing(MAX_SERVERS).is_ok());
        for t in [0, 1, MAX_SERVERS + 1] {
            assert_refused(sharing(t), "out of range");
        }
    }

    #[test]
    fn no_server_sits_at_zero() {
        assert!(ServerId::try_from(0).is_err());
        assert!(ServerId::try_from(65).is_err());
    }
}
