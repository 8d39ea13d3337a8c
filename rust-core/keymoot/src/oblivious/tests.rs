use std::rc::Rc;

use futures::executor::block_on;
use futures::future::join_all;

use super::oprf::{Check, Mode};
use super::query::Elements;
use super::*;
use crate::Result;
use crate::algebra::{G1, Group, Ristretto, Secret, ShortExponents};
use crate::codec::{Versioned, decode, encode};
use crate::committee::Setting;
use crate::exchange::{Exchange, Protocol};
use crate::keys::{self, Certificate, Import, Key, KeyShare, Kind};
use crate::order::{Action, Order};
use crate::request::{self, Request};
use crate::testing::{Network, TestCluster, TestKey, assert_refused, flipped, rng, server, shared_vectors};
use crate::tests::fuzz;

const CHECKS: [Check; 2] = [Check::Umsep, Check::Msep];

struct World {
    cluster: TestCluster,
    key: TestKey,
}

impl World {
    fn new(kind: Kind, t: u8, n: u16) -> Self {
        let rng = &mut rng();
        let cluster = TestCluster::new(t, n, rng);
        Self { key: cluster.create_key(kind, rng), cluster }
    }

    fn imported(kind: Kind, mode: Option<Mode>, secret: &[u8]) -> Self {
        let cluster = TestCluster::new(2, 3, &mut rng());
        let import = Import::deal(cluster.cluster(), kind, mode, secret, &mut rng()).unwrap();
        let (network, order) = (Network::default(), import_order(&cluster, kind, mode, &import));
        let certificate = run_import(&cluster, &network, &order, [0, 1, 2].map(|i| &import.dealings[i][..]))
            .remove(0)
            .unwrap();
        let unlock = |(identity, stored): (_, Vec<u8>)| {
            KeyShare::unlock(cluster.cluster(), identity, &stored).unwrap()
        };
        let shares = cluster.servers.iter().zip(network.disks.take().into_values()).map(unlock).collect();
        Self { key: TestKey { certificate, shares, threshold: 2 }, cluster }
    }

    fn public(&self) -> Rc<Key> {
        self.cluster.keyring.verify(&self.key.certificate).unwrap()
    }

    fn setting(&self) -> Setting {
        self.cluster.setting(&self.key)
    }

    fn oprf(&self, inputs: &[Vec<u8>], check: Check) -> Evaluation<Ristretto, Vec<[u8; 64]>> {
        oprf::evaluate(self.setting(), inputs.to_vec(), check, &mut rng()).unwrap()
    }

    /// Runs a request in which server 1 changes its answer, given the request's elements, and server 3 stands by.
    fn with_cheater<G: Group, P: Protocol>(
        &self,
        protocol: P,
        cheat: impl Fn(&mut Vec<G>, &[G]),
    ) -> (Vec<u16>, P::Output) {
        let request::Query::Oblivious(query) = protocol.request().query else { unreachable!() };
        let asked: Vec<G> = decode("", &encode(&query.elements)[1..]).unwrap();
        let mut exchange = Exchange::new(protocol, 2);
        let mut named = Vec::new();
        for id in 1..=3 {
            let mut answer = decode("", &self.key.answer(id, exchange.request()).unwrap()).unwrap();
            if id == 1 {
                cheat(&mut answer, &asked);
            }
            let faults = exchange.offer(server(id), &encode(&answer));
            named.extend((1..=3).filter(|&id| faults.iter().any(|fault| fault.server == server(id))));
        }
        (named, exchange.finish().unwrap())
    }
}

fn import_order(cluster: &TestCluster, kind: Kind, mode: Option<Mode>, import: &Import) -> Order {
    let mut order = cluster.order(kind, 1);
    let Action::CreateKey(key) = &mut order.action else { unreachable!() };
    (key.mode, key.imported) = (mode, Some(import.public_key.clone()));
    order.sign(cluster.cluster(), &cluster.admin).unwrap();
    order
}

