//! Distributed key generation (Figure 8).

use keymoot::Result;
use keymoot::random::Rng;
use keymoot_joint::Peers;

use super::{BATCH, KeyShare, committee_of, noiseless, reshare};
use crate::mpc::{Committee, Engine, cheated};
use crate::vector::Vector;
use crate::{CertifiedKey, ParameterSet, kem};

/// The first `2t - 1` servers make the key. If there are more, those then reshare it among them all.
pub async fn generate(set: ParameterSet, t: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<KeyShare> {
    let makers = committee_of(peers, t)?;
    if makers == peers.members() {
        return make(set, peers, rng).await;
    }
    let mut ours = None;
    if makers.contains(&peers.me()) {
        ours = Some(make(set, &mut peers.among(&makers, 0), rng).await?);
    }
    let made = ours.as_ref().map(|share| share.key);
    let named: Vec<(_, Option<CertifiedKey>)> = peers.exchange(|_| made).await?;
    // Resharing checks that all have the same.
    let key = made.or(named[0].1).ok_or_else(|| cheated("no public key was named"))?;
    reshare::reshare(key, &makers, ours, t, peers, rng).await
}

async fn make(set: ParameterSet, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<KeyShare> {
    let seed = peers.coin().await?;
    // Under two different A_1, the shares of A_2 would say more about R_1 than A_2 does.
    peers.confirm().await?;
    let mut committee = Committee::meet(set, peers, rng).await?;
    let mut engine = Engine::new(&mut committee, peers);
    let (r_1, r_2) =
        (noise(&mut engine, set.matrix_len()).await?, noise(&mut engine, set.matrix_len()).await?);
    let a_2 = engine.open(&set.field.sums(&noiseless(set, &kem::expand(set, seed), &r_1), &r_2)).await?;
    let attachment = set.field.encode(&a_2);
    Ok(KeyShare { key: CertifiedKey::new(set, seed, &attachment), attachment, r_1 })
}

/// Each coefficient is one random bit less another.
async fn noise(engine: &mut Engine<'_, '_>, count: usize) -> Result<Vector> {
    let mut noise = Vector::default();
    while let batch @ 1.. = BATCH.min(count - noise.len()) {
        let bits = engine.bits(2 * batch).await?;
        engine.verify().await?;
        noise.append(&engine.field.differences(&bits[..batch], &bits[batch..]));
    }
    Ok(noise)
}
