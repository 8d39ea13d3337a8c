//! A server that cheats makes the honest ones abort, and each test names the check that stops it.
//!
//! The cheater runs the honest code, on false secrets or with its messages changed on the way.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::LazyLock;

use keymoot::codec::{Versioned, decode, encode};
use keymoot::testing::assert_refused;
use keymoot_circuits::import::Dealing;
use keymoot_circuits::{Entry, Gf128};
use keymoot_joint::testing::{JOINING_MESSAGES, take_trials};

use super::*;
use crate::block::Block;
use crate::columns::{GROUPS, Locked};
use crate::store::Store;

static KEYS: LazyLock<[Key; 2]> =
    LazyLock::new(|| [Key::import(AES, &SECRET, 2, 3), Key::import(AES, &SECRET, 3, 5)]);

/// This many blocks are evaluated in layers, from one batch of triples.
const WIDE: u32 = 4;
/// Of the extension that opens a session: Δ, a blind and the padding.
const LINK_MESSAGE: usize = 3 * 16 * GROUPS;
/// Of the leaky ANDs for one block: 5,120 triples in buckets of 4.
const HALF_GATES: usize = 16 * 4 * 5120;

/// Each member of each quorum, with its key.
fn cheaters() -> impl Iterator<Item = (&'static Key, &'static [u16], u16)> {
    QUORUMS.into_iter().flat_map(|(t, _, members)| members.iter().map(move |&id| (&KEYS[t - 2], members, id)))
}

/// `cheater` changes, for each peer, the first message of which `edit` says that it has.
fn editing(cheater: u16, edit: impl Fn(u16, &mut Vec<u8>) -> bool + 'static) -> Network {
    let done = RefCell::new(Vec::new());
    Network::tampering(Some(Box::new(move |from, to, _, message| {
        if from == server(cheater) && !done.borrow().contains(&to) && edit(to.into(), message) {
            done.borrow_mut().push(to);
        }
    })))
}

/// `cheater` flips a bit at every `step` bytes, from `first`, of its first message whose length `is_it`.
fn flipping(cheater: u16, is_it: impl Fn(usize) -> bool + 'static, first: usize, step: usize) -> Network {
    editing(cheater, move |_, message| {
        let is_it = is_it(message.len());
        message.iter_mut().skip(first).step_by(step).for_each(|byte| *byte ^= u8::from(is_it));
        is_it
    })
}

fn encrypt(key: &Key, network: &Network, blocks: u32, members: &[u16]) -> Ends<Vec<u8>> {
    key.serve(
        network,
        &key.call(Task::EncryptBlocks(blocks), &vec![7; 16 * blocks as usize], members),
        members,
    )
}

/// No honest server ends well, and the first says `words`.
#[track_caller]
fn assert_caught<T>(mut ends: Ends<T>, cheater: u16, words: &str) {
    ends.remove(&cheater);
    assert!(ends.values().all(Result::is_err), "an honest server did not notice server {cheater}");
    assert_refused(ends.pop_first().unwrap().1, words);
}

fn with_store(key: &Key, id: u16, edit: impl FnOnce(&mut Store)) -> Key {
    let mut key = key.clone();
    let share = &mut key.0.get_mut(&id).unwrap().1.share;
    let mut store = Store::from_bytes(share).unwrap();
    edit(&mut store);
    *share = store.to_bytes();
    key
}

/// The messages from one server to another in a run.
fn recording(from: u16, to: u16) -> (Network, Rc<RefCell<Vec<Vec<u8>>>>) {
    let record = Rc::new(RefCell::new(Vec::new()));
    let pen = record.clone();
    let tamper = move |sender, receiver, _, message: &mut Vec<u8>| {
        if (sender, receiver) == (server(from), server(to)) {
            pen.borrow_mut().push(message.clone());
        }
    };
    (Network::tampering(Some(Box::new(tamper))), record)
}

#[test]
fn a_base_ot_with_a_false_point() {
    let (order, dealings) = deal(AES, &SECRET, 2, 3);
    let is_request = |length| length == 32 + 128 * 64;
    assert_caught(
        create(&flipping(3, is_request, 0, 1 << 20), &order, &dealings, 2),
        3,
        "server 3 sent a base OT",
    );
}

