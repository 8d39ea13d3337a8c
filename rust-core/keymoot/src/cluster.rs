//! `cluster.json`: the public, numbered, signed description that everything else is checked against.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::codec::{Encode, Hex, check_version};
use crate::hash::{Digest, Domain};
use crate::identity::{Identity, PublicIdentity, Signature};
use crate::shamir::ServerId;
use crate::{Error, Result};

const DESCRIPTION: Domain = Domain("cluster/v1/description");
const SUCCESSOR: Domain = Domain("cluster/v1/successor");
const VERSION: u16 = 1;

pub type ClusterId = Hex<16>;

/// What `cluster.json` holds, not yet checked.
#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct ClusterDescription {
    pub version: u16,
    #[tsify(type = "string")]
    pub id: ClusterId,
    /// Rises with every change.
    pub number: u32,
    pub threshold: u8,
    pub servers: Vec<Member>,
    pub administrators: Administrators,
    /// The servers and threshold before each change, oldest first. Files keep the certificates that they signed.
    #[borsh(skip)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[tsify(optional)]
    pub former: Vec<Roster>,
    #[borsh(skip)]
    pub signatures: Vec<Endorsement>,
}

/// Servers whose time is over. Their identities may leak from old machines and backups, so the
/// administrators set down what their signatures are still good for.
#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct Roster {
    pub threshold: u8,
    pub servers: Vec<Member>,
    /// The fingerprints of the keys that existed at the change.
    #[tsify(type = "string[]")]
    pub keys: Vec<Digest>,
    /// Their epochs are below this, and every later refresh is at or above it. So a false epoch of a
    /// true key never outranks the one that the key has moved to.
    pub until: u32,
}

impl Roster {
    pub(crate) fn covers(&self, fingerprint: &Digest, epoch: u32) -> bool {
        epoch < self.until && self.keys.contains(fingerprint)
    }
}

#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct Member {
    pub id: ServerId,
    pub url: String,
    pub identity: PublicIdentity,
}

/// The `k` administrators, of whom `threshold` must sign a change.
#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct Administrators {
    pub threshold: u8,
    pub members: Vec<Administrator>,
}

#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct Administrator {
    pub name: crate::text::Name,
    pub identity: PublicIdentity,
}

/// One administrator's signature.
#[derive(Clone, Serialize, Deserialize, Tsify)]
pub struct Endorsement {
    pub administrator: PublicIdentity,
    #[tsify(type = "string")]
    pub signature: Signature,
}

impl Administrators {
    /// Adds `signer`'s endorsement of `digest`, in place of any that it gave before.
    pub(crate) fn endorse(
        &self,
        digest: &Digest,
        signer: &Identity,
        list: &mut Vec<Endorsement>,
    ) -> Result<()> {
        let administrator = *signer.public();
        if !self.members.iter().any(|member| member.identity == administrator) {
            return Err(Error::invalid("this identity is not one of the cluster's administrators"));
        }
        list.retain(|endorsement| endorsement.administrator != administrator);
        list.push(Endorsement { administrator, signature: signer.sign(digest) });
        Ok(())
    }

    /// The administrators who signed `digest`. Each counts once, and costs one verification.
    pub(crate) fn signers(&self, digest: &Digest, list: &[Endorsement]) -> Vec<&Administrator> {
        let signed = |member: &&Administrator| {
            let endorsement = list.iter().find(|endorsement| endorsement.administrator == member.identity);
            endorsement.is_some_and(|endorsement| member.identity.signed(digest, &endorsement.signature))
        };
        self.members.iter().filter(signed).collect()
    }

    pub(crate) fn check(
        &self,
        what: &'static str,
        digest: &Digest,
        list: &[Endorsement],
        need: u8,
    ) -> Result<()> {
        let (have, need) = (self.signers(digest, list).len(), need.into());
        if have < need { Err(Error::Unsigned { what, have, need }) } else { Ok(()) }
    }
}

