use futures::executor::block_on;
use futures::future::join_all;
use keymoot::codec::{Hex, encode};
use keymoot::keys::{KeyId, Kind};
use keymoot::order::KeyOrder;
use keymoot::random::Rng;
use keymoot::request::{Operation, Usage};
use keymoot::testing::{Network, assert_refused, rng, server, text};
use keymoot::{Error, Result};

use crate::testing::{JOINING_MESSAGES, run, take_trials, wire};
use crate::*;

/// Server 3 changes the last byte of one of its messages to server 1.
fn lying_at(step: usize) -> Network {
    Network::tampering(Some(Box::new(move |from, to, sent, message| {
        if (from, to, sent) == (server(3), server(1), step) {
            *message.last_mut().unwrap() ^= 1;
        }
    })))
}

#[test]
fn all_get_the_same_run_and_coin_and_the_next_run_gets_others() {
    let toss = |seed| {
        let ends = run(&Network::default(), &[1, 2, 5], seed, async |peers, _| {
            Ok([peers.run(), peers.coin().await?, peers.coin().await?])
        });
        assert!(ends.iter().all(|end| *end == ends[0]));
        ends[0].clone().unwrap()
    };
    let mut all = [toss(1), toss(2)].concat();
    all.sort();
    all.dedup();
    assert_eq!(all.len(), 6);
}

#[test]
fn a_nonce_or_a_broadcast_that_differs_between_members_is_noticed() {
    for step in [0, JOINING_MESSAGES] {
        let mut ends = run(&lying_at(step), &[1, 2, 3], 1, async |peers, _| {
            if step > 0 {
                peers.broadcast(&7u8).await?;
                peers.confirm().await?;
            }
            Ok(())
        });
        assert_refused(ends.remove(1), "server 1 has seen other messages");
    }
}

#[test]
fn a_coin_cannot_be_changed_once_promised() {
    let mut ends = run(&lying_at(JOINING_MESSAGES + 1), &[1, 2, 3], 1, async |peers, _| peers.coin().await);
    assert_refused(ends.remove(0), "server 3 revealed a value other");
}

#[test]
fn messages_of_any_length_up_to_the_limit_arrive_whole() {
    let carry = |length: usize, expected: usize| {
        let mut ends = run(&Network::default(), &[1, 2], 1, async |peers, _| {
            let other = peers.others()[0];
            peers.send(other, &vec![9; length]).await?;
            peers.receive_exact(other, expected).await
        });
        ends.remove(0)
    };
    for length in [0, 1, MAX_PIECE, 2 * MAX_PIECE + 1] {
        assert!(carry(length, length).unwrap() == vec![9; length]);
    }
    assert_refused(carry(5, 4), "malformed");
    assert_refused(carry(8 * MAX_PIECE + 1, 8 * MAX_PIECE + 1), "malformed");
}

#[test]
fn a_failed_trial_is_recorded_and_names_the_peer() {
    let mut ends = run(&Network::default(), &[1, 2], 1, async |peers, _| {
        let other = peers.others()[0];
        peers.try_peer(other, || other == server(1)).await
    });
    assert_refused(ends.remove(0), "server 2 failed a check");
    let mut trials = take_trials();
    trials.sort();
    assert_eq!(trials, [(server(1), server(2), false), (server(2), server(1), true)]);
}

/// Answers with the query, and has room for one fill.
struct Echo(bool);

impl Scheme for Echo {
    type Query = u8;

    fn usage(_: Kind, _: &u8) -> Result<Usage> {
        Ok(Usage::new(Operation::Unwrap, 1))
    }

    fn members(threshold: usize) -> usize {
        threshold
    }

    async fn generate(_: &KeyOrder, _: usize, _: &[u8], _: &mut Peers<'_>, _: &mut Rng) -> Result<Parts> {
        Err(Error::invalid("not in these tests"))
    }

    async fn reshare(_: Old<'_>, _: usize, _: &mut Peers<'_>, _: &mut Rng) -> Result<Parts> {
        Err(Error::invalid("not in these tests"))
    }

    async fn open(_: &JointPublic, _: &JointSecret, _: &mut Peers<'_>, _: &mut Rng) -> Result<Self> {
        Ok(Self(true))
    }

    fn is_hungry(&self) -> bool {
        self.0
    }

    async fn fill(&mut self, _: &mut Peers<'_>, _: &mut Rng) -> Result<()> {
        self.0 = false;
        Ok(())
    }

    async fn serve(&mut self, query: u8, _: &[u8], _: &mut Peers<'_>, _: &mut Rng) -> Result<Vec<u8>> {
        Ok(vec![query])
    }
}

/// Server 1's end of a sitting in which each fills the pool, then serves its own edit of one request.
fn sit(members: &[u16], fills: usize, edit: impl Fn(u16, &mut Request)) -> Result<Vec<u8>> {
    let (network, edit) = (&Network::default(), &edit);
    let members = &Vec::from_iter(members.iter().copied().map(server));
    let id = &KeyId { name: text("key"), version: 1, fingerprint: Hex([1; 32]) };
    let ends = members.iter().map(|&me| async move {
        let public = JointPublic { kind: Kind::Aes, threshold: 2, parameters: "".into(), public_key: vec![] };
        let secret = JointSecret { share: vec![], attachment: vec![] };
        let share = JointShare { id: id.clone(), epoch: 1, server: me, public, secret };
        let mut sitting = Sitting::<Echo>::open(wire(network, me), &share, members.clone(), rng()).await?;
        for _ in 0..fills {
            sitting = sitting.fill().await?;
        }
        let (key, members, query) = (id.clone(), members.clone(), encode(&7u8));
        let mut request = Request { kind: Kind::Aes, key, epoch: 1, members, nonce: [0; 16], query };
        edit(me.into(), &mut request);
        Ok(sitting.serve(request.receive(vec![])?).await?.1)
    });
    block_on(join_all(ends)).remove(0)
}

#[test]
fn a_sitting_serves_only_its_own_key_and_members_and_one_request_for_all() {
    assert_eq!(sit(&[1, 2], 1, |_, _| {}), Ok(vec![7]));
    assert_refused(sit(&[1, 2], 2, |_, _| {}), "the pool is full");
    assert_refused(sit(&[1, 2, 3], 0, |_, _| {}), "exactly 2 servers");
    assert_refused(sit(&[2, 1], 0, |_, _| {}), "rising order");
    assert_refused(sit(&[1, 2], 0, |me, request| request.query[0] = me as u8), "seen other messages");
    let edits: [fn(&mut Request); 4] = [
        |request| request.epoch = 2,
        |request| request.kind = Kind::Hmac,
        |request| request.key.version = 2,
        |request| request.members[1] = server(3),
    ];
    for edit in edits {
        assert_refused(sit(&[1, 2], 0, |_, request| edit(request)), "for another key");
    }
}
