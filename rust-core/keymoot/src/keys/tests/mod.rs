mod refresh;

use std::cell::RefCell;
use std::rc::Rc;

use super::certificate::Outcome;
use super::dkg::Dealing;
use super::{Certificate, KeyShare, Kind};
use crate::algebra::{G1, G2, Scalar, Secret};
use crate::codec::{Hex, Versioned, encode};
use crate::hash::{Digest, Domain};
use crate::order::{Action, KeyOrder, Order, PolicyOrder};
use crate::random::Rng;
use crate::shamir::{Polynomial, ServerId};
use crate::testing::{Network, TestCluster, assert_refused, flipped, key_order, rng, server, text};
use crate::tests::fuzz;
use crate::{Error, Result};

/// One run of key generation among three servers, of which two are needed.
struct Run {
    cluster: TestCluster,
    order: Order,
    network: Network,
    rng: Rng,
}

impl Run {
    fn new() -> Self {
        let mut rng = rng();
        let cluster = TestCluster::new(2, 3, &mut rng);
        Self { order: cluster.order(Kind::Records, 1), cluster, network: Network::default(), rng }
    }

    fn go(&mut self) -> Vec<Result<Certificate>> {
        self.cluster.generate(&self.network, &self.order, &mut self.rng)
    }

    fn certificate(&mut self) -> Certificate {
        self.go().remove(0).unwrap()
    }

    fn stored_share(&self, id: u16) -> Vec<u8> {
        self.network.disks.borrow()[&server(id)].clone()
    }

    /// What the first sharing's promises and proofs are bound to.
    fn id(&self) -> Digest {
        Domain("dkg/v1/transcript").hash(&self.order.digest())
    }

    /// A dealing that passes every check if `t` is 2 and the dealer is server 3, as server 1 would get it.
    fn deal(&mut self, t: usize, dealer: u16) -> (Dealing<G1>, Secret<Scalar>) {
        let f = Polynomial::hiding(Secret::random(&mut self.rng), t, &mut self.rng);
        (Dealing::new(&f, self.id(), server(dealer), &mut self.rng), f.share(server(1)))
    }

    /// Has server 3 tell server 1, and it alone, this promise and dealing in the first sharing.
    fn cheat(&mut self, promised: &Dealing<G1>, revealed: &Dealing<G1>, share: &Secret<Scalar>) {
        let (promise, reveal) = (promised.promise(self.id(), server(3)), encode(&(revealed, share)));
        self.tamper_with_3_to_1(move |sent, message| match sent {
            0 => *message.last_chunk_mut().unwrap() = promise.0,
            1 => message.clone_from(&reveal),
            _ => {}
        });
    }

    fn tamper_with_3_to_1(&mut self, change: impl Fn(usize, &mut Vec<u8>) + 'static) {
        self.network.tamper = Some(Box::new(move |from, to, sent, message| {
            if (from, to) == (server(3), server(1)) {
                change(sent, message);
            }
        }));
    }

    /// Records the sender of each message, and how many went that way before.
    fn listen(&mut self) -> Rc<RefCell<Vec<(ServerId, usize)>>> {
        let heard = Rc::new(RefCell::new(Vec::new()));
        let log = heard.clone();
        self.network.tamper = Some(Box::new(move |from, _, sent, _| log.borrow_mut().push((from, sent))));
        heard
    }

    #[track_caller]
    fn assert_names_server_3(mut self, reason: &str) {
        let mut ends = self.go();
        assert!(ends.iter().all(Result::is_err) && self.network.disks.borrow().is_empty());
        let Err(Error::Misbehaved(fault)) = ends.remove(0) else { panic!("server 1 named nobody") };
        assert!(fault.server == server(3) && fault.reason.contains(reason), "{fault:?}");
    }
}

/// The signature follows two messages for each of a records key's three sharings.
const SIGNATURE: usize = 6;

