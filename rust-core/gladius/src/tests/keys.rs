use keymoot::codec::encode;
use keymoot::hash::Domain;
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::testing::{assert_refused, key_order};
use keymoot_joint::testing::JOINING_MESSAGES;
use keymoot_joint::{Old, Peers};

use super::*;
use crate::mpc::REPETITIONS;
use crate::shamir::reconstruct;

fn generate(network: &Network, t: usize, ids: &[u16], parameters: Option<&str>) -> Vec<Result<Parts>> {
    let order = key_order(Kind::Gladius, parameters);
    run(network, ids, 1, async |peers, rng| Gladius::generate(&order, t, &[], peers, rng).await)
}

fn reshare(network: &Network, old: &Shares, t: usize, ids: &[u16]) -> Vec<Result<Parts>> {
    let dealers = Vec::from_iter(old.0.iter().map(|(id, _)| server(*id)));
    run(network, ids, 2, async |peers, rng| {
        let secret = old.of(peers.me()).map(|(_, secret)| secret);
        Gladius::reshare(Old { public: &old.0[0].1.0, dealers: &dealers, secret }, t, peers, rng).await
    })
}

fn stored(ids: &[u16], ends: Vec<Result<Parts>>) -> Shares {
    Shares(zip(ids.iter().copied(), ends.into_iter().map(Result::unwrap)).collect())
}

/// `R_1`, which every server's share must fit.
fn r_1(shares: &Shares, t: usize) -> Vector {
    let ids = Vec::from_iter(shares.0.iter().map(|(id, _)| *id));
    let r_1 = shares.0.iter().map(|(_, (public, secret))| KeyShare::parse(public, secret).unwrap().r_1);
    assert!(shares.0.iter().all(|(_, (public, _))| *public == shares.0[0].1.0));
    reconstruct(shares.key().set.field, t, &servers(&ids), &Vec::from_iter(r_1)).unwrap()
}

fn serves(shares: &Shares, members: &[u16]) -> bool {
    let key = PublicKey::new(shares.key(), &shares.0.last().unwrap().1.1.attachment).unwrap();
    let ciphertext = sealed(Encryptor::new(&key, address("x"), b"", &mut rng()), b"bid");
    shares.decrypt(&Network::default(), members, &[ciphertext]) == Ok(vec![Some(b"bid".to_vec())])
}

#[test]
fn a_generated_key_has_the_papers_noise_and_any_committee_can_use_it() {
    let ids = &[1, 2, 4, 7, 9];
    let shares = stored(ids, generate(&Network::default(), 2, ids, None));
    let (field, r_1) = (DEFAULT.field, r_1(&shares, 2));
    let counts = [field.q - 1, 0, 1].map(|value| r_1.iter().filter(|&&x| x == value).count());
    assert_eq!(counts.iter().sum::<usize>(), 4096);
    assert!(zip(counts, [1024, 2048, 1024]).all(|(count, expected)| count.abs_diff(expected) < 130));
    assert!(serves(&shares, &[2, 7, 9]));
}

#[test]
fn a_key_that_could_not_be_served_is_refused() {
    let refusal = |t, ids: &[u16], parameters| generate(&Network::default(), t, ids, parameters).remove(0);
    assert_refused(refusal(3, &[1, 2, 3, 4], None), "needs 2t - 1 = 5 servers");
    assert_refused(refusal(6, &Vec::from_iter(1..=11), None), "over the limit of 5");
    assert_refused(refusal(2, &[1, 2, 3], Some("mainz")), "are one of pompeii-1024,");
    let import = KeyOrder { imported: Some("00".into()), ..key_order(Kind::Gladius, None) };
    let mut ends = run(&Network::default(), &[1, 2, 3], 1, async |peers, rng| {
        Gladius::generate(&import, 2, &[], peers, rng).await
    });
    assert_refused(ends.remove(0), "cannot be imported");
    let old = WholeKey::new(DEFAULT).dealt(2, &[1, 2]);
    assert_refused(reshare(&Network::default(), &old, 3, &[1, 2, 3]).remove(0), "needs 2t - 1 = 5 servers");
}

#[test]
fn a_cheater_leaves_no_key() {
    let attempts = with_each_product_wrong(|| generate(&Network::default(), 2, &[1, 2, 3], None));
    assert!(attempts.len() > 10);
    attempts.into_iter().flatten().for_each(|end| assert_refused(end, "has cheated"));

    let (network, recording) = recorded();
    generate(&network, 2, &[1, 2, 3, 4], None);
    let sent =
        recording.borrow().iter().filter(|(from, to, _)| (*from, *to) == (server(1), server(4))).count();
    for step in 0..sent {
        assert!(generate(&flipping(1, 4, step), 2, &[1, 2, 3, 4], None)[3].is_err(), "step {step}");
    }
}

#[test]
fn a_server_outside_the_committee_cannot_be_told_of_another_public_key() {
    let with_another_seed = Network::tampering(Some(Box::new(|from, to, _, message| {
        if (from, to, message.len()) == (server(1), server(4), 1 + 1 + 32 + 32) {
            message[2] ^= 1;
        }
    })));
    assert_refused(generate(&with_another_seed, 2, &[1, 2, 3, 4], None).remove(3), "seen other messages");
}

