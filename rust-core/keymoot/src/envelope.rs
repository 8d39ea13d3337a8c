//! DiSE's ciphertext (App. G of the ATSE paper), which identity-based encryption uses too.
//!
//! The writer commits to its message, `α = Com(m; ρ)`, has a key `w` derived from its own name and
//! `α`, and stores `PRG(w) ⊕ (ρ, m)`. A key therefore makes exactly one valid ciphertext.

use keymoot_kernels::apply_chacha20;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::codec::{Decode, Encode, Hex, Versioned};
use crate::hash::{Digest, Domain};
use crate::holder::{Holder, HolderKey};
use crate::keys::{Key, Kind};
use crate::random::{self, Rng};
use crate::request::{Operation, Usage};
use crate::text::Line;
use crate::{Error, Result};

const COMMITMENT: Domain = Domain("envelope/v1/commitment");
const PAD_KEY: Domain = Domain("envelope/v1/pad-key");

pub const MAX_VALUE_LEN: usize = 16 << 20;

/// A value or a ciphertext, and its associated data.
pub type Item = (Vec<u8>, Vec<u8>);

/// The public input from which a value's key is derived.
#[derive(Clone, Encode, Decode)]
pub(crate) struct Label {
    pub writer: Line,
    pub holder: Holder,
    pub alpha: Digest,
}

/// The labels of one writer's request.
#[derive(Clone, Encode, Decode)]
pub(crate) struct Labels {
    writer: Line,
    holder: Holder,
    alphas: Vec<Digest>,
}

impl Labels {
    pub fn iter(&self) -> impl Iterator<Item = Label> {
        self.alphas.iter().map(|&alpha| Label { writer: self.writer.clone(), holder: self.holder, alpha })
    }

    pub fn usage(&self, operation: Operation) -> Usage {
        Usage {
            caller: Some(self.writer.clone()),
            holder: Some(self.holder),
            ..Usage::new(operation, self.alphas.len())
        }
    }
}

/// Envelopes that wait for their keys, and so are still secret.
pub(crate) struct Unclosed(Vec<Envelope>);

impl Unclosed {
    pub fn new(
        key: &Key,
        writer: Line,
        items: Vec<Item>,
        rng: &mut Rng,
    ) -> Result<(Self, Labels, HolderKey)> {
        let holder = HolderKey::generate(rng);
        let fill = |(value, associated): Item| {
            Error::check_limit("a value's size in bytes", value.len(), MAX_VALUE_LEN)?;
            let body = [&random::bytes::<32>(rng)[..], &value].concat();
            let label = Label {
                writer: writer.clone(),
                holder: holder.public(),
                alpha: COMMITMENT.hash(&(&body, associated)),
            };
            Ok(Envelope { kind: key.public.kind(), hint: key.id.fingerprint.prefix(), label, body })
        };
        let envelopes = items.into_iter().map(fill).collect::<Result<Vec<_>>>()?;
        let alphas = envelopes.iter().map(|envelope| envelope.label.alpha).collect();
        Ok((Self(envelopes), Labels { writer, holder: holder.public(), alphas }, holder))
    }

    pub fn close(self, keys: Vec<impl Encode>) -> Vec<Vec<u8>> {
        let close = |(mut envelope, w): (Envelope, _)| {
            envelope.apply_pad(&w);
            envelope.to_bytes()
        };
        self.0.into_iter().zip(keys).map(close).collect()
    }
}

#[derive(Encode, Decode)]
pub(crate) struct Envelope {
    kind: Kind,
    /// The start of the key's fingerprint, which tells a reader which version to ask for.
    hint: Hex<8>,
    pub label: Label,
    /// `(ρ, m)`, under the pad once the envelope is closed.
    body: Vec<u8>,
}

impl Versioned for Envelope {
    const NAME: &'static str = "the ciphertext";
    const VERSION: u16 = 1;
}

impl Envelope {
    pub fn parse(kind: Kind, fingerprint: &Digest, bytes: &[u8]) -> Result<Self> {
        Self::addressed(kind, bytes, &[*fingerprint]).map(|(_, envelope)| envelope)
    }

    fn addressed(kind: Kind, bytes: &[u8], fingerprints: &[Digest]) -> Result<(usize, Self)> {
        kind.check_ciphertext(bytes)?;
        let envelope = Self::from_bytes(bytes)?;
        let place = fingerprints.iter().position(|fingerprint| fingerprint.prefix() == envelope.hint);
        Ok((
            place.ok_or_else(|| Error::damaged("the ciphertext is for another key, or is damaged"))?,
            envelope,
        ))
    }

    pub fn open(mut self, w: &impl Encode, associated: &[u8]) -> Result<Vec<u8>> {
        self.apply_pad(w);
        let is_committed = COMMITMENT.hash(&(&self.body, associated)).0.ct_eq(&self.label.alpha.0);
        let value = self.body.get(32..).filter(|_| is_committed.into()).map(<[u8]>::to_vec);
        value.ok_or_else(|| {
            Error::damaged(
                "the ciphertext is damaged, is for someone else, or was made with other associated data",
            )
        })
    }

    fn apply_pad(&mut self, w: &impl Encode) {
        let key = Zeroizing::new(PAD_KEY.hash(&(w, &self.label)).0);
        apply_chacha20(&key, &[0; 12], &mut self.body);
    }
}

/// Which of the keys with these fingerprints a ciphertext is for.
pub fn addressee(kind: Kind, ciphertext: &[u8], fingerprints: &[Digest]) -> Result<usize> {
    Envelope::addressed(kind, ciphertext, fingerprints).map(|(place, _)| place)
}