#[test]
fn false_ots_under_a_store_key_go_on_record_against_the_cheater_alone() {
    for (key, members, cheater) in cheaters() {
        let (columns, keys) = (|length| length == LINK_MESSAGE, |length| length == size_of::<Locked>());
        for network in [flipping(cheater, columns, 0, 96), flipping(cheater, keys, 0, 16)] {
            take_trials();
            assert_caught(
                encrypt(key, &network, 1, members),
                cheater,
                "failed a check under a long-lived key",
            );
            let failed = take_trials().into_iter().filter(|(_, _, passed)| !passed);
            assert_eq!(
                Vec::from_iter(failed.map(|(_, peer, _)| peer)),
                vec![server(cheater); members.len() - 1]
            );
        }
    }
}

#[test]
fn false_ots_under_a_sessions_key_cost_only_the_session() {
    for (key, members, cheater) in cheaters() {
        take_trials();
        let network = flipping(cheater, |length| length > 100_000, 0, 1001);
        assert_caught(encrypt(key, &network, 1, members), cheater, "failed the check of its OTs");
        assert!(take_trials().iter().all(|(_, _, passed)| *passed));
    }
}

/// Server 1 tells server 3 what it would have with another Δ: all its OTs with that peer are right.
#[test]
fn another_delta_for_one_peer_is_noticed_and_no_one_is_framed() {
    let link = |network: &Network, delta: u64| {
        run(network, &[1, 3, 5], 1, async |peers, rng| {
            let store = Store::from_bytes(&KEYS[1].0[&peers.me().into()].1.share)?.among(peers.others())?;
            let delta = Block::new(1, if peers.me() == server(1) { delta } else { 0 });
            store.authenticate(&[delta.into()], crate::extension::Keys::Stored, peers, rng).await
        })
    };
    let (network, record) = recording(1, 3);
    assert!(link(&network, 8).iter().all(Result::is_ok));
    let two_faced = Network::tampering(Some(Box::new(move |from, to, sent, message| {
        if (from, to) == (server(1), server(3)) {
            message.clone_from(&record.borrow()[sent]);
        }
    })));
    take_trials();
    assert_refused(link(&two_faced, 9).remove(1), "server 5 has seen other messages");
    assert_eq!(take_trials(), []);
}

#[test]
fn false_triples_and_guesses_at_them() {
    for (key, members, cheater) in cheaters() {
        // The lowest bit of a half gate makes z false, and any other is a guess that x is 0.
        for first in [0, 5] {
            let network = flipping(cheater, |length| length == HALF_GATES, first, 16 * 300);
            assert_caught(encrypt(key, &network, 1, members), cheater, "cheated in making AND triples");
        }
        let network = flipping(cheater, |length| length == 3 * 5120 / 8 + 32, 0, 1 << 20);
        assert_caught(encrypt(key, &network, 1, members), cheater, "opened a bit with a false MAC");
    }
}

#[test]
fn a_failed_check_of_triples_shows_a_fresh_random_value_and_not_the_error() {
    let shown = |seed| {
        let sum = Rc::new(Cell::new(0));
        let eye = sum.clone();
        let network = Network::tampering(Some(Box::new(move |_, _, _, message| {
            if let Ok((_salt, share)) = decode::<([u8; 16], u64)>("", message) {
                eye.set(eye.get() ^ share);
            }
        })));
        let ends = run(&network, &[1, 2], seed, async |peers, rng| {
            let store = Store::from_bytes(&KEYS[0].0[&peers.me().into()].1.share)?.among(peers.others())?;
            let (mut engine, _) =
                crate::bridge::cross(&store, crate::extension::Keys::Stored, peers, rng).await?;
            let (rho, t) = (engine.random(128, peers, rng).await?, Gf128::point(peers.me()));
            engine.party.require_zero(t, &rho, 0..128, peers).await
        });
        ends.into_iter().for_each(|end| assert_refused(end, "AND triples"));
        sum.get()
    };
    assert!((16..48).contains(&(shown(1) ^ shown(2)).count_ones()));
}

