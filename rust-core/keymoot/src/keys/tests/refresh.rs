use std::collections::BTreeMap;

use futures::executor::block_on;
use futures::future::join_all;
use rand_core::SeedableRng;

use crate::algebra::{Group, Ristretto, Secret};
use crate::cluster::{Administrator, Cluster, Member, Roster};
use crate::codec::encode;
use crate::identity::Identity;
use crate::keys::certificate::Outcome;
use crate::keys::{self, Certificate, KeyShare, Keyring, Kind, PublicPart, SecretPart};
use crate::order::{Action, Order, RefreshOrder};
use crate::random::{self, Rng};
use crate::shamir::{Lagrange, Polynomial, ServerId};
use crate::testing::{Network, Tamper, TestCluster, assert_refused, rng, server, text};
use crate::{Error, Result};

type Exponent = <Ristretto as Group>::Scalar;

/// A key in one epoch, with each server's stored share.
struct Epoch {
    certificate: Certificate,
    disks: BTreeMap<ServerId, Vec<u8>>,
}

struct World {
    cluster: TestCluster,
    rng: Rng,
    old: Epoch,
}

impl World {
    fn new(kind: Kind, t: u8, n: u16) -> Self {
        let (mut rng, network) = (rng(), Network::default());
        let cluster = TestCluster::new(t, n, &mut rng);
        let certificate = cluster.generate(&network, &cluster.order(kind, 1), &mut rng).remove(0).unwrap();
        Self { cluster, rng, old: Epoch { certificate, disks: network.disks.take() } }
    }

    fn order(&self, dealers: &[u16], edit: impl FnOnce(&mut RefreshOrder)) -> Order {
        let key = self.old.certificate.verify(self.cluster.cluster()).unwrap();
        let mut refresh = RefreshOrder {
            name: key.id.name,
            version: key.id.version,
            fingerprint: key.id.fingerprint,
            from: key.epoch,
            epoch: self.cluster.description.former.last().map_or(0, |old| old.until).max(key.epoch + 1),
            dealers: dealers.iter().copied().map(server).collect(),
        };
        edit(&mut refresh);
        let mut order = Order::new(self.cluster.cluster(), Action::RefreshKey(refresh));
        order.sign(self.cluster.cluster(), &self.cluster.admin).unwrap();
        order
    }

    fn run(&mut self, network: &Network, order: &Order) -> Vec<Result<Certificate>> {
        let (cluster, old) = (self.cluster.cluster(), &self.old);
        block_on(join_all(self.cluster.servers.iter().map(|identity| {
            let (me, mut rng) =
                (cluster.id_of(identity).unwrap(), Rng::from_seed(random::bytes(&mut self.rng)));
            let (mut host, stored) = (network.host(me), old.disks.get(&me).cloned().unwrap_or_default());
            async move {
                keys::refresh(&mut host, cluster, identity, order, &old.certificate, &stored, &mut rng).await
            }
        })))
    }

    fn refresh(&mut self, dealers: &[u16]) -> Epoch {
        let (network, order) = (Network::default(), self.order(dealers, |order| order.epoch += 1));
        Epoch { certificate: self.run(&network, &order).remove(0).unwrap(), disks: network.disks.take() }
    }

    /// Of a key of kind `secrets`.
    fn share(&self, epoch: &Epoch, id: u16) -> Exponent {
        let is_it = |identity: &&Identity| self.cluster.cluster().id_of(identity) == Ok(server(id));
        let identity = self.cluster.servers.iter().find(is_it).unwrap();
        let share = KeyShare::unlock(self.cluster.cluster(), identity, &epoch.disks[&server(id)]).unwrap();
        let SecretPart::Secrets(share) = &share.secret else { panic!("another kind") };
        **share
    }

    /// Whether these servers' shares, each from its own epoch, combine to the key that `of` certifies.
    fn combine(&self, of: &Epoch, shares: &[(&Epoch, u16)]) -> bool {
        let key = of.certificate.verify(self.cluster.cluster()).unwrap();
        let PublicPart::Secrets(sharing) = key.public else { panic!("another kind") };
        let powers = shares.iter().map(|&(epoch, id)| Ristretto::generator_pow(&self.share(epoch, id)));
        Lagrange::at_zero(shares.iter().map(|&(_, id)| server(id))).combine(powers) == sharing.public_key()
    }

