//! Computation on Shamir shares among exactly `2t - 1` servers, secure with abort against `t - 1` of them.
//!
//! The `t` honest shares always define a sharing, so all that a cheater can do is add an offset of its own
//! choice to a product. Products are therefore logged, and checked together by [`Engine::verify`]. Until
//! that has passed, only values that are uniform whatever the offsets may be opened.
//!
//! Every operation takes whole vectors, and costs the same number of rounds at any length.

mod coin;
mod committee;
mod extension;
pub mod integers;
pub mod pool;
pub mod sbox;
mod verify;

use std::iter::zip;

use keymoot::shamir::ServerId;
use keymoot::{Error, Fault, Result};
use keymoot_joint::Peers;
use zeroize::Zeroizing;

pub use self::committee::{Committee, MAX_THRESHOLD, Prf};
#[cfg(test)]
pub use self::extension::{Element, Extension};
use crate::field::Field;
use crate::shamir;
use crate::vector::Vector;

/// A vector that is not zero passes for zero in each of this many tests with probability `1/q`.
pub const REPETITIONS: usize = 6;

/// One job of a committee.
pub struct Engine<'a, 'w> {
    pub field: Field,
    committee: &'a mut Committee,
    peers: &'a mut Peers<'w>,
    /// The `x`, `y` and `z` of every product that has not been verified.
    log: [Vector; 3],
}

impl<'a, 'w> Engine<'a, 'w> {
    pub fn new(committee: &'a mut Committee, peers: &'a mut Peers<'w>) -> Self {
        Self { field: committee.set.field, committee, peers, log: Default::default() }
    }

    /// Shares of uniform elements that no one knows. No rounds.
    pub fn random(&mut self, count: usize) -> Vector {
        self.committee.random(count)
    }

    /// Element by element. One round.
    pub async fn multiply(&mut self, x: &[u32], y: &[u32]) -> Result<Vector> {
        assert_eq!(x.len(), y.len());
        let z = self.committee.reduce_degree(self.peers, self.field.products(x, y)).await?;
        zip(&mut self.log, [x, y, &z]).for_each(|(log, values)| log.append(values));
        Ok(z)
    }

    /// One round.
    pub async fn open(&mut self, shares: &[u32]) -> Result<Vector> {
        open(self.peers, self.field, self.committee.threshold, shares).await
    }

    /// A few public random combinations of each vector, which are all zero only if the vector is. One round.
    pub async fn condense(&mut self, vectors: &[Vector]) -> Result<Vector> {
        let coin = self.committee.coins.toss(self.peers).await?;
        Ok(condense(self.field, Prf::new(coin.0), vectors))
    }

    /// Whether each [condensed](Self::condense) vector is zero, and nothing more about it: it is multiplied
    /// by a secret random matrix, and opened only once every product so far has been verified.
    pub async fn are_zero(&mut self, condensed: &[u32]) -> Result<Vec<bool>> {
        let repeated = Vec::from_iter(condensed.chunks(REPETITIONS).flat_map(|vector| [vector; REPETITIONS]));
        let matrices = self.random(condensed.len() * REPETITIONS);
        let terms = self.multiply(&Vector::concat(&repeated), &matrices).await?;
        let blinded = terms.chunks(REPETITIONS).map(|terms| self.field.dot(terms, &[1; REPETITIONS]));
        let blinded = Vector::from_iter(blinded);
        self.verify().await?;
        Ok(self.open(&blinded).await?.chunks(REPETITIONS).map(|tests| tests == [0; REPETITIONS]).collect())
    }
}

pub fn condense(field: Field, mut coin: Prf, vectors: &[Vector]) -> Vector {
    let longest = vectors.iter().map(|vector| vector.len()).max().unwrap_or(0);
    let mut condensed = Vector::zeros(vectors.len() * REPETITIONS);
    for test in 0..REPETITIONS {
        let weights = coin.elements(field, longest);
        for (sums, vector) in zip(condensed.chunks_mut(REPETITIONS), vectors) {
            sums[test] = field.dot(&weights, vector);
        }
    }
    condensed
}

/// Everyone sends its shares to everyone, and checks that they all fit.
pub async fn open(peers: &mut Peers<'_>, field: Field, t: usize, shares: &[u32]) -> Result<Vector> {
    let (message, members) = (field.encode(shares), peers.members().to_vec());
    for other in peers.others() {
        peers.send(other, &message).await?;
    }
    let mut all = Vec::new();
    for &member in &members {
        let is_me = member == peers.me();
        all.push(if is_me { shares.into() } else { receive(peers, field, member, shares.len()).await? });
    }
    shamir::reconstruct(field, t, &members, &all)
        .ok_or_else(|| cheated("the shares of an opened value do not fit"))
}

pub async fn send(peers: &mut Peers<'_>, field: Field, to: ServerId, elements: &[u32]) -> Result<()> {
    peers.send(to, &Zeroizing::new(field.encode(elements))).await
}

pub async fn receive(peers: &mut Peers<'_>, field: Field, from: ServerId, count: usize) -> Result<Vector> {
    let message = Zeroizing::new(peers.receive(from).await?);
    field.decode(&message, count).ok_or(Fault { server: from, reason: "sent a malformed message" }.into())
}

/// Shares show that someone has cheated, and not who.
pub fn cheated(evidence: &str) -> Error {
    Error::Aborted(format!("a server has cheated or has a damaged share: {evidence}"))
}
