//! A file that was changed after it was written is an error, never a wrong record.

use super::super::file::Preamble;
use super::super::seed::Seed;
use super::*;
use crate::testing::{assert_refused, flipped};

impl World {
    #[track_caller]
    fn assert_unreadable(&self, bytes: &[u8], words: &str) {
        assert_refused(self.read(bytes, Selection::All), words);
        assert_refused(self.verify(bytes), words);
    }

    /// Three batches of the same length.
    fn write_three_batches(&self) -> Written {
        self.write(options(Scheme::Keytree), b"", &Vec::from_iter(rows(3).chunks(1)))
    }
}

#[test]
fn any_changed_byte_of_the_head_or_tail_is_an_error() {
    let world = World::new();
    let written = world.write(options(Scheme::Keytree), b"a,b", &[&rows(1)]);
    let bytes = written.bytes();
    // Reading and verifying both start here.
    for offset in (0..written.head.len()).chain(bytes.len() - written.tail.len()..bytes.len()) {
        assert!(world.locate(&flipped(&bytes, offset), Selection::All).is_err(), "byte {offset}");
    }
}

fn change_every_byte_of_a_batch(scheme: Scheme) {
    let world = World::new();
    let written = world.write_rows(scheme, 2);
    let (file, ticket) = (world.file(&written.head), world.ticket(&written, 0, Selection::All));
    assert_eq!(file.decrypt(&ticket, &written.batches[0]).unwrap().data, b"row 0row 1");
    for offset in 0..written.batches[0].len() {
        let batch = flipped(&written.batches[0], offset);
        assert_refused(file.decrypt(&ticket, &batch), "batch 0 is damaged");
        assert_refused(file.verify_batch(&written.entries[0], &batch), "batch 0 is damaged");
    }
}

#[test]
fn any_changed_byte_of_a_keytree_batch_is_an_error() {
    change_every_byte_of_a_batch(Scheme::Keytree);
}

#[test]
fn any_changed_byte_of_a_hise_batch_is_an_error() {
    change_every_byte_of_a_batch(Scheme::Hise);
}

/// A range read does not have all the seals, so it cannot check them against the manifest.
#[test]
fn a_range_read_notices_a_change_in_each_part_that_it_uses() {
    let world = World::new();
    for scheme in SCHEMES {
        let written = world.write_rows(scheme, 5);
        let (file, batch) = (world.file(&written.head), &written.batches[0]);
        let ticket = world.ticket(&written, 0, Selection::Records { start: 1, end: 2 });
        let (_, layout) = written.entry(0).read_front(scheme, batch).unwrap();
        let seal = layout.seal(1).start;
        for offset in [seal, seal + 32 + 20] {
            assert_refused(file.decrypt(&ticket, &flipped(batch, offset)), "a seal does not open");
        }
        for part in [layout.frame(1), layout.ciphertext(1), layout.hash(0), layout.hash(6)] {
            assert_refused(file.decrypt(&ticket, &flipped(batch, part.end - 1)), "Merkle root");
        }
        assert_refused(file.decrypt(&ticket, &batch[..batch.len() - 1]), "cut off");
    }
}

#[test]
fn a_changed_record_with_its_hashes_redone_misses_the_root() {
    let world = World::new();
    let mut written = world.write_rows(Scheme::Keytree, 2);
    let (_, layout) = written.entry(0).read_front(Scheme::Keytree, &written.batches[0]).unwrap();
    let batch = &mut written.batches[0];
    *batch.last_mut().unwrap() ^= 1;
    for slot in 0..layout.tree.nodes.len() {
        let hash = layout.merkle_hash(batch, slot);
        batch[layout.hash(slot)].copy_from_slice(&hash.0);
    }
    world.assert_unreadable(&written.bytes(), "Merkle root");
}

