//! The core's inner loops, behind functions that are not generic.
//!
//! A browser downloads the core, so it is compiled for size, and so would be any generic code that it
//! instantiates. What is instantiated here is compiled for speed.

mod select;
mod symmetric;

pub use select::{Words, look_up, store};
pub use symmetric::{Sha3, apply_chacha20};
