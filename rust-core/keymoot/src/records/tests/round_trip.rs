//! What is written comes back.

use super::*;
use crate::exchange::Exchange;
use crate::testing::assert_refused;

impl World {
    /// Returns the number of leaves in each batch.
    #[track_caller]
    fn assert_round_trip(&self, options: FileOptions, preamble: &[u8], rows: &[Row]) -> Vec<u32> {
        let written = self.write(options, preamble, &[rows]);
        let reading = self.read(&written.bytes(), Selection::All).unwrap();
        assert_eq!((&reading.preamble[..], &reading.rows[..]), (preamble, rows));
        assert!(reading.indexes.into_iter().eq(0..rows.len() as u64));
        assert_eq!(self.verify(&written.bytes()), Ok(()));
        (0..written.entries.len()).map(|batch| written.entry(batch).header.leaves.get()).collect()
    }
}

#[test]
fn any_number_of_records_comes_back() {
    let world = World::new();
    for scheme in SCHEMES {
        for count in [0, 1, 4, 5, 17] {
            world.assert_round_trip(options(scheme), b"", &rows(count));
            let options = FileOptions { timed: false, ..options(scheme) };
            world.assert_round_trip(options, b"a,b\n", &untimed(rows(count)));
        }
    }
}

#[test]
fn a_stream_runs_on_into_a_second_batch() {
    let world = World::new();
    assert_eq!(world.assert_round_trip(options(Scheme::Keytree), b"", &rows(1025)), [1024, 1]);
    let bytes = world.write(options(Scheme::Hise), b"", &[&rows(7)[..5], &rows(7)[5..]]).bytes();
    assert_eq!(world.read(&bytes, Selection::All).unwrap().rows, rows(7));
}

#[test]
fn large_records_end_leaves_and_batches_early() {
    let world = World::new();
    let mut batcher = world.batcher(options(Scheme::Keytree), b"").unwrap();
    (0..5).for_each(|_| batcher.push(&vec![0; 600_000], Some(0)).unwrap());
    batcher.flush().unwrap();
    assert_eq!(Vec::from_iter(batcher.take().iter().map(|b| (b.leaves, b.records))), [(2, 4), (1, 1)]);
}

#[test]
fn empty_records_come_back() {
    let world = World::new();
    let rows = [&b""[..], b"", b"x", b""].map(|record| (record.to_vec(), None));
    for scheme in SCHEMES {
        world.assert_round_trip(FileOptions { timed: false, ..options(scheme) }, b"", &rows);
    }
}

#[test]
fn every_grain_cuts_unsorted_and_negative_times_as_it_says() {
    let world = World::new();
    let times = [-1001, -1000, -1, 0, 999, 999, 5000, -1];
    let rows = times.map(|time| (time.to_string().into_bytes(), Some(time)));
    for (scheme, default) in [(Scheme::Keytree, 5), (Scheme::Hise, 8)] {
        for (grain, leaves) in [
            (None, default),
            (Some(Grain::Records(nonzero(3))), 3),
            (Some(Grain::Records(nonzero(u32::MAX))), 1),
            (Some(Grain::Milliseconds(nonzero(1))), 7),
            (Some(Grain::Milliseconds(nonzero(60_000))), 3),
        ] {
            assert_eq!(
                world.assert_round_trip(FileOptions { grain, ..options(scheme) }, b"", &rows),
                [leaves]
            );
        }
    }
}

#[test]
fn a_file_holds_no_record_or_preamble_in_the_clear() {
    let world = World::new();
    for scheme in SCHEMES {
        let bytes = world.write(options(scheme), b"row names", &[&rows(5)]).bytes();
        assert!(bytes.windows(4).all(|window| window != b"row "));
    }
}

#[test]
fn a_writers_mistakes_are_refused() {
    let world = World::new();
    let without_times = || FileOptions { timed: false, ..options(Scheme::Keytree) };
    let grain = Some(Grain::Milliseconds(nonzero(1)));
    assert_refused(world.batcher(FileOptions { grain, ..without_times() }, b""), "a grain in time");
    assert_refused(world.batcher(without_times(), &vec![0; (1 << 20) + 1]), "over the limit");
    assert_refused(world.batcher(without_times(), b"").unwrap().push(b"", Some(0)), "every record");

    let mut batcher = world.batcher(options(Scheme::Keytree), b"").unwrap();
    assert_refused(batcher.push(b"", None), "every record");
    assert_refused(batcher.push(&vec![0; MAX_RECORD_LEN + 1], Some(0)), "over the limit");
    for time in [i64::MIN, -8_640_000_000_000_001, 8_640_000_000_000_000, i64::MAX] {
        assert!(batcher.push(b"", Some(time)).is_err(), "{time}");
    }
    batcher.flush().unwrap();
    assert!(batcher.take().is_empty());
}

#[test]
fn any_t_servers_decrypt_and_fewer_do_not() {
    for (t, n) in [(2, 3), (3, 5)] {
        let world = World::of(t, n);
        let written = world.write_rows(Scheme::Keytree, 1);
        let exchange = || Exchange::new(world.open(&written, 0, Selection::All), t.into());
        let answers = Vec::from_iter((1..=n).map(|id| world.key.answer(id, exchange().request()).unwrap()));
        for subset in (0..1u8 << n).filter(|subset| [t - 1, t].contains(&(subset.count_ones() as u8))) {
            let mut exchange = exchange();
            for (id, answer) in (1..).zip(&answers).filter(|(id, _)| subset >> (id - 1) & 1 == 1) {
                assert_eq!(exchange.offer(server(id), answer), []);
            }
            if subset.count_ones() < t.into() {
                assert_refused(exchange.finish(), "too few servers");
            } else {
                let records =
                    world.file(&written.head).decrypt(&exchange.finish().unwrap()[0], &written.batches[0]);
                assert_eq!(records.unwrap().data, b"row 0");
            }
        }
    }
}

#[test]
fn a_file_describes_itself_without_a_key() {
    let world = World::new();
    let written = world.write(options(Scheme::Keytree), b"", &[&rows(7)[..5], &rows(7)[5..]]);
    let size = written.bytes().len() as u64;
    let info = Head::from_bytes(&written.head).unwrap().describe(&written.tail, size).unwrap();
    assert_eq!((info.records, info.span), (7, Some(span(0, 7000))));
    assert_eq!(info.batches[1].records, Part { first: 5, count: 2, span: Some(span(5000, 7000)) });
    assert_eq!(info.batches[1].offset as usize, written.head.len() + written.batches[0].len());
}
