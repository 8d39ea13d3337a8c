//! Flexible threshold key derivation (§5 and Fig. 15 of the ATSE paper), and its applications.
//!
//! For inputs `x` and `y`, the *left key* is `H_2(x)^s`, the *right key* is `H_1(y)^s`, and the
//! *whole key* is `e(H_1(y), H_2(x))^s`. Either partial key gives, with no server, every whole key
//! that shares its input.
//!
//! A [`Space`] is hashed into both sides, so no key of one use is of any help in another: ATSE files
//! ([`crate::records`]), [`identity`]-based encryption, and the domains that callers name, in which
//! they can [`derive`] keys and encrypt a [`table`].

pub mod derive;
pub mod identity;
pub(crate) mod key;
mod query;
mod space;
pub mod table;

pub(crate) use query::Query;
pub(crate) use space::{Pairs, Space};

#[cfg(test)]
mod tests;
