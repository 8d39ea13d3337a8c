//! Keys that a writer gets once and never again.
//!
//! In ATSE and DiSE, the key that encrypts also decrypts, and its input is public. So whoever steals a
//! writer's identity could ask for all its old keys. Here the input names a throwaway public key, and
//! a server answers only to that key's signature on the request and on the very session that it came
//! by: not even a server that recorded the signature can use it again.

use ed25519_dalek::{Signer, SigningKey, VerifyingKey};
use zeroize::Zeroizing;

use crate::codec::Hex;
use crate::hash::{Digest, Domain};
use crate::random::{self, Rng};

const VOUCHER: Domain = Domain("holder/v1/voucher");

/// The public half.
pub type Holder = Hex<32>;

pub struct HolderKey(SigningKey);

impl HolderKey {
    pub(crate) fn generate(rng: &mut Rng) -> Self {
        Self(SigningKey::from_bytes(&Zeroizing::new(random::bytes(rng))))
    }

    pub(crate) fn public(&self) -> Holder {
        Hex(self.0.verifying_key().to_bytes())
    }

    /// `session` is [`crate::channel::Session::binding`].
    pub(crate) fn vouch(&self, request: Digest, session: &[u8]) -> Vec<u8> {
        self.0.sign(&VOUCHER.hash(&(request, session)).0).to_bytes().into()
    }
}

#[must_use]
pub(crate) fn has_vouched(holder: Holder, request: Digest, session: &[u8], voucher: &[u8]) -> bool {
    let (Ok(key), Ok(signature)) = (VerifyingKey::from_bytes(&holder.0), voucher.try_into()) else {
        return false;
    };
    key.verify_strict(&VOUCHER.hash(&(request, session)).0, &signature).is_ok()
}
