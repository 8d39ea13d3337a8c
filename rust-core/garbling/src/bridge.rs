//! From stored shares to shared bits under a session's own keys, in place of the paper's Conv.
//!
//! The paper computes under the keys that authenticate the stored shares. But a cheater can learn bits of
//! those by making checks fail. Here a store key meets one check in each session, and no AND or label.

use std::array;

use keymoot::hash::Domain;
use keymoot::random::Rng;
use keymoot::{Fault, Result};
use keymoot_circuits::gf128::{Gf128, lagrange};
use keymoot_joint::Peers;

use crate::block::Block;
use crate::columns::Seeds;
use crate::engine::Engine;
use crate::extension::{Extension, Keys};
use crate::party::Party;
use crate::shares::Shares;
use crate::store::{Element, Store, toss_weights};

const SEED: Domain = Domain("garbling/v1/bridge/seed");

/// Starts a session of exactly the servers in `store`, and returns the stored state as shared bits.
pub async fn cross(
    store: &Store,
    keys: Keys,
    peers: &mut Peers<'_>,
    rng: &mut Rng,
) -> Result<(Engine, Shares)> {
    // Authenticating the session's Δ under the store keys gives its base OTs without any group operation.
    // The extension's check also proves that each member has the same Δ for all its peers.
    let (delta, blind) = (Block::random(rng).with_bit(1), Block::random(rng));
    let mut extension = Extension::start(&store.seeds, keys, peers).await?;
    let mut linked = extension.authenticate(&[delta, blind], peers, rng).await?;
    let stored_blind = Element::pack(&linked.take(128)).remove(0);
    let mut party = Party::start(&session_seeds(store, &linked, delta, peers), peers).await?;

    // Times their Lagrange weights, Shamir shares are XOR shares.
    let lagrange = lagrange(peers.members(), Gf128::ZERO);
    let shares = store.elements.iter().chain([&stored_blind]);
    let bits: Vec<_> = shares.map(|share| Block::from(lagrange[party.position] * share.value)).collect();
    let mut state = party.extension.authenticate(&bits, peers, rng).await?;
    let entered_blind = Element::pack(&state.take(128)).remove(0);

    // One blinded sum, opened under both keys, shows that each member has entered what it stores.
    let weights = toss_weights(store.elements.len(), peers).await?;
    let (stored, entered) =
        (stored_blind.plus(&weights, &store.elements), entered_blind.plus(&weights, &Element::pack(&state)));
    let stored = stored.open(store.seeds.iter().map(|seeds| seeds.delta), peers).await?;
    let entered = entered.open(std::iter::repeat(delta), peers).await?;
    match (0..lagrange.len()).find(|&i| lagrange[i] * stored[i] != entered[i]) {
        Some(i) => {
            Err(Fault { server: peers.members()[i], reason: "entered a share that it does not store" })?
        }
        None => Ok((Engine::new(party), state)),
    }
}

/// The MAC on a bit of Δ is one of the two values `K` and `K ⊕ Δ_store`, both of which the peer knows.
fn session_seeds(store: &Store, linked: &Shares, delta: Block, peers: &Peers<'_>) -> Vec<Seeds> {
    let seed = |receiver, sender, k: usize, mac: Block| {
        SEED.hash(&(peers.run(), receiver, sender, k as u8, mac)).into()
    };
    let seeds = |(i, peer): (usize, _)| {
        let (macs, keys, stored) = (&linked.macs()[i], &linked.keys()[i], &store.seeds[i]);
        let pair = |k: usize| [keys[k], keys[k] ^ stored.delta].map(|mac| seed(peer, peers.me(), k, mac));
        Seeds {
            delta,
            chosen: array::from_fn(|k| seed(peers.me(), peer, k, macs[k])),
            pairs: array::from_fn(pair),
        }
    };
    peers.others().into_iter().enumerate().map(seeds).collect()
}