#[test]
fn dealing_off_the_polynomial_even_with_two_errors_that_cancel() {
    for (t, n) in [(2, 3), (3, 5)] {
        for elements in [&[0][..], &[2, 7]] {
            let network = editing(2, move |to, message| {
                let Ok(mut shares) = decode::<Vec<Gf128>>("", message) else { return false };
                elements.iter().filter(|_| to == 3).for_each(|&a| shares[a] += Gf128(5));
                *message = encode(&shares);
                true
            });
            assert_caught(
                create(&network, &order(AES), &vec![Vec::new(); n], t),
                2,
                "failed the degree test",
            );
        }
    }
}

#[test]
fn a_false_result_of_setup_for_a_server_that_did_not_compute_it() {
    for cheater in [1, 2] {
        let network = editing(cheater, |to, message| {
            let is_report = to == 3 && message.len() == 4 + 11 * 16;
            message[4] ^= u8::from(is_report);
            is_report
        });
        let mut ends = create(&network, &order(AES), &vec![Vec::new(); 3], 2);
        assert_refused(ends.remove(&3).unwrap(), "report different results");
        assert!(ends.values().all(Result::is_err));
    }
}

#[test]
fn a_share_other_than_the_importer_dealt_even_where_any_shares_fit() {
    for (t, n) in [(2, 2), (2, 3)] {
        let (_, dealings) = deal(AES, &SECRET, t, n);
        let function = Function::new(AES.0, Some(AES.1)).unwrap();
        let servers = Vec::from_iter(1..=n);
        let ends = run(&Network::default(), &servers, 1, async |peers, rng| {
            let mut dealing = Dealing::from_bytes(&dealings[crate::position(peers)])?;
            dealing.shares[4] += Gf128((peers.me() == server(2)).into());
            crate::setup::import(&function, &dealing, t, peers, rng).await
        });
        assert_caught(servers.into_iter().zip(ends).collect(), 2, "not those that the importer dealt");
    }
}

#[test]
fn an_importer_cannot_give_quorums_different_keys_or_servers_different_claims() {
    let (order, dealings) = deal(AES, &SECRET, 3, 3);
    let ends = create(&Network::default(), &order, &dealings, 2);
    ends.into_values().for_each(|end| assert_refused(end, "failed the degree test"));

    let mut dealings = dealings;
    let mut dealing = Dealing::from_bytes(&dealings[2]).unwrap();
    dealing.claims.sums[0] += Gf128::ONE;
    dealings[2] = dealing.to_bytes();
    assert_caught(create(&Network::default(), &order, &dealings, 3), 3, "has seen other messages");
}

#[test]
fn a_false_stored_share_even_with_two_errors_that_cancel() {
    for (key, members, cheater) in cheaters() {
        for elements in [&[10][..], &[2, 7]] {
            let key = with_store(key, cheater, |store| {
                elements.iter().for_each(|&a| store.elements[a].value += Gf128(5))
            });
            let words = format!("the share of server {cheater} does not match its MAC");
            assert_caught(encrypt(&key, &Network::default(), 1, members), cheater, &words);
        }
    }
}

/// The cheater enters a false share, and opens under the store keys the sum that its true one gives.
#[test]
fn a_stored_share_with_a_part_missing() {
    let refused = |words, edit: fn(&mut Store)| {
        let mut ends = encrypt(&with_store(&KEYS[0], 1, edit), &Network::default(), 1, &[1, 3]);
        assert_refused(ends.remove(&1).unwrap(), words);
    };
    refused("a part for each other server", |store| store.seeds.truncate(1));
    refused("a part for each other server", |store| {
        store.elements = store.among(vec![server(3)]).unwrap().elements;
    });
    refused("not of its key's size", |store| store.elements.truncate(1));
}

#[test]
fn entering_one_share_and_proving_another() {
    for (key, members, cheater) in cheaters().filter(|(_, members, _)| members.len() == 2) {
        let (network, record) = recording(cheater, members[0] + members[1] - cheater);
        let open = |key: &Key, network: &Network| {
            let ends = run(network, members, 1, async |peers, rng| {
                let (public, secret) = &key.0[&peers.me().into()];
                Session::open(public, secret, peers, rng).await
            });
            members.iter().copied().zip(ends).collect::<Ends<_>>()
        };
        assert!(open(key, &network).values().all(Result::is_ok));
        let network = Network::tampering(Some(Box::new(move |from, _, sent, message| {
            if from == server(cheater) && sent + 2 == record.borrow().len() {
                message.clone_from(&record.borrow()[sent]);
            }
        })));
        let key = with_store(key, cheater, |store| store.elements[0].value += Gf128::ONE);
        assert_caught(open(&key, &network), cheater, "entered a share that it does not store");
    }
}

