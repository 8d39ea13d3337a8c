//! The kinds of key. A new protocol adds its variants here and in [`crate::request`].
//!
//! The order of the variants is part of the stored formats.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::dkg::share_random;
use super::joint::{JointPublic, JointSecret};
use super::{Host, Resharing, Rounds};
use crate::algebra::{Group, Ristretto, Scalar, Secret};
use crate::codec::{Decode, Encode, encode};
use crate::oblivious::key::{BlsKey, Pinned};
use crate::oblivious::oprf::Mode;
use crate::order::KeyOrder;
use crate::random::Rng;
use crate::shamir::Sharing;
use crate::{Error, Result, ftkd, records};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Records,
    Oprf,
    Bls,
    Elgamal,
    Atse,
    Secrets,
    Gladius,
    Aes,
    Hmac,
    Kmac,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Records => "records",
            Self::Oprf => "oprf",
            Self::Bls => "bls",
            Self::Elgamal => "elgamal",
            Self::Atse => "atse",
            Self::Secrets => "secrets",
            Self::Gladius => "gladius",
            Self::Aes => "aes",
            Self::Hmac => "hmac",
            Self::Kmac => "kmac",
        }
    }

    /// A ciphertext of a single value starts with its format's version, and then its key's kind.
    pub fn check_ciphertext(self, bytes: &[u8]) -> Result<()> {
        let is_ours = bytes.get(2) == Some(&(self as u8));
        is_ours.then_some(()).ok_or_else(|| {
            Error::damaged(format!("this is not a ciphertext for a key of kind {}", self.name()))
        })
    }
}

/// What everyone may know of a key in one epoch.
#[derive(Encode, Decode)]
pub(crate) enum PublicPart {
    Records(records::key::PublicKey),
    Oprf(Mode, Pinned<Ristretto>),
    Bls(BlsKey),
    Elgamal(Pinned<Ristretto>),
    Atse(ftkd::key::PublicKey),
    Secrets(Sharing<Ristretto>),
    Joint(JointPublic),
}

/// What one server knows of a key in one epoch.
#[derive(Encode, Decode)]
pub(crate) enum SecretPart {
    Records(records::key::SecretShare),
    Oprf(Secret<<Ristretto as Group>::Scalar>),
    Bls(Secret<Scalar>),
    Elgamal(Secret<<Ristretto as Group>::Scalar>),
    Atse(ftkd::key::SecretShare),
    Secrets(Secret<<Ristretto as Group>::Scalar>),
    Joint(JointSecret),
}

pub(super) async fn generate(
    order: &KeyOrder,
    rounds: &mut Rounds<'_, impl Host>,
    rng: &mut Rng,
) -> Result<(PublicPart, SecretPart)> {
    Ok(match order.kind {
        Kind::Records => {
            let (public, secret) = records::key::generate(rounds, rng).await?;
            (PublicPart::Records(public), SecretPart::Records(secret))
        }
        Kind::Oprf => {
            let (sharing, share) = share_random(rounds, rng).await?;
            (PublicPart::Oprf(order.mode.unwrap_or_default(), sharing.into()), SecretPart::Oprf(share))
        }
        Kind::Bls => {
            let (sharing, share) = share_random(rounds, rng).await?;
            (PublicPart::Bls(sharing.into()), SecretPart::Bls(share))
        }
        Kind::Elgamal => {
            let (sharing, share) = share_random(rounds, rng).await?;
            (PublicPart::Elgamal(sharing.into()), SecretPart::Elgamal(share))
        }
        Kind::Atse => {
            let (public, secret) = ftkd::key::generate(rounds, rng).await?;
            (PublicPart::Atse(public), SecretPart::Atse(secret))
        }
        Kind::Secrets => {
            let (sharing, share) = share_random(rounds, rng).await?;
            (PublicPart::Secrets(sharing), SecretPart::Secrets(share))
        }
        Kind::Gladius | Kind::Aes | Kind::Hmac | Kind::Kmac => return Err(made_jointly()),
    })
}

