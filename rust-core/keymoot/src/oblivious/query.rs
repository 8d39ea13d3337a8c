//! The server's side: raise each element to the share. It is the same for both checks.

use crate::algebra::{Exponent, G1, Group, Ristretto, Secret};
use crate::codec::{Decode, Encode, decode, decode_via, encode};
use crate::keys::{KeyShare, Kind, SecretPart};
use crate::request::{Operation, Usage};
use crate::shamir::{Lagrange, ServerId};
use crate::{Error, Result};

/// The most inputs in one request, besides the check element.
pub const MAX_INPUTS: usize = 8192;

#[derive(Encode, Decode)]
pub struct Query {
    pub(super) committee: Committee,
    pub(super) elements: Elements,
}

/// `L_0 ..= L_m`. They are decoded only once the request has been allowed.
#[derive(Clone, Encode, Decode)]
pub(super) enum Elements {
    Oprf(Vec<[u8; Ristretto::LEN]>),
    Bls(Vec<[u8; G1::LEN]>),
    Elgamal(Vec<[u8; Ristretto::LEN]>),
}

impl Elements {
    pub fn len(&self) -> usize {
        match self {
            Self::Oprf(elements) | Self::Elgamal(elements) => elements.len(),
            Self::Bls(elements) => elements.len(),
        }
    }
}

/// The set `S` of servers that the client expects to hear from, in rising order.
///
/// As in Fig. 7, step 7, they fold their Lagrange coefficients into their shares, which leaves the
/// client only products. Any other server can still stand in, at the price of real interpolation.
#[derive(Clone, Encode)]
pub(super) struct Committee(Vec<ServerId>);

impl TryFrom<Vec<ServerId>> for Committee {
    type Error = Error;

    fn try_from(servers: Vec<ServerId>) -> Result<Self> {
        let distinct = servers.is_sorted_by(|a, b| a < b);
        distinct
            .then_some(Self(servers))
            .ok_or_else(|| Error::invalid("a committee's servers must be in rising order"))
    }
}
decode_via!(Committee, Vec<ServerId>);

impl Committee {
    /// What `server` multiplies its share by. It is never zero.
    pub fn weight<S: Exponent>(&self, server: ServerId) -> S {
        let place = self.0.iter().position(|&member| member == server);
        place.map_or(S::ONE, |place| Lagrange::at_zero(self.0.iter().copied()).coefficients()[place])
    }
}

impl Query {
    /// The check element is a free evaluation too, so it counts.
    pub fn usage(&self) -> (Kind, Usage) {
        let (kind, operation) = match self.elements {
            Elements::Oprf(_) => (Kind::Oprf, Operation::Oprf),
            Elements::Bls(_) => (Kind::Bls, Operation::Sign),
            Elements::Elgamal(_) => (Kind::Elgamal, Operation::Unwrap),
        };
        (kind, Usage { operation, elements: self.elements.len() as u64, file: None })
    }

    pub fn evaluate(&self, share: &KeyShare) -> Result<Vec<u8>> {
        Error::check_limit("the number of elements in a request", self.elements.len(), MAX_INPUTS + 1)?;
        match (&self.elements, &share.secret) {
            (Elements::Oprf(elements), SecretPart::Oprf(k))
            | (Elements::Elgamal(elements), SecretPart::Elgamal(k)) => {
                Ok(encode(&Ristretto::encode_powers(&checked(elements)?, &self.weighted(k, share.server))))
            }
            (Elements::Bls(elements), SecretPart::Bls(k)) => {
                let k = self.weighted(k, share.server);
                Ok(encode(&G1::encode_all(&Vec::from_iter(
                    checked::<G1, _>(elements)?.iter().map(|l| l.pow(&k)),
                ))))
            }
            _ => Err(share.key.wrong_kind()),
        }
    }

    fn weighted<S: Exponent>(&self, share: &Secret<S>, server: ServerId) -> Secret<S> {
        Secret::new(**share * self.committee.weight::<S>(server))
    }
}

/// A power of a point outside the group would give away part of the share.
fn checked<G: Group, const LEN: usize>(elements: &[[u8; LEN]]) -> Result<Vec<G>> {
    let refuse = |_| Error::invalid("the request holds the identity, or an element outside the group");
    elements.iter().map(|element| decode("", element).map_err(refuse)).collect()
}
