//! A WASM back end for blst's BLS12-381 base field.
//!
//! blst builds its curves and pairing on a handful of field routines. It has them in assembly for
//! x86-64 and ARM, and otherwise in portable C that is eight times slower. This crate supplies them for
//! wasm32, along with the products in F_p¹², and needs no fork: `.cargo/config.toml` has blst's versions
//! compiled as weak symbols, and the linker prefers ours. There is nothing to call. Linking the crate is
//! enough:
//!
//! ```
//! use keymoot_field as _;
//! ```
//!
//! On other targets the crate is empty, apart from its tests.
//!
//! # Layers
//!
//! | module | holds |
//! | --- | --- |
//! | `words` | integers as blst stores them |
//! | `limbs` | products and Montgomery reduction on 30-bit limbs |
//! | `wide` | sums of products that share one reduction |
//! | `fp`, `fp2`, `fp6`, `fp12` | the tower of fields |
//! | `exports` | the functions that blst calls |
//!
//! # Constant time
//!
//! No branch or address depends on a field element. Nor is there a WASM `select`, which an engine may
//! compile to a branch. `e2e/field.test.ts` checks that the compiled code has no `select`, and no
//! branch outside the functions that loop a public number of times.

#![no_std]
#![cfg(any(target_arch = "wasm32", test))]
#![warn(clippy::undocumented_unsafe_blocks)]

/// Repeats a block for each listed index. LLVM leaves nested loops of this size rolled up, and only
/// straight-line code keeps limbs in registers and turns the limbs of p into immediates.
macro_rules! unroll {
    (for $i:ident in words $body:block) => { unroll!($i [0 1 2 3 4 5] $body) };
    (for $i:ident in limbs $body:block) => { unroll!($i [0 1 2 3 4 5 6 7 8 9 10 11 12] $body) };
    (for $i:ident in columns $body:block) => {
        unroll!($i [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25] $body)
    };
    ($i:ident [$($index:literal)*] $body:block) => {
        #[allow(unused_assignments, reason = "the last round passes on a carry like any other")]
        { $({ let $i: usize = $index; $body })* }
    };
}

#[cfg(target_arch = "wasm32")]
mod exports;
mod fp;
mod fp12;
mod fp2;
mod fp6;
mod limbs;
#[cfg(test)]
mod tests;
mod wide;
mod words;
