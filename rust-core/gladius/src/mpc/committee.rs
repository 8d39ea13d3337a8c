//! The keys that `2t - 1` servers agree on when they meet, and the two things that the keys are for.

use std::iter::once;

use keymoot::Result;
use keymoot::hash::{Digest, Domain};
use keymoot::random::{self, Rng};
use keymoot::shamir::ServerId;
use keymoot_joint::Peers;
use keymoot_kernels::apply_chacha20;
use zeroize::Zeroizing;

use super::coin::Coins;
use super::{cheated, receive, send};
use crate::ParameterSet;
use crate::field::Field;
use crate::shamir::{Interpolation, point};
use crate::vector::Vector;

const SET_KEY: Domain = Domain("gladius/v1/set-key");
const PAIR_KEY: Domain = Domain("gladius/v1/pair-key");
const COMMON_KEYS: Domain = Domain("gladius/v1/common-keys");

/// A random sharing costs each member `C(2t - 2, t - 1)` draws: 2, 6, 20, 70.
pub const MAX_THRESHOLD: usize = 5;

/// A stream of field elements. Those who share a key draw from it in step.
pub struct Prf {
    key: Zeroizing<[u8; 32]>,
    calls: u64,
}

impl Prf {
    pub fn new(key: [u8; 32]) -> Self {
        Self { key: Zeroizing::new(key), calls: 0 }
    }

    pub fn elements(&mut self, field: Field, count: usize) -> Vector {
        field.sample(count, |bytes| {
            let mut nonce = [0; 12];
            nonce[..8].copy_from_slice(&self.calls.to_le_bytes());
            self.calls += 1;
            bytes.fill(0);
            apply_chacha20(&self.key, &nonce, bytes);
        })
    }
}

/// One member's view. Nothing in it is ever stored, so a restart cannot repeat a mask.
pub struct Committee {
    pub(super) set: ParameterSet,
    pub(super) threshold: usize,
    pub(super) coins: Coins,
    /// A key for each set of `t` members that includes this one, and its weight in this member's share.
    set_keys: Vec<Prf>,
    set_weights: Vector,
    /// This member's sub-shares for the `t - 1` members after it, and theirs for it from those before it.
    drawn_for: Vec<Prf>,
    drawn_from: Vec<Prf>,
    /// How the sub-share of each other member follows from a product and the drawn ones.
    sent_to: Vec<(ServerId, Vector)>,
    kept: Vector,
    senders: Vec<ServerId>,
}

