use std::pin::Pin;

use keymoot::Result;
use keymoot::shamir::ServerId;

/// The most bytes that a wire carries at once.
pub const MAX_PIECE: usize = 4 << 20;

pub type Effect<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

/// A server's sockets and disk. It authenticates and encrypts, keeps each peer's pieces in order, and
/// sets the deadlines.
pub trait Wire {
    /// Does not wait for the peer.
    fn send<'a>(&'a mut self, to: ServerId, piece: &'a [u8]) -> Effect<'a, ()>;
    fn receive(&mut self, from: ServerId) -> Effect<'_, Vec<u8>>;
    /// Returns once a trial of `peer` is on disk. Fails if the peer is barred, or too many are open.
    fn begin_trial(&mut self, peer: ServerId) -> Effect<'_, ()>;
    /// Returns once the verdict is on disk.
    fn end_trial(&mut self, peer: ServerId, passed: bool) -> Effect<'_, ()>;
}

impl<W: Wire + ?Sized> Wire for &mut W {
    fn send<'a>(&'a mut self, to: ServerId, piece: &'a [u8]) -> Effect<'a, ()> {
        (**self).send(to, piece)
    }

    fn receive(&mut self, from: ServerId) -> Effect<'_, Vec<u8>> {
        (**self).receive(from)
    }

    fn begin_trial(&mut self, peer: ServerId) -> Effect<'_, ()> {
        (**self).begin_trial(peer)
    }

    fn end_trial(&mut self, peer: ServerId, passed: bool) -> Effect<'_, ()> {
        (**self).end_trial(peer, passed)
    }
}
