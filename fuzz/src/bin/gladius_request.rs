//! A request to decapsulate, as the servers decode and serve it.
#![no_main]

use keymoot::Result;
use keymoot::codec::{decode, encode};
use keymoot::keys::Kind;
use keymoot::testing::{Network, server};
use keymoot_fuzz::gladius::{Inbox, SERVERS, TOY, serve};
use keymoot_fuzz::peers::honestly;
use keymoot_fuzz::{Target, fuzz};
use keymoot_gladius::servers::Gladius;
use keymoot_joint::Scheme;

struct Members(Inbox);

impl Target for Members {
    fn new() -> Self {
        Self(Inbox::new(TOY))
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        vec![encode(&self.0.query)]
    }

    fn run(&self, bytes: &[u8]) -> Result<()> {
        let query = decode("", bytes)?;
        assert_eq!(encode(&query), bytes, "a query has two encodings");
        Gladius::usage(Kind::Gladius, &query)?;
        // However bad its ciphertexts are, a request is no abort.
        let answers =
            honestly(&Network::default(), SERVERS, async |seat| serve(&self.0.shares, &query, seat).await);
        let members = Vec::from_iter((1..=SERVERS).map(server));
        let verdicts = query.conclude(&self.0.key, &members, &answers).expect("honest answers agree");
        assert!(
            !matches!(verdicts[..], [Some(_)]) || bytes == encode(&self.0.query),
            "a changed one is accepted"
        );
        Ok(())
    }
}

fuzz!(Members);