fn run_import(
    cluster: &TestCluster,
    network: &Network,
    order: &Order,
    dealings: [&[u8]; 3],
) -> Vec<Result<Certificate>> {
    block_on(join_all((1..).zip(&cluster.servers).zip(dealings).map(|((id, identity), dealing)| {
        let mut host = network.host(server(id));
        async move { keys::create(&mut host, cluster.cluster(), identity, order, dealing, &mut rng()).await }
    })))
}

fn inputs(count: u8) -> Vec<Vec<u8>> {
    (0..count).map(|i| vec![i; i.into()]).collect()
}

#[test]
fn the_vectors_of_rfc_9497_match_in_both_modes_and_under_both_checks() {
    let Some(suites) = shared_vectors("rfc9497-allVectors.json") else { return };
    let bytes = |list: &serde_json::Value| {
        Vec::from_iter(list.as_str().unwrap().split(',').map(|text| hex::decode(text).unwrap()))
    };
    for (number, mode) in [(0, Mode::Oprf), (1, Mode::Voprf)] {
        let mut suites = suites.as_array().unwrap().iter();
        let suite = suites
            .find(|suite| suite["identifier"] == "ristretto255-SHA512" && suite["mode"] == number)
            .unwrap();
        let world = World::imported(Kind::Oprf, Some(mode), &bytes(&suite["skSm"])[0]);
        for (vector, check) in
            suite["vectors"].as_array().unwrap().iter().flat_map(|vector| CHECKS.map(|check| (vector, check)))
        {
            let outputs = world.key.run(world.oprf(&bytes(&vector["Input"]), check)).unwrap();
            assert_eq!(outputs.as_flattened(), bytes(&vector["Output"]).concat());
        }
    }
}

#[test]
fn outputs_do_not_depend_on_who_answers_or_on_the_check() {
    let world = World::new(Kind::Oprf, 3, 5);
    let inputs = [inputs(3), inputs(2)].concat();
    let expected = world.key.run(world.oprf(&inputs, Check::Umsep)).unwrap();
    assert!(expected[0] == expected[3] && expected[0] != expected[1]);
    for (subset, check) in
        (0..32u16).filter(|subset| subset.count_ones() == 3).zip(CHECKS.into_iter().cycle())
    {
        let mut exchange = Exchange::new(world.oprf(&inputs, check), 3);
        for id in (1..=5).filter(|id| subset >> (id - 1) & 1 == 1) {
            let answer = world.key.answer(id, exchange.request()).unwrap();
            assert_eq!(exchange.offer(server(id), &answer), []);
        }
        assert_eq!(exchange.finish().unwrap(), expected);
    }
}

/// Each way to cheat is named, and the result is right all the same.
fn catches_every_cheat<G: Group, P: Protocol<Output: PartialEq + std::fmt::Debug>>(
    world: &World,
    protocol: impl Fn() -> P,
) {
    type Cheat<G> = fn(&mut Vec<G>, &[G]);
    let cheats: [Cheat<G>; 8] = [
        |y, _| y[0] = y[0].square(),
        |y, _| y[3] = y[3] * G::generator(),
        |y, _| y.swap(1, 2),
        |y, _| y.iter_mut().for_each(|y| *y = y.square()), // another key
        |y, _| y[2] = G::identity(),
        |y, _| y.truncate(2),
        |y, _| (y[1], y[2]) = (y[1] * G::generator(), y[2] * G::generator().invert()),
        |y, l| (y[1], y[2]) = (y[1] * l[1], y[2] * l[2].invert()), // §3.1, on the first two inputs
    ];
    let (named, expected) = world.with_cheater::<G, _>(protocol(), |_, _| {});
    assert!(named.is_empty());
    for cheat in cheats {
        let (named, output) = world.with_cheater(protocol(), cheat);
        assert_eq!((named, &output), (vec![1], &expected));
    }
}