#[test]
fn all_servers_end_with_one_certificate_and_their_own_shares() {
    for (t, n) in [(2, 2), (2, 3), (3, 5)] {
        let (rng, network) = (&mut rng(), Network::default());
        let cluster = TestCluster::new(t, n, rng);
        let ends = cluster.generate(&network, &cluster.order(Kind::Records, 7), rng);
        let certificates = Vec::from_iter(ends.into_iter().map(Result::unwrap));
        assert!(certificates.iter().all(|other| other.to_bytes() == certificates[0].to_bytes()));
        let key = certificates[0].verify(cluster.cluster()).unwrap();
        assert_eq!((&key.id.name, key.id.version, key.epoch), (&text("key"), 1, 7));

        assert_eq!(network.disks.borrow().len(), usize::from(n));
        for (identity, (id, stored)) in cluster.servers.iter().zip(network.disks.take()) {
            let share = KeyShare::unlock(cluster.cluster(), identity, &stored).unwrap();
            assert_eq!((share.server, &share.key().id), (id, &key.id));
        }
    }
}

#[test]
fn a_dealer_who_breaks_its_promise_is_named() {
    let mut run = Run::new();
    let ((promised, _), (revealed, share)) = (run.deal(2, 3), run.deal(2, 3));
    run.cheat(&promised, &revealed, &share);
    run.assert_names_server_3("promised");
}

#[test]
fn a_dealer_of_the_wrong_degree_is_named() {
    let mut run = Run::new();
    let (dealing, share) = run.deal(3, 3);
    run.cheat(&dealing, &dealing, &share);
    run.assert_names_server_3("wrong degree");
}

#[test]
fn a_dealer_who_copies_anothers_dealing_is_named() {
    let mut run = Run::new();
    let (dealing, share) = run.deal(2, 2);
    run.cheat(&dealing, &dealing, &share);
    run.assert_names_server_3("did not prove");
}

#[test]
fn a_dealer_who_replays_another_runs_dealing_is_named() {
    let mut run = Run::new();
    let (dealing, share) = run.deal(2, 3);
    run.order = run.cluster.order(Kind::Records, 2);
    run.cheat(&dealing, &dealing, &share);
    run.assert_names_server_3("did not prove");
}

#[test]
fn a_dealer_of_a_wrong_share_is_named() {
    let mut run = Run::new();
    let ((dealing, _), (_, share)) = (run.deal(2, 3), run.deal(2, 3));
    run.cheat(&dealing, &dealing, &share);
    run.assert_names_server_3("not on its polynomial");
}

#[test]
fn the_sender_of_a_malformed_message_is_named() {
    let mut run = Run::new();
    run.tamper_with_3_to_1(|_, message| message.push(0));
    run.assert_names_server_3("malformed");
}

/// How a run ends when server 3 gives server 1 one sound dealing and server 2 another.
fn equivocate() -> Vec<Result<Certificate>> {
    let mut run = Run::new();
    let (dealing, share) = run.deal(2, 3);
    run.cheat(&dealing, &dealing, &share);
    run.go()
}

#[test]
fn an_equivocating_dealer_leaves_no_certificate() {
    assert!(equivocate().iter().all(Result::is_err));
}

#[test]
fn an_equivocating_dealer_cannot_have_an_honest_server_named() {
    equivocate().into_iter().take(2).for_each(|end| assert_refused(end, "the servers disagree"));
}

#[test]
fn a_wrong_signature_makes_no_certificate() {
    let mut run = Run::new();
    run.tamper_with_3_to_1(|sent, message| {
        if sent == SIGNATURE {
            *message = flipped(message, 63);
        }
    });
    assert_refused(run.go().remove(0), "server 3 signed another outcome");
}

#[test]
fn a_server_whose_disk_fails_never_signs() {
    let mut run = Run::new();
    run.network.failing_disk = Some(server(2));
    let heard = run.listen();
    assert!(run.go().iter().all(Result::is_err));
    let signed = |id| heard.borrow().contains(&(server(id), SIGNATURE));
    assert_eq!([1, 2, 3].map(signed), [true, false, true]);
}

