//! Ciphertexts of any length: a header with `u`, then `c_2` in chunks, then `c_3` and `c_4`.
//!
//! `c_3` covers all of `c_2`, so a reader goes through a ciphertext twice: to hash it, and once it has `k`,
//! to decrypt it. The paper needs no more of its DEM than IND-CPA. Here each chunk is authenticated as well,
//! so that bytes which change between the two readings give an error and no plaintext.

use chacha20poly1305::aead::{AeadInOut, KeyInit};
use chacha20poly1305::{ChaCha20Poly1305, Nonce};
use keymoot::codec::{Decode, Encode, Hex, check_version, encode};
use keymoot::hash::{Domain, Hasher};
use keymoot::keys::Kind;
use keymoot::random::Rng;
use keymoot::request::Address;
use keymoot::{Error, Result};
use rand_core::Rng as _;
use zeroize::Zeroizing;

use crate::query::Capsule;
use crate::vector::{Vector, pack, packed_len};
use crate::{CertifiedKey, ParameterSet, PublicKey, hybrid};

const H: Domain = Domain("gladius/v1/h");
const C_2: Domain = Domain("gladius/v1/c2");

const NAME: &str = "the ciphertext";
const VERSION: u16 = 1;

/// The plaintext in every chunk but the last, which may have less. No header is this long.
pub(crate) const CHUNK: usize = 64 << 10;
const TAG: usize = 16;

#[derive(Encode, Decode)]
struct Header {
    kind: Kind,
    /// Tells a reader which key, and which version of it, to ask for.
    hint: Hex<8>,
    set: ParameterSet,
    address: Address,
    u: Vec<u8>,
}

/// Encrypts one message, a piece at a time.
pub struct Encryptor {
    key: CertifiedKey,
    header: Header,
    k: Vector,
    dem: Dem,
    c_2: Hasher,
    pending: Zeroizing<Vec<u8>>,
}

impl Encryptor {
    /// The `associated` data is not stored. It is hashed with `c_2`, so a reader must give the same.
    pub fn new(key: &PublicKey, address: Address, associated: &[u8], rng: &mut Rng) -> Self {
        let k = Vector::from_iter((0..key.certified.set.dimension()).map(|_| rng.next_u32() & 1));
        Self::of(key.certified, address, associated, &k, &key.encapsulate(&k))
    }

    pub(crate) fn of(key: CertifiedKey, address: Address, associated: &[u8], k: &[u32], u: &[u32]) -> Self {
        let (set, k) = (key.set, hybrid::cells(&key.set, k));
        let header =
            Header { kind: Kind::Gladius, hint: key.digest().prefix(), set, address, u: pack(u, set.pi) };
        let pending = Zeroizing::new(Vec::new());
        Self { key, header, dem: Dem::new(&key, &k), k, c_2: C_2.hasher().and(associated), pending }
    }

    /// The ciphertext's first bytes.
    pub fn header(&self) -> Vec<u8> {
        encode(&(VERSION, &self.header))
    }

    /// The bytes that come next, if any are ready.
    pub fn push(&mut self, mut plaintext: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity((self.pending.len() + plaintext.len()) / CHUNK * (CHUNK + TAG));
        while self.pending.len() + plaintext.len() > CHUNK {
            let taken = plaintext.split_off(..CHUNK - self.pending.len()).expect("there is more than that");
            self.seal(taken, false, &mut out);
        }
        self.pending.extend_from_slice(plaintext);
        out
    }

    /// The ciphertext's last bytes.
    pub fn finish(mut self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.pending.len() + TAG);
        self.seal(&[], true, &mut out);
        let subject = hybrid::subject(&self.key, &self.header.address, &self.header.u, self.c_2.finish());
        out.extend(hybrid::tags_in_the_clear(&self.key, subject, &self.k));
        out
    }

    fn seal(&mut self, rest_of_chunk: &[u8], is_last: bool, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&std::mem::take(&mut self.pending));
        out.extend_from_slice(rest_of_chunk);
        let nonce = self.dem.next_nonce(is_last);
        let tag = self.dem.cipher.encrypt_inout_detached(&nonce, &[], (&mut out[start..]).into());
        out.extend_from_slice(&tag.expect("a chunk is short"));
        absorb_chunk(&mut self.c_2, &out[start..]);
    }
}

/// The first reading of a ciphertext.
pub struct Surveyor {
    splitter: Splitter,
    c_2: Hasher,
}

/// What the first reading finds. None of it can be trusted until the servers have accepted it.
#[derive(Clone, Encode, Decode)]
pub struct Survey {
    hint: Hex<8>,
    set: ParameterSet,
    pub address: Address,
    pub(crate) capsule: Capsule,
}

impl Surveyor {
    pub fn new(associated: &[u8]) -> Self {
        Self { splitter: Splitter::default(), c_2: C_2.hasher().and(associated) }
    }

    pub fn push(&mut self, ciphertext: &[u8]) -> Result<()> {
        self.splitter.push(ciphertext, |chunk| {
            absorb_chunk(&mut self.c_2, chunk);
            Ok(())
        })
    }

