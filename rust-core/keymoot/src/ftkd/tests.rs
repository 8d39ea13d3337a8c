use super::derive::{self, PartialKey, WholeKey};
use super::identity::{self, IdentityKey};
use super::{Pairs, Space, key, table};
use crate::algebra::{Group, Gt, Scalar};
use crate::codec::{Versioned, decode, encode};
use crate::dprf::{Answer, Bases, Seat};
use crate::exchange::{Exchange, Protocol};
use crate::keys::Kind;
use crate::request::{Request, answer_context};
use crate::testing::{TestCluster, TestKey, assert_refused, flipped, rng, server, text};
use crate::tests::fuzz;
use crate::text::Line;

struct World {
    cluster: TestCluster,
    key: TestKey,
}

impl World {
    fn new(t: u8, n: u16) -> Self {
        let cluster = TestCluster::new(t, n, &mut rng());
        Self { key: cluster.create_key(Kind::Atse, &mut rng()), cluster }
    }

    fn left(&self, domain: &str, x: &str) -> impl Protocol<Output = Vec<Vec<u8>>> + use<> {
        derive::left(self.cluster.setting(&self.key), text(domain), vec![text(x)]).unwrap()
    }

    fn right(&self, domain: &str, y: &str) -> impl Protocol<Output = Vec<Vec<u8>>> + use<> {
        derive::right(self.cluster.setting(&self.key), text(domain), vec![text(y)]).unwrap()
    }

    fn whole(&self, domain: &str, pairs: &[(&str, &str)]) -> impl Protocol<Output = Vec<WholeKey>> + use<> {
        let pairs = pairs.iter().map(|(x, y)| (text(x), text(y))).collect();
        derive::whole(self.cluster.setting(&self.key), text(domain), pairs).unwrap()
    }

    fn run_on<P: Protocol>(&self, subset: u16, protocol: P) -> P::Output {
        let mut exchange = Exchange::new(protocol, self.key.threshold);
        for id in (1..=16).filter(|id| subset >> (id - 1) & 1 == 1) {
            assert_eq!(exchange.offer(server(id), &self.key.serve(id, &exchange).unwrap()), []);
        }
        exchange.finish().unwrap()
    }
}

fn completed(partial: &[Vec<u8>], other: &str) -> WholeKey {
    PartialKey::from_bytes(&partial[0]).unwrap().whole_keys(&[text(other)]).remove(0)
}

#[test]
fn all_three_modes_and_every_subset_give_one_whole_key() {
    let world = World::new(3, 5);
    let expected = world.key.run(world.whole("d", &[("x", "y")])).unwrap().remove(0);
    for subset in (0..32u16).filter(|subset| subset.count_ones() == 3) {
        assert_eq!(world.run_on(subset, world.whole("d", &[("x", "y")]))[0], expected);
        assert_eq!(completed(&world.run_on(subset, world.left("d", "x")), "y"), expected);
        assert_eq!(completed(&world.run_on(subset, world.right("d", "y")), "x"), expected);
    }
}

#[test]
fn a_row_key_opens_no_other_row_and_no_other_domain() {
    let world = World::new(2, 3);
    let keys = world.key.run(world.whole("t", &[("1", "a"), ("1", "b"), ("2", "a"), ("a", "1")])).unwrap();
    let cells = Vec::from_iter(keys.iter().map(|key| table::seal_cell(&**key, b"v", &mut rng())));
    let row = world.key.run(world.left("t", "1")).unwrap();
    let opens =
        |partial, other, cell: usize| table::open_cell(&*completed(partial, other), &cells[cell]).is_ok();
    assert!(opens(&row, "a", 0) && opens(&row, "b", 1));
    assert!(!opens(&row, "a", 1) && !opens(&row, "a", 2) && !opens(&row, "a", 3));
    let elsewhere = world.key.run(world.left("u", "1")).unwrap();
    assert!(!opens(&elsewhere, "a", 0));
    assert!(
        (0..cells[0].len()).all(|offset| table::open_cell(&*keys[0], &flipped(&cells[0], offset)).is_err())
    );
    fuzz::loads_canonically::<PartialKey>(&row[0]);
}

