//! What a server finds inside its stored share of a joint key, once that is decrypted.
#![no_main]

use keymoot::keys::Kind;
use keymoot::testing::{Network, key_order};
use keymoot::{Error, Result};
use keymoot_fuzz::gladius::{Inbox, SERVERS, TOY};
use keymoot_fuzz::peers::honestly;
use keymoot_fuzz::{Target, fuzz, tagged, untag};
use keymoot_garbling::Session;
use keymoot_gladius::servers::Gladius;
use keymoot_joint::{JointSecret, Parts, Scheme};

/// Server 1's parts of a Gladius key and of an AES key.
struct Disk([Parts; 2]);

/// Server 1 opens a sitting that the others leave, so the best that it can do is to miss them.
fn open<S: Scheme>((public, secret): &Parts, share: &[u8]) -> Result<()> {
    let secret = JointSecret { share: share.into(), attachment: secret.attachment.clone() };
    let mut ends = honestly(&Network::default(), S::members(2) as u16, async |seat| {
        let (place, (peers, rng)) = (seat.place, &mut seat.join().await?);
        Ok(if place == 0 { S::open(public, &secret, peers, rng).await.err() } else { None })
    });
    match ends.remove(0).expect("a sitting needs its members") {
        Error::Aborted(_) => Ok(()),
        refusal => Err(refusal),
    }
}

impl Target for Disk {
    fn new() -> Self {
        let mut aes = honestly(&Network::default(), SERVERS, async |seat| {
            let (peers, rng) = &mut seat.join().await?;
            Session::generate(&key_order(Kind::Aes, Some("128-ctr")), 2, &[], peers, rng).await
        });
        Self([Inbox::new(TOY).shares.remove(0), aes.remove(0)])
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(self.0.iter().map(|(_, secret)| secret.share.clone()))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        match untag(input, self.0.len())? {
            (0, share) => open::<Gladius>(&self.0[0], share),
            (_, share) => open::<Session>(&self.0[1], share),
        }
    }
}

fuzz!(Disk);
