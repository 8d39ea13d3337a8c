//! The bridge from JavaScript to the client's side of joint keys. The SDK loads it when it is first needed.
//!
//! It checks no certificate: a [`call::Target`] comes from one that the core has verified.

mod call;
mod circuits;
mod gladius;