#[test]
fn no_named_domain_is_one_of_the_built_in_spaces() {
    let input: Line = text("x");
    for name in ["records", "identity", "Records"].map(text::<Line>) {
        for space in [Space::Records, Space::Identity] {
            assert!(space.left(&input) != Space::Named(&name).left(&input));
            assert!(space.right(&input) != Space::Named(&name).right(&input));
        }
    }
}

#[test]
fn wrong_whole_keys_are_named_even_with_a_proof_made_for_them() {
    let world = World::new(2, 3);
    let names = Vec::from_iter((0..9).map(|i| i.to_string()));
    let pairs = Vec::from_iter(names.iter().map(|y| ("x", y.as_str())));
    let (domain, setting): (Line, _) = (text("d"), world.cluster.setting(&world.key));
    let space = Space::Named(&domain);
    let bases = Pairs(vec![(
        space.left(&text::<Line>("x")),
        names.iter().map(|y| space.right(&text::<Line>(y))).collect(),
    )]);
    let k = setting.committee.weigh(server(1), key::share(&world.key.shares[0]).unwrap());
    let mut exchange = Exchange::new(world.whole("d", &pairs), 2);
    let digest = Request::from_bytes(exchange.request()).unwrap().digest();
    let proved = |powers, k: &Scalar| {
        let (sharing, context) = (key::sharing(&setting.key).unwrap(), answer_context(digest, server(1)));
        encode(&Seat { sharing, committee: &setting.committee, server: server(1), context }.prove(
            &bases,
            powers,
            k,
            &mut rng(),
        ))
    };
    let honest = bases.powers(&k);
    let changed = |change: fn(&mut Vec<Gt>)| {
        let mut powers = honest.clone();
        change(&mut powers);
        proved(powers, &k)
    };
    let good = proved(honest.clone(), &k);
    for bad in [
        changed(|powers| powers[8] = powers[8].square()),
        changed(|powers| powers.swap(1, 2)),
        changed(|powers| (powers[1], powers[2]) = (powers[1] * powers[0], powers[2] * powers[0].invert())),
        changed(|powers| powers.push(powers[0])),
        proved(bases.powers(&(*k + *k)), &(*k + *k)),
        flipped(&good, good.len() - 9),
    ] {
        assert!(exchange.offer(server(1), &bad)[0].reason.contains("wrong share"));
    }
    assert!(exchange.offer(server(1), &flipped(&good, 4 + 47))[0].reason.contains("outside its group"));
    assert_eq!(exchange.offer(server(1), &good), []);
    assert!(decode::<Answer<Gt>>("", &good).is_ok() && exchange.missing() == 1);
}

#[test]
fn only_the_recipient_reads_and_a_writer_gets_its_key_once() {
    let world = World::new(2, 3);
    let setting = || world.cluster.setting(&world.key);
    let writing = |writer| {
        identity::write_to(setting(), text("inbox"), text(writer), vec![(b"hi".into(), vec![])], &mut rng())
            .unwrap()
    };
    let mail = ["a", "b"].map(|writer| (world.key.run(writing(writer)).unwrap().remove(0), vec![]));
    let key_of = |name| {
        IdentityKey::from_bytes(&world.key.run(identity::read_as(setting(), text(name)).unwrap()).unwrap())
            .unwrap()
    };
    assert_eq!(key_of("inbox").open(&mail), [Ok(b"hi".to_vec()), Ok(b"hi".to_vec())]);
    assert!(key_of("a").open(&mail).iter().all(Result::is_err));

    assert_refused(world.key.answer(1, &writing("a").request().to_bytes()), "only once");
    assert_eq!(writing("a").request().access().usage.caller, Some(text("a")));
    assert_eq!(
        identity::read_as(setting(), text("inbox")).unwrap().request().access().usage.caller,
        Some(text("inbox"))
    );
}

#[test]
fn requests_survive_any_bytes() {
    let world = World::new(2, 2);
    let request = world.right("d", "y").request().to_bytes();
    fuzz::loads_canonically::<Request>(&request);
    fuzz::survives(&request, |bytes| drop(world.key.answer(1, bytes)));
    assert_refused(
        derive::left(world.cluster.setting(&world.key), text("d"), vec![text("x"); 1025]),
        "limit",
    );
    assert_refused(
        derive::left(world.cluster.setting(&world.key), text("d"), Vec::new()),
        "must ask for a key",
    );
}