/// The totals stay the same, and the reader would skip the leaf without ever checking a hash of it.
#[test]
fn a_changed_span_cannot_hide_a_leaf_from_a_range() {
    let world = World::new();
    let mut written = world.write_rows(Scheme::Keytree, 3);
    let (mut front, layout) = written.entry(0).read_front(Scheme::Keytree, &written.batches[0]).unwrap();
    front.leaves[1].span = front.leaves[0].span;
    layout.write_front(&mut written.batches[0], &front);
    assert_refused(world.read(&written.bytes(), Selection::Times(span(1000, 2000))), "list of leaves");
}

#[test]
fn dropped_repeated_and_reordered_batches_are_errors() {
    let world = World::new();
    let written = world.write_three_batches();
    let pick = |from: &[Vec<u8>], order: &[usize]| Vec::from_iter(order.iter().map(|&i| from[i].clone()));
    for (order, words) in [
        (&[0, 2][..], "dropped, repeated or added"),
        (&[0, 1], "dropped, repeated or added"),
        (&[0, 1, 2, 2], "dropped, repeated or added"),
        (&[0, 1, 1], "moved or replaced"),
        (&[1, 0, 2], "moved or replaced"),
    ] {
        let batches = pick(&written.batches, order);
        world.assert_unreadable(&Written { batches, ..written.clone() }.bytes(), words);
    }
}

#[test]
fn a_manifest_cut_to_match_a_dropped_batch_has_no_receipt() {
    let world = World::new();
    let mut written = world.write_three_batches();
    let receipt = decode("", &written.tail[written.tail.len() - 12 - G1::LEN..][..G1::LEN]).unwrap();
    written.batches.pop();
    let shorter = SignManifest::new(world.file(&written.head), &written.entries[..2]).unwrap();
    written.tail = shorter.finish(receipt).unwrap();
    world.assert_unreadable(&written.bytes(), "its receipt does not hold");
}

#[test]
fn parts_of_another_file_do_not_fit() {
    let world = World::new();
    let (ours, theirs) = (world.write_three_batches(), world.write_three_batches());
    let mut mixed = ours.clone();
    mixed.batches[1].clone_from(&theirs.batches[1]);
    world.assert_unreadable(&mixed.bytes(), "moved or replaced");
    mixed.entries[1].clone_from(&theirs.entries[1]);
    world.assert_unreadable(&world.sign_manifest(mixed).bytes(), "batch 1 is damaged: its receipt");
    world.assert_unreadable(&Written { head: ours.head, ..theirs }.bytes(), "its receipt does not hold");
}

#[test]
fn a_head_must_hold_its_own_certificate_and_preamble() {
    let world = World::new();
    let written = world.write(options(Scheme::Keytree), b"a,b", &[]);
    let head = || Head::from_bytes(&written.head).unwrap();
    let certificate = world.cluster.create_key(Kind::Records, &mut world.rng()).certificate;
    let preamble = Preamble::encrypt(&Seed([0; 32]), b"c,d").ok();
    for head in
        [Head { certificate, ..head() }, Head { preamble, ..head() }, Head { preamble: None, ..head() }]
    {
        assert_refused(File::new(&world.cluster.keyring, &head.to_bytes()), "do not match");
    }
}

#[test]
fn another_clusters_file_is_named_as_such() {
    let world = World::new();
    let stranger = TestCluster::new(2, 3, &mut world.rng());
    let head = world.write_rows(Scheme::Keytree, 0).head;
    assert_refused(File::new(&stranger.keyring, &head), "the file belongs to another cluster");
}

#[test]
fn a_file_cut_off_anywhere_or_added_to_is_an_error() {
    let world = World::new();
    let bytes = world.write_rows(Scheme::Keytree, 1).bytes();
    for length in 0..bytes.len() {
        assert!(world.locate(&bytes[..length], Selection::All).is_err(), "{length} bytes");
    }
    world.assert_unreadable(&[&bytes[..], b"\n"].concat(), "does not end in a manifest");
    world.assert_unreadable(&bytes.repeat(2), "dropped, repeated or added");
}
