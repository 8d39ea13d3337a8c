//! A distributed PRF with proofs: the servers raise hashed, public inputs to their shared key.
//!
//! This is the function of Naor, Pinkas and Reingold in its strong form, as in Fig. 15 of the ATSE
//! paper, and it serves FTKD's three modes and DiSE. It departs from the figure twice. The client
//! computes each base `w` itself, where the figure takes the server's word for it. And one proof
//! covers a whole request, on a product under 128-bit coefficients that hash every output.

use ff::Field;

use crate::Result;
use crate::algebra::{Exponent, Group};
use crate::codec::{Decode, Encode};
use crate::committee::{Committee, Setting};
use crate::exchange::{Answers, Protocol};
use crate::hash::{Domain, Hasher};
use crate::holder::HolderKey;
use crate::keys::Key;
use crate::proof::{Equation, Proof};
use crate::random::Rng;
use crate::request::{Query, Request};
use crate::shamir::{ServerId, Sharing};

const COEFFICIENT: Domain = Domain("dprf/v1/coefficient");

/// The bases `w_j`, which need not each be computed.
pub(crate) trait Bases<G: Group> {
    fn count(&self) -> usize;
    /// Each `w_j^k`, in constant time.
    fn powers(&self, k: &G::Scalar) -> Vec<G>;
    /// `∏ w_j^(c_j)`.
    fn vartime_product(&self, c: &[G::Scalar]) -> G;
}

impl<G: Group> Bases<G> for Vec<G> {
    fn count(&self) -> usize {
        self.len()
    }

    fn powers(&self, k: &G::Scalar) -> Vec<G> {
        self.iter().map(|base| base.pow(k)).collect()
    }

    fn vartime_product(&self, c: &[G::Scalar]) -> G {
        G::vartime_product(self, c)
    }
}

/// Coefficients that turn `count` equations into one. `context` must have absorbed all their outputs.
pub(crate) fn coefficients<S: Exponent>(context: &Hasher, count: usize) -> Vec<S> {
    let outputs = context.clone().finish();
    let coefficient =
        |j: u32| if j == 0 { <S as Field>::ONE } else { S::short(COEFFICIENT.hasher().and(&(outputs, j))) };
    (0..count as u32).map(coefficient).collect()
}

/// One server's powers, and its proof that they are all to the exponent behind its public share.
#[derive(Encode, Decode)]
pub struct Answer<G: Group> {
    pub(crate) powers: Vec<G>,
    #[borsh(bound(serialize = "", deserialize = ""))]
    proof: Proof<G::Scalar, 1>,
}

/// One server's place in a request. The key's commitments are in `K`, a group of the same order.
pub(crate) struct Seat<'a, K> {
    pub sharing: &'a Sharing<K>,
    pub committee: &'a Committee,
    pub server: ServerId,
    pub context: Hasher,
}

impl<K: Group> Seat<'_, K> {
    pub fn answer<G: Group<Scalar = K::Scalar>>(
        self,
        bases: &dyn Bases<G>,
        share: &K::Scalar,
        rng: &mut Rng,
    ) -> Answer<G> {
        let k = self.committee.weigh(self.server, share);
        self.prove(bases, bases.powers(&k), &k, rng)
    }

    pub fn prove<G: Group<Scalar = K::Scalar>>(
        self,
        bases: &dyn Bases<G>,
        powers: Vec<G>,
        k: &K::Scalar,
        rng: &mut Rng,
    ) -> Answer<G> {
        let (is_share, context) = (self.is_share(), self.context.and(&powers));
        let base = bases.vartime_product(&coefficients(&context, bases.count()));
        Answer {
            proof: Proof::prove(context, &[&is_share, &Equation::power(base.pow(k), base, 0)], [k], rng),
            powers,
        }
    }

    #[must_use]
    pub fn check<G: Group<Scalar = K::Scalar>>(
        self,
        bases: &dyn Bases<G>,
        Answer { powers, proof }: &Answer<G>,
    ) -> bool {
        let (is_share, context) = (self.is_share(), self.context.and(powers));
        let c = coefficients(&context, bases.count());
        powers.len() == c.len()
            && proof.verifies(
                context,
                &[&is_share, &Equation::power(G::vartime_product(powers, &c), bases.vartime_product(&c), 0)],
            )
    }

    fn is_share(&self) -> Equation<K, 1> {
        Equation::power(self.committee.public_share(self.server, self.sharing), K::generator(), 0)
    }
}

/// One request for `w_j^K` in `G`, under a key committed to in `K`, whose result is turned into a `T`.
pub struct Derivation<G: Group, K, T> {
    pub(crate) setting: Setting,
    pub(crate) sharing: fn(&Key) -> Result<&Sharing<K>>,
    pub(crate) query: Query,
    pub(crate) holder: Option<HolderKey>,
    pub(crate) bases: Box<dyn Bases<G>>,
    pub(crate) finalize: Box<dyn FnOnce(Vec<G>) -> T>,
}

impl<G: Group, K: Group<Scalar = G::Scalar>, T> Protocol for Derivation<G, K, T> {
    type Answer = Answer<G>;
    type Combined = Vec<G>;
    type Output = T;

    fn request(&self) -> Request {
        Request::new(&self.setting.key, self.query.clone())
    }

    fn holder(&self) -> Option<&HolderKey> {
        self.holder.as_ref()
    }

    fn check(&self, server: ServerId, answer: &Answer<G>, context: Hasher) -> bool {
        let Setting { key, committee } = &self.setting;
        (self.sharing)(key)
            .is_ok_and(|sharing| Seat { sharing, committee, server, context }.check(&*self.bases, answer))
    }

    fn combine(&self, answers: &Answers<Answer<G>>) -> Result<Vec<G>, Vec<ServerId>> {
        Ok(self.setting.committee.combine(answers, |answer| &answer.powers))
    }

    fn finish(self, powers: Vec<G>) -> Result<T> {
        Ok((self.finalize)(powers))
    }
}
