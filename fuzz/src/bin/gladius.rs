//! What a Gladius client reads: a ciphertext, a server's answer, and an exported public key.
#![no_main]

use keymoot::Result;
use keymoot::testing::server;
use keymoot_fuzz::gladius::{Inbox, MEMBERS, MESSAGE, query_for};
use keymoot_fuzz::{Target, fuzz, refused, tagged, untag};
use keymoot_gladius::PublicKey;

struct Reader(Inbox);

impl Reader {
    /// The second reading of a ciphertext, which may not be the one that was surveyed.
    fn open(&self, answers: &[Vec<u8>], ciphertext: &[u8]) -> Result<()> {
        let Inbox { query, key, .. } = &self.0;
        let mut decryptor =
            query.conclude(key, &MEMBERS.map(server), answers)?.remove(0).ok_or_else(refused)?;
        let message = [decryptor.push(ciphertext)?, decryptor.finish()?].concat();
        assert_eq!((answers, &message[..]), (&self.0.answers[..], MESSAGE), "a change goes unnoticed");
        Ok(())
    }
}

impl Target for Reader {
    fn new() -> Self {
        Self(Inbox::default())
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        let Inbox { ciphertext, answers, exported, .. } = &self.0;
        tagged([ciphertext, ciphertext, &answers[0], exported].map(Vec::clone))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let Inbox { ciphertext, answers, .. } = &self.0;
        match untag(input, 4)? {
            (0, bytes) => query_for(bytes).map(drop),
            (1, bytes) => self.open(answers, bytes),
            (2, bytes) => self.open(&[&[bytes.to_vec()], &answers[1..]].concat(), ciphertext),
            (_, bytes) => PublicKey::import(bytes).map(drop),
        }
    }
}

fuzz!(Reader);