    /// Whether every pair of three servers holds the key that `of` certifies.
    fn holds(&self, of: &Epoch, epoch: &Epoch) -> bool {
        let other = if self.cluster.cluster().server(server(2)).is_ok() { 2 } else { 4 };
        [(1, other), (1, 3), (other, 3)].iter().all(|&(i, j)| self.combine(of, &[(epoch, i), (epoch, j)]))
    }

    /// Takes server 2 away for good, adds the servers `added`, and sets the threshold.
    fn change(&mut self, added: &[u16], t: u8) {
        let key = self.old.certificate.verify(self.cluster.cluster()).unwrap();
        let TestCluster { description, servers, admin, keyring } = &mut self.cluster;
        description.former.push(Roster {
            threshold: description.threshold,
            servers: description.servers.clone(),
            keys: vec![key.id.fingerprint],
            until: key.epoch + 100,
        });
        description.servers.remove(1);
        servers.remove(1);
        for &id in added {
            let identity = Identity::generate(&mut self.rng);
            description.servers.push(Member {
                id: server(id),
                url: String::new(),
                identity: *identity.public(),
            });
            servers.push(identity);
        }
        description.threshold = t;
        description.sign(admin).unwrap();
        *keyring = Keyring::new(description.clone().try_into().unwrap());
    }
}

/// Server 3 replaces its message number `step` to server 1.
fn lie(step: usize, change: impl Fn(&mut Vec<u8>) + 'static) -> Option<Tamper> {
    Some(Box::new(move |from, to, sent, message| {
        if (from, to, sent) == (server(3), server(1), step) {
            change(message);
        }
    }))
}

fn spoil(message: &mut [u8]) {
    let at = message.len() - 20;
    message[at] ^= 1;
}

#[test]
fn every_kind_keeps_its_fingerprint_and_can_be_refreshed_again() {
    for kind in [Kind::Records, Kind::Oprf, Kind::Bls, Kind::Elgamal, Kind::Atse, Kind::Secrets] {
        let mut world = World::new(kind, 2, 3);
        let before = world.old.certificate.verify(world.cluster.cluster()).unwrap();
        world.old = world.refresh(&[1, 2, 3]);
        let after = world.refresh(&[2, 3]).certificate.verify(world.cluster.cluster()).unwrap();
        assert_eq!((&after.id, after.epoch), (&before.id, 5));
        assert_ne!(encode(&after.public), encode(&before.public));
    }
}

#[test]
fn shares_from_before_a_refresh_do_not_combine_with_those_after() {
    let mut world = World::new(Kind::Secrets, 3, 5);
    let new = world.refresh(&[1, 3, 5]);
    for mix in 0..8 {
        let shares = [0, 1, 2].map(|i| (if mix >> i & 1 == 1 { &new } else { &world.old }, i + 2));
        assert_eq!(world.combine(&world.old, &shares), mix == 0 || mix == 7);
    }
}

#[test]
fn a_server_that_lost_its_share_gets_a_new_one() {
    let mut world = World::new(Kind::Secrets, 2, 3);
    world.old.disks.remove(&server(2));
    let new = world.refresh(&[1, 3]);
    assert!(world.holds(&world.old, &new));
}

#[test]
fn a_cheating_dealer_is_named_and_can_be_left_out() {
    let mut world = World::new(Kind::Secrets, 2, 3);
    let own = world.share(&world.old, 3);
    let deal = |secret: Exponent, t, to| {
        let f = Polynomial::hiding(Secret::new(secret), t, &mut rng());
        encode(&Some((f.commit::<Ristretto>(), f.share(server(to)))))
    };
    for (message, reason) in [
        (deal(own + own, 2, 1), "other than its own share"),
        (deal(own, 3, 1), "wrong degree"),
        (deal(own, 2, 2), "not on its polynomial"),
        (vec![0], "dealt nothing"),
    ] {
        let network = Network::tampering(lie(0, move |sent| sent.clone_from(&message)));
        let mut ends = world.run(&network, &world.order(&[1, 3], |_| {}));
        assert!(ends.iter().all(Result::is_err));
        let Err(Error::Misbehaved(fault)) = ends.remove(0) else { panic!("server 1 named nobody") };
        assert!(fault.server == server(3) && fault.reason.contains(reason), "{fault:?}");
        assert!(world.run(&network.again(), &world.order(&[1, 2], |_| {})).iter().all(Result::is_ok));
    }

    // A dealing that is sound, but not the one that the others got.
    let other = deal(own, 2, 1);
    let network = Network::tampering(lie(0, move |sent| sent.clone_from(&other)));
    for end in world.run(&network, &world.order(&[1, 3], |_| {})) {
        assert_refused(end, "signed another outcome");
    }
}

