//! Every decoder of the records protocol, on damaged and random bytes.

use super::super::batch::Front;
use super::super::batcher::PlainBatch;
use super::super::draft::SealAnswer;
use super::super::open::{Keys, Ticket};
use super::super::query::{MAX_NODES, Wanted};
use super::super::receipt::ReceiptAnswer;
use super::*;
use crate::codec::encode;
use crate::testing::assert_refused;
use crate::tests::fuzz;

const FIRST_TWO: Selection = Selection::Records { start: 0, end: 2 };

fn sample() -> (World, Written) {
    let world = World::new();
    let labels = serde_json::from_str(r#"{"a":"1","b":"2"}"#).unwrap();
    let written = world.write(FileOptions { labels, ..options(Scheme::Keytree) }, b"a,b", &[&rows(3)]);
    (world, written)
}

#[test]
fn heads() {
    let (_, written) = sample();
    // A head may be followed by the rest of its file.
    fuzz::survives(&written.head, |bytes| {
        assert!(Head::from_bytes(bytes).ok().is_none_or(|head| bytes.starts_with(&head.to_bytes())));
    });
}

#[test]
fn tails() {
    let (world, written) = sample();
    let (file, before) = (world.file(&written.head), written.bytes().len() - written.tail.len());
    fuzz::survives(&written.tail, |bytes| {
        let tail = &bytes[bytes.len() - tail_len(bytes, bytes.len() as u64).unwrap_or(bytes.len())..];
        let size = (before + bytes.len()) as u64;
        let (described, located) = (file.head.describe(tail, size), file.locate(tail, size, FIRST_TWO));
        assert_eq!(described.is_ok() && located.is_ok(), bytes == written.tail);
    });
}

#[test]
fn the_ends_of_a_huge_file_cannot_claim_a_huge_length() {
    let (_, Written { mut head, mut tail, .. }) = sample();
    let at = tail.len() - 12;
    head[10..14].fill(0xff);
    tail[at..at + 4].fill(0xff);
    assert_refused(head_len(&head, u64::MAX), "damaged");
    assert_refused(tail_len(&tail, u64::MAX), "damaged");
}

#[test]
fn batch_fronts() {
    let (_, written) = sample();
    let entry = written.entry(1);
    let front = &written.batches[1][..entry.front_len()];
    fuzz::decodes_canonically::<Front>(front);
    fuzz::survives(front, |bytes| {
        let read = entry.read_front(Scheme::Keytree, bytes).ok();
        assert!(
            read.is_none_or(
                |(front, layout)| front.header == entry.header && layout.len() == entry.len as usize
            )
        );
    });
}

/// Whatever decodes is also described to the policy and evaluated, as a server would.
fn serve(world: &World, request: Request) {
    fuzz::is_canonical(&request.to_bytes(), |bytes| {
        let request = Request::from_bytes(bytes).ok()?;
        assert_eq!(request.access().request, request.digest());
        if let Err(error) = request.evaluate(&world.key.shares[0], &mut rng()) {
            assert_eq!(error.code(), crate::ErrorCode::InvalidInput);
        }
        Some(request.to_bytes())
    });
}

#[test]
fn requests_to_open() {
    let (world, written) = sample();
    serve(&world, world.open(&written, 1, FIRST_TWO).request());
}

#[test]
fn requests_to_seal_and_to_sign() {
    let (world, written) = sample();
    let file = world.file(&written.head);
    serve(&world, file.request(Step::Seal(written.entry(1).header)));
    fuzz::loads_canonically::<Request>(&file.request(Step::SignManifest(written.entry(1).seals)).to_bytes());
}

#[test]
fn a_request_names_a_bounded_number_of_nodes_and_one_of_every_batch() {
    let header = sample().1.entry(1).header;
    let wanted = |counts: &[usize]| {
        let batches = Vec::from_iter(counts.iter().map(|&count| (header, vec![header.root_node(); count])));
        decode::<Wanted>("", &encode(&batches))
    };
    assert!(wanted(&[MAX_NODES - 1, 1]).is_ok());
    assert_refused(wanted(&[MAX_NODES, 1]), "over the limit");
    assert_refused(wanted(&[]), "must name a node");
    assert_refused(wanted(&[1, 0]), "must name a node");
    for leaves in [0u32, 4097] {
        assert_refused(decode::<header::LeafCount>("", &encode(&leaves)), "out of range");
    }
    assert_refused(decode::<header::RecordIndex>("", &encode(&(1u64 << 52))), "out of range");
}

#[test]
fn answers() {
    let (world, written) = sample();
    let (file, entry) = (world.file(&written.head), written.entry(1));
    let answer = |request: Request| world.key.answer(1, &request.to_bytes()).unwrap();
    fuzz::decodes_canonically::<SealAnswer>(&answer(file.request(Step::Seal(entry.header))));
    fuzz::decodes_canonically::<ReceiptAnswer>(&answer(file.request(Step::SignManifest(entry.seals))));
    fuzz::decodes_canonically::<OpenAnswer>(&answer(world.open(&written, 1, FIRST_TWO).request()));
}

#[test]
fn tickets() {
    let (world, written) = sample();
    let (file, ticket) = (world.file(&written.head), world.ticket(&written, 1, FIRST_TWO));
    fuzz::survives(&ticket, |bytes| {
        let records = file.decrypt(bytes, &written.batches[1]);
        assert!(
            records.ok().is_none_or(|records| records.data.chunks(5).all(|row| row.starts_with(b"row ")))
        );
    });
    let mut short: Ticket = decode("", &ticket).unwrap();
    short.keys = Keys::Nodes(Vec::new());
    assert_refused(file.decrypt(&encode(&short), &written.batches[1]), "a key for each node");
}

#[test]
fn batches_before_encryption() {
    let world = World::new();
    let (head, plain) = world.cut(options(Scheme::Keytree), b"", &[&rows(2)]);
    fuzz::survives(&plain[0], |bytes| {
        if Draft::new(world.file(&head), bytes, &mut rng()).is_ok() {
            let PlainBatch { leaves, plaintext, .. } = decode("", bytes).unwrap();
            assert_eq!(leaves.iter().map(|leaf| leaf.len as usize).sum::<usize>(), plaintext.len());
        }
    });
}
