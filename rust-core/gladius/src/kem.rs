//! The deterministic encryption of a key `k` (Figure 6), and its public key.

use std::fmt;
use std::str::FromStr;

use keymoot::codec::{Decode, Encode, Versioned, decode, encode};
use keymoot::hash::{Digest, Domain};
use keymoot::keys::Kind;
use keymoot::{Error, Result};
use shake::Shake128;
use shake::digest::{ExtendableOutput, Update, XofReader};

use crate::ParameterSet;
use crate::matrix::Matrix;
use crate::parameters::Parameters;
use crate::vector::Vector;

const A_1: Domain = Domain("gladius/v1/a1");
const A_2: Domain = Domain("gladius/v1/a2");
const KEY: Domain = Domain("gladius/v1/key");

/// What a certificate says of a public key: enough to recognise it, and too little to encrypt.
#[derive(Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub struct CertifiedKey {
    pub set: ParameterSet,
    seed: Digest,
    a_2: Digest,
}

impl CertifiedKey {
    pub(crate) fn new(set: ParameterSet, seed: Digest, a_2: &[u8]) -> Self {
        Self { set, seed, a_2: A_2.hash(a_2) }
    }

    pub fn parse(public_key: &[u8]) -> Result<Self> {
        decode("", public_key).map_err(|_| Error::invalid("this is not a gladius key"))
    }

    pub(crate) fn digest(&self) -> Digest {
        KEY.hash(self)
    }

    pub(crate) fn a_1(&self) -> Vector {
        expand(self.set, self.seed)
    }

    pub(crate) fn a_2(&self, attachment: &[u8]) -> Result<Vector> {
        let a_2 = self.set.field.decode(attachment, self.set.matrix_len());
        a_2.filter(|_| A_2.hash(attachment) == self.a_2)
            .ok_or_else(|| Error::damaged("the public key is damaged: its matrix does not have its hash"))
    }

    /// All that a writer needs, as [`PublicKey::import`] reads it.
    pub fn export(self, attachment: Vec<u8>) -> Result<Vec<u8>> {
        self.a_2(&attachment)?;
        Ok(Exported { kind: Kind::Gladius, key: self, attachment }.to_bytes())
    }
}

/// In hexadecimal, as a key's description gives it.
impl fmt::Display for CertifiedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(encode(self)))
    }
}

impl FromStr for CertifiedKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(&hex::decode(text).unwrap_or_default())
    }
}

/// `A_1`.
pub(crate) fn expand(set: ParameterSet, seed: Digest) -> Vector {
    let mut stream = Shake128::default().chain(A_1.hash(&seed).0).finalize_xof();
    set.field.sample(set.matrix_len(), |bytes| stream.read(bytes))
}

#[derive(Encode, Decode)]
struct Exported {
    kind: Kind,
    key: CertifiedKey,
    attachment: Vec<u8>,
}

impl Versioned for Exported {
    const NAME: &'static str = "the public key";
    const VERSION: u16 = 1;
}

/// `(A_1, A_2)`.
pub struct PublicKey {
    pub certified: CertifiedKey,
    matrices: [Matrix; 2],
}

impl PublicKey {
    pub fn new(certified: CertifiedKey, attachment: &[u8]) -> Result<Self> {
        let a_2 = certified.a_2(attachment)?;
        Ok(Self { certified, matrices: [certified.a_1(), a_2].map(|a| Matrix::new(certified.set, a)) })
    }

    pub fn import(exported: &[u8]) -> Result<Self> {
        if exported.get(2) != Some(&(Kind::Gladius as u8)) {
            return Err(Error::invalid("this is not an exported gladius public key"));
        }
        let Exported { key, attachment, .. } = Exported::from_bytes(exported)?;
        Self::new(key, &attachment)
    }

    /// `(k·A_1, k·A_2)`, of `k` or of a share of it.
    pub(crate) fn multiply(&self, k: &[u32]) -> Vector {
        Vector::concat(&self.matrices.each_ref().map(|a| a.multiply(k)))
    }

    /// `u = (u_1, u_2)`.
    pub(crate) fn encapsulate(&self, k: &[u32]) -> Vector {
        self.multiply(k).iter().map(|&y| self.certified.set.round(y)).collect()
    }
}

impl Parameters {
    /// `⌊y·p/q⌉ mod p`, which is `⌊(p·y + ⌊q/2⌋) / q⌋` because `q` is odd.
    pub(crate) fn round(&self, y: u32) -> u32 {
        self.field.quotient((u64::from(y) << self.pi) + u64::from(self.field.q / 2)) & ((1 << self.pi) - 1)
    }

    /// The least element that rounds to a public `c`, and how many in a row do.
    pub(crate) fn preimages(&self, c: u32) -> (u32, u32) {
        let q = i64::from(self.field.q);
        let least = |c: i64| (((2 * c - 1) * q - 1) >> (self.pi + 1)) + 1;
        let (from, to) = (least(c.into()), least(i64::from(c) + 1));
        (self.field.signed(from as i32), (to - from) as u32)
    }

    /// The representative of a public `c` in `(-p/2, p/2]`.
    pub(crate) fn centre(&self, c: u32) -> i32 {
        let p = 1 << self.pi;
        if c as i32 > p / 2 { c as i32 - p } else { c as i32 }
    }
}
