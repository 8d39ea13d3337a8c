//! Public coins at one round each: a member opens one promise as it makes the next.
//!
//! A member opens only once it has received every earlier message, and a coin hashes all the openings.
//! So a cheater cannot learn a coin while any honest member is still waiting to hear from it.

use keymoot::hash::{Digest, Domain};
use keymoot::random::{self, Rng};
use keymoot::shamir::ServerId;
use keymoot::{Fault, Result};
use keymoot_joint::Peers;
use rand_core::SeedableRng;

use super::cheated;

const PROMISE: Domain = Domain("gladius/v1/coin-promise");
const PROMISES: Domain = Domain("gladius/v1/coin-promises");
const COIN: Domain = Domain("gladius/v1/coin");

pub struct Coins {
    ours: [u8; 32],
    promises: Vec<(ServerId, Digest)>,
    rng: Rng,
}

impl Coins {
    pub async fn promise(peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Self> {
        let ours = random::bytes(rng);
        let promise = PROMISE.hash(&(peers.run(), peers.me(), ours));
        Ok(Self { ours, promises: peers.exchange(|_| promise).await?, rng: Rng::from_rng(rng) })
    }

    pub async fn toss(&mut self, peers: &mut Peers<'_>) -> Result<Digest> {
        let (run, next) = (peers.run(), random::bytes(&mut self.rng));
        let (promise, seen) = (PROMISE.hash(&(run, peers.me(), next)), PROMISES.hash(&self.promises));
        let all: Vec<(_, ([u8; 32], Digest, Digest))> =
            peers.exchange(|_| (self.ours, promise, seen)).await?;

        let mut coin = COIN.hasher();
        for ((server, (opening, next, their_view)), (_, promise)) in std::iter::zip(all, &mut self.promises) {
            if PROMISE.hash(&(run, server, opening)) != *promise {
                return Err(
                    Fault { server, reason: "opened a coin other than the one it had promised" }.into()
                );
            } else if their_view != seen {
                return Err(cheated("two servers were promised different coins"));
            }
            coin.absorb(&opening);
            *promise = next;
        }
        self.ours = next;
        Ok(coin.finish())
    }
}
