//! A records key: three shared exponents.
//!
//! `α` and `β` are the paper's, and `γ` signs receipts. `α` is committed to in `G1` only: with
//! `g2^α`, anyone could compute `e(A, g2)^α`, and so write without asking.

use std::cell::OnceCell;

use super::ReceiptKey;
use crate::Result;
use crate::algebra::{G1, G2, Prepared, Scalar, Secret};
use crate::codec::{Decode, Encode};
use crate::keys::dkg::share_random;
use crate::keys::{Host, Key, KeyShare, PublicPart, Resharing, Rounds, SecretPart};
use crate::random::Rng;
use crate::shamir::Sharing;

#[derive(Encode, Decode)]
pub struct PublicKey {
    pub(super) alpha: Sharing<G1>,
    pub(super) beta: Sharing<G2>,
    pub(super) gamma: ReceiptKey,
    #[borsh(skip)]
    pp: OnceCell<Prepared>,
}

#[derive(Encode, Decode)]
pub struct SecretShare {
    pub(super) alpha: Secret<Scalar>,
    pub(super) beta: Secret<Scalar>,
    pub(super) gamma: Secret<Scalar>,
}

pub(crate) async fn generate(
    rounds: &mut Rounds<'_, impl Host>,
    rng: &mut Rng,
) -> Result<(PublicKey, SecretShare)> {
    let alpha = share_random(rounds, rng).await?;
    let beta = share_random(rounds, rng).await?;
    let gamma = share_random(rounds, rng).await?;
    let public = PublicKey { alpha: alpha.0, beta: beta.0, gamma: gamma.0.into(), pp: Default::default() };
    Ok((public, SecretShare { alpha: alpha.1, beta: beta.1, gamma: gamma.1 }))
}

pub(crate) async fn reshare(
    key: &PublicKey,
    old: Option<&SecretShare>,
    run: &mut Resharing<'_, impl Host>,
) -> Result<(PublicKey, SecretShare)> {
    let alpha = run.exponent(&key.alpha, old.map(|old| &old.alpha)).await?;
    let beta = run.exponent(&key.beta, old.map(|old| &old.beta)).await?;
    let gamma = run.exponent(&key.gamma.sharing, old.map(|old| &old.gamma)).await?;
    let public = PublicKey { alpha: alpha.0, beta: beta.0, gamma: gamma.0.into(), pp: Default::default() };
    Ok((public, SecretShare { alpha: alpha.1, beta: beta.1, gamma: gamma.1 }))
}

impl PublicKey {
    pub(super) fn of(key: &Key) -> Result<&Self> {
        let PublicPart::Records(public) = &key.public else { return Err(key.wrong_kind()) };
        Ok(public)
    }

    pub(crate) fn threshold(&self) -> usize {
        self.alpha.threshold()
    }

    pub(crate) fn constant_terms(&self) -> (G1, G2, G2) {
        (self.alpha.public_key(), self.beta.public_key(), self.gamma.sharing.public_key())
    }

    /// `pp = g2^β`.
    pub(super) fn pp(&self) -> &Prepared {
        self.pp.get_or_init(|| Prepared::new(&self.beta.public_key()))
    }
}

impl SecretShare {
    pub(super) fn of(share: &KeyShare) -> Result<&Self> {
        let SecretPart::Records(secret) = &share.secret else { return Err(share.key.wrong_kind()) };
        Ok(secret)
    }
}