#[test]
fn a_cheating_server_is_named_and_replaced() {
    let repeated = [vec![vec![9], vec![9]], inputs(4)].concat();
    let world = World::new(Kind::Oprf, 2, 3);
    for check in CHECKS {
        catches_every_cheat::<Ristretto, _>(&world, || world.oprf(&repeated, check));
    }
    let world = World::new(Kind::Bls, 2, 3);
    catches_every_cheat::<G1, _>(&world, || bls::sign(world.setting(), &repeated, &mut rng()).unwrap());

    let world = World::new(Kind::Elgamal, 2, 3);
    let key = world.public().public.public_key();
    let items = vec![(elgamal::encrypt(&key, b"bid", b"", &mut rng()).unwrap(), Vec::new()); 4];
    catches_every_cheat::<Ristretto, _>(&world, || {
        elgamal::decrypt(world.setting(), items.clone(), &mut rng()).unwrap()
    });
}

#[test]
fn repeated_inputs_look_unrelated_to_a_server() {
    let world = World::new(Kind::Oprf, 2, 3);
    let Elements::Oprf(l) = world.oprf(&[vec![1], vec![1]], Check::Umsep).elements else { unreachable!() };
    let x = Ristretto::hash_with_tag(b"HashToGroup-OPRFV1-\0-ristretto255-SHA512", &[1]).to_bytes();
    assert!(l.len() == 3 && l[1] != l[2] && !l.contains(&x));
}

/// Unmerged, `[X, X]` would be answered with three elements, and §3.1's errors on the last two would cancel.
#[test]
fn msep_merges_repeated_inputs() {
    let world = World::new(Kind::Oprf, 2, 3);
    assert_eq!(world.oprf(&[vec![1], vec![2], vec![1]], Check::Msep).elements.len(), 3);
}

#[test]
fn short_exponents_are_the_odd_integers_that_they_stand_for() {
    let g = Ristretto::generator();
    let bases = [g, g.square(), g.vartime_pow(77), g.invert(), g.vartime_pow(5)];
    let digits = [
        [0; 13],
        [255; 13],
        [30; 13],
        std::array::from_fn(|i| i as u8),
        std::array::from_fn(|i| 19 * i as u8),
    ];
    let power = |(base, digits): (&Ristretto, &[u8; 13])| {
        digits.iter().fold(Ristretto::identity(), |power, digit| {
            let factor = base.vartime_pow(u64::from(digit & 31) | 1);
            power.vartime_pow(32) * if digit & 1 == 1 { factor.invert() } else { factor }
        })
    };
    let expected = Ristretto::product(bases.iter().zip(&digits).map(power));
    assert_eq!(ShortExponents(digits.to_vec()).product(&bases), expected);
}

#[test]
fn a_server_refuses_bad_elements_too_many_and_another_kind_of_key() {
    let ask = |world: &World, elements| {
        let query = Query { committee: vec![].try_into().unwrap(), elements };
        world.key.answer(1, &Request::new(&world.public(), request::Query::Oblivious(query)).to_bytes())
    };
    let (oprf, bls) = (World::new(Kind::Oprf, 2, 2), World::new(Kind::Bls, 2, 2));
    let g = Ristretto::generator().to_bytes();
    assert!(ask(&oprf, Elements::Oprf(vec![g])).is_ok());
    assert_refused(ask(&oprf, Elements::Oprf(vec![[0; 32]])), "identity");
    assert_refused(ask(&oprf, Elements::Oprf(vec![g; query::MAX_INPUTS + 2])), "limit");
    assert_refused(ask(&oprf, Elements::Elgamal(vec![g])), "of kind oprf");
    assert_refused(ask(&bls, Elements::Oprf(vec![g])), "of kind bls");
    // x = 0 is on the curve, and of order 3.
    let small_order = std::array::from_fn(|i| if i == 0 { 0x80 } else { 0 });
    assert_refused(ask(&bls, Elements::Bls(vec![small_order])), "outside the group");
}

