//! The same three from RustCrypto, for everywhere but WASM.

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit, KeyIvInit, StreamCipher};
use bytemuck::cast_slice_mut;
use sha2::Digest;

use crate::block::Block;

/// AES-128 in counter mode.
pub struct Stream(ctr::Ctr128BE<Aes128Enc>);

impl Stream {
    pub fn new(key: Block, counter: Block) -> Self {
        Self(KeyIvInit::new(key.bytes().into(), counter.bytes().into()))
    }

    pub fn apply(&mut self, input: &[u8], output: &mut [u8]) {
        self.0.apply_keystream_b2b(input, output);
    }
}

/// AES-128, a block at a time.
pub struct Permutation(Aes128Enc);

impl Permutation {
    pub fn new(key: Block) -> Self {
        Self(Aes128Enc::new(key.bytes().into()))
    }

    pub fn apply(&self, blocks: &mut [Block]) {
        self.0.encrypt_blocks(Array::cast_slice_from_core_mut(cast_slice_mut(blocks)));
    }
}

pub struct Sha256(sha2::Sha256);

impl Sha256 {
    pub fn new() -> Self {
        Self(sha2::Sha256::new())
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> [u8; 32] {
        self.0.finalize().into()
    }
}
