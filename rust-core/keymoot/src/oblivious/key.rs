//! The public side of a key that is one shared exponent.

use std::cell::OnceCell;

use super::oprf::Mode;
use crate::Result;
use crate::algebra::{Both, G1, G2, Reused, Ristretto, Secret, Tabulate};
use crate::codec::{Decode, Encode};
use crate::keys::{Key, PublicPart};
use crate::shamir::Sharing;

/// `g^K` and each `g^(k_i)`. They come from the key's certificate, and never from an answer.
#[derive(Encode, Decode)]
pub struct Pinned<G: Tabulate> {
    #[borsh(bound(serialize = "", deserialize = ""))]
    pub(crate) sharing: Sharing<G>,
    #[borsh(skip, bound(deserialize = ""))]
    powers: Reused<G>,
}

impl<G: Tabulate> From<Sharing<G>> for Pinned<G> {
    fn from(sharing: Sharing<G>) -> Self {
        Self { sharing, powers: Reused::default() }
    }
}

impl<G: Tabulate> Pinned<G> {
    /// `(g^K)^exponent` for each, in constant time.
    pub(super) fn pow_all(&self, exponents: &[Secret<G::Scalar>]) -> Vec<G> {
        self.powers.pow_all(self.sharing.public_key(), exponents)
    }
}

/// A BLS key. Verifiers need `g2^K`; blinding and checking happen beside the signatures, in `G1`.
#[derive(Encode, Decode)]
pub struct BlsKey {
    pub(crate) sharing: Sharing<Both>,
    #[borsh(skip)]
    in_g1: OnceCell<Pinned<G1>>,
}

impl From<Sharing<Both>> for BlsKey {
    fn from(sharing: Sharing<Both>) -> Self {
        Self { sharing, in_g1: OnceCell::new() }
    }
}

impl BlsKey {
    pub(crate) fn verifying_key(&self) -> G2 {
        self.sharing.public_key().1
    }
}

pub(super) fn oprf(key: &Key) -> Result<(Mode, &Pinned<Ristretto>)> {
    let PublicPart::Oprf(mode, pinned) = &key.public else { return Err(key.wrong_kind()) };
    Ok((*mode, pinned))
}

pub(super) fn bls(key: &Key) -> Result<&Pinned<G1>> {
    let PublicPart::Bls(bls) = &key.public else { return Err(key.wrong_kind()) };
    Ok(bls.in_g1.get_or_init(|| bls.sharing.map(|both| both.0).into()))
}

pub(super) fn elgamal(key: &Key) -> Result<&Pinned<Ristretto>> {
    let PublicPart::Elgamal(pinned) = &key.public else { return Err(key.wrong_kind()) };
    Ok(pinned)
}
