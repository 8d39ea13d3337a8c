//! Reading part of a file.

use super::*;
use crate::testing::assert_refused;

#[test]
fn a_range_by_number_gives_exactly_its_records() {
    let (world, rows) = (World::new(), rows(24));
    for scheme in SCHEMES {
        let options = FileOptions { grain: Some(Grain::Records(nonzero(2))), ..options(scheme) };
        let bytes = world.write(options, b"head", &[&rows[..19], &rows[19..]]).bytes();
        for (start, end) in
            [(0, 1), (1, 4), (7, 9), (0, 19), (18, 20), (23, u64::MAX), (5, 5), (9, 3), (24, 30)]
        {
            let reading = world.read(&bytes, Selection::Records { start, end }).unwrap();
            assert_eq!(reading.indexes, Vec::from_iter(start..end.min(24)));
            assert!(reading.indexes.iter().map(|&index| &rows[index as usize]).eq(&reading.rows));
            assert!(reading.rows.is_empty() || reading.preamble == b"head");
        }
    }
}

#[test]
fn a_range_in_time_finds_unsorted_records() {
    let world = World::new();
    let times = [3000, 3999, -1, 7000, 0, 2999, -2500, 4000, 3500];
    let rows = times.map(|time| (time.to_string().into_bytes(), Some(time)));
    for scheme in SCHEMES {
        let bytes = world.write(options(scheme), b"", &[&rows[..6], &rows[6..]]).bytes();
        for (from, to) in [(3000, 4000), (3001, 3999), (-2500, 0), (-9000, 9000), (5000, 6000)] {
            let expected = rows.iter().filter(|(_, time)| (from..to).contains(&time.unwrap()));
            let reading = world.read(&bytes, Selection::Times(span(from, to))).unwrap();
            assert_eq!(reading.rows, Vec::from_iter(expected.cloned()));
        }
    }
}

/// The batch is large enough that the plan's ranges do not merge into one.
#[test]
fn a_range_needs_only_the_planned_bytes_and_the_fewest_keys() {
    let world = World::new();
    for scheme in SCHEMES {
        let bytes = world.write_rows(scheme, 200).bytes();
        for (start, end, counts) in [(0, 1, &[1][..]), (59, 81, &[1, 4, 16, 1]), (199, 200, &[1])] {
            let reading = world.read(&bytes, Selection::Records { start, end }).unwrap();
            assert_eq!(reading.rows, rows(200)[start as usize..end as usize]);
            assert_eq!(Vec::from_iter(reading.asked.iter().map(|part| part.count)), counts);
            assert!(reading.fetched < bytes.len() / 2, "{} of {} bytes", reading.fetched, bytes.len());
        }
    }
}

#[test]
fn the_preamble_can_be_read_without_any_record() {
    let world = World::new();
    for (scheme, count) in [(Scheme::Keytree, 0), (Scheme::Keytree, 3), (Scheme::Hise, 3)] {
        let bytes = world.write(options(scheme), b"a,b\n", &[&rows(count)]).bytes();
        let reading = world.read(&bytes, Selection::Preamble).unwrap();
        assert_eq!((&reading.preamble[..], reading.rows.len()), (&b"a,b\n"[..], 0));
        assert_eq!(reading.asked, [Part { first: 0, count: 0, span: None }]);
    }
}

#[test]
fn leaves_that_straddle_the_permitted_window_are_reported_as_withheld() {
    let world = World::new();
    let bytes = world.write_rows(Scheme::Keytree, 6).bytes();
    let leaf = |i: i64| Part { first: i as u64, count: 1, span: Some(span(i * 1000, i * 1000 + 1000)) };
    let window = span(1500, 4500);
    let reading = world.read_within(&bytes, Selection::Times(window), Some(window)).unwrap();
    assert_eq!((reading.asked, reading.withheld), ([2, 3].map(leaf).to_vec(), [1, 4].map(leaf).to_vec()));
    assert_eq!(reading.rows, rows(6)[2..4]);

    let window = span(1200, 1800);
    let reading = world.read_within(&bytes, Selection::Times(window), Some(window)).unwrap();
    assert_eq!((reading.asked, reading.withheld), (Vec::new(), vec![leaf(1)]));
}

#[test]
fn the_permitted_window_holds_in_a_batch_that_is_selected_whole() {
    let world = World::new();
    let (written, window) = (world.write_rows(Scheme::Keytree, 6), Some(span(1500, 4500)));
    for selection in [Selection::All, Selection::Times(span(0, 6000))] {
        let reading = world.read_within(&written.bytes(), selection, window).unwrap();
        assert_eq!((reading.indexes, reading.withheld.len()), (vec![2, 3], 4));
        let plan = world.file(&written.head).plan(&written.entries[0], &[], selection, window);
        assert_refused(plan, "outside the permitted window");
    }
}

#[test]
fn times_cannot_select_in_a_file_without_them() {
    let world = World::new();
    let options = FileOptions { timed: false, ..options(Scheme::Keytree) };
    let bytes = world.write(options, b"", &[&untimed(rows(1))]).bytes();
    assert_refused(world.read(&bytes, Selection::Times(span(0, 1))), "no times");
}

#[test]
fn a_span_is_never_empty_or_out_of_range() {
    for bounds in [(0, 0), (1, 0), (i64::MIN, 0), (0, i64::MAX)] {
        assert_refused(decode::<Span>("", &crate::codec::encode(&bounds)), "a time");
    }
}
