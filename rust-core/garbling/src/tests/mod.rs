//! Servers in memory, each with only its own secrets.

mod cheating;
mod honest;
mod parts;

use std::collections::BTreeMap;

use keymoot::Result;
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::testing::{Network, rng, server, text};
use keymoot_circuits::import::Import;
use keymoot_circuits::{Call, Function, Job, Task};
use keymoot_joint::testing::run;
use keymoot_joint::{Old, Parts, Scheme};

use crate::Session;

/// Every quorum of 2-of-3, and one of 3-of-5, as `(t, n, members)`.
const QUORUMS: [(usize, u16, &[u16]); 4] =
    [(2, 3, &[1, 2]), (2, 3, &[1, 3]), (2, 3, &[2, 3]), (3, 5, &[1, 3, 5])];

const AES: (Kind, &str) = (Kind::Aes, "128-blocks");
const SECRET: [u8; 16] = *b"sixteen byte key";

/// How a run ended for each server.
type Ends<T> = BTreeMap<u16, Result<T>>;

/// What each server stores of a key.
#[derive(Clone)]
struct Key(BTreeMap<u16, Parts>);

fn order((kind, parameters): (Kind, &str)) -> KeyOrder {
    let parameters = Some(parameters.into());
    KeyOrder { name: text("key"), kind, version: 1, epoch: 1, mode: None, imported: None, parameters }
}

/// An order to import `secret`, and the dealings.
fn deal(function: (Kind, &str), secret: &[u8], t: usize, n: u16) -> (KeyOrder, Vec<Vec<u8>>) {
    let (order, servers) = (order(function), Vec::from_iter((1..=n).map(server)));
    let import = Import::deal(&order, secret, (&servers, t), b"importer", &mut rng()).unwrap();
    let dealings = import.dealings.iter().map(|dealing| dealing.to_vec()).collect();
    (KeyOrder { imported: Some(import.identifier.to_string()), ..order }, dealings)
}

fn create(network: &Network, order: &KeyOrder, dealings: &[Vec<u8>], t: usize) -> Ends<Parts> {
    let servers = Vec::from_iter(1..=dealings.len() as u16);
    let ends = run(network, &servers, 1, async |peers, rng| {
        Session::generate(order, t, &dealings[crate::position(peers)], peers, rng).await
    });
    servers.into_iter().zip(ends).collect()
}

impl Key {
    fn of(ends: Ends<Parts>) -> Self {
        Self(ends.into_iter().map(|(id, end)| (id, end.unwrap())).collect())
    }

    fn import(function: (Kind, &str), secret: &[u8], t: usize, n: u16) -> Self {
        let (order, dealings) = deal(function, secret, t, n);
        Self::of(create(&Network::default(), &order, &dealings, t))
    }

    fn generate(function: (Kind, &str), t: usize, n: u16) -> Self {
        Self::of(create(&Network::default(), &order(function), &vec![Vec::new(); n.into()], t))
    }

    fn reshare(&self, network: &Network, dealers: &[u16], t: usize, servers: &[u16]) -> Ends<Parts> {
        let (public, ids) = (&self.0[&dealers[0]].0, Vec::from_iter(dealers.iter().copied().map(server)));
        let ends = run(network, servers, 2, async |peers, rng| {
            let secret = ids.contains(&peers.me()).then(|| &self.0[&peers.me().into()].1);
            Session::reshare(Old { public, dealers: &ids, secret }, t, peers, rng).await
        });
        servers.iter().copied().zip(ends).collect()
    }

    fn function(&self) -> Function {
        let (public, _) = self.0.values().next().unwrap();
        Function::new(public.kind, Some(&public.parameters)).unwrap()
    }

    fn call(&self, task: Task, input: &[u8], members: &[u16]) -> Call {
        Call::new(Job::try_from((self.function(), task)).unwrap(), input, members.len(), &mut rng()).unwrap()
    }

    /// Opens a session, and serves one call.
    fn serve(&self, network: &Network, call: &Call, members: &[u16]) -> Ends<Vec<u8>> {
        let ends = run(network, members, 3, async |peers, rng| {
            let (public, secret) = &self.0[&peers.me().into()];
            let mut session = Session::open(public, secret, peers, rng).await?;
            session.serve(call.query.clone(), &call.entries[crate::position(peers)], peers, rng).await
        });
        members.iter().copied().zip(ends).collect()
    }

    fn ask(&self, task: Task, input: &[u8], members: &[u16]) -> Vec<u8> {
        let call = self.call(task, input, members);
        let answers = self.serve(&Network::default(), &call, members).into_values().map(Result::unwrap);
        call.finish(&answers.collect::<Vec<_>>()).unwrap().to_vec()
    }
}

/// The same task in the clear, by circuits that their own crate tests against published vectors.
fn in_the_clear(function: &Function, secret: &[u8], task: Task, input: &[u8]) -> Vec<u8> {
    let state: Vec<u8> =
        function.expand(secret).unwrap().iter().flat_map(|element| element.0.to_le_bytes()).collect();
    let job = Job::try_from((function.clone(), task)).unwrap();
    job.program(function).unwrap().evaluate(&state, input).to_vec()
}
