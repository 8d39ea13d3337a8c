//! AES and SHA-256 in bulk, and what is built directly on them.
//!
//! WASM has no instructions for either, so there they are Node's. A call costs as much as a thousand blocks.

#[cfg_attr(target_arch = "wasm32", path = "node.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "native.rs")]
mod platform;

use bytemuck::cast_slice_mut;
use keymoot::hash::Digest;
pub use platform::{Permutation, Sha256, Stream};

use crate::block::Block;

/// How many blocks go through AES at once: enough to pay for the call, and few enough to stay in the cache.
pub const TILE: usize = 4096;

/// The first `count` values of the stream that `seed` starts.
pub fn expand<T: bytemuck::Pod>(seed: Block, count: usize) -> Vec<T> {
    let (mut stream, mut values) = (Stream::new(seed, Block::ZERO), vec![T::zeroed(); count]);
    for tile in cast_slice_mut::<T, u8>(&mut values).chunks_mut(16 * TILE) {
        stream.apply(&[0; 16 * TILE][..tile.len()], tile);
    }
    values
}

/// `H(x, i) = π(π(x) ⊕ i) ⊕ π(x)`, where `π` is AES under a public key. It is tweakable and circular
/// correlation robust (Guo, Katz, Wang and Yu, S&P 2020).
pub struct Hash {
    pub pi: Permutation,
    /// All members count alike.
    used: u64,
    scratch: Vec<Block>,
}

/// The first of a run of tweaks that nothing else uses.
#[derive(Clone, Copy)]
pub struct Tweak {
    index: u64,
    /// Whose key the inputs are correlated by, and for whom the hash is meant.
    parties: u64,
}

impl Tweak {
    #[must_use]
    pub fn between(self, verifier: usize, holder: usize) -> Self {
        Self { parties: (verifier as u64) << 32 | holder as u64, ..self }
    }

    #[must_use]
    pub fn plus(self, count: usize) -> Self {
        Self { index: self.index + count as u64, ..self }
    }

    pub fn block(self) -> Block {
        Block::new(self.index, self.parties)
    }
}

impl Hash {
    pub fn new(coin: Digest) -> Self {
        Self { pi: Permutation::new(coin.into()), used: 0, scratch: Vec::new() }
    }

    pub fn reserve(&mut self, count: usize) -> Tweak {
        let first = Tweak { index: self.used, parties: 0 };
        self.used += count as u64;
        first
    }

    /// Hashes each of `inputs`, with `offset` added, under `first` and the tweaks that follow it.
    pub fn of(&mut self, inputs: &[Block], offset: Block, first: Tweak) -> impl Iterator<Item = Block> {
        self.scratch.resize(2 * TILE, Block::ZERO);
        let (once, twice) = self.scratch[..2 * inputs.len()].split_at_mut(inputs.len());
        once.iter_mut().zip(inputs).for_each(|(once, &input)| *once = input ^ offset);
        self.pi.apply(once);
        for (i, (twice, &once)) in twice.iter_mut().zip(&*once).enumerate() {
            *twice = once ^ first.plus(i).block();
        }
        self.pi.apply(twice);
        once.iter().zip(&*twice).map(|(&once, &twice)| once ^ twice)
    }
}
