//! A protocol among servers, as server 1 alone runs it. Its peers are a recording of an honest run, in
//! which one message is changed.
//!
//! Such messages can have megabytes, so an input is an edit of one and not the message itself:
//! a byte for the protocol, two for the message, one for the kind of edit, four for an offset, and data.

use std::cell::RefCell;
use std::rc::Rc;

use futures::executor::block_on;
use futures::future::join_all;
use keymoot::Result;
use keymoot::codec::Hex;
use keymoot::keys::Host;
use keymoot::random::Rng;
use keymoot::shamir::ServerId;
use keymoot::testing::{Network, server};
use keymoot_joint::Peers;
use keymoot_joint::testing::{take_trials, wire};
use rand_core::SeedableRng;

use crate::{Target, refused, tagged, untag};

#[expect(async_fn_in_trait, reason = "protocols run on one thread")]
pub trait Protocols {
    const COUNT: usize;
    /// They are numbered from 1.
    const SERVERS: u16;

    fn new() -> Self;

    /// One server's part in protocol number `which`, and what no peer may change of its result.
    async fn play(&self, which: usize, seat: Seat<'_>) -> Result<Vec<u8>>;
}

/// One server's place in a run. It draws the same randomness each time, so a recording fits it.
pub struct Seat<'a> {
    pub network: &'a Network,
    pub me: ServerId,
    /// From 0.
    pub place: usize,
    pub members: Vec<ServerId>,
    pub rng: Rng,
}

impl<'a> Seat<'a> {
    pub fn new(network: &'a Network, id: u16, servers: u16) -> Self {
        let (members, rng) = ((1..=servers).map(server).collect(), Rng::seed_from_u64(id.into()));
        Self { network, me: server(id), place: usize::from(id) - 1, members, rng }
    }

    pub async fn join(mut self) -> Result<(Peers<'a>, Rng)> {
        let wire = wire(self.network, self.me);
        Ok((Peers::join(wire, self.me, self.members, Hex([0; 32]), &mut self.rng).await?, self.rng))
    }
}

/// What each of so many servers ends with, when all are honest.
pub fn honestly<T>(network: &Network, servers: u16, play: impl AsyncFn(Seat<'_>) -> Result<T>) -> Vec<T> {
    let ends = block_on(join_all((1..=servers).map(|id| play(Seat::new(network, id, servers)))));
    ends.into_iter().map(|end| end.expect("an honest run succeeds")).collect()
}

/// An honest run, as server 1 saw it.
struct Recording {
    received: Vec<(ServerId, Vec<u8>)>,
    end: Vec<u8>,
}

pub struct Cheating<P> {
    protocols: P,
    recordings: Vec<Recording>,
}

impl<P: Protocols> Target for Cheating<P> {
    fn new() -> Self {
        let protocols = P::new();
        let record = |which| {
            let received = Rc::new(RefCell::new(Vec::new()));
            let tape = received.clone();
            let network = Network::tampering(Some(Box::new(move |from, to, _, message| {
                tape.borrow_mut().extend((to == server(1)).then(|| (from, message.clone())));
            })));
            let end =
                honestly(&network, P::SERVERS, async |seat| protocols.play(which, seat).await).remove(0);
            Recording { received: received.take(), end }
        };
        Self { recordings: (0..P::COUNT).map(record).collect(), protocols }
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged((0..P::COUNT).map(|_| vec![0; 7 + 4]))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, edit) = untag(input, P::COUNT)?;
        let (&[low, high, kind, ref offset @ ..], data) =
            edit.split_first_chunk::<7>().ok_or_else(refused)?;
        let Recording { received, end } = &self.recordings[which];
        let target = usize::from(u16::from_le_bytes([low, high])) % received.len();
        let changed = edited(received[target].1.clone(), kind, u32::from_le_bytes(*offset) as usize, data);

        let network = &Network::default();
        let found = block_on(async {
            // Each peer sends all that it has and stops, so a wait for more is an error and not a hang.
            for (step, (from, message)) in received.iter().enumerate() {
                network.host(*from).send(server(1), if step == target { &changed } else { message }).await?;
            }
            self.protocols.play(which, Seat::new(network, 1, P::SERVERS)).await
        });
        take_trials();
        assert!(found? == *end, "a changed message has changed the result");
        Ok(())
    }
}

fn edited(mut message: Vec<u8>, kind: u8, offset: usize, data: &[u8]) -> Vec<u8> {
    let at = offset % (message.len() + 1);
    match kind % 4 {
        0 => message[at..].iter_mut().zip(data).for_each(|(byte, mask)| *byte ^= mask),
        1 => message[at..].iter_mut().zip(data).for_each(|(byte, new)| *byte = *new),
        2 => drop(message.splice(at..at, data.iter().copied())),
        _ => drop(message.splice(at.., data.iter().copied())),
    }
    message
}
