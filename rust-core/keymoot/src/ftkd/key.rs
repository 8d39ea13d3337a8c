//! An `atse` key: the FTKD secret `s`, and `γ` for the receipts of files.

use crate::Result;
use crate::algebra::{G1, G2, Scalar, Secret};
use crate::codec::{Decode, Encode};
use crate::keys::dkg::share_random;
use crate::keys::{Host, Key, KeyShare, PublicPart, Resharing, Rounds, SecretPart};
use crate::random::Rng;
use crate::records::ReceiptKey;
use crate::shamir::Sharing;

#[derive(Encode, Decode)]
pub struct PublicKey {
    pub(crate) s: Sharing<G1>,
    pub(crate) gamma: ReceiptKey,
}

#[derive(Encode, Decode)]
pub struct SecretShare {
    pub(crate) s: Secret<Scalar>,
    pub(crate) gamma: Secret<Scalar>,
}

pub(crate) async fn generate(
    rounds: &mut Rounds<'_, impl Host>,
    rng: &mut Rng,
) -> Result<(PublicKey, SecretShare)> {
    let s = share_random(rounds, rng).await?;
    let gamma = share_random(rounds, rng).await?;
    Ok((PublicKey { s: s.0, gamma: gamma.0.into() }, SecretShare { s: s.1, gamma: gamma.1 }))
}

pub(crate) async fn reshare(
    key: &PublicKey,
    old: Option<&SecretShare>,
    run: &mut Resharing<'_, impl Host>,
) -> Result<(PublicKey, SecretShare)> {
    let s = run.exponent(&key.s, old.map(|old| &old.s)).await?;
    let gamma = run.exponent(&key.gamma.sharing, old.map(|old| &old.gamma)).await?;
    Ok((PublicKey { s: s.0, gamma: gamma.0.into() }, SecretShare { s: s.1, gamma: gamma.1 }))
}

impl PublicKey {
    pub(crate) fn constant_terms(&self) -> (G1, G2) {
        (self.s.public_key(), self.gamma.sharing.public_key())
    }
}

pub(crate) fn sharing(key: &Key) -> Result<&Sharing<G1>> {
    let PublicPart::Atse(public) = &key.public else { return Err(key.wrong_kind()) };
    Ok(&public.s)
}

pub(crate) fn share(share: &KeyShare) -> Result<&Scalar> {
    let SecretPart::Atse(secret) = &share.secret else { return Err(share.key.wrong_kind()) };
    Ok(&secret.s)
}
