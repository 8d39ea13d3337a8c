use super::super::header::BatchHeader;
use super::super::query::Step;
use super::super::{Batcher, Draft, File, FileOptions, Records, Scheme, Selection, SignManifest, Span};
use super::open::masks;
use super::*;
use crate::Result;
use crate::codec::Versioned;
use crate::exchange::{Exchange, Protocol};
use crate::keys::Kind;
use crate::records::open::{Keys, Ticket};
use crate::records::plan::Cover;
use crate::request::Request;
use crate::testing::{TestCluster, TestKey, assert_refused, flipped, rng, server, text};
use crate::tests::fuzz;

/// A file of one batch, in which record `i` is `[i; 2]` at second `i`.
struct World {
    cluster: TestCluster,
    key: TestKey,
    head: Vec<u8>,
    plain: Vec<u8>,
    batch: Vec<u8>,
    entry: Vec<u8>,
}

impl World {
    fn new(records: u8) -> Self {
        let cluster = TestCluster::new(2, 3, &mut rng());
        let key = cluster.create_key(Kind::Atse, &mut rng());
        let mut batcher =
            Batcher::new(&cluster.keyring, key.certificate.clone(), options(None), b"", &mut rng()).unwrap();
        (0..records).for_each(|i| batcher.push(&[i; 2], Some(1000 * i64::from(i))).unwrap());
        batcher.flush().unwrap();
        let (head, plain) = (batcher.head().to_vec(), batcher.take().remove(0).bytes);
        let mut world = Self { cluster, key, head, plain, batch: Vec::new(), entry: Vec::new() };
        let sealed = world.key.run(world.draft()).unwrap();
        (world.batch, world.entry) = (sealed.bytes, sealed.entry);
        world
    }

    fn file(&self) -> File {
        File::new(&self.cluster.keyring, &self.head).unwrap()
    }

    fn draft(&self) -> GroupDraft {
        GroupDraft::new(self.file(), &self.plain, &mut rng()).unwrap()
    }

    fn cover(&self, selection: Selection) -> Vec<u8> {
        self.file().plan(&self.entry, &self.batch, selection, None).unwrap().cover
    }

    fn ticket(&self, selection: Selection) -> Vec<u8> {
        let open = open_leaves(self.file(), vec![server(1), server(3)], &[self.cover(selection)]).unwrap();
        self.key.run(open).unwrap().remove(0)
    }

    fn rows(&self) -> Vec<Vec<u8>> {
        self.file().extract(&self.cover(Selection::All), &self.batch).unwrap()
    }

    fn open_row(&self, row: &[u8]) -> Result<Records> {
        self.key.run(open_rows(self.cluster.setting(&self.key), &[row.to_vec()])?)?.remove(0)
    }
}

fn options(scheme: Option<Scheme>) -> FileOptions {
    FileOptions {
        scheme,
        writer: text("w"),
        dataset: text("d"),
        labels: Default::default(),
        timed: true,
        grain: None,
    }
}

#[test]
fn a_file_and_its_ranges_round_trip() {
    let world = World::new(18);
    let tail =
        world.key.run(SignManifest::new(world.file(), std::slice::from_ref(&world.entry)).unwrap()).unwrap();
    let size = (world.head.len() + world.batch.len() + tail.len()) as u64;
    assert!(world.file().locate(&tail, size, Selection::All).unwrap()[0].front_len > 0);
    for (selection, expected) in
        [(Selection::All, 0..18), (Selection::Times(Span::new(3000, 17_000).unwrap()), 3..17)]
    {
        let records = world.file().decrypt(&world.ticket(selection), &world.batch).unwrap();
        assert_eq!(records.data, Vec::from_iter(expected.flat_map(|i| [i; 2])));
    }
}

#[test]
fn every_changed_byte_of_a_batch_is_caught() {
    let world = World::new(2);
    let ticket = world.ticket(Selection::All);
    assert!(
        (0..world.batch.len())
            .all(|offset| world.file().decrypt(&ticket, &flipped(&world.batch, offset)).is_err())
    );
}

#[test]
fn a_whole_key_opens_no_other_record_and_a_false_span_opens_none() {
    let world = World::new(5);
    let ticket = |start| {
        crate::codec::decode::<Ticket>("", &world.ticket(Selection::Records { start, end: start + 1 }))
            .unwrap()
    };
    let decrypt = |ticket| world.file().decrypt(&crate::codec::encode(&ticket), &world.batch);
    assert_refused(decrypt(Ticket { cover: ticket(2).cover, keys: ticket(1).keys }), "does not open");

    let ask_as = |span| {
        let cover = ticket(2).cover;
        let wanted = vec![(cover.entry.header, vec![Node { span, ..cover.nodes[0] }])].try_into().unwrap();
        let masks =
            masks(world.cluster.setting(&world.key), world.file().header().clone(), wanted, |masks| masks);
        decrypt(Ticket { cover, keys: Keys::Masks(world.key.run(masks.unwrap()).unwrap()) })
    };
    assert!(ask_as(Span::new(2000, 2001).ok()).is_ok());
    assert_refused(ask_as(Span::new(1000, 1001).ok()), "does not open");
}

