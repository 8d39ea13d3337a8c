//! Without a manifest, every whole batch is found, and nothing else is.

use super::super::batch::Front;
use super::*;
use crate::testing::{assert_refused, flipped};

impl World {
    /// Six records, two in each batch.
    fn write_pairs(&self, scheme: Scheme) -> Written {
        self.write(options(scheme), b"", &Vec::from_iter(rows(6).chunks(2)))
    }

    fn salvage(&self, bytes: &[u8], selection: Selection) -> (Vec<u64>, Remains) {
        let (file, mut offset, mut found) = (self.file(bytes), 0, Vec::new());
        while let Some((skipped, len)) = find_batch(&bytes[offset..]) {
            offset += skipped;
            match file.salvage_batch(&bytes[offset..bytes.len().min(offset + len as usize)]) {
                Ok(entry) => {
                    found.push((offset as u64, entry));
                    offset += len as usize;
                }
                Err(_) => offset += 1,
            }
        }
        let Salvaged { locations, remains } = file.locate_salvaged(&found, selection).unwrap();
        let mut reading = Reading::default();
        for at in &locations {
            let batch = batch_at(bytes, at);
            let cover = file.plan(&at.entry, batch, selection, None).unwrap().cover;
            let tickets = self.key.run(Open::new(self.file(bytes), &[cover]).unwrap()).unwrap();
            reading.add(file.decrypt(&tickets[0], batch).unwrap());
        }
        assert!(reading.indexes.iter().map(|&i| rows(6).remove(i as usize)).eq(reading.rows));
        (reading.indexes, remains)
    }
}

#[test]
fn a_cut_file_gives_its_whole_batches() {
    let world = World::new();
    for scheme in SCHEMES {
        let written = world.write_pairs(scheme);
        let (bytes, len) = (written.bytes(), written.batches[0].len());
        for (kept, end) in [(0, 0), (len - 1, 0), (len, 2), (len + 9, 2), (3 * len - 1, 4), (3 * len + 9, 6)]
        {
            let (indexes, remains) = world.salvage(&bytes[..written.head.len() + kept], Selection::All);
            assert_eq!((indexes, remains.end, remains.gaps), (Vec::from_iter(0..end), end, vec![]));
        }
        let entry = world.file(&bytes).salvage_batch(&written.batches[1]).unwrap();
        assert_eq!(entry, written.entries[1]);
        assert_eq!(world.salvage(&bytes, Selection::Times(span(1000, 3000))).0, [1, 2]);
    }
}

#[test]
fn a_damaged_batch_is_a_gap_and_the_next_is_found() {
    let world = World::new();
    let written = world.write_pairs(Scheme::Keytree);
    let receipt = Front::len(0, true, false) - 10;
    for offset in [0, 1, 3, 5, receipt, written.batches[1].len() - 1] {
        let mut damaged = written.clone();
        damaged.batches[1] = flipped(&written.batches[1], offset);
        let (indexes, remains) = world.salvage(&damaged.bytes(), Selection::All);
        assert_eq!(indexes, [0, 1, 4, 5], "byte {offset}");
        assert_eq!(remains, Remains { end: 6, gaps: vec![(2, 4)], span: Some(span(0, 6000)) });
    }
}

#[test]
fn repeated_and_moved_batches_come_out_once_and_in_order() {
    let world = World::new();
    let mut written = world.write_pairs(Scheme::Keytree);
    written.batches = [2, 0, 1, 0].map(|i| written.batches[i].clone()).to_vec();
    assert_eq!(world.salvage(&written.bytes(), Selection::All).0, [0, 1, 2, 3, 4, 5]);
}

#[test]
fn a_batch_of_another_file_has_no_receipt_here() {
    let world = World::new();
    let (written, other) = (world.write_pairs(Scheme::Keytree), world.write_pairs(Scheme::Keytree));
    assert_refused(world.file(&written.head).salvage_batch(&other.batches[1]), "its receipt does not hold");
}

#[test]
fn batches_that_claim_the_same_records_are_refused() {
    let world = World::new();
    let written = world.write_pairs(Scheme::Keytree);
    let mut second = written.entry(1);
    second.header.first = 1.try_into().unwrap();
    let found = [(0, written.entries[0].clone()), (1, crate::codec::encode(&second))];
    let located = world.file(&written.head).locate_salvaged(&found, Selection::All);
    assert_refused(located.map(|salvaged| salvaged.remains), "the numbers of earlier ones");
}
