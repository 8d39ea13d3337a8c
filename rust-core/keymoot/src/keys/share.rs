//! One server's share of one key, and the form in which it is stored.

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use zeroize::Zeroizing;

use super::certificate::Outcome;
use super::{Key, SecretPart};
use crate::cluster::Cluster;
use crate::codec::{Decode, Encode, Versioned, decode, encode};
use crate::identity::Identity;
use crate::random::{self, Rng};
use crate::shamir::ServerId;
use crate::{Error, Result};

pub struct KeyShare {
    pub(crate) key: Key,
    pub(crate) server: ServerId,
    pub(crate) secret: SecretPart,
}

/// A share at rest: encrypted under the server's storage key, and bound to its public data.
#[derive(Encode, Decode)]
struct StoredShare {
    outcome: Outcome,
    nonce: [u8; 24],
    ciphertext: Vec<u8>,
}

impl Versioned for StoredShare {
    const NAME: &'static str = "the stored share";
    const VERSION: u16 = 1;
}

impl KeyShare {
    pub(super) fn lock(outcome: &Outcome, secret: &SecretPart, server: &Identity, rng: &mut Rng) -> Vec<u8> {
        let nonce: [u8; 24] = random::bytes(rng);
        let payload = Payload { msg: &Zeroizing::new(encode(secret)), aad: &outcome.digest().0 };
        let ciphertext = cipher(server).encrypt(&nonce.into(), payload).expect("a share is short");
        StoredShare { outcome: outcome.clone(), nonce, ciphertext }.to_bytes()
    }

    pub fn unlock(cluster: &Cluster, server: &Identity, stored: &[u8]) -> Result<Self> {
        let StoredShare { outcome, nonce, ciphertext } = StoredShare::from_bytes(stored)?;
        let payload = Payload { msg: &ciphertext, aad: &outcome.digest().0 };
        let secret = cipher(server).decrypt(&nonce.into(), payload).map(Zeroizing::new).map_err(|_| {
            Error::damaged("the stored share is damaged, or was stored under another server's identity")
        })?;
        cluster.check_owns(StoredShare::NAME, outcome.cluster)?;
        let secret = decode(StoredShare::NAME, &secret)?;
        Ok(Self { key: Key::new(&outcome)?, server: cluster.id_of(server)?, secret })
    }

    pub fn key(&self) -> &Key {
        &self.key
    }
}

fn cipher(server: &Identity) -> XChaCha20Poly1305 {
    XChaCha20Poly1305::new((&*server.storage_key()).into())
}
