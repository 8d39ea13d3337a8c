//! Each weakness of the papers, played against their design and against ours.
//! Departure 3 is played in [`crate::proof`].

use super::super::receipt::Subject;
use super::super::seal;
use super::super::seed::Seed;
use super::*;
use crate::algebra::{G2, Group, Prepared, pairing_product};
use crate::codec::encode;
use crate::hash::Domain;
use crate::keys::KeyId;
use crate::testing::assert_refused;

impl World {
    /// `[α, β, γ]`, to stand in for the papers' servers.
    fn whole_key(&self) -> [Scalar; 3] {
        let (one, two) = (self.exponents(1), self.exponents(2));
        std::array::from_fn(|i| one[i] + one[i] - two[i])
    }
}

/// The reader may have one leaf of the victim's batch, and anything of its own.
#[test]
fn departure_1_a_reader_of_another_batch_cannot_widen_one_leaf_to_the_root() {
    let world = World::new();
    for scheme in SCHEMES {
        let (victim, own) = (world.write_rows(scheme, 4), world.write_rows(scheme, 4));
        let (file, own_file) = (world.file(&victim.head), world.file(&own.head));
        let (header, own_header) = (victim.entry(0).header, own.entry(0).header);
        let batch = file.authenticate(victim.entry(0), &[], &victim.batches[0]).unwrap();
        let (leaf, root) = (batch.layout.tree.nodes[0], header.root_node());
        let widen = |ask: &dyn Fn(&FileHeader, BatchHeader, Node) -> G1| {
            let in_own_batch = |node| ask(own_file.header(), own_header, node);
            ask(file.header(), header, leaf) * in_own_batch(root) * in_own_batch(leaf).invert()
        };

        let [alpha, beta, _] = world.whole_key();
        let papers = |file: &FileHeader, header: BatchHeader, node: Node| {
            let x = &victim.batches[0][batch.layout.hash(batch.layout.tree.slot(node.position))];
            header.id(file).point().pow(&alpha) * G1::hash(Domain("test"), &x).pow(&beta)
        };
        assert_eq!(widen(&papers), papers(file.header(), header, root));

        let ours = |file: &FileHeader, header, node| world.node_key(file, header, node);
        assert!(batch.seeds_under(&root, ours(file.header(), header, root)).is_ok());
        assert_refused(batch.seeds_under(&root, widen(&ours)), "does not open");
    }
}

/// The thief asks for an old header to be sealed again, and tries all that comes back on the old batch.
#[test]
fn departure_2_a_stolen_writer_identity_cannot_read_history() {
    let world = World::new();
    let written = world.write_rows(Scheme::Keytree, 1);
    let (file, header, batch) = (world.file(&written.head), written.entry(0).header, &written.batches[0]);
    let (id, (_, layout)) =
        (header.id(file.header()), written.entry(0).read_front(Scheme::Keytree, batch).unwrap());
    let (commitment, r) = batch[layout.frame(0)].split_at(32);
    let (r, masked) = (decode::<G2>("", r).unwrap(), Seed(*batch[layout.seal(0)].first_chunk().unwrap()));
    let unmasks =
        |shared| seal::mask(&shared, id, header.root_node().position).xor(&masked).opens(commitment);
    let reads_history = |[one, two]: &[Vec<u8>; 2]| {
        let shares = one.windows(G1::LEN).zip(two.windows(G1::LEN));
        let mut points =
            shares.filter_map(|(a, b)| Some(combine([decode("", a).ok()?, decode("", b).ok()?])));
        points.any(|z| unmasks(pairing_product(&[(z, &Prepared::new(&r))])))
    };

    let papers = [1, 2].map(|server| encode(&id.point().pow(&world.exponents(server)[0])));
    assert!(reads_history(&papers));

    let ours = world.ask(file.header(), Step::Seal(header)).unwrap();
    assert!(!reads_history(&ours));
    let shares = ours.map(|answer| decode::<draft::SealAnswer>("", &answer).unwrap().paired);
    assert!(!unmasks(Lagrange::at_zero([server(1), server(2)]).combine(shares)));
}

/// The reader asks to open a header of its own making, and the key gives it `e(z, g2)` to seal with.
#[test]
fn departure_4_a_reader_cannot_forge_a_batch_in_the_writers_name() {
    let world = World::new();
    for scheme in SCHEMES {
        let genuine = world.write_rows(scheme, 1);
        let file = world.file(&genuine.head);
        let (_, plain) = world.cut(options(scheme), b"", &[&[(b"forged".to_vec(), Some(0))]]);
        let forge = |receipt: &dyn Fn(Subject, G1) -> G1| {
            let draft = Draft::new(world.file(&genuine.head), &plain[0], &mut rng()).unwrap();
            let (.., query): (KeyId, u32, u8, Query) = decode("", &encode(&draft.request())).unwrap();
            let Step::Seal(header) = query.step else { panic!("a draft asks for a seal") };
            let (id, root) = (header.id(file.header()), header.root_node());
            let key = world.node_key(file.header(), header, root);
            let paired = seal::shared_secret(file.public_key(), key, &G2::generator(), id.node_point(&root));
            let SealedBatch { bytes, entry } =
                draft.finish((paired, receipt(Subject::batch(id), key))).unwrap();
            let forged = Written { batches: vec![bytes], entries: vec![entry], ..genuine.clone() };
            file.decrypt(&world.ticket(&forged, 0, Selection::All), &forged.batches[0])
        };

        // The papers ask for no receipt, which is as if anyone could make one.
        let [.., gamma] = world.whole_key();
        assert_eq!(forge(&|subject, _| subject.0.pow(&gamma)).unwrap().data, b"forged");

        let (front, _) = genuine.entry(0).read_front(scheme, &genuine.batches[0]).unwrap();
        assert_refused(forge(&|_, _| decode("", &front.receipt).unwrap()), "its writer did not write it");
        assert_refused(forge(&|_, key| key), "its writer did not write it");
        assert_refused(forge(&|_, _| G1::identity()), "its writer did not write it");
    }
}
