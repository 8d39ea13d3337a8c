//! Each message of a handshake, and the first frame after it. They are random, so an input is a mask:
//! a byte for the message, two for its new length, two for an offset, and the bits to flip from there.
#![no_main]

use keymoot::Result;
use keymoot::channel::{Initiator, Responder};
use keymoot::testing::{TestCluster, rng, server};
use keymoot_fuzz::{Target, fuzz, refused, tagged, untag};

const MESSAGES: usize = 4;

struct Wire(TestCluster);

impl Target for Wire {
    fn new() -> Self {
        Self(TestCluster::new(2, 2, &mut rng()))
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(vec![vec![0; 5]; MESSAGES])
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, edit) = untag(input, MESSAGES)?;
        let (&[a, b, c, d], mask) = edit.split_first_chunk().ok_or_else(refused)?;
        let [length, offset] = [[a, b], [c, d]].map(|bytes| usize::from(u16::from_le_bytes(bytes)));
        let mut changed = false;
        let mut carry = |step, honest: Vec<u8>| {
            let mut message = honest.clone();
            if step == which {
                message.resize(honest.len() ^ length, 0);
                message
                    .iter_mut()
                    .skip(offset % honest.len())
                    .zip(mask)
                    .for_each(|(byte, bits)| *byte ^= bits);
            }
            changed |= message != honest;
            message
        };

        let (TestCluster { admin, servers, .. }, cluster, rng) = (&self.0, self.0.cluster(), &mut rng());
        let (caller, first) = Initiator::start(cluster, admin, server(1), rng)?;
        let (responder, second) = Responder::answer(cluster, &servers[0], &carry(0, first), rng)?;
        let (mut caller, third) = caller.finish(&carry(1, second))?;
        let mut responder = responder.finish(&carry(2, third))?;
        let received = responder.receive(&carry(3, caller.send(b"hello")?.remove(0)), 100)?;
        assert!(!changed && received.as_deref() == Some(b"hello"), "a changed message is accepted");
        Ok(())
    }
}

fuzz!(Wire);
