//! What the multi-party computations share. A *joint* key's servers compute together for each request.
//!
//! - [`Peers`]: messages, commitments and coins among the members of one run, over any [`Wire`].
//! - [`Scheme`]: what Gladius and the garbled circuits each supply.
//! - [`Request`], [`Sitting`]: a client's request, and the members that serve one after another.

mod peers;
mod request;
mod scheme;
mod sitting;
mod wire;

#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;

pub use keymoot::keys::joint::{JointPublic, JointSecret, JointShare, Old, Parts};
pub use peers::Peers;
pub use request::{Admissible, Request};
pub use scheme::Scheme;
pub use sitting::Sitting;
pub use wire::{Effect, MAX_PIECE, Wire};
