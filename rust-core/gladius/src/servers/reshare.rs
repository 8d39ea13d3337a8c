//! Resharing, checked against the public key, since nothing commits a dealer to its share.
//!
//! A dealer that lies leaves shares of `R_1 + Δ`, for a `Δ` of its own choice. The new servers check in secret
//! that both this matrix and `A_2 - ℓ·I - A_1·(R_1 + Δ) = R_2 - A_1·Δ` have only the coefficients -1, 0 and 1.
//! That needs all those of `Δ` and of `A_1·Δ` to be within ±2, and a random square `A_1` has no such `Δ` but
//! zero. So the run aborts exactly when `Δ` is not zero, which tells the dealer nothing about `R_1`.

use std::iter::successors;

use keymoot::random::{self, Rng};
use keymoot::shamir::ServerId;
use keymoot::{Fault, Result};
use keymoot_joint::Peers;

use super::{BATCH, KeyShare, committee_of, noiseless};
use crate::CertifiedKey;
use crate::field::Field;
use crate::mpc::{self, Committee, Engine, Prf, REPETITIONS, cheated};
use crate::shamir::{Interpolation, point};
use crate::vector::Vector;

/// `ours` is this server's old share, if it is a dealer.
pub async fn reshare(
    key: CertifiedKey,
    dealers: &[ServerId],
    ours: Option<KeyShare>,
    t: usize,
    peers: &mut Peers<'_>,
    rng: &mut Rng,
) -> Result<KeyShare> {
    let (field, checkers) = (key.set.field, committee_of(peers, t)?);
    peers.note(&key);
    let (attachment, a_2) = spread_attachment(key, dealers, ours.as_ref(), peers).await?;

    // Each dealer adds random values, which hide the combinations that show every server's shares to fit.
    let mut prf = Prf::new(random::bytes(rng));
    let secrets = ours.map(|ours| Vector::concat(&[&ours.r_1, &prf.elements(field, REPETITIONS)]));
    let mut r_1 = deal(field, dealers, secrets, key.set.matrix_len() + REPETITIONS, t, peers, prf).await?;
    let masks = r_1.take(REPETITIONS);
    let coin = peers.coin().await?;
    // Under two different coins, the masks would not hide the combinations.
    peers.confirm().await?;
    let combinations = mpc::condense(field, Prf::new(coin.0), std::slice::from_ref(&r_1));
    mpc::open(peers, field, t, &field.sums(&combinations, &masks)).await?;

    if checkers.contains(&peers.me()) {
        let r_2 = field.differences(&a_2, &noiseless(key.set, &key.a_1(), &r_1));
        let peers = &mut peers.among(&checkers, 1);
        let mut committee = Committee::meet(key.set, peers, rng).await?;
        if !are_small(&mut Engine::new(&mut committee, peers), [&r_1, &r_2]).await? {
            return Err(cheated("the new shares are not of the same key"));
        }
    }
    // The others hear from the checkers only if all went well.
    peers.confirm().await?;
    Ok(KeyShare { key, attachment, r_1 })
}

/// The first dealer sends `A_2` to those who may lack it.
async fn spread_attachment(
    key: CertifiedKey,
    dealers: &[ServerId],
    ours: Option<&KeyShare>,
    peers: &mut Peers<'_>,
) -> Result<(Vec<u8>, Vector)> {
    let Some(KeyShare { attachment, .. }) = ours else {
        let attachment = peers.receive(dealers[0]).await?;
        let a_2 = key
            .a_2(&attachment)
            .map_err(|_| Fault { server: dealers[0], reason: "sent another public key" })?;
        return Ok((attachment, a_2));
    };
    if peers.me() == dealers[0] {
        for other in peers.others().into_iter().filter(|other| !dealers.contains(other)) {
            peers.send(other, attachment).await?;
        }
    }
    Ok((attachment.clone(), key.a_2(attachment)?))
}

/// Each dealer shares its `count` old shares afresh, and each server interpolates what it gets.
async fn deal(
    field: Field,
    dealers: &[ServerId],
    secrets: Option<Vector>,
    count: usize,
    t: usize,
    peers: &mut Peers<'_>,
    mut prf: Prf,
) -> Result<Vector> {
    let mut own = None;
    if let Some(secrets) = secrets {
        let coefficients =
            Vec::from_iter([secrets].into_iter().chain((1..t).map(|_| prf.elements(field, count))));
        let share_for = |server| {
            let powers = successors(Some(1), |&power| Some(field.mul(power, point(server))));
            field.combine(&Vec::from_iter(powers.take(t)), &coefficients)
        };
        for other in peers.others() {
            mpc::send(peers, field, other, &share_for(other)).await?;
        }
        own = Some(share_for(peers.me()));
    }
    let mut share = Vector::zeros(count);
    for (&dealer, &lambda) in std::iter::zip(dealers, &*Interpolation::among(field, dealers).weights(0)) {
        let dealt = match own.take_if(|_| dealer == peers.me()) {
            Some(own) => own,
            None => mpc::receive(peers, field, dealer, count).await?,
        };
        share = field.combine(&[1, lambda], &[share, dealt]);
    }
    Ok(share)
}

/// Whether `x³ = x` throughout. One verdict covers everything, so it does not show where a fault lies.
async fn are_small(engine: &mut Engine<'_, '_>, matrices: [&Vector; 2]) -> Result<bool> {
    let (field, mut condensed) = (engine.field, Vector::zeros(REPETITIONS));
    for x in matrices.into_iter().flat_map(|matrix| matrix.chunks(BATCH)) {
        let squares = engine.multiply(x, x).await?;
        let cubes = engine.multiply(&squares, x).await?;
        condensed = field.sums(&condensed, &engine.condense(&[field.differences(&cubes, x)]).await?);
        engine.verify().await?;
    }
    Ok(engine.are_zero(&condensed).await?[0])
}
