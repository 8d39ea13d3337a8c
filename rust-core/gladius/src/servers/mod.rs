//! The key servers' side. No server ever holds more than its share of `R_1`.

mod decapsulate;
mod generate;
mod reshare;

use keymoot::codec::encode;
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::random::Rng;
use keymoot::request::{Operation, Usage};
use keymoot::shamir::ServerId;
use keymoot::{Error, Result};
use keymoot_joint::{JointPublic, JointSecret, Old, Parts, Peers, Scheme};

use crate::matrix::Matrix;
use crate::mpc::pool::Pool;
use crate::mpc::{Committee, Engine, MAX_THRESHOLD};
use crate::query::Query;
use crate::vector::Vector;
use crate::{CertifiedKey, ParameterSet, PublicKey};

/// How many decryptions a full pool covers.
const POOL_SIZE: usize = 16;

/// How many coefficients of a matrix go through the engine between verifications, which bounds its memory.
const BATCH: usize = 1 << 16;

/// One member's state while it sits with `2t - 2` others.
pub struct Gladius {
    key: PublicKey,
    r_1: Matrix,
    committee: Committee,
    pool: Pool,
}

impl Scheme for Gladius {
    type Query = Query;

    fn usage(kind: Kind, query: &Query) -> Result<Usage> {
        if kind != Kind::Gladius {
            return Err(Error::invalid("this request is for a gladius key"));
        }
        let mut usage = Usage::new(Operation::Unwrap, query.capsules.len());
        usage.address = Some(query.address.clone());
        Ok(usage)
    }

    fn members(threshold: usize) -> usize {
        2 * threshold - 1
    }

    async fn generate(
        order: &KeyOrder,
        t: usize,
        _: &[u8],
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Parts> {
        if order.imported.is_some() {
            return Err(Error::invalid("a gladius key cannot be imported"));
        }
        let set = order.parameters.as_deref().map_or(Ok(ParameterSet::default()), str::parse)?;
        Ok(generate::generate(set, t, peers, rng).await?.into_parts(t))
    }

    async fn reshare(old: Old<'_>, t: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Parts> {
        let key = CertifiedKey::parse(&old.public.public_key)?;
        let ours = old.secret.map(|secret| KeyShare::parse(old.public, secret)).transpose()?;
        Ok(reshare::reshare(key, old.dealers, ours, t, peers, rng).await?.into_parts(t))
    }

    async fn open(
        public: &JointPublic,
        secret: &JointSecret,
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Self> {
        let KeyShare { key, attachment, r_1 } = KeyShare::parse(public, secret)?;
        Ok(Self {
            committee: Committee::meet(key.set, peers, rng).await?,
            key: PublicKey::new(key, &attachment)?,
            r_1: Matrix::new(key.set, r_1),
            pool: Pool::default(),
        })
    }

    fn is_hungry(&self) -> bool {
        self.stocked() < POOL_SIZE
    }

    async fn fill(&mut self, peers: &mut Peers<'_>, _: &mut Rng) -> Result<()> {
        self.stock(self.stocked() + 1, peers).await
    }

    async fn serve(&mut self, query: Query, _: &[u8], peers: &mut Peers<'_>, _: &mut Rng) -> Result<Vec<u8>> {
        Ok(encode(&*self.decapsulate(&query, peers).await?))
    }
}

impl Gladius {
    /// How many decryptions the pool covers.
    fn stocked(&self) -> usize {
        (1..).take_while(|&count| self.pool.covers(decapsulate::needs(self.key.certified.set, count))).count()
    }

    async fn stock(&mut self, decryptions: usize, peers: &mut Peers<'_>) -> Result<()> {
        let mut engine = Engine::new(&mut self.committee, peers);
        // A few at a time, which bounds the memory that the log of products takes.
        for count in (4..decryptions).step_by(4).chain([decryptions]) {
            self.pool.top_up(&mut engine, decapsulate::needs(self.key.certified.set, count)).await?;
        }
        Ok(())
    }
}

/// What one server stores.
pub(crate) struct KeyShare {
    pub key: CertifiedKey,
    /// `A_2`, encoded.
    pub attachment: Vec<u8>,
    pub r_1: Vector,
}

impl KeyShare {
    pub fn parse(public: &JointPublic, secret: &JointSecret) -> Result<Self> {
        let key = CertifiedKey::parse(&public.public_key)?;
        let r_1 = key.set.field.decode(&secret.share, key.set.matrix_len());
        let r_1 = r_1.ok_or_else(|| Error::damaged("the share is damaged"))?;
        Ok(Self { key, attachment: secret.attachment.clone(), r_1 })
    }

    pub fn into_parts(self, t: usize) -> Parts {
        let Self { key, attachment, r_1 } = self;
        let (parameters, public_key) = (key.set.name.into(), encode(&key));
        let public = JointPublic { kind: Kind::Gladius, threshold: t as u8, parameters, public_key };
        (public, JointSecret { share: key.set.field.encode(&r_1), attachment })
    }
}

/// Whether `n` servers can hold a key at threshold `t`.
pub fn check_cluster(t: usize, n: usize) -> Result<()> {
    Error::check_limit("the threshold of a gladius key", t, MAX_THRESHOLD)?;
    let needed = Gladius::members(t);
    if n < needed {
        return Err(Error::invalid(format!(
            "a gladius key needs 2t - 1 = {needed} servers at a threshold of {t}, not {n}"
        )));
    }
    Ok(())
}

/// The servers that compute when a key is made or reshared.
fn committee_of(peers: &Peers, t: usize) -> Result<Vec<ServerId>> {
    check_cluster(t, peers.members().len())?;
    Ok(peers.members()[..Gladius::members(t)].to_vec())
}

/// Shares of `A_1 · R_1 + ℓ·I`, which is `A_2` but for the noise `R_2`.
fn noiseless(set: ParameterSet, a_1: &[u32], r_1: &Vector) -> Vector {
    let r_1 = Matrix::new(set, r_1.clone());
    let row = |(i, a_1)| {
        let (mut row, diagonal) = (r_1.multiply(a_1), i * set.degree);
        row[diagonal] = set.field.add(row[diagonal], set.ell());
        row
    };
    Vector::concat(&Vec::from_iter(a_1.chunks(set.dimension()).enumerate().map(row)))
}
