//! Joint keys: those whose servers compute together for each request.
//!
//! Their shares mean something only to their schemes, which are crates of their own so that no browser
//! downloads them. Orders, storage and certificates are the same as for any key.

use super::dkg::create_by;
use super::reshare::refresh_by;
use super::{Certificate, Host, KeyId, KeyShare, Kind, PublicPart, Rounds, SecretPart};
use crate::cluster::Cluster;
use crate::codec::{Decode, Encode};
use crate::identity::Identity;
use crate::order::{KeyOrder, Order};
use crate::random::Rng;
use crate::shamir::ServerId;
use crate::{Error, Result};

/// What the certificate says of a joint key.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub struct JointPublic {
    pub kind: Kind,
    pub threshold: u8,
    /// Which variant of its kind, as [`KeyOrder::parameters`] names it.
    pub parameters: String,
    /// Short, and the same in every epoch.
    pub public_key: Vec<u8>,
}

/// What one server stores of a joint key.
#[derive(Clone, Encode, Decode, zeroize::ZeroizeOnDrop)]
pub struct JointSecret {
    pub share: Vec<u8>,
    /// Public data that is too large for the certificate, which holds its hash.
    #[zeroize(skip)]
    pub attachment: Vec<u8>,
}

/// One server's parts of a joint key in one epoch.
pub type Parts = (JointPublic, JointSecret);

/// The epoch that a resharing starts from.
pub struct Old<'a> {
    pub public: &'a JointPublic,
    /// At least `public.threshold` of the servers, in rising order.
    pub dealers: &'a [ServerId],
    /// Only a dealer has it.
    pub secret: Option<&'a JointSecret>,
}

/// A stored share of a joint key, decrypted.
pub struct JointShare {
    pub id: KeyId,
    pub epoch: u32,
    pub server: ServerId,
    pub public: JointPublic,
    pub secret: JointSecret,
}

impl TryFrom<KeyShare> for JointShare {
    type Error = Error;

    fn try_from(KeyShare { key, server, secret }: KeyShare) -> Result<Self> {
        match (key.public.joint().cloned(), secret) {
            (Some(public), SecretPart::Joint(secret)) => {
                Ok(Self { id: key.id, epoch: key.epoch, server, public, secret })
            }
            _ => Err(key.wrong_kind()),
        }
    }
}

/// As [`super::create`], with a scheme's own way to `generate` or import the key.
pub async fn create<H: Host>(
    host: &mut H,
    cluster: &Cluster,
    identity: &Identity,
    order: &Order,
    rng: &mut Rng,
    generate: impl AsyncFnOnce(&KeyOrder, &mut Rounds<'_, H>, &mut Rng) -> Result<Parts>,
) -> Result<Certificate> {
    create_by(host, cluster, identity, order, rng, async |key, rounds, rng| {
        generate(key, rounds, rng).await.map(wrapped)
    })
    .await
}

/// As [`super::refresh`], with a scheme's own way to `reshare` the key.
pub async fn refresh<H: Host>(
    host: &mut H,
    cluster: &Cluster,
    identity: &Identity,
    order: &Order,
    old: (&Certificate, &[u8]),
    rng: &mut Rng,
    reshare: impl AsyncFnOnce(Old<'_>, &mut Rounds<'_, H>, &mut Rng) -> Result<Parts>,
) -> Result<Certificate> {
    refresh_by(host, cluster, identity, order, old, rng, async |public, secret, run| {
        let public = public.joint().ok_or_else(|| Error::invalid("this is not a joint key"))?;
        let secret = if let Some(SecretPart::Joint(secret)) = secret { Some(secret) } else { None };
        reshare(Old { public, dealers: run.dealers, secret }, &mut run.rounds, run.rng).await.map(wrapped)
    })
    .await
}

fn wrapped((public, secret): Parts) -> (PublicPart, SecretPart) {
    (PublicPart::Joint(public), SecretPart::Joint(secret))
}
