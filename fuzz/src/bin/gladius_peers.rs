//! A peer's messages while a Gladius key is generated, reshared or used.
#![no_main]

use keymoot::Result;
use keymoot::codec::encode;
use keymoot::testing::server;
use keymoot_fuzz::fuzz;
use keymoot_fuzz::gladius::{Inbox, SERVERS, TOY, generate, serve};
use keymoot_fuzz::peers::{Cheating, Protocols, Seat};
use keymoot_gladius::servers::Gladius;
use keymoot_joint::{Old, Scheme};

struct KeyLife(Inbox);

impl Protocols for KeyLife {
    const COUNT: usize = 3;
    const SERVERS: u16 = SERVERS;

    fn new() -> Self {
        Self(Inbox::new(TOY))
    }

    async fn play(&self, which: usize, seat: Seat<'_>) -> Result<Vec<u8>> {
        let Inbox { shares, query, .. } = &self.0;
        match which {
            0 => Ok(encode(&generate(TOY, seat).await?)),
            1 => {
                // Server 1 has lost its share, so it is sent the public key too.
                let (public, secret) = &shares[seat.place];
                let secret = (seat.place > 0).then_some(secret);
                let old = Old { public, dealers: &[server(2), server(3)], secret };
                let (peers, rng) = &mut seat.join().await?;
                Ok(encode(&Gladius::reshare(old, 2, peers, rng).await?))
            }
            _ => serve(shares, query, seat).await,
        }
    }
}

fuzz!(Cheating<KeyLife>);
