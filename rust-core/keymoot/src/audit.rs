//! The hash chain of a server's audit log, and its signed head.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::cluster::Cluster;
use crate::hash::{Digest, Domain};
use crate::identity::{Identity, Signature};
use crate::shamir::ServerId;
use crate::{Error, Result};

const START: Domain = Domain("audit/v1/start");
const LINK: Domain = Domain("audit/v1/link");
const HEAD: Domain = Domain("audit/v1/head");

/// The hash of an empty log.
pub fn start(cluster: &Cluster, server: ServerId) -> Digest {
    START.hash(&(cluster.id(), server))
}

/// The hash of a log after one more entry.
pub fn link(previous: &Digest, entry: &str) -> Digest {
    LINK.hash(&(previous, entry))
}

/// A server's word that its first `length` entries hash to `hash`.
#[derive(Clone, Serialize, Deserialize, Tsify)]
pub struct AuditHead {
    pub server: ServerId,
    pub length: u64,
    #[tsify(type = "string")]
    pub hash: Digest,
    #[tsify(type = "string")]
    pub signature: Signature,
}

impl AuditHead {
    pub fn sign(cluster: &Cluster, identity: &Identity, length: u64, hash: Digest) -> Result<Self> {
        let server = cluster.id_of(identity)?;
        let signature = identity.sign(&HEAD.hash(&(cluster.id(), server, length, hash)));
        Ok(Self { server, length, hash, signature })
    }

    pub fn verify(&self, cluster: &Cluster) -> Result<()> {
        let Self { server, length, hash, signature } = self;
        if cluster
            .server(*server)?
            .identity
            .signed(&HEAD.hash(&(cluster.id(), server, length, hash)), signature)
        {
            Ok(())
        } else {
            Err(Error::damaged(format!(
                "the head of the audit log does not carry server {server}'s signature"
            )))
        }
    }
}
