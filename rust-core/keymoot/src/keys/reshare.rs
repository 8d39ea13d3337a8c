//! Resharing: new shares of the same key, dealt from any `t` of the old ones.
//!
//! Each dealer `i` shares its own share `k_i` with a fresh polynomial `f_i`, and server `j` takes
//! `Σ λ_i f_i(j)`. A dealer's commitment to `f_i(0)` must equal its certified public share, so no dealer
//! can shift the key. A server needs no old share to receive a new one, which is how a lost share is
//! repaired and how a key moves to other servers or another threshold.
//! As in key generation, a dealer who tells servers different things leaves no certificate.

use super::dkg::certify;
use super::{Certificate, Host, KeyShare, PublicPart, Rounds, SecretPart, kind};
use crate::algebra::{Group, Secret};
use crate::cluster::Cluster;
use crate::hash::Domain;
use crate::identity::Identity;
use crate::order::{Action, Order};
use crate::random::Rng;
use crate::shamir::{Lagrange, Polynomial, ServerId, Sharing};
use crate::{Error, Fault, Result};

const TRANSCRIPT: Domain = Domain("reshare/v1/transcript");

/// Carries out an order to refresh a key, as one of the cluster's servers. `old` certifies the epoch that
/// the order starts from. Only a dealer needs `stored_share`, its share in that epoch.
pub async fn refresh(
    host: &mut impl Host,
    cluster: &Cluster,
    identity: &Identity,
    order: &Order,
    old: &Certificate,
    stored_share: &[u8],
    rng: &mut Rng,
) -> Result<Certificate> {
    refresh_by(host, cluster, identity, order, (old, stored_share), rng, async |public, secret, run| {
        kind::reshare(public, secret, run).await
    })
    .await
}

/// Checks the order, has `reshare` produce this server's new parts of the key, and certifies them.
pub(super) async fn refresh_by<H: Host>(
    host: &mut H,
    cluster: &Cluster,
    identity: &Identity,
    order: &Order,
    (old, stored_share): (&Certificate, &[u8]),
    rng: &mut Rng,
    reshare: impl AsyncFnOnce(
        &PublicPart,
        Option<&SecretPart>,
        &mut Resharing<'_, H>,
    ) -> Result<(PublicPart, SecretPart)>,
) -> Result<Certificate> {
    let Action::RefreshKey(refresh) = order.authorize(cluster)? else {
        return Err(Error::invalid("this order does not refresh a key"));
    };
    let (key, me, dealers) = (old.verify(cluster)?, cluster.id_of(identity)?, &refresh.dealers);
    let named = (&refresh.name, refresh.version, refresh.fingerprint, refresh.from);
    if (&key.id.name, key.id.version, key.id.fingerprint, key.epoch) != named {
        return Err(Error::invalid("the certificate is not of the key and epoch that the order names"));
    }
    if refresh.epoch <= refresh.from {
        return Err(Error::invalid("a refresh must lead to a higher epoch"));
    }
    if cluster.former().last().is_some_and(|roster| refresh.epoch < roster.until) {
        return Err(Error::invalid("this order is from before the servers changed: draft a new one"));
    }
    if dealers.len() < key.public.threshold() || !dealers.is_sorted_by(|a, b| a < b) {
        return Err(Error::invalid("a refresh needs as many dealers as the threshold, in rising order"));
    }
    dealers.iter().try_for_each(|&dealer| cluster.server(dealer).map(drop))?;
    let share =
        dealers.contains(&me).then(|| KeyShare::unlock(cluster, identity, stored_share)).transpose()?;
    if share.as_ref().is_some_and(|share| share.key.id != key.id || share.key.epoch != key.epoch) {
        return Err(Error::invalid("the stored share is of another key or epoch"));
    }

    let rounds = Rounds::among(cluster, me, host, TRANSCRIPT.hasher().and(&order.digest()));
    let mut resharing = Resharing { rounds, dealers, rng };
    let parts = reshare(&key.public, share.as_ref().map(|share| &share.secret), &mut resharing).await?;
    // A certificate lets the old shares be deleted, so this does not rest on the dealers' checks alone.
    if parts.0.public_key() != key.public.public_key() {
        return Err(Error::Aborted("the new shares are not of the same key".into()));
    }
    let Resharing { rounds, rng, .. } = resharing;
    certify(rounds, cluster, identity, (&refresh.name, refresh.version, refresh.epoch), parts, rng).await
}

/// One run, which moves each of a key's exponents in turn to the servers and threshold of `rounds`.
pub(crate) struct Resharing<'a, H> {
    pub(super) rounds: Rounds<'a, H>,
    pub(super) dealers: &'a [ServerId],
    pub(super) rng: &'a mut Rng,
}

impl<H: Host> Resharing<'_, H> {
    /// A new sharing of the exponent behind `old`. `share` is this server's old one, if it is a dealer.
    pub async fn exponent<G: Group>(
        &mut self,
        old: &Sharing<G>,
        share: Option<&Secret<G::Scalar>>,
    ) -> Result<(Sharing<G>, Secret<G::Scalar>)> {
        let (me, t) = (self.rounds.me, self.rounds.threshold);
        let f = share.map(|share| Polynomial::hiding(Secret::new(**share), t, self.rng));
        let ours = f.as_ref().map(|f| (f, f.commit::<G>()));
        let messages = self
            .rounds
            .exchange::<Option<(Sharing<G>, Secret<G::Scalar>)>, _>(|to| {
                ours.as_ref().map(|(f, sharing)| (sharing, f.share(to)))
            })
            .await?;

        let mut dealings = Vec::new();
        for (dealer, dealing) in messages.into_iter().filter(|(server, _)| self.dealers.contains(server)) {
            let fault = |reason| Err(Fault { server: dealer, reason }.into());
            let Some((sharing, share)) = dealing else { return fault("dealt nothing") };
            if sharing.threshold() != t {
                return fault("dealt a polynomial of the wrong degree");
            } else if sharing.public_key() != old.public_share(dealer) {
                return fault("dealt something other than its own share");
            } else if !sharing.vouches_for(me, &share) {
                return fault("dealt a share that is not on its polynomial");
            }
            self.rounds.transcript.absorb(&sharing);
            dealings.push((sharing, share));
        }

        let lagrange = Lagrange::<G::Scalar>::at_zero(self.dealers.iter().copied());
        let weighed = dealings.iter().zip(lagrange.coefficients()).map(|((sharing, share), lambda)| {
            (sharing.map(|commitment| commitment.pow(lambda)), Secret::new(**share * lambda))
        });
        Ok(weighed.reduce(|(a, x), (b, y)| (a.plus(&b), Secret::new(*x + *y))).expect("there are dealers"))
    }
}
