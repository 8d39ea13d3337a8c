//! A peer's messages while a Gladius key is generated, reshared or used.
#![no_main]

use keymoot::Result;
use keymoot::testing::{Network, server};
use keymoot_fuzz::fuzz;
use keymoot_fuzz::gladius::{Inbox, MEMBERS, generate, serve};
use keymoot_fuzz::peers::{Cheating, Protocols, place};
use keymoot_gladius::servers::Gladius;
use keymoot_joint::testing::run;
use keymoot_joint::{Old, Scheme};

struct KeyLife(Inbox);

impl Protocols for KeyLife {
    const COUNT: usize = 3;

    fn new() -> Self {
        Self(Inbox::default())
    }

    fn run(&self, which: usize, network: &Network) -> Result<()> {
        let Inbox { shares, query, key, .. } = &self.0;
        match which {
            0 => generate(network).remove(0).map(drop),
            1 => {
                let mut ends = run(network, &MEMBERS, 3, async |peers, rng| {
                    let (public, secret) = &shares[place(peers)];
                    let old = Old { public, dealers: &MEMBERS.map(server), secret: Some(secret) };
                    Gladius::reshare(old, 2, peers, rng).await
                });
                ends.remove(0).map(|(public, _)| assert_eq!(public, shares[0].0))
            }
            _ => {
                let given = serve(network, shares, query).into_iter().collect::<Result<Vec<_>>>()?;
                let opened = query.conclude(key, &MEMBERS.map(server), &given)?.remove(0);
                assert!(opened.is_some(), "a cheater has had a sound ciphertext rejected");
                Ok(())
            }
        }
    }
}

fuzz!(Cheating<KeyLife>);
