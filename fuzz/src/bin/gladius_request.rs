//! A request to decapsulate, as the servers decode and serve it.
#![no_main]

use keymoot::Result;
use keymoot::codec::{decode, encode};
use keymoot::keys::Kind;
use keymoot::testing::Network;
use keymoot_fuzz::gladius::{Inbox, serve};
use keymoot_fuzz::{Target, fuzz};
use keymoot_gladius::servers::Gladius;
use keymoot_joint::Scheme;

struct Members(Inbox);

impl Target for Members {
    fn new() -> Self {
        Self(Inbox::default())
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        vec![encode(&self.0.query)]
    }

    fn run(&self, bytes: &[u8]) -> Result<()> {
        let query = decode("", bytes)?;
        assert_eq!(encode(&query), bytes, "a query has two encodings");
        Gladius::usage(Kind::Gladius, &query)?;
        serve(&Network::default(), &self.0.shares, &query).remove(0).expect("a bad ciphertext is no abort");
        Ok(())
    }
}

fuzz!(Members);
