//! The seal: HiSE's ciphertext, around a seed.
//!
//! With `z = A^α` and a fresh `r`, a seal is `R = g2^r`, `S_ω = P_ω^r` for each node `ω` that may
//! open it, and the seed under a mask derived from `e(z, R)`. The key of a node is
//! `z̃ = A^α · P_ω^β`, and `e(z̃, R) / e(S_ω, pp) = e(z, R)`.
//!
//! Every seal has its own `r`: with a shared one, the mask of one seal would open the others.

use super::header::BatchId;
use super::key::PublicKey;
use super::seed::Seed;
use super::tree::Position;
use crate::algebra::{G1, G2, Group, Gt, Prepared, pairing_product};
use crate::hash::Domain;

const MASK: Domain = Domain("records/v1/mask");

/// The mask on the seed at `position`. `shared` is `e(z, R)`, or under `atse` the leaf's whole key.
pub fn mask(shared: &Gt, batch: BatchId, position: Position) -> Seed {
    Seed(MASK.hash(&(shared, batch, position)).0)
}

/// `e(z, R)`, if `node_key` and `s` belong to the same node; noise otherwise.
pub fn shared_secret(key: &PublicKey, node_key: G1, r: &G2, s: G1) -> Gt {
    pairing_product(&[(node_key, &Prepared::new(r)), (s.invert(), key.pp())])
}