/// Server 1's end of a run whose first coin server 3 tosses differently, and validly, with each of the others.
fn under_two_coins(honestly: impl AsyncFn(&mut Peers<'_>, &mut Rng) -> Result<Parts>) -> Result<()> {
    let mut ends = run(&Network::default(), &[1, 2, 3], 1, async |peers, rng| {
        if peers.me() != server(3) {
            return honestly(peers, rng).await.map(drop);
        }
        for to in peers.others() {
            let (salt, value) = ([0u8; 16], [u16::from(to) as u8; 32]);
            let promise = Domain("joint/v1/commitment").hash(&(peers.run(), server(3), salt, value));
            for message in [encode(&promise), encode(&(salt, value)), vec![0; 32]] {
                peers.send(to, &message).await?;
            }
        }
        Ok(())
    });
    ends.remove(0)
}

#[test]
fn nothing_is_opened_under_a_coin_that_the_servers_saw_differently() {
    let generation = under_two_coins(async |peers, rng| {
        Gladius::generate(&key_order(Kind::Gladius, None), 2, &[], peers, rng).await
    });
    assert_refused(generation, "server 2 has seen other messages");

    let (old, dealers) = (WholeKey::new(DEFAULT).dealt(2, &[1, 2]), servers(&[1, 2]));
    let resharing = under_two_coins(async |peers, rng| {
        let secret = old.of(peers.me()).map(|(_, secret)| secret);
        Gladius::reshare(Old { public: &old.0[0].1.0, dealers: &dealers, secret }, 2, peers, rng).await
    });
    assert_refused(resharing, "server 2 has seen other messages");
}

#[test]
fn resharing_opens_no_combination_of_the_key() {
    let (old, (network, recording)) =
        (WholeKey::edited(DEFAULT, |r_1, _| r_1.fill(0)).dealt(2, &[1, 2]), recorded());
    assert!(reshare(&network, &old, 2, &[1, 2, 3]).iter().all(Result::is_ok));
    let openings = decapsulate::openings(&recording, DEFAULT.field);
    assert!(!openings.iter().find(|opened| opened.len() == REPETITIONS).unwrap().contains(&0));
}

#[test]
fn resharing_moves_a_key_to_other_servers_and_thresholds_and_back() {
    let key = WholeKey::new(DEFAULT);
    let (six, three) = (&[1, 2, 3, 4, 5, 8], &[3, 5, 8]);
    let mut wide = stored(six, reshare(&Network::default(), &key.dealt(2, &[2, 8]), 3, six));
    assert!(r_1(&wide, 3) == key.r_1 && serves(&wide, &six[1..]));
    wide.0.retain(|(id, _)| three.contains(id));
    let narrow = stored(three, reshare(&Network::default(), &wide, 2, three));
    assert!(r_1(&narrow, 2) == key.r_1 && serves(&narrow, three));
    assert!(zip(&narrow.0, &key.dealt(2, three).0).all(|(new, old)| new.1.1.share != old.1.1.share));
}

/// Shifting a coefficient by one often leaves it small, so a check of `R_1` alone would pass, and tell.
#[test]
fn a_dealer_that_shifts_the_key_is_caught_whatever_the_coefficient_was() {
    let (key, field, ids) = (WholeKey::new(DEFAULT), DEFAULT.field, [1, 2, 3, 4]);
    for value in [field.q - 1, 0, 1] {
        let mut old = key.dealt(2, &[1, 2]);
        let mut lie = KeyShare::parse(&old.0[1].1.0, &old.0[1].1.1).unwrap();
        let place = key.r_1.iter().position(|&x| x == value).unwrap();
        // Server 2's weight among servers 1 and 2 is -1.
        lie.r_1[place] = field.sub(lie.r_1[place], 1);
        old.0[1].1 = lie.into_parts(2);
        let mut ends = reshare(&Network::default(), &old, 2, &ids);
        assert!(ends.pop().unwrap().is_err());
        ends.into_iter().for_each(|end| assert_refused(end, "not of the same key"));
    }
}

/// As after a shift by `A_1⁻¹` of something small, which a check of `R_2` alone would pass.
#[test]
fn shares_that_fit_the_public_key_must_be_small_too() {
    let old = WholeKey::edited(DEFAULT, |r_1, _| r_1[77] = 2).dealt(2, &[1, 2]);
    assert_refused(reshare(&Network::default(), &old, 2, &[1, 2, 3]).remove(0), "not of the same key");
}

#[test]
fn a_dealer_cannot_give_one_server_a_wrong_share_or_public_key() {
    let old = WholeKey::new(DEFAULT).dealt(2, &[1, 2]);
    let attempt = |step| reshare(&flipping(1, 4, JOINING_MESSAGES + step), &old, 2, &[1, 2, 3, 4]);
    assert_refused(attempt(0).remove(3), "server 1 sent another public key");
    attempt(1).into_iter().for_each(|end| assert_refused(end, "do not fit"));
}