#[test]
fn a_false_garbled_row_or_label() {
    for (key, members, cheater) in cheaters().filter(|(_, members, cheater)| members[0] != *cheater) {
        let (row, gates) = (16 * members.len(), 5120);
        // The share of a value, the rest of its MAC, and a label.
        for (gate, byte) in [(0, 0), (0, 9), (0, row - 1), (gates - 1, 0)] {
            let network = editing(cheater, move |_, message| {
                let is_table = message.len() == 4 * row * gates;
                (0..4).filter(|_| is_table).for_each(|i| message[(4 * gate + i) * row + byte] ^= 1);
                is_table
            });
            assert_caught(encrypt(key, &network, 1, members), cheater, "false garbled row");
        }
    }
}

/// No later gate reads it, and only the garbler that it belongs to could tell.
#[test]
fn a_false_part_of_another_garblers_last_label() {
    let network = editing(5, |_, message| {
        let is_table = message.len() == 4 * 48 * 5120;
        (0..4).filter(|_| is_table).for_each(|row| message[(4 * 5119 + row) * 48 + 20] ^= 1);
        is_table
    });
    assert_refused(encrypt(&KEYS[1], &network, 1, &[1, 3, 5]).remove(&3).unwrap(), "false MAC");
}

#[test]
fn entering_one_input_for_one_peer_and_another_for_the_next() {
    let network = editing(5, |to, message| {
        (to == 1 && message.len() == 16 + 16 + 8).then(|| message[0] ^= 1).is_some()
    });
    let ends = encrypt(&KEYS[1], &network, 1, &[1, 3, 5]);
    assert_caught(ends, 5, "has seen other messages");
}

#[test]
fn dealing_too_few_shares() {
    let network =
        editing(2, |_, message| (message.len() == 4 + 12 * 16).then(|| *message = vec![0; 4]).is_some());
    assert_caught(create(&network, &order(AES), &vec![Vec::new(); 3], 2), 2, "wrong number of shares");
}

#[test]
fn a_false_bit_in_a_layer_stops_the_others_before_they_open_the_output() {
    thread_local!(static OUTPUTS: Cell<usize> = const { Cell::new(0) });
    for (key, members, cheater) in cheaters() {
        // The first layer is 9 ANDs in each of 16 S-boxes, with two bits for each.
        let (layer, outputs) = (2 * 9 * 16 * WIDE as usize / 8, 16 * WIDE as usize + 32);
        let lying = flipping(cheater, move |length| length == layer, 0, 1 << 20).tamper.unwrap();
        let network = Network::tampering(Some(Box::new(move |from, to, sent, message| {
            let is_output = message.len() == outputs && sent > 60 && from != server(cheater);
            OUTPUTS.set(OUTPUTS.get() + usize::from(is_output));
            lying(from, to, sent, message);
        })));
        assert_caught(encrypt(key, &network, WIDE, members), cheater, "opened a bit with a false MAC");
        assert_eq!(OUTPUTS.take(), 0);
    }
}

#[test]
fn a_false_share_of_the_clients_input_mask_or_pad_or_a_false_piece() {
    for (key, members, cheater) in cheaters() {
        let position = members.partition_point(|&member| member < cheater);
        for byte in [3, 16, 39] {
            let mut call = key.call(Task::EncryptBlocks(1), &[7; 16], members);
            let mut entry: Entry = decode("", &call.entries[position]).unwrap();
            entry.share[byte] ^= 4;
            *call.entries[position] = encode(&entry);
            let answers = key.serve(&Network::default(), &call, members).into_values().map(Result::unwrap);
            let answers = Vec::from_iter(answers);
            assert_refused(call.finish(&answers), "not those of the client");
        }
        let call = key.call(Task::EncryptBlocks(1), &[7; 16], members);
        let piece = decode::<Entry>("", &call.entries[position]).unwrap().piece.0;
        let network =
            editing(cheater, move |_, message| (*message == piece).then(|| message[0] ^= 1).is_some());
        let mut ends = key.serve(&network, &call, members);
        ends.remove(&cheater);
        assert!(ends.into_values().flatten().all(|answer| answer.is_empty()));
    }
}

