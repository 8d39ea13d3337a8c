//! Servers sign what a writer claims without seeing the records, so readers check the claims.

use super::super::batch::{Front, MAX_BATCH_LEN, outline_hash};
use super::super::batcher::PlainBatch;
use super::*;
use crate::codec::encode;
use crate::testing::assert_refused;

#[test]
fn records_that_do_not_match_their_leaf_are_errors() {
    let world = World::new();
    // The one leaf holds the preamble's key, a time, a length and a record.
    let lies: [fn(&mut PlainBatch); 8] = [
        |batch| batch.leaves[0].span = Some(span(1, 1000)),
        |batch| batch.leaves[0].span = Some(span(-1000, 0)),
        |batch| batch.leaves[0].span = None,
        |batch| batch.leaves[0].records = 0,
        |batch| batch.leaves[0].records = 2,
        |batch| batch.plaintext[0] ^= 1,
        |batch| batch.plaintext[40] -= 1,
        |batch| batch.plaintext[40..44].fill(0xff),
    ];
    let (head, plain) = world.cut(options(Scheme::Keytree), b"a,b", &[&rows(1)]);
    for lie in lies {
        let mut batch = decode("", &plain[1]).unwrap();
        lie(&mut batch);
        let written = world.seal(head.clone(), &[plain[0].clone(), encode(&batch)]);
        assert_refused(world.read(&written.bytes(), Selection::All), "do not match the leaf");
    }
}

#[test]
fn an_outline_that_does_not_add_up_is_an_error() {
    let world = World::new();
    let written = world.write_rows(Scheme::Keytree, 3);
    let lies: [fn(&mut Front); 8] = [
        |front| front.header.records += 1,
        |front| front.header.span = Some(span(0, 1000)),
        |front| front.leaves[1].records += 1,
        |front| front.leaves[1].span = Some(span(0, 9000)),
        |front| front.leaves[1].len += 1,
        |front| front.leaves[1].len -= 1,
        |front| front.leaves.iter_mut().for_each(|leaf| leaf.len = u32::MAX),
        |front| front.leaves.iter_mut().for_each(|leaf| leaf.records = u32::MAX),
    ];
    for lie in lies {
        let mut false_file = written.clone();
        let (mut front, layout) = written.entry(0).read_front(Scheme::Keytree, &written.batches[0]).unwrap();
        lie(&mut front);
        front.header.outline = outline_hash(&front.leaves);
        layout.write_front(&mut false_file.batches[0], &front);
        false_file.entries[0] = encode(&Entry { header: front.header, ..written.entry(0) });
        let bytes = world.sign_manifest(false_file).bytes();
        assert_refused(world.verify(&bytes), "do not add up");
        assert_refused(world.read(&bytes, Selection::Records { start: 0, end: 1 }), "do not add up");
    }
}

#[test]
fn a_signed_manifest_must_still_be_in_order_and_within_limits() {
    let world = World::new();
    let written = world.write(options(Scheme::Keytree), b"", &[&rows(1), &rows(1)]);
    let lies: [fn(&mut Entry); 3] = [
        |entry| entry.header.sequence = 0,
        |entry| entry.header.first = 0.try_into().unwrap(),
        |entry| entry.len = MAX_BATCH_LEN as u32 + 1,
    ];
    for lie in lies {
        let (mut false_file, mut entry) = (written.clone(), written.entry(1));
        lie(&mut entry);
        false_file.entries[1] = encode(&entry);
        assert_refused(world.verify(&world.sign_manifest(false_file).bytes()), "do not follow one another");
    }
}
