//! Oblivious exponentiation: the servers raise a client's elements to their shared key `K`, learn
//! nothing about them, and cannot cheat unnoticed, all without zero-knowledge proofs.
//!
//! The source is the paper on oblivious exponentiation with actively corrupted servers whose
//! protocols are called MSEP and UMSEP; its `t` is our `t - 1`. One [`Evaluation`] engine, with
//! either check, serves [`oprf`], [`bls`] and [`elgamal`].
//!
//! Such a key is a raw exponentiation oracle, so each belongs to one of the three and to nothing else.

pub mod bls;
pub mod elgamal;
mod engine;
pub(crate) mod key;
mod msep;
pub mod oprf;
mod query;
mod umsep;

pub use engine::Evaluation;
pub(crate) use query::Query;

#[cfg(test)]
mod tests;
