//! The server's side: raise each element to the share. It is the same for both checks.

use crate::algebra::{G1, Group, Ristretto};
use crate::codec::{Decode, Encode, decode, encode};
use crate::committee::Committee;
use crate::keys::{KeyShare, Kind, SecretPart};
use crate::request::{Operation, Usage};
use crate::{Error, Result};

/// The most inputs in one request, besides the check element.
pub const MAX_INPUTS: usize = 8192;

#[derive(Clone, Encode, Decode)]
pub struct Query {
    /// The `S` of Fig. 7, step 7.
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

impl Query {
    /// The check element is a free evaluation too, so it counts.
    pub fn usage(&self) -> (Kind, Usage) {
        let (kind, operation) = match self.elements {
            Elements::Oprf(_) => (Kind::Oprf, Operation::Oprf),
            Elements::Bls(_) => (Kind::Bls, Operation::Sign),
            Elements::Elgamal(_) => (Kind::Elgamal, Operation::Unwrap),
        };
        (kind, Usage::new(operation, self.elements.len()))
    }

    pub fn evaluate(&self, share: &KeyShare) -> Result<Vec<u8>> {
        Error::check_limit("the number of elements in a request", self.elements.len(), MAX_INPUTS + 1)?;
        match (&self.elements, &share.secret) {
            (Elements::Oprf(elements), SecretPart::Oprf(k))
            | (Elements::Elgamal(elements), SecretPart::Elgamal(k)) => Ok(encode(&Ristretto::encode_powers(
                &checked(elements)?,
                &self.committee.weigh(share.server, &**k),
            ))),
            (Elements::Bls(elements), SecretPart::Bls(k)) => {
                let k = self.committee.weigh(share.server, &**k);
                Ok(encode(&G1::encode_all(&Vec::from_iter(
                    checked::<G1, _>(elements)?.iter().map(|l| l.pow(&k)),
                ))))
            }
            _ => Err(share.key.wrong_kind()),
        }
    }
}

/// A power of a point outside the group would give away part of the share.
fn checked<G: Group, const LEN: usize>(elements: &[[u8; LEN]]) -> Result<Vec<G>> {
    let refuse = |_| Error::invalid("the request holds the identity, or an element outside the group");
    elements.iter().map(|element| decode("", element).map_err(refuse)).collect()
}
