//! A party's long-term keys. People, programs and servers all have the same kind.

use std::fmt;

use base64ct::{Base64UrlUnpadded as Base64, Encoding};
use curve25519_dalek::MontgomeryPoint;
use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use tsify::Tsify;
use zeroize::Zeroizing;

use crate::codec::{Encode, Hex, encode};
use crate::hash::{Digest, Domain};
use crate::random::{self, Rng};
use crate::{Error, Result};

const CHANNEL_KEY: Domain = Domain("identity/v1/channel");
const SIGNING_KEY: Domain = Domain("identity/v1/signing");
const STORAGE_KEY: Domain = Domain("identity/v1/storage");

const SECRET_PREFIX: &str = "keymoot-secret-1-";
const PUBLIC_PREFIX: &str = "km1-";

/// An Ed25519 signature on a digest, whose domain says what was signed.
pub type Signature = Hex<64>;

/// One secret seed, from which a channel key, a signing key and a storage key derive.
pub struct Identity {
    seed: Zeroizing<[u8; 32]>,
    signing: SigningKey,
    public: PublicIdentity,
}

impl Identity {
    pub fn generate(rng: &mut Rng) -> Self {
        Self::from_seed(Zeroizing::new(random::bytes(rng)))
    }

    /// Reads the text of an identity file: one secret line, among any blank lines and `#` comments.
    pub fn parse(file: &str) -> Result<Self> {
        let lines = file.trim_start_matches('\u{feff}').lines().map(str::trim);
        let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut seed = Zeroizing::new([0; 32]);
        match (lines.next(), lines.next()) {
            (Some(line), None) if read_key(line, SECRET_PREFIX, &mut *seed) => Ok(Self::from_seed(seed)),
            _ => Err(Error::invalid(format!(
                "this is not an identity: expected one whole line that starts with {SECRET_PREFIX}"
            ))),
        }
    }

    pub fn to_file(&self) -> Zeroizing<String> {
        let secret = Zeroizing::new(Base64::encode_string(&*self.seed));
        Zeroizing::new(format!("# public part: {}\n{SECRET_PREFIX}{}\n", self.public, *secret))
    }

    pub fn public(&self) -> &PublicIdentity {
        &self.public
    }

    pub(crate) fn sign(&self, digest: &Digest) -> Signature {
        Hex(self.signing.sign(&digest.0).to_bytes())
    }

    pub(crate) fn channel_key(&self) -> Zeroizing<[u8; 32]> {
        derive(CHANNEL_KEY, &self.seed)
    }

    pub(crate) fn storage_key(&self) -> Zeroizing<[u8; 32]> {
        derive(STORAGE_KEY, &self.seed)
    }

    fn from_seed(seed: Zeroizing<[u8; 32]>) -> Self {
        let signing = SigningKey::from_bytes(&derive(SIGNING_KEY, &seed));
        let channel = ChannelKey(MontgomeryPoint::mul_base_clamped(*derive(CHANNEL_KEY, &seed)).0);
        let public = PublicIdentity { channel, verifying: signing.verifying_key().to_bytes() };
        Self { seed, signing, public }
    }
}

fn derive(domain: Domain, seed: &[u8; 32]) -> Zeroizing<[u8; 32]> {
    Zeroizing::new(domain.hash(seed).0)
}

fn read_key(text: &str, prefix: &str, key: &mut [u8]) -> bool {
    let length = key.len();
    text.strip_prefix(prefix)
        .is_some_and(|text| Base64::decode(text, key).is_ok_and(|read| read.len() == length))
}

/// The X25519 key that a Noise handshake authenticates. As text it is the `x` of its JWK.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode)]
pub struct ChannelKey(pub(crate) [u8; 32]);

impl fmt::Display for ChannelKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Base64::encode_string(&self.0))
    }
}

/// The public part of an [`Identity`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Serialize, Deserialize, Tsify)]
#[serde(try_from = "String", into = "String")]
#[tsify(type = "string")]
pub struct PublicIdentity {
    pub channel: ChannelKey,
    verifying: [u8; 32],
}

impl PublicIdentity {
    #[must_use]
    pub(crate) fn signed(&self, digest: &Digest, signature: &Signature) -> bool {
        VerifyingKey::from_bytes(&self.verifying)
            .is_ok_and(|key| key.verify_strict(&digest.0, &signature.0.into()).is_ok())
    }

    /// Whether one secret could stand behind both, so that they must not count as two parties.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.channel == other.channel || self.verifying == other.verifying
    }
}

impl TryFrom<String> for PublicIdentity {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let mut keys = [[0; 32]; 2];
        if !read_key(&text, PUBLIC_PREFIX, keys.as_flattened_mut()) {
            return Err(Error::invalid(format!(
                "this is not the public part of an identity: expected {PUBLIC_PREFIX} and 86 more characters"
            )));
        }
        Ok(Self { channel: ChannelKey(keys[0]), verifying: keys[1] })
    }
}

impl fmt::Display for PublicIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PUBLIC_PREFIX}{}", Base64::encode_string(&encode(self)))
    }
}

impl From<PublicIdentity> for String {
    fn from(identity: PublicIdentity) -> Self {
        identity.to_string()
    }
}