impl Committee {
    /// Four rounds.
    pub async fn meet(set: ParameterSet, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Self> {
        let (field, me, members) = (set.field, peers.me(), peers.members().to_vec());
        let t = members.len().div_ceil(2);
        let place = members.iter().position(|&member| member == me).expect("this server is a member");
        let (set_keys, set_weights) = agree_on_set_keys(field, peers, rng).await?;

        let secret = Zeroizing::new(random::bytes::<32>(rng));
        let key_for = |other: ServerId| PAIR_KEY.hash(&(&*secret, other)).0;
        let theirs: Vec<(_, Secret)> = peers.exchange(key_for).await?;
        let ring = |step: usize| (place + step) % members.len();
        let (near, far) = (Vec::from_iter((1..t).map(ring)), Vec::from_iter((t..members.len()).map(ring)));

        // The polynomial that reshares a product is fixed by its value at zero and those that are drawn.
        let polynomial =
            Interpolation::through(field, once(0).chain(near.iter().map(|&i| point(members[i]))));
        let lambda = Interpolation::among(field, &members).weights(0)[place];
        let weights_for = |member| {
            let mut weights = polynomial.weights(point(member));
            weights[0] = field.mul(weights[0], lambda);
            weights
        };
        Ok(Self {
            set,
            threshold: t,
            coins: Coins::promise(peers, rng).await?,
            set_keys,
            set_weights,
            drawn_for: near.iter().map(|&i| Prf::new(key_for(members[i]))).collect(),
            drawn_from: far.iter().map(|&i| Prf::new(theirs[i].1.0)).collect(),
            sent_to: far.iter().map(|&i| (members[i], weights_for(members[i]))).collect(),
            kept: Vector::concat(&[&weights_for(me)[..], &vec![1; 2 * (t - 1)]]),
            senders: near.iter().map(|&i| members[i]).collect(),
        })
    }

    /// Pseudorandom secret sharing (Cramer, Damgård and Ishai, 2005).
    pub(super) fn random(&mut self, count: usize) -> Vector {
        let field = self.set.field;
        let draws = Vec::from_iter(self.set_keys.iter_mut().map(|key| key.elements(field, count)));
        field.combine(&self.set_weights, &draws)
    }

    /// Takes shares of degree `2t - 2` to degree `t - 1`: each member reshares its own, and all add up.
    /// Half of the sub-shares are drawn from pairwise keys, so a member sends `t - 1` messages.
    pub(super) async fn reduce_degree(&mut self, peers: &mut Peers<'_>, products: Vector) -> Result<Vector> {
        let (field, count) = (self.set.field, products.len());
        let mut terms = vec![products];
        #[cfg(test)]
        crate::tests::cheat_if_told_to(peers.me(), field, &mut terms[0]);
        terms.extend(self.drawn_for.iter_mut().map(|key| key.elements(field, count)));
        for (member, weights) in &self.sent_to {
            send(peers, field, *member, &field.combine(weights, &terms)).await?;
        }
        terms.extend(self.drawn_from.iter_mut().map(|key| key.elements(field, count)));
        for &member in &self.senders {
            terms.push(receive(peers, field, member, count).await?);
        }
        Ok(field.combine(&self.kept, &terms))
    }
}

#[derive(borsh::BorshDeserialize, zeroize::ZeroizeOnDrop)]
struct Secret([u8; 32]);

/// The first member of each set of `t` picks its key, so the key of an honest set is honestly picked.
/// A cheater could give a set's members different keys, so each pair compares the keys that both hold.
async fn agree_on_set_keys(field: Field, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<(Vec<Prf>, Vector)> {
    let (me, members, run) = (peers.me(), peers.members().to_vec(), peers.run());
    let holders =
        |set: u32| members.iter().enumerate().filter(move |(i, _)| set >> i & 1 == 1).map(|(_, id)| *id);
    let holds = |member, set| holders(set).any(|holder| holder == member);
    let is_ours = |&set: &u32| set.count_ones() as usize == members.len().div_ceil(2) && holds(me, set);
    let sets = Vec::from_iter((0..1 << members.len()).filter(is_ours));
    let picker = |set| holders(set).next();

    let secret = Zeroizing::new(random::bytes::<32>(rng));
    let picked_for = |member| {
        let sets = sets.iter().filter(|&&set| picker(set) == Some(me) && holds(member, set));
        Vec::from_iter(sets.map(|set| SET_KEY.hash(&(&*secret, set)).0))
    };
    let received: Vec<(_, Vec<Secret>)> = peers.exchange(picked_for).await?;
    let mut received = Vec::from_iter(received.iter().map(|(from, keys)| (*from, keys.iter())));
    let next_key = |&set: &u32| {
        let (_, keys) = received.iter_mut().find(|(from, _)| Some(*from) == picker(set))?;
        keys.next().map(|key| Prf::new(key.0))
    };
    let keys: Vec<_> =
        sets.iter().map(next_key).collect::<Option<_>>().ok_or_else(|| cheated("a key is missing"))?;

    let common_with = |member| {
        let common = std::iter::zip(&sets, &keys).filter(|(set, _)| holds(member, **set));
        common.fold(COMMON_KEYS.hasher().and(&run), |hasher, (_, key)| hasher.and(&*key.key)).finish()
    };
    let theirs: Vec<(_, Digest)> = peers.exchange(common_with).await?;
    if theirs.iter().any(|&(member, digest)| digest != common_with(member)) {
        return Err(cheated("two servers were given different keys"));
    }

    // A set's polynomial is 1 at zero, and 0 at each of the members who lack its key.
    let weight = |&set: &u32| {
        Interpolation::through(field, once(0).chain(holders(!set).map(point))).weights(point(me))[0]
    };
    Ok((keys, sets.iter().map(weight).collect()))
}
