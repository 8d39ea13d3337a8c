//! AES, HMAC and KMAC as Boolean circuits, and what a client and the servers must agree on to compute
//! them jointly. The multi-party computation itself is not here, so a browser can load all of this.
//!
//! - [`Circuit`], [`Builder`], [`Program`]: gates, and the chains of circuits that a request runs.
//! - [`Function`]: what a key is for, the state that the servers store for it, and how that is made.
//! - [`Job`]: what a request asks of a key, within the limits. Only these circuits ever run.
//! - [`Query`], [`Entry`], [`Call`]: how a client's input gets in and its output out, both unseen.
//! - [`import`], [`gf128`]: dealing a key that exists already.

mod builder;
mod circuit;
mod functions;
pub mod gf128;
pub mod import;
mod job;
mod program;
mod query;
mod seed;
mod wire;

#[cfg(test)]
mod tests;

pub use builder::Builder;
pub use circuit::{Circuit, Gate, Layer, Slot};
pub use functions::{AesMode, AesSize, Function};
pub use gf128::Gf128;
pub use job::{Job, MAX_MESSAGE, Messages, Task};
pub use program::{Program, Step};
pub use query::{Call, Entry, Query};
pub use seed::Piece;
pub use wire::{Wire, bits};
