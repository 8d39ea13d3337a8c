//! The two ends of a file, and the check that ties it to a key of this cluster.
//!
//! ```text
//! head     "keymoot\0", version, length, file header, the key's certificate, preamble
//! batches
//! tail     manifest, its length, "\0keymoot"
//! ```

use std::rc::Rc;

use super::header::FileHeader;
use super::key::PublicKey;
use super::query::{Query, Step};
use super::receipt::ReceiptKey;
use super::seed::Seed;
use crate::codec::{Decode, Encode, check_version, decode, encode};
use crate::hash::{Digest, Domain};
use crate::keys::{Certificate, Key, Keyring};
use crate::request::{self, Request};
use crate::{Error, Result};

const PREAMBLE: Domain = Domain("records/v1/preamble");

pub(super) const VERSION: u16 = 1;
const START: [u8; 8] = *b"keymoot\0";
const END: [u8; 8] = *b"\0keymoot";
const PREFIX_LEN: usize = START.len() + 2 + 4;
const SUFFIX_LEN: usize = 4 + END.len();

const MAX_PREAMBLE_LEN: usize = 1 << 20;
const MAX_HEAD_LEN: usize = 2 << 20;
const MAX_TAIL_LEN: usize = 64 << 20;

/// The length of the head of a file of `size` bytes that begins with `start`.
pub fn head_len(start: &[u8], size: u64) -> Result<usize> {
    if !start.starts_with(&START) {
        return Err(Error::damaged("this is not a Keymoot file, or its first bytes are damaged"));
    }
    let cut_off = || Error::damaged("the file's header is cut off or damaged");
    let (version, len): (u16, u32) = decode("", start.get(START.len()..PREFIX_LEN).ok_or_else(cut_off)?)?;
    check_version("the file", version, VERSION)?;
    fit(len, PREFIX_LEN, size, MAX_HEAD_LEN).ok_or_else(cut_off)
}

/// The length of the tail of a file of `size` bytes that finishes with `end`.
pub fn tail_len(end: &[u8], size: u64) -> Result<usize> {
    let len = end.strip_suffix(&END).and_then(<[u8]>::last_chunk).map(|len| u32::from_le_bytes(*len));
    len.and_then(|len| fit(len, SUFFIX_LEN, size, MAX_TAIL_LEN)).ok_or_else(|| {
        Error::damaged(
            "the file does not end in a manifest: it is cut off or damaged, or its writer did not finish",
        )
    })
}

fn fit(claimed: u32, framing: usize, size: u64, limit: usize) -> Option<usize> {
    let len = u64::from(claimed) + framing as u64;
    (len <= size.min(limit as u64)).then_some(len as usize)
}

pub(super) fn frame_tail(manifest: &[u8]) -> Vec<u8> {
    [manifest, &(manifest.len() as u32).to_le_bytes(), &END].concat()
}

pub(super) fn unframe_tail(tail: &[u8]) -> Result<&[u8]> {
    Ok(&tail[tail.len() - tail_len(tail, tail.len() as u64)?..tail.len() - SUFFIX_LEN])
}

/// What every range needs in front of it, such as a CSV's header row. Its key is in every leaf.
#[derive(Encode, Decode)]
pub(super) struct Preamble {
    commitment: Digest,
    ciphertext: Vec<u8>,
}

impl Preamble {
    pub fn encrypt(key: &Seed, plaintext: &[u8]) -> Result<Self> {
        Error::check_limit(
            "the size in bytes of a preamble or header row",
            plaintext.len(),
            MAX_PREAMBLE_LEN,
        )?;
        let mut ciphertext = plaintext.to_vec();
        key.apply_cipher(0, &mut ciphertext);
        Ok(Self { commitment: key.commitment(), ciphertext })
    }

    pub fn decrypt(&self, key: &Seed) -> Option<Vec<u8>> {
        let mut plaintext = key.opens(&self.commitment.0).then(|| self.ciphertext.clone())?;
        key.apply_cipher(0, &mut plaintext);
        Some(plaintext)
    }

    pub fn digest(&self) -> Digest {
        PREAMBLE.hash(self)
    }
}

/// The start of a file. Nothing in it has been checked.
#[derive(Encode, Decode)]
pub struct Head {
    pub(super) header: FileHeader,
    pub(super) certificate: Certificate,
    pub(super) preamble: Option<Preamble>,
}

impl Head {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        encode(&(START, VERSION, encode(self)))
    }

    pub fn header(&self) -> &FileHeader {
        &self.header
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode("the file's header", &bytes[..head_len(bytes, bytes.len() as u64)?][PREFIX_LEN..])
    }
}

/// A head whose key is a certified key of this cluster, of its scheme's kind. Receipts vouch for the rest of it.
pub struct File {
    pub(super) head: Head,
    pub(super) key: Rc<Key>,
}

impl File {
    pub fn new(keyring: &Keyring, head: &[u8]) -> Result<Self> {
        let head = Head::from_bytes(head)?;
        keyring.cluster().check_owns("the file", head.header.cluster)?;
        let key = keyring.current(&head.certificate)?;
        if head.header.key != key.id
            || head.header.scheme.kind() != key.public.kind()
            || head.header.preamble != head.preamble.as_ref().map(Preamble::digest)
        {
            return Err(Error::damaged("the file's header is damaged: its parts do not match"));
        }
        Ok(Self { head, key })
    }

    pub fn header(&self) -> &FileHeader {
        &self.head.header
    }

    pub fn certificate(&self) -> &Certificate {
        &self.head.certificate
    }

    pub(super) fn public_key(&self) -> &PublicKey {
        PublicKey::of(&self.key).expect("this is asked only of a file whose scheme has such a key")
    }

    pub(super) fn receipt_key(&self) -> &ReceiptKey {
        ReceiptKey::of(&self.key).expect("the constructor checked the kind")
    }

    pub(super) fn request(&self, step: Step) -> Request {
        Request::new(&self.key, request::Query::Records(Query { file: self.header().clone(), step }))
    }
}
