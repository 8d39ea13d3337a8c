//! A protocol among servers, in which server 2 changes one of its messages to server 1.
//!
//! Such messages can have megabytes, so an input is an edit of one and not the message itself:
//! a byte for the protocol, two for the message, one for the kind of edit, four for an offset, and data.

use std::cell::Cell;
use std::rc::Rc;

use keymoot::Result;
use keymoot::testing::{Network, server};
use keymoot_joint::Peers;

use crate::{Target, refused, tagged, untag};

pub trait Protocols {
    const COUNT: usize;

    fn new() -> Self;

    /// How protocol number `which` ended for server 1.
    fn run(&self, which: usize, network: &Network) -> Result<()>;
}

pub struct Cheating<P> {
    protocols: P,
    /// How many messages server 2 sends to server 1 in each protocol.
    messages: Vec<usize>,
}

impl<P: Protocols> Target for Cheating<P> {
    fn new() -> Self {
        let protocols = P::new();
        let count = |which| {
            let sent = Rc::new(Cell::new(0));
            let counter = sent.clone();
            protocols.run(which, &changing(move |step, _| counter.set(step + 1))).unwrap();
            sent.get()
        };
        Self { messages: (0..P::COUNT).map(count).collect(), protocols }
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged((0..P::COUNT).map(|_| vec![0; 8]))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, edit) = untag(input, P::COUNT)?;
        let (&[low, high, kind, ref offset @ ..], data) =
            edit.split_first_chunk::<7>().ok_or_else(refused)?;
        let target = usize::from(u16::from_le_bytes([low, high])) % self.messages[which];
        let (offset, data) = (u32::from_le_bytes(*offset) as usize, data.to_vec());
        let network = changing(move |step, message| {
            let at = offset % (message.len() + 1);
            match kind % 4 {
                _ if step != target => {}
                0 => message[at..].iter_mut().zip(&data).for_each(|(byte, mask)| *byte ^= mask),
                1 => message[at..].iter_mut().zip(&data).for_each(|(byte, new)| *byte = *new),
                2 => drop(message.splice(at..at, data.clone())),
                _ => drop(message.splice(at.., data.clone())),
            }
        });
        self.protocols.run(which, &network)
    }
}

/// This server's place among the members, from 0.
pub fn place(peers: &Peers<'_>) -> usize {
    usize::from(u16::from(peers.me())) - 1
}

fn changing(change: impl Fn(usize, &mut Vec<u8>) + 'static) -> Network {
    Network::tampering(Some(Box::new(move |from, to, step, message| {
        if (from, to) == (server(2), server(1)) {
            change(step, message);
        }
    })))
}