#[test]
fn an_order_must_fit_the_key() {
    let mut world = World::new(Kind::Secrets, 2, 3);
    let mut unsigned = world.order(&[1, 2], |_| {});
    unsigned.signatures.clear();
    for (order, words) in [
        (unsigned, "signatures"),
        (world.order(&[1], |_| {}), "as many dealers"),
        (world.order(&[1, 1], |_| {}), "as many dealers"),
        (world.order(&[1, 4], |_| {}), "no server 4"),
        (world.order(&[1, 2], |order| order.epoch = 1), "higher epoch"),
        (world.order(&[1, 2], |order| order.from = 0), "that the order names"),
        (world.order(&[1, 2], |order| order.version = 2), "that the order names"),
        (world.order(&[1, 2], |order| order.fingerprint.0[0] ^= 1), "that the order names"),
    ] {
        assert_refused(world.run(&Network::default(), &order).remove(0), words);
    }
    world.old.disks = world.refresh(&[1, 2]).disks;
    let order = world.order(&[1, 2], |_| {});
    assert_refused(world.run(&Network::default(), &order).remove(0), "another key or epoch");
}

/// Crashes each server at each of its steps, with server 3 honest or spoiling each of `rounds` in turn.
/// `attempt` gives how the run ended for each server.
fn crash_everywhere(
    servers: [u16; 3],
    rounds: usize,
    mut attempt: impl FnMut(&Network) -> Vec<Result<Certificate>>,
) {
    let steps = 4 * rounds + 1;
    for (id, cheat) in servers.into_iter().flat_map(|id| (0..=rounds).map(move |cheat| (id, cheat))) {
        for step in 0..=steps {
            let mut network = Network::tampering(lie(cheat, |message| spoil(message)));
            network.crash = Some((server(id), step));
            let ends = attempt(&network);
            // Past the last step nothing crashes, and past the last round nobody cheats.
            assert_eq!(ends.iter().all(Result::is_ok), (step, cheat) == (steps, rounds));
        }
    }
}

#[test]
fn no_crash_in_a_refresh_loses_the_key() {
    survives_every_crash(World::new(Kind::Secrets, 2, 3), [1, 2, 3]);
}

#[test]
fn no_crash_in_a_change_of_servers_loses_the_key() {
    let mut world = World::new(Kind::Secrets, 2, 3);
    world.change(&[4], 2);
    survives_every_crash(world, [1, 3, 4]);
}

#[test]
fn a_key_moves_to_a_higher_threshold_and_a_lower_one() {
    let mut world = World::new(Kind::Secrets, 2, 3);
    world.change(&[4, 5], 3);
    let new = world.refresh(&[1, 3]);
    assert!(world.combine(&world.old, &[(&new, 1), (&new, 4), (&new, 5)]));
    assert!(!world.combine(&world.old, &[(&new, 4), (&new, 5)]));
    let is_former = |epoch: &Epoch| epoch.certificate.verify(world.cluster.cluster()).unwrap().is_former();
    assert!(is_former(&world.old) && !is_former(&new));

    world.old = new;
    world.change(&[], 2);
    let too_few = world.order(&[1, 4], |_| {});
    assert_refused(world.run(&Network::default(), &too_few).remove(0), "as many dealers");
    let new = world.refresh(&[1, 4, 5]);
    assert!(world.combine(&world.old, &[(&new, 4), (&new, 5)]));
}

#[test]
fn former_servers_are_signed_for_and_keep_their_ids() {
    let mut world = World::new(Kind::Secrets, 2, 3);
    world.change(&[4], 2);
    let mut forged = world.cluster.description.clone();
    forged.former[0].servers.remove(1);
    assert_refused(Cluster::try_from(forged), "voids the signatures");
    assert_refused(world.cluster.edited(|new| new.former[0].servers.clear()), "former threshold");
    assert_refused(world.cluster.edited(|new| new.former[0].servers[1].id = server(4)), "another id");
    assert_refused(
        world.old.certificate.verify(&world.cluster.edited(|new| new.former.clear()).unwrap()),
        "not every",
    );
}

