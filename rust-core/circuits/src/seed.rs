//! A challenge that an outsider chooses, and that the servers learn only once they are bound.
//!
//! The outsider gives each server a piece of the seed, and all of them a commitment to every piece. An
//! honest server keeps its piece until the others have entered their values. So the outsider can send
//! the response with the request, and needs no second call.

use keymoot::codec::{Decode, Encode};
use keymoot::hash::{Digest, Domain};
use keymoot::random::{self, Rng};
use keymoot::{Error, Result};
use rand_core::SeedableRng;

const PIECE: Domain = Domain("circuits/v1/piece");
const SEED: Domain = Domain("circuits/v1/seed");

/// One server's piece of a seed.
#[derive(Clone, Encode, Decode, zeroize::ZeroizeOnDrop)]
pub struct Piece(pub [u8; 32]);

/// A commitment to each server's piece, in rising order of server.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct HiddenSeed(Vec<Digest>);

impl HiddenSeed {
    pub(crate) fn draw(servers: usize, rng: &mut Rng) -> (Self, Vec<Piece>) {
        let pieces: Vec<_> = (0..servers).map(|_| Piece(random::bytes(rng))).collect();
        (Self(pieces.iter().map(|piece| PIECE.hash(piece)).collect()), pieces)
    }

    /// Whether there are so many pieces, and this is the one at `position`.
    pub(crate) fn has(&self, servers: usize, position: usize, piece: &Piece) -> bool {
        self.0.len() == servers && self.0.get(position) == Some(&PIECE.hash(piece))
    }

    /// The challenge's generator. A false piece may be the outsider's doing, so no server is named.
    pub(crate) fn open(&self, pieces: &[Piece]) -> Result<Rng> {
        if !pieces.iter().map(|piece| PIECE.hash(piece)).eq(self.0.iter().copied()) {
            return Err(Error::Aborted(
                "a piece of the seed is not the one that the client committed to".into(),
            ));
        }
        Ok(Rng::from_seed(SEED.hash(pieces).0))
    }
}
