//! Keys that no machine holds: how they are made, certified and stored.

mod certificate;
pub(crate) mod dkg;
mod import;
pub mod joint;
mod keyring;
mod kind;
mod reshare;
mod rounds;
mod share;

pub use certificate::{Certificate, Key, KeyId, KeyInfo};
pub use dkg::create;
pub use import::Import;
pub use keyring::Keyring;
pub use kind::Kind;
pub(crate) use kind::{PublicPart, SecretPart};
pub(crate) use reshare::Resharing;
pub use reshare::refresh;
pub use rounds::Host;
pub use rounds::Rounds;
pub use share::KeyShare;

#[cfg(test)]
mod tests;