#[test]
fn nothing_is_sent_without_this_clusters_signed_order_for_a_key() {
    let mut run = Run::new();
    let (home, twin) = (run.cluster.cluster(), &run.cluster.twin());
    let signed = |cluster, action| {
        let mut order = Order::new(cluster, action);
        order.sign(cluster, &run.cluster.admin).unwrap();
        order
    };
    let sized = |imported| Action::CreateKey(KeyOrder { imported, ..key_order(Kind::Oprf, Some("256")) });
    let orders = [
        (signed(home, sized(None)), "has no parameters"),
        (signed(home, sized(Some("00".into()))), "has no parameters"),
        (Order::new(home, run.order.action.clone()), "0 of the 1"),
        (signed(twin, run.order.action.clone()), "another cluster"),
        (signed(home, Action::SetPolicy(PolicyOrder { number: 1, text: String::new() })), "this order"),
    ];
    let heard = run.listen();
    for (order, words) in orders {
        run.order = order;
        run.go().into_iter().for_each(|end| assert_refused(end, words));
    }
    assert!(heard.borrow().is_empty());
}

#[test]
fn a_certificate_needs_every_signature_on_its_very_outcome() {
    let mut run = Run::new();
    let certificate = run.certificate();
    // The keyring must not take a changed certificate for the one that it remembers.
    assert!(run.cluster.keyring.verify(&certificate).is_ok());
    let edits: [fn(&mut Certificate); 10] = [
        |c| c.signatures.truncate(2),
        |c| c.signatures.clear(),
        |c| c.signatures.push(c.signatures[0]),
        |c| c.signatures[2] = c.signatures[0],
        |c| c.signatures.swap(0, 1),
        |c| c.outcome.name = text("other"),
        |c| c.outcome.version += 1,
        |c| c.outcome.epoch += 1,
        |c| c.outcome.transcript = Hex([0; 32]),
        |c| c.outcome.public[2] ^= 0x20,
    ];
    for edit in edits {
        let mut changed = certificate.clone();
        edit(&mut changed);
        assert_refused(run.cluster.keyring.verify(&changed), "not every server has signed");
    }
}

#[test]
fn a_certificate_holds_in_its_own_cluster_only() {
    let mut run = Run::new();
    let (mut certificate, twin) = (run.certificate(), run.cluster.twin());
    assert_refused(certificate.verify(&twin), "another cluster");
    certificate.outcome = Outcome { cluster: twin.id(), ..certificate.outcome };
    assert_refused(certificate.verify(&twin), "not every server has signed");
}

/// Too few shares would combine into noise.
#[test]
fn a_certificate_holds_at_its_own_threshold_only() {
    let mut run = Run::new();
    let (certificate, raised) = (run.certificate(), run.cluster.edited(|d| d.threshold = 3).unwrap());
    assert_refused(certificate.verify(&raised), "another threshold");
}

#[test]
fn a_stored_share_is_secret_and_opens_only_unchanged_and_at_home() {
    let mut run = Run::new();
    run.certificate();
    let (stored, home, servers) = (run.stored_share(1), run.cluster.cluster(), &run.cluster.servers);
    let secret = encode(&KeyShare::unlock(home, &servers[0], &stored).unwrap().secret);
    assert!(secret.windows(8).all(|piece| stored.windows(8).all(|other| other != piece)));

    assert_refused(KeyShare::unlock(home, &servers[1], &stored), "another server's identity");
    assert_refused(KeyShare::unlock(&run.cluster.twin(), &servers[0], &stored), "another cluster");
    for offset in 0..stored.len() {
        assert!(KeyShare::unlock(home, &servers[0], &flipped(&stored, offset)).is_err(), "byte {offset}");
    }
    fuzz::survives(&stored, |bytes| {
        assert_eq!(KeyShare::unlock(home, &servers[0], bytes).is_ok(), bytes == stored);
    });
}

#[test]
fn certificates_and_dealings_decode_canonically() {
    let mut run = Run::new();
    fuzz::loads_canonically::<Certificate>(&run.certificate().to_bytes());
    fuzz::decodes_canonically::<(Dealing<G1>, Secret<Scalar>)>(&encode(&run.deal(2, 1)));
    let f = Polynomial::hiding(Secret::random(&mut run.rng), 2, &mut run.rng);
    let dealing = Dealing::<G2>::new(&f, run.id(), server(1), &mut run.rng);
    fuzz::decodes_canonically::<Dealing<G2>>(&encode(&dealing));
}
