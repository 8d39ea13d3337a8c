//! The three ways in which all `n` servers come by stored shares.

use bytemuck::cast_slice;
use keymoot::random::Rng;
use keymoot::shamir::ServerId;
use keymoot::{Error, Fault, Result};
use keymoot_circuits::gf128::{self, Gf128, lagrange};
use keymoot_circuits::import::Dealing;
use keymoot_circuits::{Function, Piece};
use keymoot_joint::Peers;
use zeroize::Zeroizing;

use crate::bridge;
use crate::extension::Keys;
use crate::store::{Store, interpolate};

/// The paper's Setup (Protocol 4.1): share a random `r`, compute the state of a random key, open
/// `state ⊕ r`, and add that to the shares.
pub async fn generate(function: &Function, t: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Store> {
    let shares = share_random(function.elements() + 1, t, peers, rng).await?;
    let mut store = Store::create(&shares, peers, rng).await?;
    store.degree_test(t, peers).await?;

    // One of any t is honest, so the first t are enough for the circuit, whose cost grows with their square.
    let (quorum, mut masked) = (peers.members()[..t].to_vec(), Vec::new());
    if quorum.contains(&peers.me()) {
        let (peers, program) = (&mut peers.among(&quorum, 0), function.setup());
        let (mut engine, r) =
            bridge::cross(&store.among(peers.others())?, Keys::Disposable, peers, rng).await?;
        let key = engine.random(program.key_bits(), peers, rng).await?;
        let mut state = engine.run(&program, [&key, &key.slice(0..0)], peers, rng).await?;
        state ^= &r;
        masked = engine.party.reveal(state, peers).await?;
    }
    let reports = peers.broadcast(&masked).await?;
    if reports[..t].iter().any(|(_, report)| *report != reports[0].1) {
        return Err(Error::Aborted(
            "the servers that computed the key's state report different results".into(),
        ));
    }
    peers.confirm().await?;
    store.add(cast_slice(&reports[0].1));
    Ok(store)
}

/// Follows the steps in [`keymoot_circuits::import`].
pub async fn import(
    function: &Function,
    dealing: &Dealing,
    t: usize,
    peers: &mut Peers<'_>,
    rng: &mut Rng,
) -> Result<Store> {
    peers.note(&dealing.claims);
    peers.confirm().await?;
    let (state, importers_blind) = dealing.shares.split_at(function.elements());
    let our_blind = share_random(1, t, peers, rng).await?;
    let shares = Zeroizing::new([state, &our_blind, importers_blind].concat());
    let mut store = Store::create(&shares, peers, rng).await?;

    let weights = dealing.claims.weights(function, &pieces(&dealing.piece, peers).await?)?;
    if store.open_sum(&weights[..state.len()], peers).await? != dealing.claims.sums {
        return Err(Error::Aborted("the servers' shares are not those that the importer dealt".into()));
    }
    store.degree_test(t, peers).await?;
    Ok(store)
}

/// Each dealer shares its own shares, with a blind. The degree test opens a blinded sum of the new secrets,
/// and the dealers open the same sum of the old ones: the two agree only if the key is the same.
///
/// With `2t - 1` dealers, the `t` honest ones fix the old sum, and the old store keys are not needed. With
/// fewer, each dealer proves its part by its old MACs.
pub async fn reshare(
    function: &Function,
    (dealers, old_t, old): (&[ServerId], usize, Option<Store>),
    t: usize,
    peers: &mut Peers<'_>,
    rng: &mut Rng,
) -> Result<Store> {
    let needs_macs = dealers.len() < 2 * old_t - 1;
    let (mut old, mut ours, mut parts) = (old, Zeroizing::new(Vec::new()), Zeroizing::new(Vec::new()));
    if let Some(old) = &mut old {
        let peers = &mut peers.among(dealers, 0);
        let blind = share_random(1, old_t, peers, rng).await?;
        ours.extend(old.elements.iter().map(|element| element.value).chain([blind[0]]));
        if needs_macs {
            *old = old.among(peers.others())?;
            let blind = old.authenticate(&blind, Keys::Stored, peers, rng).await?;
            old.elements.extend(blind);
        }
        let weight = lagrange(dealers, Gf128::ZERO)[crate::position(peers)];
        parts.extend(ours.iter().map(|&share| weight * share));
    }

    let shares = share_sums(&parts, dealers, function.elements() + 1, t, peers, rng).await?;
    let mut store = Store::create(&shares, peers, rng).await?;
    let (weights, new_sum) = store.degree_test(t, peers).await?;

    if let Some(mut old) = old {
        let peers = &mut peers.among(dealers, 1);
        let sums = if needs_macs {
            old.open_sum(&weights, peers).await?
        } else {
            let sum = Gf128::dot(&[&weights[..], &[Gf128::ONE]].concat(), &ours);
            peers.broadcast(&sum).await?.into_iter().map(|(_, sum)| sum).collect()
        };
        if interpolate(dealers, &sums, old_t) != Some(new_sum) {
            return Err(Error::Aborted("the new shares are not of the same key as the old".into()));
        }
    }
    // Only dealers can check that, so a new member waits for their word.
    peers.confirm().await?;
    Ok(store)
}

/// All members' pieces of an outsider's seed, in order.
pub async fn pieces(ours: &Piece, peers: &mut Peers<'_>) -> Result<Vec<Piece>> {
    let pieces = peers.broadcast(ours).await?;
    crate::agree(peers).await?;
    Ok(pieces.into_iter().map(|(_, piece)| piece).collect())
}

/// Shares of secrets that are random if any member is honest. A cheater can make them inconsistent.
async fn share_random(
    count: usize,
    t: usize,
    peers: &mut Peers<'_>,
    rng: &mut Rng,
) -> Result<Zeroizing<Vec<Gf128>>> {
    let parts = Zeroizing::new(Vec::from_iter((0..count).map(|_| Gf128::random(rng))));
    let everyone = peers.members().to_vec();
    share_sums(&parts, &everyone, count, t, peers, rng).await
}

/// Shares of `count` secrets, of which each of the `dealers` has XOR `parts`.
async fn share_sums(
    parts: &[Gf128],
    dealers: &[ServerId],
    count: usize,
    t: usize,
    peers: &mut Peers<'_>,
    rng: &mut Rng,
) -> Result<Zeroizing<Vec<Gf128>>> {
    let members = peers.members().to_vec();
    let dealt = gf128::share(parts, t, &members, rng);
    let share_for = |to| &dealt[members.partition_point(|&member| member < to)][..];
    let mut sums = Zeroizing::new(vec![Gf128::ZERO; count]);
    for (server, shares) in peers.exchange::<Vec<Gf128>, _>(share_for).await? {
        if shares.len() != if dealers.contains(&server) { count } else { 0 } {
            return Err(Fault { server, reason: "dealt the wrong number of shares" }.into());
        }
        sums.iter_mut().zip(Zeroizing::new(shares).iter()).for_each(|(sum, &share)| *sum += share);
    }
    Ok(sums)
}