#[test]
fn former_servers_certify_no_other_key_and_no_later_epoch() {
    let mut world = World::new(Kind::Secrets, 2, 3);
    let forge = |edit: fn(&mut Outcome)| {
        let mut outcome = world.old.certificate.outcome.clone();
        edit(&mut outcome);
        let signatures = world.cluster.servers.iter().map(|server| server.sign(&outcome.digest())).collect();
        Certificate { outcome, signatures }
    };
    let (same, next_version, later) =
        (forge(|_| {}), forge(|key| key.version = 2), forge(|key| key.epoch = 101));
    let another = world.cluster.create_key(Kind::Secrets, &mut world.rng).certificate;
    let refreshed_since_the_draft = world.refresh(&[1, 2]).certificate;
    world.change(&[4], 2);
    let cluster = world.cluster.cluster();
    for true_one in [same, refreshed_since_the_draft] {
        assert!(true_one.verify(cluster).unwrap().is_former());
    }
    for false_one in [another, next_version, later] {
        assert_refused(false_one.verify(cluster), "not of their time");
    }

    let mut widened = world.cluster.description.clone();
    widened.former[0].until += 1;
    assert_refused(Cluster::try_from(widened), "voids the signatures");
    assert_refused(world.cluster.edited(|new| new.former.push(new.former[0].clone())), "must rise");
    // An epoch that the former servers could outrank.
    let early = world.order(&[1, 3], |order| order.epoch = 100);
    assert_refused(world.run(&Network::default(), &early).remove(0), "before the servers changed");
}

#[test]
fn one_administrator_may_order_a_move_and_no_other_refresh() {
    let mut world = World::new(Kind::Secrets, 2, 3);
    world.change(&[4], 2);
    let (mut description, second) = (world.cluster.description.clone(), Identity::generate(&mut world.rng));
    description
        .administrators
        .members
        .push(Administrator { name: text("second"), identity: *second.public() });
    description.administrators.threshold = 2;
    for administrator in [&world.cluster.admin, &second] {
        description.sign(administrator).unwrap();
    }
    let cluster = Cluster::try_from(description).unwrap();

    let mut moving = world.order(&[1, 3], |_| {});
    assert!(moving.authorize(&cluster).is_ok());
    moving.signatures.clear();
    for refused in [
        moving,
        world.order(&[1, 3], |order| (order.from, order.epoch) = (101, 102)),
        world.order(&[1, 3], |order| order.epoch = u32::MAX),
        world.order(&[1, 3], |order| order.fingerprint.0[0] ^= 1),
    ] {
        assert_refused(refused.authorize(&cluster), "signatures");
    }
}

fn survives_every_crash(mut world: World, servers: [u16; 3]) {
    crash_everywhere(servers, 2, |network| {
        let ends = world.run(network, &world.order(&[1, 3], |_| {}));
        // One certificate lets every old share go, so all the new ones must be on disk.
        let certified = ends.iter().flatten().next().cloned();
        let new = certified.map(|certificate| Epoch { certificate, disks: network.disks.take() });
        if let Some(new) = new {
            assert!(world.holds(&world.old, &new));
        }
        let retried = world.refresh(&[1, 3]);
        assert!(world.holds(&world.old, &retried));
        ends
    });
}

#[test]
fn no_crash_in_generation_certifies_a_key_that_is_not_stored() {
    let (world, rng) = (World::new(Kind::Secrets, 2, 3), &mut rng());
    let mut generate = |network: &Network, epoch| {
        let ends = world.cluster.generate(network, &world.cluster.order(Kind::Secrets, epoch), rng);
        if let Some(certificate) = ends.iter().flatten().next().cloned() {
            let made = Epoch { certificate, disks: network.disks.take() };
            assert!(world.holds(&made, &made));
        }
        ends
    };
    crash_everywhere([1, 2, 3], 3, |network| {
        let ends = generate(network, 2);
        assert!(generate(&Network::default(), 3).iter().all(Result::is_ok));
        ends
    });
}
