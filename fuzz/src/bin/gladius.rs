//! What a Gladius client reads: a ciphertext, its survey, a server's answer, and a public key.
#![no_main]

use keymoot::Result;
use keymoot::codec::{decode, encode};
use keymoot::testing::server;
use keymoot_fuzz::gladius::{Inbox, MESSAGE, survey};
use keymoot_fuzz::{Target, fuzz, refused, tagged, untag};
use keymoot_gladius::query::Query;
use keymoot_gladius::{CertifiedKey, PublicKey};

struct Reader(Inbox);

impl Reader {
    /// The second reading of a ciphertext, which may not be the one that was surveyed.
    fn open(&self, answers: &[Vec<u8>], ciphertext: &[u8]) -> Result<()> {
        let Inbox { query, key, .. } = &self.0;
        let mut decryptor =
            query.conclude(key, &[1, 2, 3].map(server), answers)?.remove(0).ok_or_else(refused)?;
        let message = [decryptor.push(ciphertext)?, decryptor.finish()?].concat();
        assert_eq!((answers, &message[..]), (&self.0.answers[..], MESSAGE), "a change goes unnoticed");
        Ok(())
    }
}

impl Target for Reader {
    fn new() -> Self {
        Self(Inbox::new("pompeii-1024"))
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        let Inbox { ciphertext, answers, exported, key, .. } = &self.0;
        let (surveyed, certified) = (encode(&survey(ciphertext).unwrap()), key.to_string().into());
        tagged([ciphertext, ciphertext, &answers[0], exported, &surveyed, &certified].map(Vec::clone))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let Inbox { ciphertext, answers, .. } = &self.0;
        match untag(input, 6)? {
            (0, bytes) => Query::new(vec![survey(bytes)?]).map(drop),
            (1, bytes) => self.open(answers, bytes),
            (2, bytes) => self.open(&[&[bytes.to_vec()], &answers[1..]].concat(), ciphertext),
            (3, bytes) => PublicKey::import(bytes).map(drop),
            (4, bytes) => Query::new(vec![decode("", bytes)?]).map(drop),
            (_, bytes) => String::from_utf8_lossy(bytes).parse::<CertifiedKey>().map(drop),
        }
    }
}

fuzz!(Reader);
