//! A server that answers wrongly is named, and the others finish without it.

use ff::Field;

use super::super::draft::SealAnswer;
use super::super::open::OpenBases;
use super::*;
use crate::algebra::{Group, Gt, Secret};
use crate::codec::encode;
use crate::dprf::coefficients;
use crate::exchange::Exchange;
use crate::keys::SecretPart;
use crate::proof::Proof;
use crate::request::{Operation, answer_context};
use crate::testing::{assert_refused, flipped};

const WRONG: &str = "a wrong share or a wrong proof";
const MALFORMED: &str = "malformed";
/// Three leaves, each with its own key.
const THREE: Selection = Selection::Records { start: 0, end: 3 };

/// An exchange in which server 1 lies.
struct Trial<'a, P: Protocol> {
    world: &'a World,
    exchange: Exchange<P>,
    honest: Vec<u8>,
}

impl<'a, P: Protocol> Trial<'a, P> {
    fn new(world: &'a World, protocol: P) -> Self {
        let exchange = Exchange::new(protocol, 2);
        Self { honest: world.key.answer(1, exchange.request()).unwrap(), world, exchange }
    }

    #[track_caller]
    fn assert_named(&mut self, answer: &[u8], reason: &str) {
        let faults = self.exchange.offer(server(1), answer);
        let named =
            matches!(&faults[..], [fault] if fault.server == server(1) && fault.reason.contains(reason));
        assert!(named, "{faults:?}");
    }

    /// Tells the lies that fit any request. `uses` lists which of `α`, `β` and `γ` the answer needs.
    fn try_common_lies(&mut self, uses: &[usize]) {
        let (honest, request) = (self.honest.clone(), self.exchange.request().to_vec());
        self.assert_named(&[], MALFORMED);
        self.assert_named(&honest[..honest.len() - 1], MALFORMED);
        self.assert_named(&[&honest[..], &[0]].concat(), MALFORMED);
        self.assert_named(&flipped(&honest, honest.len() - 32), WRONG);
        self.assert_named(&self.world.key.answer(2, &request).unwrap(), WRONG);

        // The same key, with one exponent changed: each answer comes with a fresh proof to match.
        let mut liar = World::new();
        for &wrong in uses {
            let mut exponents = self.world.exponents(1);
            exponents[wrong] += Scalar::ONE;
            let [alpha, beta, gamma] = exponents.map(Secret::new);
            liar.key.shares[0].secret = SecretPart::Records(SecretShare { alpha, beta, gamma });
            self.assert_named(&liar.key.answer(1, &request).unwrap(), WRONG);
        }
    }

    /// Puts another element of the group at `offset`, and keeps the proof.
    fn try_changed_element<G: Group>(&mut self, offset: usize) {
        let (mut answer, other) = (self.honest.clone(), encode(&G::generator()));
        answer[offset..][..other.len()].copy_from_slice(&other);
        self.assert_named(&answer, WRONG);
        answer[offset..][..other.len()].copy_from_slice(&encode(&G::identity()));
        self.assert_named(&answer, MALFORMED);
    }

    fn finish_without_the_liar(mut self) -> P::Output {
        // An answer that is offered twice must count once.
        for id in [3, 3, 2] {
            let answer = self.world.key.answer(id, self.exchange.request()).unwrap();
            assert_eq!(self.exchange.offer(server(id), &answer), []);
        }
        self.exchange.finish().unwrap()
    }
}

#[test]
fn wrong_answers_to_a_writer_are_named() {
    let world = World::new();
    let (head, plain) = world.cut(options(Scheme::Keytree), b"", &[&rows(2)]);
    let mut trial = Trial::new(&world, world.draft(&head, &plain[0]));
    trial.try_common_lies(&[0, 2]);
    trial.try_changed_element::<Gt>(0);
    trial.try_changed_element::<G1>(encode(&decode::<SealAnswer>("", &trial.honest).unwrap().paired).len());
    trial.assert_named(&Trial::new(&world, world.draft(&head, &plain[0])).honest, WRONG);
    let SealedBatch { bytes, entry } = trial.finish_without_the_liar();

    let entries = vec![entry];
    let mut trial = Trial::new(&world, SignManifest::new(world.file(&head), &entries).unwrap());
    trial.try_common_lies(&[2]);
    trial.try_changed_element::<G1>(0);
    trial.assert_named(&Trial::new(&world, SignManifest::new(world.file(&head), &[]).unwrap()).honest, WRONG);
    let written = Written { head, batches: vec![bytes], entries, tail: trial.finish_without_the_liar() };
    assert_eq!(world.read(&written.bytes(), Selection::All).unwrap().rows, rows(2));
}