impl ClusterDescription {
    pub fn sign(&mut self, administrator: &Identity) -> Result<()> {
        self.administrators.endorse(&self.digest(), administrator, &mut self.signatures)
    }

    fn digest(&self) -> Digest {
        let digest = DESCRIPTION.hash(self);
        if self.former.is_empty() { digest } else { SUCCESSOR.hash(&(digest, &self.former)) }
    }
}

/// A description that is well formed and carries its administrators' signatures.
#[derive(Clone)]
pub struct Cluster(ClusterDescription);

impl TryFrom<ClusterDescription> for Cluster {
    type Error = Error;

    fn try_from(description: ClusterDescription) -> Result<Self> {
        let ClusterDescription { version, threshold, servers, administrators, former, .. } = &description;
        check_version("the cluster description", *version, VERSION)?;
        let admins = &administrators.members;
        let problem = if !(2..=servers.len()).contains(&usize::from(*threshold)) {
            "the threshold must be at least 2, and at most the number of servers"
        } else if !servers.is_sorted_by(|a, b| a.id < b.id) {
            "the servers must be listed by rising id"
        } else if any_pair(servers, |a, b| a.identity.overlaps(&b.identity)) {
            "two servers share a key"
        } else if former.iter().any(|old| !(2..=old.servers.len()).contains(&usize::from(old.threshold))) {
            "a former threshold is out of range"
        } else if !former.is_sorted_by(|a, b| a.until < b.until) {
            "the former servers' epochs must rise"
        } else if former
            .iter()
            .flat_map(|old| &old.servers)
            .any(|old| servers.iter().any(|new| (old.id == new.id) != (old.identity == new.identity)))
        {
            // A share is a point at its server's id.
            "a server has another id than it had, or the id of a former server"
        } else if !(1..=admins.len()).contains(&usize::from(administrators.threshold)) {
            "the administrators' threshold must be at least 1, and at most their number"
        } else if any_pair(admins, |a, b| a.name == b.name || a.identity.overlaps(&b.identity)) {
            "two administrators share a name or a key"
        } else {
            let digest = description.digest();
            administrators
                .check("the cluster description", &digest, &description.signatures, administrators.threshold)
                .map_err(|short| Error::invalid(format!("{short}; any edit voids the signatures")))?;
            return Ok(Self(description));
        };
        Err(Error::invalid(format!("in the cluster description, {problem}")))
    }
}

fn any_pair<T>(items: &[T], clash: impl Fn(&T, &T) -> bool) -> bool {
    items.iter().enumerate().any(|(i, a)| items[..i].iter().any(|b| clash(a, b)))
}

impl Cluster {
    pub fn id(&self) -> ClusterId {
        self.0.id
    }

    pub fn threshold(&self) -> usize {
        self.0.threshold.into()
    }

    pub fn servers(&self) -> &[Member] {
        &self.0.servers
    }

    /// Oldest first.
    pub(crate) fn former(&self) -> &[Roster] {
        &self.0.former
    }

    pub fn description(&self) -> &ClusterDescription {
        &self.0
    }

    pub fn administrators(&self) -> &Administrators {
        &self.0.administrators
    }

    pub fn server(&self, id: ServerId) -> Result<&Member> {
        let member = self.servers().iter().find(|member| member.id == id);
        member.ok_or_else(|| Error::invalid(format!("the cluster has no server {id}")))
    }

    /// Which server `identity` is.
    pub fn id_of(&self, identity: &Identity) -> Result<ServerId> {
        let member = self.servers().iter().find(|member| member.identity == *identity.public());
        member
            .map(|member| member.id)
            .ok_or_else(|| Error::invalid("this identity is not one of the cluster's servers"))
    }

    pub(crate) fn check_owns(&self, what: &'static str, claimed: ClusterId) -> Result<()> {
        if claimed == self.id() { Ok(()) } else { Err(Error::WrongCluster(what)) }
    }
}
