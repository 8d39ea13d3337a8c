mod arithmetic;
mod ciphertext;
mod decapsulate;
mod engine;
mod keys;
mod single;

use std::cell::{Cell, RefCell};
use std::iter::zip;
use std::rc::Rc;

use keymoot::Result;
use keymoot::codec::Hex;
use keymoot::random::{self, Rng};
use keymoot::request::Address;
use keymoot::shamir::ServerId;
use keymoot::testing::{Network, rng, server, text};
use keymoot_joint::testing::run;
use keymoot_joint::{Parts, Scheme};
use rand_core::Rng as _;

use crate::ciphertext::{Decryptor, Encryptor, Survey, Surveyor};
use crate::field::Field;
use crate::matrix::Matrix;
use crate::mpc::Prf;
use crate::query::Query;
use crate::servers::{Gladius, KeyShare};
use crate::shamir::Interpolation;
use crate::vector::Vector;
use crate::{CertifiedKey, ParameterSet, PublicKey, kem};

const DEFAULT: ParameterSet = ParameterSet::Pompeii1024;

thread_local! {
    /// How many rounds of products server 3 plays honestly before it adds 1 to one of its own.
    static HONEST_FOR: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Server 3 keeps its own share in step with its lie, as no change to a message in flight could.
pub fn cheat_if_told_to(me: ServerId, field: Field, products: &mut [u32]) {
    if me == server(3) && !products.is_empty() {
        if HONEST_FOR.get() == Some(0) {
            products[products.len() / 2] = field.add(products[products.len() / 2], 1);
        }
        HONEST_FOR.set(HONEST_FOR.get().and_then(|rounds| rounds.checked_sub(1)));
    }
}

/// Runs `attempt` with a wrong product in each round in turn, and returns how each ended.
fn with_each_product_wrong<T>(attempt: impl Fn() -> T) -> Vec<T> {
    let cheated = |round| {
        HONEST_FOR.set(Some(round));
        let end = attempt();
        HONEST_FOR.take().is_none().then_some(end)
    };
    (0..).map_while(cheated).collect()
}

type Recording = Rc<RefCell<Vec<(ServerId, ServerId, Vec<u8>)>>>;

fn recorded() -> (Network, Recording) {
    let recording = Recording::default();
    let tape = recording.clone();
    let record =
        move |from, to, _, message: &mut Vec<u8>| tape.borrow_mut().push((from, to, message.clone()));
    (Network::tampering(Some(Box::new(record))), recording)
}

/// One bit of one message is changed.
fn flipping(from: u16, to: u16, step: usize) -> Network {
    Network::tampering(Some(Box::new(move |sender, receiver, sent, message| {
        if (sender, receiver, sent) == (server(from), server(to), step) {
            match message.first_mut() {
                Some(byte) => *byte ^= 1,
                None => message.push(0),
            }
        }
    })))
}

fn servers(ids: &[u16]) -> Vec<ServerId> {
    ids.iter().copied().map(server).collect()
}

fn address(label: &str) -> Address {
    Address { owner: Some(text("ada")), labels: vec![(text("topic"), text(label))].try_into().unwrap() }
}

fn random_bits(count: usize, rng: &mut Rng) -> Vector {
    (0..count).map(|_| rng.next_u32() & 1).collect()
}

/// The shares of server `id`, on polynomials that depend only on the length of `secrets`.
fn share_of(field: Field, secrets: &[u32], t: usize, id: u16) -> Vector {
    let mut prf = Prf::new([7; 32]);
    let mut values = vec![Vector::from(secrets)];
    values.extend((1..t).map(|_| prf.elements(field, secrets.len())));
    Interpolation::through(field, [0].into_iter().chain(100..99 + t as u32)).evaluate(&values, id.into())
}

/// A key that the test knows whole.
struct WholeKey {
    public: PublicKey,
    attachment: Vec<u8>,
    r_1: Vector,
}

impl WholeKey {
    fn new(set: ParameterSet) -> Self {
        Self::edited(set, |_, _| {})
    }

    /// The columns of a plain `R_1` repeat, which spares the tests a product of two large matrices.
    fn edited(set: ParameterSet, edit: impl FnOnce(&mut Vector, &mut Vector)) -> Self {
        const PERIOD: usize = 13;
        let (field, n, rng) = (set.field, set.dimension(), &mut rng());
        let mut noise = |count| field.differences(&random_bits(count, rng), &random_bits(count, rng));
        let (mut r_1, mut r_2) = (noise(set.matrix_len()), noise(set.matrix_len()));
        edit(&mut r_1, &mut r_2);
        let seed = Hex(random::bytes(rng));
        let a_1 = kem::expand(set, seed);
        let rows = if set.degree == 1 {
            r_1 = (0..n * n).map(|at| r_1[at / n * n + at % n % PERIOD]).collect();
            let columns =
                Vec::from_iter((0..PERIOD).map(|j| Vector::from_iter(r_1.chunks(n).map(|row| row[j]))));
            let row = |a| {
                Vec::from_iter(columns.iter().map(|column| field.dot(a, column)))
                    .into_iter()
                    .cycle()
                    .take(n)
                    .collect()
            };
            Vec::from_iter(a_1.chunks(n).map(row))
        } else {
            let r_1 = Matrix::new(set, r_1.clone());
            Vec::from_iter(a_1.chunks(n).map(|a| r_1.multiply(a)))
        };
        let mut a_2 = field.sums(&Vector::concat(&rows), &r_2);
        (0..set.rank).map(|i| i * (n + set.degree)).for_each(|at| a_2[at] = field.add(a_2[at], set.ell()));
        let attachment = field.encode(&a_2);
        Self {
            public: PublicKey::new(CertifiedKey::new(set, seed, &attachment), &attachment).unwrap(),
            attachment,
            r_1,
        }
    }

    fn dealt(&self, t: usize, ids: &[u16]) -> Shares {
        let key = self.public.certified;
        let parts = |&id| {
            let r_1 = share_of(key.set.field, &self.r_1, t, id);
            (id, KeyShare { key, attachment: self.attachment.clone(), r_1 }.into_parts(t))
        };
        Shares(ids.iter().map(parts).collect())
    }

    /// With the right tags for `k`, whatever `u` is.
    fn seal(&self, k: &[u32], u: &[u32], label: &str, message: &[u8]) -> Vec<u8> {
        sealed(Encryptor::of(self.public.certified, address(label), b"", k, u), message)
    }
}

fn sealed(mut encryptor: Encryptor, message: &[u8]) -> Vec<u8> {
    [encryptor.header(), encryptor.push(message), encryptor.finish()].concat()
}

fn survey(ciphertext: &[u8]) -> Result<Survey> {
    let mut surveyor = Surveyor::new(b"");
    surveyor.push(ciphertext)?;
    surveyor.finish()
}

fn opened(mut decryptor: Decryptor, ciphertext: &[u8]) -> Result<Vec<u8>> {
    Ok([decryptor.push(ciphertext)?, decryptor.finish()?].concat())
}

/// What some servers store of one key.
struct Shares(Vec<(u16, Parts)>);

impl Shares {
    fn of(&self, me: ServerId) -> Option<&Parts> {
        self.0.iter().find(|(id, _)| server(*id) == me).map(|(_, parts)| parts)
    }

    fn key(&self) -> CertifiedKey {
        CertifiedKey::parse(&self.0[0].1.0.public_key).unwrap()
    }

    fn answers(&self, network: &Network, members: &[u16], query: &Query) -> Vec<Result<Vec<u8>>> {
        run(network, members, 1, async |peers, rng| {
            let (public, secret) = self.of(peers.me()).unwrap();
            Gladius::open(public, secret, peers, rng).await?.serve(query.clone(), &[], peers, rng).await
        })
    }

    /// Each plaintext, or `None` where the servers reject the ciphertext.
    fn decrypt(
        &self,
        network: &Network,
        members: &[u16],
        ciphertexts: &[Vec<u8>],
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let query =
            Query::new(ciphertexts.iter().map(|ciphertext| survey(ciphertext)).collect::<Result<_>>()?)?;
        let answers = self.answers(network, members, &query).into_iter().collect::<Result<Vec<_>>>()?;
        let decryptors = query.conclude(&self.key(), &servers(members), &answers)?;
        zip(decryptors, ciphertexts)
            .map(|(found, bytes)| found.map(|it| opened(it, bytes)).transpose())
            .collect()
    }
}