    pub fn finish(mut self) -> Result<Survey> {
        let (Header { hint, set, address, u, .. }, last, tags) = self.splitter.finish()?;
        absorb_chunk(&mut self.c_2, &last);
        Ok(Survey { hint, set, address, capsule: Capsule { u, c_2: self.c_2.finish(), tags } })
    }
}

impl Survey {
    pub fn is_for(&self, key: &CertifiedKey) -> bool {
        (self.hint, self.set) == (key.digest().prefix(), key.set)
    }
}

/// The second reading.
pub struct Decryptor {
    splitter: Splitter,
    dem: Dem,
}

impl Decryptor {
    pub(crate) fn new(key: &CertifiedKey, k: &[u32]) -> Self {
        Self { splitter: Splitter::default(), dem: Dem::new(key, k) }
    }

    /// Takes the ciphertext from its first byte again, and returns the plaintext of each whole chunk.
    pub fn push(&mut self, ciphertext: &[u8]) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity((self.splitter.pending.len() + ciphertext.len()) / CHUNK * CHUNK);
        self.splitter.push(ciphertext, |chunk| self.dem.open(chunk, false, &mut out))?;
        Ok(out)
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        self.dem.open(&self.splitter.finish()?.1, true, &mut out)?;
        Ok(out)
    }
}

fn absorb_chunk(c_2: &mut Hasher, chunk: &[u8]) {
    std::io::Write::write_all(c_2, chunk).expect("hashing cannot fail");
}

/// ChaCha20-Poly1305 under `H(k)`. A nonce numbers its chunk, and marks the last.
struct Dem {
    cipher: ChaCha20Poly1305,
    chunks: u64,
}

impl Dem {
    fn new(key: &CertifiedKey, k: &[u32]) -> Self {
        let secret = Zeroizing::new(H.hash(&(key, k)).0);
        Self { cipher: ChaCha20Poly1305::new((&*secret).into()), chunks: 0 }
    }

    fn next_nonce(&mut self, is_last: bool) -> Nonce {
        let mut nonce = Nonce::default();
        nonce[..8].copy_from_slice(&self.chunks.to_le_bytes());
        nonce[8] = is_last.into();
        self.chunks += 1;
        nonce
    }

    fn open(&mut self, chunk: &[u8], is_last: bool, out: &mut Vec<u8>) -> Result<()> {
        let (body, tag) = chunk.split_last_chunk::<TAG>().ok_or_else(cut_short)?;
        let (start, nonce) = (out.len(), self.next_nonce(is_last));
        out.extend_from_slice(body);
        self.cipher.decrypt_inout_detached(&nonce, &[], (&mut out[start..]).into(), tag.into()).map_err(
            |_| {
                Error::damaged(
                    "the ciphertext changed while it was being read, or its writer made it wrongly",
                )
            },
        )
    }
}

/// Cuts a ciphertext into its parts. It holds bytes back until it knows that they are not the last chunk.
#[derive(Default)]
struct Splitter {
    header: Option<Header>,
    pending: Vec<u8>,
}

impl Splitter {
    fn push(&mut self, bytes: &[u8], mut each_chunk: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.pending.extend_from_slice(bytes);
        if self.header.is_none() && self.pending.len() >= CHUNK {
            self.header = Some(self.take_header()?);
        }
        let Some(header) = &self.header else { return Ok(()) };
        let ready = self.pending.len().saturating_sub(trailer_len(header.set) + 1);
        let ready = ready - ready % (CHUNK + TAG);
        self.pending[..ready].chunks(CHUNK + TAG).try_for_each(&mut each_chunk)?;
        self.pending.drain(..ready);
        Ok(())
    }

    /// The header, the last chunk and the tags.
    fn finish(mut self) -> Result<(Header, Vec<u8>, Vec<u8>)> {
        let header = self.header.take().map_or_else(|| self.take_header(), Ok)?;
        let end = self.pending.len().checked_sub(trailer_len(header.set)).ok_or_else(cut_short)?;
        let tags = self.pending.split_off(end);
        Ok((header, self.pending, tags))
    }

    fn take_header(&mut self) -> Result<Header> {
        Kind::Gladius.check_ciphertext(&self.pending)?;
        let mut rest = &self.pending[..self.pending.len().min(CHUNK)];
        let available = rest.len();
        let damaged = |_| Error::damaged("the ciphertext's header is damaged or cut short");
        check_version(NAME, u16::deserialize(&mut rest).map_err(damaged)?, VERSION)?;
        let header = Header::deserialize(&mut rest).map_err(damaged)?;
        if header.u.len() != packed_len(2 * header.set.dimension(), header.set.pi) {
            return Err(Error::damaged("the ciphertext's header is damaged"));
        }
        self.pending.drain(..available - rest.len());
        Ok(header)
    }
}

fn trailer_len(set: ParameterSet) -> usize {
    packed_len(set.tags_len(), set.field.bits)
}

fn cut_short() -> Error {
    Error::damaged("the ciphertext is cut short")
}
