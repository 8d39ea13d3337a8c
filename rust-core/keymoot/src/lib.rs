//! Keymoot's cryptography and byte formats. Nothing here does I/O.
//!
//! From the bottom up:
//!
//! - [`algebra`], [`shamir`], [`proof`]: groups, secret sharing and zero-knowledge proofs.
//! - [`identity`], [`cluster`], [`channel`], [`order`], [`audit`]: who is who, and what they sign.
//! - [`keys`]: distributed key generation, certificates and shares.
//! - [`request`], [`exchange`]: the one path from a client to a share and back.
//! - [`committee`], [`dprf`], [`holder`], [`envelope`]: parts that several protocols share.
//! - [`records`]: files under HiSE, the key tree and ATSE.
//! - [`ftkd`], [`dise`]: flexible key derivation, and single values.
//! - [`oblivious`]: the OPRF, blind BLS and ElGamal.
//!
//! Groups are written multiplicatively, as in the papers, and `t` is the number of shares needed.

pub mod algebra;
pub mod audit;
pub mod channel;
pub mod cluster;
pub mod codec;
pub mod committee;
pub mod dise;
pub mod dprf;
pub mod envelope;
mod error;
pub mod exchange;
pub mod ftkd;
pub mod hash;
pub mod holder;
pub mod identity;
pub mod keys;
pub mod oblivious;
pub mod order;
pub mod proof;
pub mod random;
pub mod records;
pub mod request;
pub mod shamir;
mod sort;
pub mod text;

#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;

pub use error::{Error, ErrorCode, Fault, Result};