fn made_jointly() -> Error {
    Error::invalid("the shares of a joint key are made by its own scheme")
}

/// New shares of `public`. A dealer brings `secret`, its share of that same key.
pub(super) async fn reshare(
    public: &PublicPart,
    secret: Option<&SecretPart>,
    run: &mut Resharing<'_, impl Host>,
) -> Result<(PublicPart, SecretPart)> {
    let ristretto = match secret {
        Some(SecretPart::Oprf(share) | SecretPart::Elgamal(share) | SecretPart::Secrets(share)) => {
            Some(share)
        }
        _ => None,
    };
    Ok(match public {
        PublicPart::Records(key) => {
            let old = if let Some(SecretPart::Records(share)) = secret { Some(share) } else { None };
            let (public, secret) = records::key::reshare(key, old, run).await?;
            (PublicPart::Records(public), SecretPart::Records(secret))
        }
        PublicPart::Oprf(mode, key) => {
            let (sharing, share) = run.exponent(&key.sharing, ristretto).await?;
            (PublicPart::Oprf(*mode, sharing.into()), SecretPart::Oprf(share))
        }
        PublicPart::Bls(key) => {
            let old = if let Some(SecretPart::Bls(share)) = secret { Some(share) } else { None };
            let (sharing, share) = run.exponent(&key.sharing, old).await?;
            (PublicPart::Bls(sharing.into()), SecretPart::Bls(share))
        }
        PublicPart::Elgamal(key) => {
            let (sharing, share) = run.exponent(&key.sharing, ristretto).await?;
            (PublicPart::Elgamal(sharing.into()), SecretPart::Elgamal(share))
        }
        PublicPart::Atse(key) => {
            let old = if let Some(SecretPart::Atse(share)) = secret { Some(share) } else { None };
            let (public, secret) = ftkd::key::reshare(key, old, run).await?;
            (PublicPart::Atse(public), SecretPart::Atse(secret))
        }
        PublicPart::Secrets(sharing) => {
            let (sharing, share) = run.exponent(sharing, ristretto).await?;
            (PublicPart::Secrets(sharing), SecretPart::Secrets(share))
        }
        PublicPart::Joint(_) => return Err(made_jointly()),
    })
}

impl PublicPart {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Records(_) => Kind::Records,
            Self::Oprf(..) => Kind::Oprf,
            Self::Bls(_) => Kind::Bls,
            Self::Elgamal(_) => Kind::Elgamal,
            Self::Atse(_) => Kind::Atse,
            Self::Secrets(_) => Kind::Secrets,
            Self::Joint(key) => key.kind,
        }
    }

    pub(crate) fn threshold(&self) -> usize {
        match self {
            Self::Records(key) => key.threshold(),
            Self::Oprf(_, key) | Self::Elgamal(key) => key.sharing.threshold(),
            Self::Bls(key) => key.sharing.threshold(),
            Self::Atse(key) => key.s.threshold(),
            Self::Secrets(sharing) => sharing.threshold(),
            Self::Joint(key) => key.threshold.into(),
        }
    }

    /// In its standard encoding, where there is one. It stays the same from one epoch to the next.
    pub(crate) fn public_key(&self) -> Vec<u8> {
        match self {
            Self::Records(key) => encode(&key.constant_terms()),
            Self::Oprf(_, key) | Self::Elgamal(key) => encode(&key.sharing.public_key()),
            Self::Bls(key) => encode(&key.verifying_key()),
            Self::Atse(key) => encode(&key.constant_terms()),
            Self::Secrets(sharing) => encode(&sharing.public_key()),
            Self::Joint(key) => key.public_key.clone(),
        }
    }

    pub(crate) fn joint(&self) -> Option<&JointPublic> {
        if let Self::Joint(key) = self { Some(key) } else { None }
    }

    pub(crate) fn mode(&self) -> Option<Mode> {
        if let Self::Oprf(mode, _) = self { Some(*mode) } else { None }
    }
}
