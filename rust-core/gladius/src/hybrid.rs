//! The hashes that make the hybrid schemes of Figures 4, 5 and 7 secure against chosen ciphertexts.

use std::iter::zip;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use keymoot::Result;
use keymoot::hash::{Digest, Domain};
use keymoot::request::Address;

use crate::CertifiedKey;
use crate::parameters::{Hybrid, Parameters};
use crate::vector::{Vector, unpack};

const G: Domain = Domain("gladius/v1/g");
const H_PRIME: Domain = Domain("gladius/v1/h-prime");
const H_DOUBLE_PRIME: Domain = Domain("gladius/v1/h-double-prime");

/// Figure 7's `s`. The paper hashes only `c_2`. With the rest, to change an address takes knowledge of `k`.
pub fn subject(key: &CertifiedKey, address: &Address, u: &[u8], c_2: Digest) -> Digest {
    G.hash(&(key, address, u, c_2))
}

/// The bits of `k`, or shares of them, packed into one block of the sponge.
pub fn cells(parameters: &Parameters, k: &[u32]) -> Vector {
    let places = Vector::from_iter((0..parameters.cell_bits()).map(|bit| 1 << bit));
    k.chunks(places.len()).map(|bits| parameters.field.dot(bits, &places)).collect()
}

/// `c_3` and, in Hybrid₂, `c_4`, for each subject and its packed `k`.
/// Whatever depends on `k` goes through `permute`, so this serves values and shares alike.
pub async fn tags(
    key: &CertifiedKey,
    subjects: &[Digest],
    keys: &[Vector],
    mut permute: impl AsyncFnMut(Vector) -> Result<Vector>,
) -> Result<Vec<Vector>> {
    let (set, rescue) = (key.set, key.set.rescue());
    let mut hash = async |prefixes: &[Digest], blocks: &[&[u32]]| {
        let absorb = |(prefix, block): (&Digest, &&[u32])| {
            let mut state = rescue.permute(unpack(&prefix.0, set.cell_bits(), rescue.width));
            zip(&mut *state, *block).for_each(|(cell, &input)| *cell = set.field.add(*cell, input));
            state
        };
        let states = permute(Vector::concat(&Vec::from_iter(zip(prefixes, blocks).map(absorb)))).await?;
        Result::<_>::Ok(Vec::from_iter(
            states.chunks(rescue.width).map(|state| Vector::from(&state[..set.rate()])),
        ))
    };

    let keys = Vec::from_iter(keys.iter().map(|k| &k[..]));
    let c_3 = |output: &Vector| Vector::from(&output[..set.capacity()]);
    if set.hybrid == Hybrid::One {
        return Ok(hash(subjects, &keys).await?.iter().map(c_3).collect());
    }
    let prefixes = [H_PRIME, H_DOUBLE_PRIME].map(|domain| vec![domain.hash(key); keys.len()]);
    let hashes = hash(&prefixes.concat(), &keys.repeat(2)).await?;
    let (mu, c_4) = hashes.split_at(keys.len());
    let g = hash(subjects, &Vec::from_iter(mu.iter().map(|mu| &mu[..]))).await?;
    Ok(zip(&g, c_4).map(|(g, c_4)| Vector::concat(&[&c_3(g), c_4])).collect())
}

/// The encoded tags of one ciphertext, for whoever knows its `k`.
pub fn tags_in_the_clear(key: &CertifiedKey, subject: Digest, k: &Vector) -> Vec<u8> {
    let subjects = [subject];
    let tags =
        tags(key, &subjects, std::slice::from_ref(k), async |states| Ok(key.set.rescue().permute(states)));
    match pin!(tags).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(tags)) => key.set.field.encode(&tags[0]),
        _ => unreachable!("a permutation in the clear neither waits nor fails"),
    }
}
