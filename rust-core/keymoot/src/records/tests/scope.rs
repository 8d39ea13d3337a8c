//! A key opens what was authorised, and nothing beside it.

use std::collections::BTreeSet;

use super::*;
use crate::testing::assert_refused;

#[test]
fn a_nodes_key_opens_the_seals_meant_for_it_and_no_other() {
    let world = World::new();
    for scheme in SCHEMES {
        // Two batches with the same shape, spans and records.
        let written = world.write(options(scheme), b"", &[&rows(5), &rows(5)]);
        let file = world.file(&written.head);
        let batches = [0, 1].map(|i| file.authenticate(written.entry(i), &[], &written.batches[i]).unwrap());
        let layout = &batches[0].layout;
        // A leaf and its parent. Slots 0 to 4 are leaves, 5 and 6 their parents and 7 the root.
        for (slot, leaves) in [(1, 1..2), (5, 0..4)] {
            let key = world.node_key(file.header(), written.entry(0).header, layout.tree.nodes[slot]);
            let mut opened = Vec::new();
            for (i, batch) in batches.iter().enumerate() {
                for (seal, opener) in
                    (0..layout.sealed).flat_map(|s| (0..layout.openers).map(move |o| (s, o)))
                {
                    let commitment = &written.batches[i][layout.frame(seal)][..32];
                    if batch.unseal(seal, opener, key).unwrap().opens(commitment) {
                        opened.push((i, seal));
                    }
                }
            }
            let meant = if scheme == Scheme::Keytree { slot..slot + 1 } else { leaves };
            assert_eq!(opened, Vec::from_iter(meant.map(|seal| (0, seal))));
        }
    }
}

/// A shared `r` would let one seal's mask open the others, and a shared seed one leaf's key.
#[test]
fn no_two_seals_share_a_seed_or_an_r() {
    let world = World::new();
    for scheme in SCHEMES {
        let (head, plain) = world.cut(options(scheme), b"", &[&rows(17)]);
        let (written, mut seen) = (world.seal(head, &[plain[0].clone(), plain[0].clone()]), BTreeSet::new());
        for (i, batch) in written.batches.iter().enumerate() {
            let (_, layout) = written.entry(i).read_front(scheme, batch).unwrap();
            for (commitment, r) in (0..layout.sealed).map(|slot| batch[layout.frame(slot)].split_at(32)) {
                assert!(seen.insert(commitment) && seen.insert(r));
            }
        }
    }
}

#[test]
fn a_key_got_with_a_false_claim_opens_nothing() {
    let world = World::new();
    let lies: [fn(&mut FileHeader, &mut BatchHeader, &mut Node); 15] = [
        |_, _, node| node.span = Some(span(0, 1000)),
        |_, _, node| node.span = None,
        |_, _, node| node.count = 0,
        |_, _, node| node.first = 1,
        |_, _, node| node.position.index = 1,
        |_, _, node| node.position.level = 0,
        |_, batch, _| batch.first = 9.try_into().unwrap(),
        |_, batch, _| batch.sequence = 1,
        |_, batch, _| batch.records = 1,
        |_, batch, _| batch.root.0[0] ^= 1,
        |file, _, _| file.dataset = text("public"),
        |file, _, _| file.writer = text("reader"),
        |file, _, _| file.labels = serde_json::from_str(r#"{"class":"public"}"#).unwrap(),
        |file, _, _| file.timed = false,
        |file, _, _| file.id.0[0] ^= 1,
    ];
    for scheme in SCHEMES {
        let written = world.write_rows(scheme, 2);
        let (file, header) = (world.file(&written.head), written.entry(0).header);
        let (batch, root) =
            (file.authenticate(written.entry(0), &[], &written.batches[0]).unwrap(), header.root_node());
        assert!(batch.seeds_under(&root, world.node_key(file.header(), header, root)).is_ok());
        for lie in lies {
            let (mut file, mut header, mut node) = (file.header().clone(), header, root);
            lie(&mut file, &mut header, &mut node);
            assert_refused(batch.seeds_under(&root, world.node_key(&file, header, node)), "does not open");
        }
    }
}
