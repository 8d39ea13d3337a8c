//! Distributed key generation: every server deals a secret, and the key is their sum.
//!
//! This is Pedersen's protocol (Eurocrypt 1991) with its commitment round, so that no dealing can
//! depend on another, and a proof that each dealer knows its secret. It needs all `n` servers and
//! aborts on any fault. It needs no broadcast channel: a dealer who tells servers different things
//! leaves them signing different transcripts, and no certificate forms.

use super::certificate::Outcome;
use super::{Certificate, Host, Key, KeyShare, PublicPart, Rounds, SecretPart, import, kind};
use crate::algebra::{Group, Secret};
use crate::cluster::Cluster;
use crate::codec::{Decode, Encode, encode};
use crate::hash::{Digest, Domain};
use crate::identity::{Identity, Signature};
use crate::order::{Action, KeyOrder, Order};
use crate::proof::{Equation, Proof};
use crate::random::Rng;
use crate::shamir::{Polynomial, ServerId, Sharing};
use crate::text::Name;
use crate::{Error, Fault, Result};

const TRANSCRIPT: Domain = Domain("dkg/v1/transcript");
const PROMISE: Domain = Domain("dkg/v1/promise");
const KNOWLEDGE: Domain = Domain("dkg/v1/knowledge");

/// Carries out an order to create a key, as one of the cluster's servers. `dealing` is this server's
/// from [`super::Import`] if the order imports a key, and is otherwise ignored.
pub async fn create(
    host: &mut impl Host,
    cluster: &Cluster,
    identity: &Identity,
    order: &Order,
    dealing: &[u8],
    rng: &mut Rng,
) -> Result<Certificate> {
    create_by(host, cluster, identity, order, rng, async |key, rounds, rng| {
        if key.parameters.is_some() {
            return Err(Error::invalid(format!("a key of kind {} has no parameters", key.kind.name())));
        }
        match key.imported {
            Some(_) => import::accept(key, rounds.threshold, rounds.me, dealing),
            None => kind::generate(key, rounds, rng).await,
        }
    })
    .await
}

/// Checks the order, has `make` produce this server's parts of the key, and certifies them.
pub(super) async fn create_by<H: Host>(
    host: &mut H,
    cluster: &Cluster,
    identity: &Identity,
    order: &Order,
    rng: &mut Rng,
    make: impl AsyncFnOnce(&KeyOrder, &mut Rounds<'_, H>, &mut Rng) -> Result<(PublicPart, SecretPart)>,
) -> Result<Certificate> {
    let Action::CreateKey(key) = order.authorize(cluster)? else {
        return Err(Error::invalid("this order does not create a key"));
    };
    let transcript = TRANSCRIPT.hasher().and(&order.digest());
    let mut rounds = Rounds::among(cluster, cluster.id_of(identity)?, host, transcript);
    let parts = make(key, &mut rounds, rng).await?;
    certify(rounds, cluster, identity, (&key.name, key.version, key.epoch), parts, rng).await
}

/// The part of a dealing that every server gets.
#[derive(Encode, Decode)]
pub(super) struct Dealing<G: Group> {
    pub sharing: Sharing<G>,
    #[borsh(bound(serialize = "", deserialize = ""))]
    pub knowledge: Proof<G::Scalar, 1>,
}

impl<G: Group> Dealing<G> {
    pub fn new(f: &Polynomial<G::Scalar>, run: Digest, dealer: ServerId, rng: &mut Rng) -> Self {
        let sharing = f.commit::<G>();
        let statement = Equation::power(sharing.public_key(), G::generator(), 0);
        let knowledge =
            Proof::prove(KNOWLEDGE.hasher().and(&(run, dealer)), &[&statement], [f.secret()], rng);
        Self { sharing, knowledge }
    }

    pub fn promise(&self, run: Digest, dealer: ServerId) -> Digest {
        PROMISE.hash(&(run, dealer, self))
    }

    fn is_proved(&self, run: Digest, dealer: ServerId) -> bool {
        let statement = Equation::power(self.sharing.public_key(), G::generator(), 0);
        self.knowledge.verifies(KNOWLEDGE.hasher().and(&(run, dealer)), &[&statement])
    }
}

/// Shares one fresh random exponent among the servers, with commitments in `G`.
pub(crate) async fn share_random<G: Group>(
    rounds: &mut Rounds<'_, impl Host>,
    rng: &mut Rng,
) -> Result<(Sharing<G>, Secret<G::Scalar>)> {
    let (run, me, t) = (rounds.transcript.clone().finish(), rounds.me, rounds.threshold);
    let f = Polynomial::hiding(Secret::random(rng), t, rng);
    let ours = Dealing::<G>::new(&f, run, me, rng);

    // Round 1: promise a dealing. The checks below blame a dealer only if all began from the same transcript.
    let promise = ours.promise(run, me);
    let promises: Vec<(_, (Digest, Digest))> = rounds.exchange(|_| (run, promise)).await?;
    if promises.iter().any(|(_, (theirs, _))| *theirs != run) {
        return Err(Error::Aborted("the servers disagree on what was said earlier in this run".into()));
    }

    // Round 2: reveal it, with each server's share.
    let dealings = rounds.exchange::<(Dealing<G>, Secret<G::Scalar>), _>(|to| (&ours, f.share(to))).await?;
    for (&(dealer, (_, promise)), (_, (dealing, share))) in promises.iter().zip(&dealings) {
        let reason = if dealing.promise(run, dealer) != promise {
            "revealed a dealing other than the one it had promised"
        } else if dealing.sharing.threshold() != t {
            "dealt a polynomial of the wrong degree"
        } else if !dealing.is_proved(run, dealer) {
            "did not prove that it knows the secret it dealt"
        } else if !dealing.sharing.vouches_for(me, share) {
            "dealt a share that is not on its polynomial"
        } else {
            continue;
        };
        return Err(Fault { server: dealer, reason }.into());
    }
    rounds.transcript.absorb(&promises);

    let parts = dealings.into_iter().map(|(_, (dealing, share))| (dealing.sharing, share));
    Ok(parts.reduce(|(a, x), (b, y)| (a.plus(&b), Secret::new(*x + *y))).expect("a cluster has servers"))
}

/// How every run ends: store the share, only then sign, and gather everyone's signature.
pub(super) async fn certify(
    mut rounds: Rounds<'_, impl Host>,
    cluster: &Cluster,
    identity: &Identity,
    (name, version, epoch): (&Name, u32, u32),
    (public, secret): (PublicPart, SecretPart),
    rng: &mut Rng,
) -> Result<Certificate> {
    let outcome = Outcome {
        cluster: cluster.id(),
        name: name.clone(),
        version,
        epoch,
        transcript: rounds.transcript.clone().finish(),
        public: encode(&public),
    };
    rounds
        .host
        .persist(&Key::new(&outcome)?.info(), &KeyShare::lock(&outcome, &secret, identity, rng))
        .await?;

    let digest = outcome.digest();
    let ours = identity.sign(&digest);
    let signatures: Vec<(_, Signature)> = rounds.exchange(|_| ours).await?;
    for (server, signature) in &signatures {
        if !cluster.server(*server)?.identity.signed(&digest, signature) {
            // That server may be honest, and have been told something else by a third.
            return Err(Error::Aborted(format!(
                "server {server} signed another outcome: it cheated, or a dealer told the servers different things"
            )));
        }
    }
    Ok(Certificate { outcome, signatures: signatures.into_iter().map(|(_, signature)| signature).collect() })
}
