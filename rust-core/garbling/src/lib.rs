//! Threshold AES, HMAC and KMAC: the servers' side. The circuits and the client's side are in
//! [`keymoot_circuits`].
//!
//! The protocol is Rosefield, shelat and Tyner's "Threshold garbled circuits with low overhead" (2024).
//! All `n` servers store authenticated Shamir shares of a key's state, and any `t` of them compute on it,
//! though all but one may cheat. docs/security.md gives the departures from the paper. From the bottom up:
//!
//! - `block`, `matrix`, `symmetric`: SIMD blocks, transposition, and AES in bulk.
//! - `base_ot`, `columns`, `extension`: oblivious transfer, which gives the authenticated bits of `shares`.
//! - `party`, `triples`, `engine`: opening bits, making AND triples, and the pool of them.
//! - `evaluate`: circuits, garbled or a layer at a time.
//! - `store`, `bridge`, `setup`: a key's stored shares, their way into a session, and how they are made.
//! - [`Session`]: a client's request.

mod base_ot;
mod block;
mod bridge;
mod columns;
mod engine;
mod evaluate;
mod extension;
mod matrix;
mod party;
mod session;
mod setup;
mod shares;
mod store;
mod symmetric;
mod triples;

#[cfg(test)]
mod tests;

use keymoot::Result;
use keymoot_joint::Peers;
pub use session::Session;

/// This server's place among the members, from 0.
fn position(peers: &Peers<'_>) -> usize {
    peers.members().partition_point(|&member| member < peers.me())
}

/// Makes sure that what was sent to all was the same for all. Between two, it must have been.
async fn agree(peers: &mut Peers<'_>) -> Result<()> {
    if peers.members().len() > 2 { peers.confirm().await } else { Ok(()) }
}