#[test]
fn signatures_verify_and_errors_do_not_cancel_in_a_batch() {
    let world = World::imported(Kind::Bls, None, &[7; 32]);
    let (key, messages) = (world.public().public.public_key(), inputs(5));
    let signatures = world.key.run(bls::sign(world.setting(), &messages, &mut rng()).unwrap()).unwrap();
    let mut signatures: Vec<Vec<u8>> = signatures.into_iter().map(Vec::from).collect();
    let reference = blst::min_sig::SecretKey::from_bytes(&[7; 32]).unwrap();
    assert_eq!(key, reference.sk_to_pk().to_bytes());
    assert_eq!(
        signatures[2],
        reference.sign(&messages[2], b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_", &[]).to_bytes()
    );

    assert!(bls::verify(&key, &messages, &signatures, &mut rng()).unwrap());
    signatures.swap(0, 1);
    assert!(!bls::verify(&key, &messages, &signatures, &mut rng()).unwrap());
    assert!(!bls::verify(&key, &messages[..1], &[encode(&G1::identity())], &mut rng()).unwrap());
    assert_refused(
        bls::verify(&encode(&crate::algebra::G2::identity()), &[], &[], &mut rng()),
        "not a BLS public key",
    );
    assert_refused(bls::verify(&key, &messages, &[], &mut rng()), "one signature for each");
}

#[test]
fn a_changed_elgamal_ciphertext_never_opens() {
    let world = World::new(Kind::Elgamal, 2, 3);
    let key = world.public().public.public_key();
    let ciphertext = elgamal::encrypt(&key, b"bid", b"lot 1", &mut rng()).unwrap();
    let open = |ciphertext: &[u8], associated: &[u8]| {
        let items = vec![(ciphertext.to_vec(), associated.to_vec())];
        world.key.run(elgamal::decrypt(world.setting(), items, &mut rng())?)?.remove(0)
    };
    assert_eq!(open(&ciphertext, b"lot 1").unwrap(), b"bid");
    assert_refused(open(&ciphertext, b"lot 2"), "other associated data");
    assert!((0..ciphertext.len()).all(|offset| open(&flipped(&ciphertext, offset), b"lot 1").is_err()));
    assert_refused(elgamal::encrypt(&[0; 32], b"", b"", &mut rng()), "not an ElGamal public key");
    fuzz::survives(&ciphertext, |bytes| drop(elgamal::addressee(bytes, std::slice::from_ref(&key))));
}

#[test]
fn an_importer_can_deal_only_the_ordered_key_and_only_consistently() {
    let cluster = TestCluster::new(2, 3, &mut rng());
    let rng = &mut rng();
    let mut deal = |cluster, secret| Import::deal(cluster, Kind::Oprf, None, &[secret; 32], rng).unwrap();
    let stricter = cluster.edited(|description| description.threshold = 3).unwrap();
    let (ordered, again) = (deal(cluster.cluster(), 1), deal(cluster.cluster(), 1));
    let (other, steeper) = (deal(cluster.cluster(), 2), deal(&stricter, 1));
    let order = import_order(&cluster, Kind::Oprf, None, &ordered);
    let [_, second, third] = [0, 1, 2].map(|i| &ordered.dealings[i][..]);
    let first_ends =
        |first: &[u8]| run_import(&cluster, &Network::default(), &order, [first, second, third]).remove(0);

    assert!(first_ends(&ordered.dealings[0]).is_ok());
    assert_refused(first_ends(&[]), "needs that key too");
    assert_refused(first_ends(&other.dealings[0]), "not the key that the administrators ordered");
    assert_refused(first_ends(second), "does not fit");
    assert_refused(first_ends(&steeper.dealings[0]), "does not fit");
    assert_refused(first_ends(&again.dealings[0]), "signed another outcome");
    assert_refused(Import::deal(cluster.cluster(), Kind::Oprf, None, &[0; 32], &mut self::rng()), "zero");
    assert_refused(
        Import::deal(cluster.cluster(), Kind::Records, None, &[1; 32], &mut self::rng()),
        "never imported",
    );
}

#[test]
fn requests_and_answers_survive_any_bytes() {
    let world = World::new(Kind::Oprf, 2, 2);
    let request = world.oprf(&inputs(1), Check::Umsep).request().to_bytes();
    fuzz::loads_canonically::<Request>(&request);
    fuzz::survives(&request, |bytes| drop(world.key.answer(1, bytes)));
    fuzz::decodes_canonically::<Vec<Ristretto>>(&world.key.answer(1, &request).unwrap());
    fuzz::decodes_canonically::<Secret<<Ristretto as Group>::Scalar>>(&[1; 32]);
}
