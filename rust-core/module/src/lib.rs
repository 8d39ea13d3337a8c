//! The root of the WASM module.
//!
//! Link-time optimisation runs at the root crate's level. This crate is that root so that the bridge can
//! be compiled for size, while the arithmetic linked with it is still optimised for speed.

use keymoot_wasm as _;