/// Otherwise one honest member would refuse the request, and be out of step with another that went on.
#[test]
fn a_false_piece_for_one_peer_alone() {
    let (key, members) = (&KEYS[1], [1, 3, 5]);
    let call = key.call(Task::EncryptBlocks(1), &[7; 16], &members);
    let piece = decode::<Entry>("", &call.entries[0]).unwrap().piece.0;
    let network =
        editing(1, move |to, message| (to == 3 && *message == piece).then(|| message[0] ^= 1).is_some());
    let mut ends = key.serve(&network, &call, &members);
    for honest in [3, 5] {
        assert_refused(ends.remove(&honest).unwrap(), "has seen other messages");
    }
}

#[test]
fn a_clients_false_request_does_not_end_the_session() {
    let (key, members, _) = cheaters().next().unwrap();
    let call = key.call(Task::EncryptBlocks(1), &[7; 16], members);
    let mut false_check = call.query.clone();
    false_check.check ^= 1;
    let answers = keymoot_joint::testing::run(&Network::default(), members, 3, async |peers, rng| {
        let ((public, secret), position) = (&key.0[&peers.me().into()], crate::position(peers));
        let (mut session, entry) =
            (Session::open(public, secret, peers, rng).await?, &call.entries[position]);
        assert_eq!(session.serve(false_check.clone(), entry, peers, rng).await?, b"");
        assert_eq!(session.serve(call.query.clone(), &entry[position..], peers, rng).await?, b"");
        session.serve(call.query.clone(), entry, peers, rng).await
    });
    let answers = Vec::from_iter(answers.into_iter().map(Result::unwrap));
    assert_eq!(*call.finish(&answers).unwrap(), key.ask(Task::EncryptBlocks(1), &[7; 16], members));
}

#[test]
fn a_dealer_cannot_reshare_another_key() {
    let cases: [(usize, &[u16], usize, &[u16]); 4] = [
        (0, &[1, 2, 3], 2, &[1, 2, 3]),
        (0, &[1, 2], 2, &[1, 2, 4]),
        (0, &[1, 2], 2, &[1, 2]),
        (1, &[1, 2, 4], 3, &[1, 2, 4]),
    ];
    for (key, dealers, t, servers) in cases {
        let false_share = with_store(&KEYS[key], 2, |store| store.elements[3].value += Gf128::ONE);
        let words =
            if dealers.len() == 3 && key == 0 { "not of the same key" } else { "does not match its MAC" };
        assert_caught(false_share.reshare(&Network::default(), dealers, t, servers), 2, words);

        // Where the new threshold is n, false subshares still lie on a polynomial.
        let network = editing(2, |_, message| {
            let is_dealing = message.len() == 4 + 12 * 16;
            [20, 52].iter().filter(|_| is_dealing).for_each(|&byte| message[byte] ^= 1);
            is_dealing
        });
        let words = if t == servers.len() { "not of the same key" } else { "failed the degree test" };
        assert_caught(KEYS[key].reshare(&network, dealers, t, servers), 2, words);
    }
}

/// Whatever one bit of any one message is changed to, the honest server gives no wrong answer.
#[test]
fn no_change_to_any_message_gives_a_wrong_answer() {
    for (cheater, honest) in [(1, 2), (2, 1)] {
        let (network, record) = recording(cheater, honest);
        let right = encrypt(&KEYS[0], &network, 1, &[1, 2]).remove(&honest).unwrap();
        assert!(right.is_ok());
        let (messages, mut aborts) = (record.borrow().len(), 0);
        for victim in JOINING_MESSAGES..messages {
            let network = Network::tampering(Some(Box::new(move |from, _, sent, message| {
                let at = 7919 * victim % message.len();
                message[at] ^= u8::from((from, sent) == (server(cheater), victim)) << (victim % 8);
            })));
            match encrypt(&KEYS[0], &network, 1, &[1, 2]).remove(&honest).unwrap() {
                Err(_) => aborts += 1,
                Ok(refusal) if refusal.is_empty() => aborts += 1,
                answer => assert_eq!(answer, right),
            }
        }
        // A flip that lands in a row or an OT that is never read does no harm.
        assert!(aborts > messages * 2 / 3);
    }
}
