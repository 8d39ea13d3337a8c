//! A peer's messages while an AES key is generated, imported, reshared or used.
#![no_main]

use keymoot::Result;
use keymoot::codec::encode;
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::testing::{Network, key_order, rng, server};
use keymoot_circuits::import::Import;
use keymoot_circuits::{Call, Function, Job, Task};
use keymoot_fuzz::peers::{Cheating, Protocols, Seat, honestly};
use keymoot_fuzz::{fuzz, refused};
use keymoot_garbling::Session;
use keymoot_joint::{Old, Parts, Scheme};

const PARAMETERS: Option<&str> = Some("128-blocks");

struct Aes {
    import: Import,
    key: Vec<Parts>,
    call: Call,
}

async fn create(import: Option<&Import>, seat: Seat<'_>) -> Result<Parts> {
    let imported = import.map(|import| import.identifier.to_string());
    let order = KeyOrder { imported, ..key_order(Kind::Aes, PARAMETERS) };
    let dealing = import.map_or(&[][..], |import| &import.dealings[seat.place]);
    let (peers, rng) = &mut seat.join().await?;
    Session::generate(&order, 2, dealing, peers, rng).await
}

/// The key and its shares, without the seeds and MACs: a peer is free to choose other base OTs.
fn key_of((public, secret): Parts) -> Vec<u8> {
    // A share ends in 11 elements, each a value and then two lists of one.
    let values = secret.share.rchunks(16 + 2 * (4 + 16)).take(11).map(|element| &element[..16]);
    encode(&(public, Vec::from_iter(values)))
}

impl Protocols for Aes {
    const COUNT: usize = 4;
    const SERVERS: u16 = 2;

    fn new() -> Self {
        let (order, servers) = (key_order(Kind::Aes, PARAMETERS), (&[server(1), server(2)][..], 2));
        let import = Import::deal(&order, &[1; 16], servers, b"importer", &mut rng()).unwrap();
        let key = honestly(&Network::default(), 2, async |seat| create(Some(&import), seat).await);
        let job = Job::try_from((Function::new(Kind::Aes, PARAMETERS).unwrap(), Task::EncryptBlocks(1)));
        Self { import, key, call: Call::new(job.unwrap(), &[2; 16], 2, &mut rng()).unwrap() }
    }

    async fn play(&self, which: usize, seat: Seat<'_>) -> Result<Vec<u8>> {
        let ((public, secret), entry) = (&self.key[seat.place], &self.call.entries[seat.place]);
        match which {
            0 | 1 => create((which == 1).then_some(&self.import), seat).await.map(key_of),
            2 => {
                let old = Old { public, dealers: &[server(1), server(2)], secret: Some(secret) };
                let (peers, rng) = &mut seat.join().await?;
                Session::reshare(old, 2, peers, rng).await.map(key_of)
            }
            _ => {
                let (peers, rng) = &mut seat.join().await?;
                let mut session = Session::open(public, secret, peers, rng).await?;
                let answer = session.serve(self.call.query.clone(), entry, peers, rng).await?;
                // That is how a member says that the shares of the input were false.
                if answer.is_empty() { Err(refused()) } else { Ok(answer) }
            }
        }
    }
}

fuzz!(Cheating<Aes>);
