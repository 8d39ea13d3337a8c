//! A peer's messages while an AES key is generated, imported, reshared or used.
#![no_main]

use keymoot::Result;
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::testing::{Network, rng, server, text};
use keymoot_circuits::import::Import;
use keymoot_circuits::{Call, Function, Job, Task};
use keymoot_fuzz::fuzz;
use keymoot_fuzz::peers::{Cheating, Protocols, place};
use keymoot_garbling::Session;
use keymoot_joint::testing::{run, take_trials};
use keymoot_joint::{Old, Parts, Scheme};

const MEMBERS: [u16; 2] = [1, 2];
const PARAMETERS: &str = "128-blocks";

struct Aes {
    key: Vec<Parts>,
    call: Call,
    answer: Vec<u8>,
}

fn create(network: &Network, imported: bool) -> Vec<Result<Parts>> {
    let (name, parameters) = (text("key"), Some(PARAMETERS.into()));
    let mut order =
        KeyOrder { name, kind: Kind::Aes, version: 1, epoch: 1, mode: None, imported: None, parameters };
    let import = Import::deal(&order, &[1; 16], (&MEMBERS.map(server), 2), b"importer", &mut rng()).unwrap();
    order.imported = imported.then(|| import.identifier.to_string());
    run(network, &MEMBERS, 1, async |peers, rng| {
        Session::generate(&order, 2, &import.dealings[place(peers)], peers, rng).await
    })
}

fn serve(network: &Network, key: &[Parts], call: &Call) -> Result<Vec<u8>> {
    let mut ends = run(network, &MEMBERS, 2, async |peers, rng| {
        let (public, secret) = &key[place(peers)];
        let mut session = Session::open(public, secret, peers, rng).await?;
        session.serve(call.query.clone(), &call.entries[place(peers)], peers, rng).await
    });
    ends.remove(0)
}

impl Protocols for Aes {
    const COUNT: usize = 4;

    fn new() -> Self {
        let key = Vec::from_iter(create(&Network::default(), true).into_iter().map(Result::unwrap));
        let function = Function::new(Kind::Aes, Some(PARAMETERS)).unwrap();
        let job = Job::try_from((function, Task::EncryptBlocks(1))).unwrap();
        let call = Call::new(job, &[2; 16], 2, &mut rng()).unwrap();
        Self { answer: serve(&Network::default(), &key, &call).unwrap(), key, call }
    }

    fn run(&self, which: usize, network: &Network) -> Result<()> {
        take_trials();
        match which {
            0 | 1 => create(network, which == 1).remove(0).map(drop),
            2 => {
                let mut ends = run(network, &MEMBERS, 3, async |peers, rng| {
                    let (public, secret) = &self.key[place(peers)];
                    let old = Old { public, dealers: &MEMBERS.map(server), secret: Some(secret) };
                    Session::reshare(old, 2, peers, rng).await
                });
                ends.remove(0).map(drop)
            }
            _ => serve(network, &self.key, &self.call).map(|answer| {
                assert!(answer.is_empty() || answer == self.answer, "a cheater has changed the result")
            }),
        }
    }
}

fuzz!(Cheating<Aes>);