#[test]
fn a_left_key_is_given_only_to_its_holder_on_its_own_session() {
    let world = World::new(1);
    let exchange = Exchange::new(world.draft(), 2);
    let ask = |request: &[u8], session: &[u8], voucher: &[u8]| {
        Request::receive(request, session, voucher)?.evaluate(&world.key.shares[0], &mut rng())
    };
    let voucher = exchange.voucher(b"then").unwrap();
    assert!(ask(exchange.request(), b"then", &voucher).is_ok());
    assert_refused(ask(exchange.request(), b"later", &voucher), "only once");
    assert_refused(ask(exchange.request(), b"later", &[]), "only once");

    let header = Row::parse(&world.rows()[0]).unwrap().batch;
    let unheld = world.file().request(Step::Seal(BatchHeader { holder: None, ..header }));
    assert_refused(ask(&unheld.to_bytes(), b"later", &[]), "names its holder");
    assert_eq!(world.draft().request().access().usage.caller, Some(text("w")));
}

#[test]
fn a_wrong_left_key_or_receipt_is_named() {
    let world = World::new(1);
    let mut exchange = Exchange::new(world.draft(), 2);
    let [first, second] = [1, 2].map(|id| world.key.serve(id, &exchange).unwrap());
    let split = first.len() - (G1::LEN + 64);
    for mixed in [[&second[..split], &first[split..]], [&first[..split], &second[split..]]] {
        assert_eq!(exchange.offer(server(1), &mixed.concat()).len(), 1);
    }
    assert_eq!(exchange.offer(server(1), &first), []);
}

#[test]
fn a_row_opens_alone_and_only_unchanged() {
    let world = World::new(6);
    let rows = world.rows();
    let opened = world.key.run(open_rows(world.cluster.setting(&world.key), &rows).unwrap()).unwrap();
    for (i, records) in (0..6).zip(opened) {
        let records = records.unwrap();
        assert_eq!(
            (records.data, records.indexes, records.times),
            (vec![i; 2], vec![i.into()], vec![1000 * i64::from(i)])
        );
    }
    assert!((0..rows[5].len()).all(|offset| world.open_row(&flipped(&rows[5], offset)).is_err()));
    fuzz::loads_canonically::<Row>(&rows[4]);
    fuzz::survives(&rows[4], |bytes| drop(Row::parse(bytes)));
}

#[test]
fn only_leaves_become_rows() {
    let world = World::new(6);
    let mut cover: Cover = crate::codec::decode("", &world.cover(Selection::All)).unwrap();
    cover.nodes = vec![cover.entry.header.root_node()];
    assert_refused(world.file().extract(&crate::codec::encode(&cover), &world.batch), "only a leaf");
}

#[test]
fn a_row_passed_off_as_another_writers_has_no_receipt_and_shares_no_request() {
    let world = World::new(1);
    let genuine = world.rows().remove(0);
    let mut row = Row::parse(&genuine).unwrap();
    row.file.writer = text("another");
    assert_refused(world.open_row(&row.to_bytes()), "its writer did not write it");
    assert_refused(open_rows(world.cluster.setting(&world.key), &[genuine, row.to_bytes()]), "from one file");
}

/// Cardinality binding: the writer tells the servers of 2 records, under a root that holds 6.
#[test]
fn a_group_that_claims_a_false_count_is_rejected() {
    let world = World::new(6);
    let mut row = Row::parse(&world.rows()[0]).unwrap();
    row.batch.records = 2;
    assert_refused(Row::parse(&row.to_bytes()), "root and count");
    // Nor can the path be made to add up to 2, since the hashes above cover its counts.
    row.path.iter_mut().flatten().skip(1).for_each(|sibling| sibling.count = 0);
    assert_refused(Row::parse(&row.to_bytes()), "root and count");
}

#[test]
fn schemes_and_kinds_of_key_do_not_mix() {
    let world = World::new(1);
    let start = |certificate, scheme| {
        Batcher::new(&world.cluster.keyring, certificate, options(Some(scheme)), b"", &mut rng())
    };
    assert_refused(start(world.key.certificate.clone(), Scheme::Keytree), "of kind atse");
    assert_refused(
        start(world.cluster.create_key(Kind::Records, &mut rng()).certificate, Scheme::Atse),
        "of kind records",
    );
    assert_refused(Draft::new(world.file(), &world.plain, &mut rng()), "of kind atse");
    let row = Row::parse(&world.rows()[0]).unwrap();
    let open = world.file().request(Step::Open(vec![(row.batch, vec![row.leaf])].try_into().unwrap()));
    assert_refused(world.key.answer(1, &open.to_bytes()), "of kind atse");
}
