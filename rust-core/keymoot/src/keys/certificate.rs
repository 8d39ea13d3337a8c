//! A key's public data, and the signatures without which nobody believes it.

use serde::Serialize;
use tsify::Tsify;

use super::{Kind, PublicPart};
use crate::cluster::{Cluster, ClusterId};
use crate::codec::{Decode, Encode, Versioned, decode};
use crate::hash::{Digest, Domain};
use crate::identity::Signature;
use crate::oblivious::oprf::Mode;
use crate::text::Name;
use crate::{Error, Result};

const FINGERPRINT: Domain = Domain("key/v1/fingerprint");
const OUTCOME: Domain = Domain("key/v1/outcome");

/// Names one version of one key, in any epoch.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode, Serialize, Tsify)]
pub struct KeyId {
    pub name: Name,
    pub version: u32,
    /// The hash of the cluster, name, version, kind and public key.
    #[tsify(type = "string")]
    pub fingerprint: Digest,
}

/// What a run of key generation came to: the statement that every server signs.
#[derive(Clone, Encode, Decode)]
pub(super) struct Outcome {
    pub cluster: ClusterId,
    pub name: Name,
    pub version: u32,
    pub epoch: u32,
    /// The hash of the order and of everything that was broadcast.
    pub transcript: Digest,
    /// An encoded [`PublicPart`]. Its points are decoded only once the signatures hold.
    pub public: Vec<u8>,
}

impl Outcome {
    pub fn digest(&self) -> Digest {
        OUTCOME.hash(self)
    }
}

/// An outcome with the signatures of all `n` servers, each given after its share was safely stored.
/// Anyone may relay one.
#[derive(Clone, Encode, Decode)]
pub struct Certificate {
    pub(super) outcome: Outcome,
    pub(super) signatures: Vec<Signature>,
}

impl Versioned for Certificate {
    const NAME: &'static str = "the key's certificate";
    const VERSION: u16 = 1;
}

impl Certificate {
    pub fn verify(&self, cluster: &Cluster) -> Result<Key> {
        cluster.check_owns("the key", self.outcome.cluster)?;
        let digest = self.outcome.digest();
        let mut refusal = Error::damaged("the key's certificate is damaged: not every server has signed it");
        for former in std::iter::once(None).chain(cluster.former().iter().map(Some)) {
            let (threshold, servers) = match former {
                Some(roster) => (roster.threshold.into(), roster.servers.as_slice()),
                None => (cluster.threshold(), cluster.servers()),
            };
            let signed_by_all = self.signatures.len() == servers.len()
                && servers
                    .iter()
                    .zip(&self.signatures)
                    .all(|(server, given)| server.identity.signed(&digest, given));
            if !signed_by_all {
                continue;
            }
            let key = Key::new(&self.outcome)?;
            refusal = if key.threshold() != threshold {
                // Too few shares would combine into noise, and a file sealed with that could never be read.
                Error::invalid("the key was shared with another threshold than the cluster description gives")
            } else if former.is_some_and(|roster| !roster.covers(&key.id.fingerprint, key.epoch)) {
                Error::damaged("the key's certificate is by former servers, and not of their time")
            } else {
                return Ok(Key { former: former.is_some(), ..key });
            };
        }
        Err(refusal)
    }
}

/// The public data of a key in one epoch, from a verified certificate or a server's own store.
pub struct Key {
    pub(crate) cluster: ClusterId,
    pub(crate) id: KeyId,
    pub(crate) epoch: u32,
    pub(crate) public: PublicPart,
    former: bool,
}

/// A key as a report shows it.
#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct KeyInfo {
    pub name: Name,
    pub kind: Kind,
    pub version: u32,
    pub epoch: u32,
    /// Of an OPRF key.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// Of a joint key: which variant of its kind.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<String>,
    /// In hexadecimal.
    pub fingerprint: String,
    /// In hexadecimal.
    pub public_key: String,
}

impl Key {
    pub(super) fn new(outcome: &Outcome) -> Result<Self> {
        let Outcome { cluster, name, version, epoch, .. } = outcome.clone();
        let public: PublicPart = decode("the public key", &outcome.public)?;
        let fingerprint = FINGERPRINT.hash(&(cluster, &name, version, public.kind(), public.public_key()));
        Ok(Self { cluster, id: KeyId { name, version, fingerprint }, epoch, public, former: false })
    }

    pub fn threshold(&self) -> usize {
        self.public.threshold()
    }

    /// Whether its certificate dates from before a change of the servers or the threshold.
    pub fn is_former(&self) -> bool {
        self.former
    }

    pub fn info(&self) -> KeyInfo {
        KeyInfo {
            name: self.id.name.clone(),
            kind: self.public.kind(),
            version: self.id.version,
            epoch: self.epoch,
            mode: self.public.mode(),
            parameters: self.public.joint().map(|key| key.parameters.clone()),
            fingerprint: self.id.fingerprint.to_string(),
            public_key: hex::encode(self.public.public_key()),
        }
    }

    /// The error for an operation of another kind of key.
    pub(crate) fn wrong_kind(&self) -> Error {
        Error::WrongKind { name: self.id.name.to_string(), kind: self.public.kind().name() }
    }
}
