use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use sha3::{Digest, Sha3_256};

/// SHA3-256.
#[derive(Clone, Default)]
pub struct Sha3(Sha3_256);

impl Sha3 {
    #[inline(never)]
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// Leaves the state as new.
    #[inline(never)]
    pub fn finish(&mut self) -> [u8; 32] {
        self.0.finalize_reset().into()
    }
}

#[inline(never)]
pub fn apply_chacha20(key: &[u8; 32], nonce: &[u8; 12], message: &mut [u8]) {
    ChaCha20::new(key.into(), nonce.into()).apply_keystream(message);
}
