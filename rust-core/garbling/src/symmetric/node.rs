//! Node's OpenSSL, which reads its input straight from this module's memory.

use bytemuck::{cast_slice, cast_slice_mut};
use js_sys::{Array, Uint8Array};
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

    type MessageChannel;
    type MessagePort;

    #[wasm_bindgen(constructor)]
    fn new() -> MessageChannel;
    #[wasm_bindgen(method, getter)]
    fn port1(this: &MessageChannel) -> MessagePort;
    #[wasm_bindgen(method)]
    fn close(this: &MessagePort);
    #[wasm_bindgen(method, js_name = postMessage)]
    fn post(this: &MessagePort, message: JsValue, transfer: Array);
}

thread_local! {
    /// A buffer that is moved to a closed port is freed at once.
    static CLOSED: MessagePort = {
        let port = MessageChannel::new().port1();
        port.close();
        port
    };
}

/// Node returns a new buffer from every call. Left to the garbage collector, they would cost more than AES.
fn unload(result: Uint8Array, output: &mut [u8]) {
    result.copy_to(output);
    result.fill(0, 0, output.len() as u32);
    if output.len() >= 2048 {
        CLOSED.with(|port| port.post(JsValue::NULL, Array::of1(&result.buffer())));
    }
}

/// AES-128 in counter mode.
pub struct Stream(Engine);

impl Stream {
    pub fn new(key: Block, counter: Block) -> Self {
        Self(create_cipher("aes-128-ctr", key.bytes(), counter.bytes()))
    }

    pub fn apply(&mut self, input: &[u8], output: &mut [u8]) {
        unload(self.0.update(input), output);
    }
}

/// AES-128, a block at a time.
pub struct Permutation(Engine);

impl Permutation {
    pub fn new(key: Block) -> Self {
        Self(create_cipher("aes-128-ecb", key.bytes(), &[]))
    }

    pub fn apply(&self, blocks: &mut [Block]) {
        unload(self.0.update(cast_slice(blocks)), cast_slice_mut(blocks));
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
