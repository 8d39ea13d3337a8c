//! Tests of the modules at the top of the crate, and the harness that feeds decoders bad bytes.

mod audit;
mod channel;
mod cluster;
mod codec;
mod domains;
pub(crate) mod fuzz;
mod identity;
mod order;
