//! Parties in memory, for tests. [`keymoot::testing::Network`] lets a test see and change every message.

use std::cell::RefCell;

use futures::executor::block_on;
use futures::future::join_all;
use keymoot::Result;
use keymoot::codec::Hex;
use keymoot::keys::Host;
use keymoot::random::Rng;
use keymoot::shamir::ServerId;
use keymoot::testing::{MemoryHost, Network, server};
use rand_core::SeedableRng;

use crate::{Effect, Peers, Wire};

/// How many messages [`run`] sends each way before the protocol's first.
pub const JOINING_MESSAGES: usize = 2;

/// Who judged whom, and whether it passed.
pub type Trial = (ServerId, ServerId, bool);

thread_local! {
    static TRIALS: RefCell<Vec<Trial>> = RefCell::default();
}

/// The trials that this test has ended since it last asked.
pub fn take_trials() -> Vec<Trial> {
    TRIALS.take()
}

/// Runs `protocol` as each of `members`, and returns how it ended for each. A network serves one run.
pub fn run<T>(
    network: &Network,
    members: &[u16],
    seed: u64,
    protocol: impl AsyncFn(&mut Peers<'_>, &mut Rng) -> Result<T>,
) -> Vec<Result<T>> {
    let members = &Vec::from_iter(members.iter().copied().map(server));
    let (mut seeds, protocol) = (Rng::seed_from_u64(seed), &protocol);
    block_on(join_all(members.iter().map(|&me| {
        let mut rng = Rng::from_rng(&mut seeds);
        async move {
            let mut peers =
                Peers::join(wire(network, me), me, members.clone(), Hex([0; 32]), &mut rng).await?;
            protocol(&mut peers, &mut rng).await
        }
    })))
}

pub fn wire(network: &Network, me: ServerId) -> impl Wire {
    MemoryWire { host: network.host(me), me }
}

struct MemoryWire<'a> {
    host: MemoryHost<'a>,
    me: ServerId,
}

impl Wire for MemoryWire<'_> {
    fn send<'a>(&'a mut self, to: ServerId, piece: &'a [u8]) -> Effect<'a, ()> {
        Box::pin(self.host.send(to, piece))
    }

    fn receive(&mut self, from: ServerId) -> Effect<'_, Vec<u8>> {
        Box::pin(self.host.receive(from))
    }

    fn begin_trial(&mut self, _: ServerId) -> Effect<'_, ()> {
        Box::pin(async { Ok(()) })
    }

    fn end_trial(&mut self, peer: ServerId, passed: bool) -> Effect<'_, ()> {
        TRIALS.with_borrow_mut(|trials| trials.push((self.me, peer, passed)));
        Box::pin(async { Ok(()) })
    }
}
