//! Orders: the changes that need `m` of the `k` administrators' signatures.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::Result;
use crate::cluster::{Cluster, ClusterId, Endorsement};
use crate::codec::{Encode, check_version};
use crate::hash::{Digest, Domain};
use crate::identity::Identity;
use crate::keys::Kind;
use crate::oblivious::oprf::Mode;
use crate::shamir::ServerId;
use crate::text::Name;

const ORDER: Domain = Domain("order/v1");
const VERSION: u16 = 1;
/// The epochs that one administrator can spend on moving a key.
const MOVE_EPOCHS: u32 = 1 << 16;

/// An order and the signatures gathered so far. As JSON it is the file that administrators pass around.
#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct Order {
    pub version: u16,
    #[tsify(type = "string")]
    pub cluster: ClusterId,
    pub action: Action,
    #[borsh(skip)]
    pub signatures: Vec<Endorsement>,
}

#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    SetPolicy(PolicyOrder),
    CreateKey(KeyOrder),
    RefreshKey(RefreshOrder),
    SetKeyState(StateOrder),
}

#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct PolicyOrder {
    /// Servers refuse a policy whose number is not above that of the one they have.
    pub number: u32,
    pub text: String,
}

#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct KeyOrder {
    pub name: Name,
    pub kind: Kind,
    pub version: u32,
    /// Rises with every attempt. A server signs at most one outcome for each.
    pub epoch: u32,
    /// For an OPRF key.
    #[tsify(optional)]
    pub mode: Option<Mode>,
    /// The public key, in hexadecimal, if the key is to be imported and not generated.
    #[tsify(optional)]
    pub imported: Option<String>,
    /// For a joint key: which variant of its kind, such as a parameter set or a key size.
    #[tsify(optional)]
    #[borsh(serialize_with = "only_if_present")]
    pub parameters: Option<String>,
}

/// The last field of an order needs no mark for its absence.
fn only_if_present(field: &Option<String>, writer: &mut impl std::io::Write) -> std::io::Result<()> {
    field.iter().try_for_each(|text| Encode::serialize(text, writer))
}

/// New shares of one version of a key, for every server.
#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct RefreshOrder {
    pub name: Name,
    pub version: u32,
    #[tsify(type = "string")]
    pub fingerprint: Digest,
    /// The epoch of the shares that are dealt from.
    pub from: u32,
    pub epoch: u32,
    /// At least `t` servers that hold those shares, in rising order.
    pub dealers: Vec<ServerId>,
}

impl RefreshOrder {
    /// Whether it only takes a key from the former servers to the present ones, as the administrators
    /// resolved when they signed the description.
    fn is_move(&self, cluster: &Cluster) -> bool {
        cluster.former().last().is_some_and(|roster| {
            roster.covers(&self.fingerprint, self.from)
                && self.epoch.checked_sub(roster.until).is_some_and(|spent| spent < MOVE_EPOCHS)
        })
    }
}

#[derive(Clone, Encode, Serialize, Deserialize, Tsify)]
pub struct StateOrder {
    pub name: Name,
    pub version: u32,
    /// Rises with every change to this version's state, so that no order can be replayed.
    pub number: u32,
    pub state: KeyState,
}

#[derive(Clone, Copy, Encode, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum KeyState {
    Active,
    /// The servers keep their shares, and refuse to use them.
    Retired,
    Destroyed,
}

impl Order {
    pub fn new(cluster: &Cluster, action: Action) -> Self {
        Self { version: VERSION, cluster: cluster.id(), action, signatures: Vec::new() }
    }

    pub fn digest(&self) -> Digest {
        ORDER.hash(self)
    }

    pub fn sign(&mut self, cluster: &Cluster, administrator: &Identity) -> Result<()> {
        self.check_addressed_to(cluster)?;
        cluster.administrators().endorse(&self.digest(), administrator, &mut self.signatures)
    }

    /// The names of the administrators whose signatures are valid.
    pub fn signers(&self, cluster: &Cluster) -> Result<Vec<Name>> {
        self.check_addressed_to(cluster)?;
        let signers = cluster.administrators().signers(&self.digest(), &self.signatures);
        Ok(signers.into_iter().map(|signer| signer.name.clone()).collect())
    }

    /// The action, if enough of this cluster's administrators have signed for it. For a move, one is enough.
    pub fn authorize(&self, cluster: &Cluster) -> Result<&Action> {
        self.check_addressed_to(cluster)?;
        let administrators = cluster.administrators();
        let need = match &self.action {
            Action::RefreshKey(refresh) if refresh.is_move(cluster) => 1,
            _ => administrators.threshold,
        };
        administrators.check("the order", &self.digest(), &self.signatures, need)?;
        Ok(&self.action)
    }

    fn check_addressed_to(&self, cluster: &Cluster) -> Result<()> {
        check_version("the order", self.version, VERSION)?;
        cluster.check_owns("the order", self.cluster)
    }
}
