//! Distributed decapsulation (Figure 10), mended.
//!
//! As printed, the figure opens `G(c_2, k)` and then compares it with `c_3`. A corrupt server could submit
//! someone else's `u` under an address of its own, read the right tag, and submit that to be given `k`.
//! Here each check leaves residues that are zero if it passes, and all that is opened is whether they all are.

use std::iter::zip;

use keymoot::Result;
use keymoot::hash::Digest;
use keymoot_joint::Peers;

use super::Gladius;
use crate::matrix::Matrix;
use crate::mpc::Engine;
use crate::mpc::integers::{Masked, Probe};
use crate::mpc::pool::{Needs, Pool};
use crate::parameters::Hybrid;
use crate::query::{Answer, Capsule, Query};
use crate::rescue::ROUNDS;
use crate::vector::{Vector, packed_len, unpack};
use crate::{ParameterSet, PublicKey, hybrid};

pub fn needs(set: ParameterSet, decryptions: usize) -> Needs {
    let permutations = if set.hybrid == Hybrid::One { 1 } else { 3 };
    let sboxes = permutations * ROUNDS * (set.rate() + set.capacity());
    Needs { integers: 3 * set.dimension() * decryptions, sboxes: sboxes * decryptions }
}

/// A capsule that has the form which the key's parameters give it.
struct Job {
    place: usize,
    u: Vector,
    subject: Digest,
    tags: Vector,
}

impl Gladius {
    pub(super) async fn decapsulate(&mut self, query: &Query, peers: &mut Peers<'_>) -> Result<Answer> {
        let (key, set) = (self.key.certified, self.key.certified.set);
        let parse = |(place, capsule): (usize, &Capsule)| {
            let len = 2 * set.dimension();
            Some(Job {
                place,
                u: (capsule.u.len() == packed_len(len, set.pi)).then(|| unpack(&capsule.u, set.pi, len))?,
                subject: hybrid::subject(&key, &query.address, &capsule.u, capsule.c_2),
                tags: set.field.decode(&capsule.tags, set.tags_len())?,
            })
        };
        let jobs = Vec::from_iter(query.capsules.iter().enumerate().filter_map(parse));
        let mut answer = Answer::new(vec![None; query.capsules.len()]);
        if jobs.is_empty() {
            return Ok(answer);
        }
        self.stock(jobs.len(), peers).await?;
        let (engine, pool) = (&mut Engine::new(&mut self.committee, peers), &mut self.pool);

        let k = extract(engine, pool, set, &self.r_1, &jobs).await?;
        let mut residues = reencrypt(engine, pool, &self.key, &k, &jobs).await?;

        let keys = Vec::from_iter(k.chunks(set.dimension()).map(|k| hybrid::cells(&set, k)));
        let subjects = Vec::from_iter(jobs.iter().map(|job| job.subject));
        let tags =
            hybrid::tags(&key, &subjects, &keys, async |states| engine.rescue(pool, states).await).await?;
        for (residues, (tags, job)) in zip(&mut residues, zip(tags, &jobs)) {
            residues.append(&set.field.differences(&tags, &job.tags));
        }

        let condensed = engine.condense(&residues).await?;
        for (is_valid, (k, job)) in zip(engine.are_zero(&condensed).await?, zip(keys, jobs)) {
            answer[job.place] = is_valid.then(|| set.field.encode(&k));
        }
        Ok(answer)
    }
}

/// Figure 6, lines 1 to 4: `k_i` is bit `ν` of `w_i + μ/2 - 1`, where `w = u_2 - u_1·R_1` over the integers.
async fn extract(
    engine: &mut Engine<'_, '_>,
    pool: &mut Pool,
    set: ParameterSet,
    r_1: &Matrix,
    jobs: &[Job],
) -> Result<Vector> {
    let (field, n, nu) = (set.field, set.dimension(), set.nu());
    // Whatever `u` is, this makes `w` positive, and leaves its bits up to ν alone.
    let lift = ((n as u32 + 1) << (set.pi - 1)).next_multiple_of(2 << nu);
    let shifted_w = |job: &Job| {
        let u = Vector::from_iter(job.u.iter().map(|&c| field.signed(set.centre(c))));
        field.sums(&field.differences(&u[n..], &r_1.multiply(&u[..n])), &vec![lift + (1 << (nu - 1)) - 1; n])
    };
    let x = Vector::concat(&Vec::from_iter(jobs.iter().map(shifted_w)));
    let masked = Masked::open(engine, &x, pool.masks.take(x.len())).await?;
    let probes =
        Vec::from_iter((0..x.len()).map(|place| Probe { place, bound: 2 * lift + (1 << nu), offset: 0 }));
    let floors = masked.floors(engine, &probes, [nu, nu + 1]).await?;
    Ok(field.combine(&[1, field.signed(-2)], &floors))
}

/// Figure 6, lines 5 and 6: for each job, residues that are all zero exactly if `k` encrypts to `u`.
/// Without this, a writer could add noise to `u`, tag it rightly, and learn `R_1` from what is rejected.
async fn reencrypt(
    engine: &mut Engine<'_, '_>,
    pool: &mut Pool,
    key: &PublicKey,
    k: &[u32],
    jobs: &[Job],
) -> Result<Vec<Vector>> {
    let set = key.certified.set;
    let (least, widths): (Vec<_>, Vec<_>) =
        jobs.iter().flat_map(|job| &*job.u).map(|&c| set.preimages(c)).unzip();
    let unrounded = Vector::concat(&Vec::from_iter(k.chunks(set.dimension()).map(|k| key.multiply(k))));
    let x = set.field.differences(&unrounded, &least);
    let masked = Masked::open(engine, &x, pool.masks.take(x.len())).await?;

    // `0 ≤ x < width` if neither `x` nor `x + 2^m - width` has a bit from `m` up.
    let (m, mut probes) = (set.field.bits - set.pi, Vec::new());
    for (place, &bound) in widths.iter().enumerate() {
        probes.push(Probe { place, bound, offset: 0 });
        if bound < 1 << m {
            probes.push(Probe { place, bound, offset: (1 << m) - bound });
        }
    }
    let [floors] = masked.floors(engine, &probes, [m]).await?;
    let start = |job: usize| probes.partition_point(|probe| probe.place < job * 2 * set.dimension());
    Ok((0..jobs.len()).map(|job| Vector::from(&floors[start(job)..start(job + 1)])).collect())
}
