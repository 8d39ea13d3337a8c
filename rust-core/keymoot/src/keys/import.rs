//! Bringing in a key that exists already. Its owner is the dealer, which is the one time that a
//! process holds a whole key. The administrators' order names the public key, so the importer can
//! deal no other, and the run ends in a certificate like any other.

use ff::PrimeField;
use zeroize::Zeroizing;

use super::{Kind, PublicPart, SecretPart};
use crate::algebra::{Both, Group, Ristretto, Secret};
use crate::cluster::Cluster;
use crate::codec::{decode, encode};
use crate::oblivious::oprf::Mode;
use crate::order::KeyOrder;
use crate::random::Rng;
use crate::shamir::{Polynomial, ServerId, Sharing};
use crate::{Error, Result};

/// A key, split up for one cluster.
pub struct Import {
    /// In hexadecimal, for [`KeyOrder::imported`].
    pub public_key: String,
    /// What to send to each server, in the cluster's order. Each holds that server's share.
    pub dealings: Vec<Zeroizing<Vec<u8>>>,
}

impl Import {
    /// `secret` is 32 bytes: little-endian on ristretto255, as in RFC 9497, and big-endian for BLS.
    pub fn deal(
        cluster: &Cluster,
        kind: Kind,
        mode: Option<Mode>,
        secret: &[u8],
        rng: &mut Rng,
    ) -> Result<Self> {
        let mut repr = Zeroizing::new(
            <[u8; 32]>::try_from(secret).map_err(|_| Error::invalid("a key to import has 32 bytes"))?,
        );
        let mode = mode.unwrap_or_default();
        match kind {
            Kind::Oprf => split::<Ristretto>(
                cluster,
                &repr,
                |s| PublicPart::Oprf(mode, s.into()),
                SecretPart::Oprf,
                rng,
            ),
            Kind::Elgamal => split::<Ristretto>(
                cluster,
                &repr,
                |s| PublicPart::Elgamal(s.into()),
                SecretPart::Elgamal,
                rng,
            ),
            Kind::Bls => {
                repr.reverse();
                split::<Both>(cluster, &repr, |s| PublicPart::Bls(s.into()), SecretPart::Bls, rng)
            }
            _ => Err(Error::invalid(format!(
                "keys of kind {} are only generated, never imported",
                kind.name()
            ))),
        }
    }
}

fn split<G: Group>(
    cluster: &Cluster,
    repr: &[u8; 32],
    public: impl FnOnce(Sharing<G>) -> PublicPart,
    secret: impl Fn(Secret<G::Scalar>) -> SecretPart,
    rng: &mut Rng,
) -> Result<Import> {
    let key = G::Scalar::from_repr(*repr).into_option().filter(|key| !bool::from(ff::Field::is_zero(key)));
    let key = key.ok_or_else(|| {
        Error::invalid("the key is zero, or not below the group's order: check its byte order")
    })?;
    let f = Polynomial::hiding(Secret::new(key), cluster.threshold(), rng);
    let public = public(f.commit());
    let dealings =
        cluster.servers().iter().map(|server| Zeroizing::new(encode(&(&public, secret(f.share(server.id))))));
    Ok(Import { dealings: dealings.collect(), public_key: hex::encode(public.public_key()) })
}

/// A server's check of its dealing. That all got the same sharing shows when they sign.
pub(super) fn accept(
    order: &KeyOrder,
    threshold: usize,
    me: ServerId,
    dealing: &[u8],
) -> Result<(PublicPart, SecretPart)> {
    let (public, secret): (PublicPart, SecretPart) = decode("", dealing)
        .map_err(|_| Error::invalid("this order imports a key, so it needs that key too"))?;
    let is_ordered = Some(hex::encode(public.public_key())) == order.imported
        && public.kind() == order.kind
        && public.mode().unwrap_or_default() == order.mode.unwrap_or_default();
    if !is_ordered {
        return Err(Error::invalid("this is not the key that the administrators ordered to be imported"));
    }
    let is_on_polynomial = match (&public, &secret) {
        (PublicPart::Oprf(_, key), SecretPart::Oprf(share))
        | (PublicPart::Elgamal(key), SecretPart::Elgamal(share)) => key.sharing.vouches_for(me, share),
        (PublicPart::Bls(key), SecretPart::Bls(share)) => key.sharing.vouches_for(me, share),
        _ => false,
    };
    if !is_on_polynomial || public.threshold() != threshold {
        return Err(Error::invalid(
            "the importer's share does not fit its commitments and the cluster's threshold",
        ));
    }
    Ok((public, secret))
}
