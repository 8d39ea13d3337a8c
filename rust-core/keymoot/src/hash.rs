//! SHA3-256 with a domain for every use, over canonical encodings.

use std::io;

use keymoot_kernels::Sha3;

use crate::codec::{Encode, Hex};

pub type Digest = Hex<32>;

impl Digest {
    /// Enough of a hash to tell a few honest values apart.
    pub fn prefix(&self) -> Hex<8> {
        Hex(std::array::from_fn(|i| self.0[i]))
    }
}

/// What a hash is for. No two uses share one; a test reads the source to make sure.
#[derive(Clone, Copy)]
pub struct Domain(pub &'static str);

impl Domain {
    pub fn hasher(self) -> Hasher {
        let mut hasher = Hasher(Sha3::default());
        hasher.absorb(&(*b"keymoot/", self.0));
        hasher
    }

    pub fn hash(self, value: &(impl Encode + ?Sized)) -> Digest {
        let mut hasher = self.hasher();
        hasher.absorb(value);
        Hex(hasher.0.finish())
    }
}

/// A running hash. Cloning one forks a transcript.
#[derive(Clone)]
pub struct Hasher(Sha3);

impl Hasher {
    pub fn absorb(&mut self, value: &(impl Encode + ?Sized)) {
        value.serialize(self).expect("hashing cannot fail");
    }

    #[must_use]
    #[inline]
    pub fn and(mut self, value: &(impl Encode + ?Sized)) -> Self {
        self.absorb(value);
        self
    }

    #[inline]
    pub fn finish(mut self) -> Digest {
        Hex(self.0.finish())
    }
}

impl io::Write for Hasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.update(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
