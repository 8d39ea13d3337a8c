//! Identity-based threshold symmetric encryption (§2.4): many write to one identity, each with a
//! whole key for one message, and only that identity gets the left key, which reads them all.
//!
//! The paper's right input is the message's commitment alone, with which any writer could ask for the
//! key of another's message. Here it is a whole [`crate::envelope`] label, writer included.

use super::Space;
use super::query::{AnyBases, Step};
use crate::Result;
use crate::algebra::{G1, G2, Gt, Prepared, pairing_product};
use crate::codec::{Decode, Encode, Versioned};
use crate::committee::Setting;
use crate::dprf::Derivation;
use crate::envelope::{Envelope, Item, Unclosed};
use crate::hash::Digest;
use crate::keys::Kind;
use crate::random::Rng;
use crate::text::Line;

/// The key that reads everything written to one identity under one version of a key. It is a secret.
#[derive(Encode, Decode)]
pub struct IdentityKey {
    fingerprint: Digest,
    left: G2,
}

impl Versioned for IdentityKey {
    const NAME: &'static str = "the identity key";
    const VERSION: u16 = 1;
}

/// Gives a ciphertext for each message. `writer` must be the caller.
pub fn write_to(
    setting: Setting,
    recipient: Line,
    writer: Line,
    items: Vec<Item>,
    rng: &mut Rng,
) -> Result<Derivation<Gt, G1, Vec<Vec<u8>>>> {
    let (envelopes, labels, holder) = Unclosed::new(&setting.key, writer, items, rng)?;
    Step::WriteTo { recipient, labels }
        .derivation(setting, Some(holder), AnyBases::whole, |keys| envelopes.close(keys))
}

/// Gives an encoded [`IdentityKey`]. `identity` must be the caller.
pub fn read_as(setting: Setting, identity: Line) -> Result<Derivation<G2, G1, Vec<u8>>> {
    let fingerprint = setting.key.id.fingerprint;
    Step::ReadAs(identity).derivation(setting, None, AnyBases::left, move |keys| {
        IdentityKey { fingerprint, left: keys[0] }.to_bytes()
    })
}

impl IdentityKey {
    /// It needs no server.
    pub fn open(&self, items: &[Item]) -> Vec<Result<Vec<u8>>> {
        let left = Prepared::new(&self.left);
        let open = |(ciphertext, associated): &Item| {
            let envelope = Envelope::parse(Kind::Atse, &self.fingerprint, ciphertext)?;
            let w = pairing_product(&[(Space::Identity.right(&envelope.label), &left)]);
            envelope.open(&w, associated)
        };
        items.iter().map(open).collect()
    }
}