#[test]
fn wrong_answers_to_a_reader_are_named() {
    let world = World::new();
    let written = world.write_rows(Scheme::Keytree, 5);
    let mut trial = Trial::new(&world, world.open(&written, 0, THREE));
    trial.try_common_lies(&[0, 1]);
    (0..3).for_each(|node| trial.try_changed_element::<G1>(4 + node * G1::LEN));
    let others = world.open(&written, 0, Selection::Records { start: 1, end: 4 });
    trial.assert_named(&Trial::new(&world, others).honest, WRONG);
    let ticket = trial.finish_without_the_liar().remove(0);
    assert_eq!(world.file(&written.head).decrypt(&ticket, &written.batches[0]).unwrap().indexes, [0, 1, 2]);
}

#[test]
fn wrong_node_keys_are_named_even_with_a_proof_made_for_them() {
    let world = World::new();
    let written = world.write_rows(Scheme::Keytree, 5);
    let (file, header) = (world.file(&written.head), written.entry(0).header);
    let open = world.open(&written, 0, THREE);
    let context = answer_context(open.request().digest(), server(1));
    let mut trial = Trial::new(&world, open);
    let keys = decode::<OpenAnswer>("", &trial.honest).unwrap().node_keys;

    let (_, layout) = written.entry(0).read_front(Scheme::Keytree, &written.batches[0]).unwrap();
    let wanted = vec![(header, layout.tree.nodes[..3].to_vec())].try_into().unwrap();
    let (bases, [alpha, beta, _]) = (OpenBases::new(file.header(), &wanted), world.exponents(1));
    let proved = |keys: &[G1]| {
        let proof = bases.with_statement(
            file.public_key(),
            server(1),
            keys,
            context.clone(),
            |context, statement| Proof::prove(context, statement, [&alpha, &beta], &mut rng()),
        );
        encode(&(keys, proof))
    };

    let g = G1::generator();
    trial.assert_named(&proved(&[keys[1], keys[0], keys[2]]), WRONG);
    trial.assert_named(&proved(&keys[..2]), WRONG);
    trial.assert_named(&proved(&[keys[0], keys[1], keys[2], g]), WRONG);
    // Errors that cancel in a plain product.
    trial.assert_named(&proved(&[keys[0] * g, keys[1] * g.invert(), keys[2]]), WRONG);
    trial.assert_named(&proved(&[keys[0], keys[1] * g, keys[2] * g.invert()]), WRONG);
    // Errors that cancel under the coefficients of the true keys, or of no keys at all.
    for known in [context.clone().and(&G1::encode_all(&keys)), context.clone()] {
        let c = coefficients::<Scalar>(&known, keys.len())[1];
        trial.assert_named(&proved(&[keys[0] * g.pow(&c), keys[1] * g.invert(), keys[2]]), WRONG);
    }
    assert_eq!(trial.exchange.offer(server(1), &proved(&keys)), []);
}

#[test]
fn a_server_answers_only_for_its_own_key_epoch_and_cluster() {
    let world = World::new();
    let written = world.write_rows(Scheme::Keytree, 1);
    let edits: [fn(&mut Request); 3] =
        [|r| r.epoch += 1, |r| r.key.version += 1, |r| r.key.fingerprint.0[0] ^= 1];
    for edit in edits {
        let mut request = world.open(&written, 0, Selection::All).request();
        edit(&mut request);
        assert_refused(world.key.answer(1, &request.to_bytes()), "another key or epoch");
    }
    let edits: [fn(&mut FileHeader); 2] =
        [|file| file.key.name = text("other"), |file| file.cluster.0[0] ^= 1];
    for edit in edits {
        let mut file = world.file(&written.head).header().clone();
        edit(&mut file);
        assert_refused(world.ask(&file, Step::Seal(written.entry(0).header)), "names another key");
    }
}

#[test]
fn the_policy_sees_what_each_request_would_release() {
    let world = World::new();
    let (head, plain) = world.cut(options(Scheme::Keytree), b"", &[&rows(5)]);
    let written = world.seal(head.clone(), &plain);
    for (request, operation, elements) in [
        (world.draft(&head, &plain[0]).request(), Operation::Encrypt, 5),
        (SignManifest::new(world.file(&head), &written.entries).unwrap().request(), Operation::Encrypt, 0),
        (world.open(&written, 0, THREE).request(), Operation::Decrypt, 3),
    ] {
        let usage = request.access().usage;
        assert_eq!((usage.operation, usage.elements), (operation, elements));
        let file = usage.file.unwrap();
        assert_eq!((file.writer, file.dataset, file.timed), (text("writer"), text("dataset"), true));
    }
}
