//! Gladius (Cong, Cozzo, Maram and Smart, Asiacrypt 2021): hybrid encryption from learning with rounding,
//! whose decryption runs on shares. Figures and tables cited here are that paper's.
//!
//! From the bottom up:
//!
//! - `vector`, `field`, `matrix`, `shamir`, `rescue`: arithmetic modulo the scheme's small prime `q`.
//! - `parameters`, `kem`, `hybrid`: the scheme in the clear.
//! - [`ciphertext`], [`query`]: what a client does. Neither links any of what follows.
//! - `mpc`: actively secure computation among `2t - 1` servers.
//! - [`servers`]: key generation, resharing and decapsulation.
//!
//! `N` is the paper's `n`, and `u` its `c_1`. Bits count from zero.

pub mod ciphertext;
mod field;
mod hybrid;
mod kem;
mod matrix;
mod mpc;
mod parameters;
pub mod query;
mod rescue;
pub mod servers;
mod shamir;
mod vector;

#[cfg(test)]
mod tests;

pub use kem::{CertifiedKey, PublicKey};
pub use parameters::ParameterSet;
