//! Node's OpenSSL, which reads its input straight from this module's memory.

use bytemuck::{cast_slice, cast_slice_mut};
use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use crate::block::Block;

#[wasm_bindgen(module = "node:crypto")]
extern "C" {
    #[wasm_bindgen(js_name = createCipheriv)]
    fn create_cipher(algorithm: &str, key: &[u8], iv: &[u8]) -> Engine;
    #[wasm_bindgen(js_name = createHash)]
    fn create_hash(algorithm: &str) -> Engine;
}

#[wasm_bindgen]
extern "C" {
    /// A `Cipher` or a `Hash`.
    type Engine;

    #[wasm_bindgen(method)]
    fn update(this: &Engine, input: &[u8]) -> Uint8Array;
    #[wasm_bindgen(method, js_name = update)]
    fn absorb(this: &Engine, input: &[u8]);
    #[wasm_bindgen(method)]
    fn digest(this: &Engine) -> Uint8Array;
}

/// AES-128 in counter mode.
pub struct Stream(Engine);

impl Stream {
    pub fn new(key: Block, counter: Block) -> Self {
        Self(create_cipher("aes-128-ctr", key.bytes(), counter.bytes()))
    }

    pub fn apply(&mut self, input: &[u8], output: &mut [u8]) {
        self.0.update(input).copy_to(output);
    }
}

/// AES-128, a block at a time.
pub struct Permutation(Engine);

impl Permutation {
    pub fn new(key: Block) -> Self {
        Self(create_cipher("aes-128-ecb", key.bytes(), &[]))
    }

    pub fn apply(&self, blocks: &mut [Block]) {
        self.0.update(cast_slice(blocks)).copy_to(cast_slice_mut(blocks));
    }
}

pub struct Sha256(Engine);

impl Sha256 {
    pub fn new() -> Self {
        Self(create_hash("sha256"))
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.0.absorb(bytes);
    }

    pub fn finish(self) -> [u8; 32] {
        let mut digest = [0; 32];
        self.0.digest().copy_to(&mut digest);
        digest
    }
}
