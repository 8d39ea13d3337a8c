//! Oblivious transfer from ristretto255, run once in an epoch between each two servers.
//!
//! Masny and Rindal, "Endemic oblivious transfer" (CCS 2019), with one key of the sender's for the whole
//! batch, which is sound once each hash holds the index (McQuoid, Rosulek and Roy, Asiacrypt 2021).

use std::array;

use keymoot::algebra::{Group, Ristretto, Secret};
use keymoot::codec::{decode, encode};
use keymoot::hash::{Digest, Domain};
use keymoot::random::Rng;
use keymoot::shamir::ServerId;
use keymoot::{Fault, Result};
use keymoot_joint::Peers;
use subtle::{Choice, ConditionallySelectable};

use crate::block::{Block, bit_at};
use crate::columns::{COLUMNS, Seeds};

const TRANSFER: Domain = Domain("garbling/v1/base-ot/transfer");
const POINT: &[u8] = b"keymoot/garbling/v1/base-ot/point";
const SEED: Domain = Domain("garbling/v1/base-ot/seed");

type Scalar = <Ristretto as Group>::Scalar;

/// Seeds under a fresh key Δ for each of the others.
pub async fn transfer(peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Vec<Seeds>> {
    let (me, others, run) = (peers.me(), peers.others(), peers.run());
    let id =
        |receiver: ServerId, sender: ServerId, k: usize| TRANSFER.hash(&(run, receiver, sender, k as u8));
    let s = Secret::<Scalar>::random(rng);
    let g_s = Ristretto::generator_pow(&s).to_bytes();

    let mut asked = Vec::new();
    for &peer in &others {
        let delta = Block::random(rng).with_bit(1);
        let exponents: [Secret<Scalar>; COLUMNS] = array::from_fn(|_| Secret::random(rng));
        let ask = |k| choose(id(me, peer, k), bit_at(delta.bytes(), k), &exponents[k], rng);
        let requests: [_; COLUMNS] = array::from_fn(ask);
        peers.send(peer, &encode(&(g_s, requests))).await?;
        asked.push((delta, exponents, requests));
    }

    let mut all = Vec::new();
    for (peer, (delta, exponents, ours)) in others.into_iter().zip(asked) {
        let (their_g_s, theirs): (Ristretto, [[Ristretto; 2]; COLUMNS]) =
            decode("", &peers.receive(peer).await?).map_err(|_| Fault {
                server: peer,
                reason: "sent a base OT whose points are not in the group",
            })?;
        let chosen = array::from_fn(|k| {
            let (c, shared) = (bit_at(delta.bytes(), k), their_g_s.pow(&exponents[k]));
            SEED.hash(&(id(me, peer, k), c, their_g_s, ours[k], shared)).into()
        });
        let pairs = array::from_fn(|k| {
            let (id, request) = (id(peer, me, k), theirs[k].map(|point| point.to_bytes()));
            [0, 1].map(|v| {
                let shared = (theirs[k][v] * to_point(id, v as u8, &request[1 - v])).pow(&s);
                SEED.hash(&(id, v as u8, g_s, request, shared)).into()
            })
        });
        all.push(Seeds { delta, chosen, pairs });
    }
    Ok(all)
}

/// Two uniform points with `P_c · H(c, P_{1-c}) = g^a`. No one can know both such logarithms.
fn choose(id: Digest, c: u8, a: &Scalar, rng: &mut Rng) -> [[u8; 32]; 2] {
    let mut other = Ristretto::generator_pow(&Secret::random(rng)).to_bytes();
    let mut chosen = (Ristretto::generator_pow(a) * to_point(id, c, &other).invert()).to_bytes();
    chosen.iter_mut().zip(&mut other).for_each(|(a, b)| u8::conditional_swap(a, b, Choice::from(c)));
    [chosen, other]
}

fn to_point(id: Digest, v: u8, other: &[u8; 32]) -> Ristretto {
    Ristretto::hash_with_tag(POINT, &encode(&(id, v, other)))
}
