//! Honest servers get the standard algorithms' results.

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use keymoot::codec::Versioned;
use keymoot::keys::Kind;
use keymoot::testing::Network;
use keymoot_circuits::{Messages, Task};
use keymoot_joint::Scheme;
use keymoot_joint::testing::{run, take_trials};

use super::*;
use crate::evaluate::Method;
use crate::store::{Store, interpolate};

fn data(length: usize) -> Vec<u8> {
    (0..length).map(|i| (i * i + 7) as u8).collect()
}

fn aes(blocks: &[u8]) -> Vec<u8> {
    let (cipher, mut blocks) = (aes::Aes128::new(&SECRET.into()), blocks.to_vec());
    blocks.as_chunks_mut::<16>().0.iter_mut().for_each(|block| cipher.encrypt_block(block.into()));
    blocks
}

fn mac(lengths: &[u32], tag: u32) -> Task {
    Task::Mac(Messages { lengths: lengths.to_vec(), tag })
}

#[test]
fn every_quorum_computes_aes_both_garbled_and_in_layers() {
    for (t, n, members) in QUORUMS.into_iter().chain([(2, 2, &[1, 2][..]), (4, 4, &[1, 2, 3, 4])]) {
        let key = Key::import(AES, &SECRET, t, n);
        for (blocks, method) in [(1, Method::Garbled), (8, Method::Layered)] {
            let task = Task::EncryptBlocks(blocks as u32);
            let program =
                Job::try_from((key.function(), task.clone())).unwrap().program(&key.function()).unwrap();
            let [keymoot_circuits::Step::Run { circuit, .. }] = program.steps() else { panic!("one step") };
            assert_eq!(Method::cheaper(circuit, blocks), method);
            assert_eq!(key.ask(task, &data(16 * blocks), members), aes(&data(16 * blocks)));
        }
    }
}

#[test]
fn messages_of_several_lengths_get_their_tags_and_verdicts() {
    let functions =
        [((Kind::Aes, "128-cmac"), 16), ((Kind::Hmac, "sha256"), 32), ((Kind::Kmac, "128:x"), 20)];
    for (function, tag) in functions {
        for (t, n, members) in &QUORUMS[2..] {
            let (key, lengths, input) = (Key::import(function, &SECRET, *t, *n), [0, 70], data(70));
            let mut tags = in_the_clear(&key.function(), &SECRET, mac(&lengths, tag), &input);
            assert_eq!(key.ask(mac(&lengths, tag), &input, members), tags);
            if *t == 2 {
                tags[3] ^= 1;
                let task = Task::Verify(Messages { lengths: lengths.to_vec(), tag });
                assert_eq!(key.ask(task, &[input, tags].concat(), members), [0, 1]);
            }
        }
    }
}

#[test]
fn a_generated_key_is_one_real_key_in_every_quorum() {
    for (t, n, quorums) in [(2, 3, [&[1, 2][..], &[2, 3]]), (3, 5, [&[1, 2, 3], &[2, 4, 5]])] {
        let key = Key::generate(AES, t, n);
        // The first round key is the key itself.
        let share = |id| Store::from_bytes(&key.0[&id].1.share).unwrap().elements[0].value;
        let (servers, shares): (Vec<_>, Vec<_>) = (1..=n).map(|id| (server(id), share(id))).unzip();
        let secret = interpolate(&servers, &shares, t).unwrap().0.to_le_bytes();
        assert_eq!(interpolate(&servers, &shares, t - 1), None);
        let expected = in_the_clear(&key.function(), &secret, Task::EncryptBlocks(1), &data(16));
        for members in quorums {
            assert_eq!(key.ask(Task::EncryptBlocks(1), &data(16), members), expected);
        }
    }
    for function in [(Kind::Hmac, "sha256"), (Kind::Kmac, "128")] {
        let key = Key::generate(function, 2, 3);
        assert_eq!(key.ask(mac(&[3], 32), b"abc", &[1, 2]), key.ask(mac(&[3], 32), b"abc", &[1, 3]));
    }
}

#[test]
fn resharing_keeps_the_key_and_retires_the_old_shares() {
    let first = Key::import(AES, &SECRET, 2, 3);
    let mut key = first.clone();
    // A refresh, a repair, growth to 3-of-5, a refresh, and shrinking to 2-of-4.
    let steps: [(&[u16], usize, &[u16], usize); 5] = [
        (&[1, 2, 3], 2, &[1, 2, 3], 0),
        (&[1, 3], 2, &[1, 2, 3], 2),
        (&[2, 3], 3, &[2, 3, 4, 5, 6], 2),
        (&[2, 3, 4, 5, 6], 3, &[2, 3, 4, 5, 6], 0),
        (&[2, 4, 5, 6], 2, &[2, 4, 5, 6], 12),
    ];
    for (step, (dealers, t, servers, trials)) in steps.into_iter().enumerate() {
        take_trials();
        key = Key::of(key.reshare(&Network::default(), dealers, t, servers));
        assert_eq!(take_trials().len(), trials);
        assert_eq!(key.0[&2].0.public_key, first.0[&2].0.public_key);
        assert_eq!(key.ask(Task::EncryptBlocks(1), &data(16), &servers[servers.len() - t..]), aes(&data(16)));
        if step == 0 {
            let mixed = Key([(1, first.0[&1].clone()), (2, key.0[&2].clone())].into());
            let call = mixed.call(Task::EncryptBlocks(1), &data(16), &[1, 2]);
            assert!(mixed.serve(&Network::default(), &call, &[1, 2]).values().all(Result::is_err));
        }
    }
}

#[test]
fn a_session_fills_its_pool_to_a_bound_and_serves_many_requests_after_one_trial() {
    let key = Key::import(AES, &SECRET, 2, 3);
    let calls = [1, 30, 1].map(|n| key.call(Task::EncryptBlocks(n), &data(16 * n as usize), &[1, 2]));
    take_trials();
    let ends = run(&Network::default(), &[1, 2], 1, async |peers, rng| {
        let (public, secret) = &key.0[&peers.me().into()];
        let (mut session, mut answers, mut fills) =
            (Session::open(public, secret, peers, rng).await?, vec![], vec![]);
        for call in &calls {
            fills.push(0);
            while session.is_hungry() {
                session.fill(peers, rng).await?;
                *fills.last_mut().unwrap() += 1;
            }
            answers.push(
                session.serve(call.query.clone(), &call.entries[crate::position(peers)], peers, rng).await?,
            );
        }
        assert_eq!(fills[..2], [4, 0]);
        Ok(answers)
    });
    assert_eq!(take_trials().len(), 2);
    for (i, call) in calls.into_iter().enumerate() {
        let answers: Vec<_> = ends.iter().map(|answers| &answers.as_ref().unwrap()[i]).collect();
        assert_eq!(*call.finish(&answers).unwrap(), aes(&data(answers[0].len())));
    }
}
