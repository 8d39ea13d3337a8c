use keymoot::codec::{decode, encode};
use keymoot::testing::{assert_refused, flipped};
use keymoot::{Error, ErrorCode};

use super::*;
use crate::query::MAX_CAPSULES;
use crate::{hybrid, mpc};

const THREE: &[u16] = &[1, 2, 3];

fn agrees_with_one_party(set: ParameterSet) {
    let (key, n, rng) = (WholeKey::new(set), set.dimension(), &mut rng());
    let (p, k) = (1 << set.pi, random_bits(n, rng));
    let seal = |k: &[u32], u: &[u32]| key.seal(k, u, "x", b"bid");
    let valid = [k.clone(), Vector::zeros(n), Vector::from(&vec![1; n][..])]
        .map(|k| seal(&k, &key.public.encapsulate(&k)));
    // Each of these has the right tags, so only the re-encryption can tell.
    let nudged = |place: usize, by| {
        let mut u = key.public.encapsulate(&k);
        u[place] = (u[place] + by) % p;
        seal(&k, &u)
    };
    let largest_w =
        Vector::from_iter((0..2 * n).map(|i| p / 2 + u32::from(i < n && key.r_1[i % set.rank * n] == 1)));
    let invalid = [nudged(0, 1), nudged(2 * n - 1, p - 1), seal(&k, &largest_w)];

    let ciphertexts = [&valid[..], &invalid, &[flipped(&valid[0], valid[0].len() - 3)]].concat();
    let expected = Vec::from_iter(ciphertexts.iter().map(|ciphertext| key.decrypt(ciphertext)));
    assert_eq!(expected, [vec![Some(b"bid".to_vec()); 3], vec![None; 4]].concat());
    assert_eq!(key.dealt(2, THREE).decrypt(&Network::default(), THREE, &ciphertexts), Ok(expected));
}

#[test]
fn the_servers_agree_with_one_party_in_the_smaller_sets() {
    ParameterSet::ALL.iter().copied().filter(|set| set.dimension() == 1024).for_each(agrees_with_one_party);
}

#[test]
fn the_servers_agree_with_one_party_in_the_larger_sets() {
    ParameterSet::ALL.iter().copied().filter(|set| set.dimension() > 1024).for_each(agrees_with_one_party);
}

#[test]
fn a_full_request_of_random_keys_is_served_and_five_servers_serve_one() {
    let (key, rng) = (WholeKey::new(DEFAULT), &mut rng());
    let messages = Vec::from_iter((0..MAX_CAPSULES).map(|i| Some(vec![i as u8; i])));
    let seal = |message: &Vec<u8>| sealed(Encryptor::new(&key.public, address("x"), b"", rng), message);
    let ciphertexts = Vec::from_iter(messages.iter().flatten().map(seal));
    assert_eq!(key.dealt(2, THREE).decrypt(&Network::default(), THREE, &ciphertexts).unwrap(), messages);
    let five = &[2, 3, 5, 7, 64];
    assert_eq!(
        key.dealt(3, five).decrypt(&Network::default(), five, &ciphertexts[..1]).unwrap(),
        messages[..1]
    );
}

#[test]
fn a_change_to_any_part_is_rejected_and_spoils_no_other_ciphertext() {
    let key = WholeKey::new(ParameterSet::Fulham1024);
    let (set, shares) = (key.public.certified.set, key.dealt(2, THREE));
    let good = survey(&sealed(Encryptor::new(&key.public, address("x"), b"", &mut rng()), b"bid")).unwrap();
    let accepted = |surveys: Vec<Survey>| {
        let query = Query::new(surveys).unwrap();
        let answers =
            Vec::from_iter(shares.answers(&Network::default(), THREE, &query).into_iter().flatten());
        Vec::from_iter(
            query.conclude(&shares.key(), &servers(THREE), &answers).unwrap().iter().map(Option::is_some),
        )
    };
    let edited = |edit: &dyn Fn(&mut Survey)| {
        let mut survey = good.clone();
        edit(&mut survey);
        survey
    };
    let with_tag_changed = |place: usize| {
        let mut tags = set.field.decode(&good.capsule.tags, set.tags_len()).unwrap();
        tags[place] = set.field.add(tags[place], 1);
        edited(&|survey| survey.capsule.tags = set.field.encode(&tags))
    };
    let surveys = vec![
        edited(&|survey| survey.capsule.u.truncate(9)),
        edited(&|survey| survey.capsule.tags.fill(0xff)),
        edited(&|survey| survey.capsule.u[0] ^= 1),
        edited(&|survey| survey.capsule.c_2.0[0] ^= 1),
        good.clone(),
        with_tag_changed(set.capacity() - 1),
        with_tag_changed(set.tags_len() - 1),
    ];
    assert_eq!(accepted(surveys), [false, false, false, false, true, false, false]);
    assert_eq!(accepted(vec![edited(&|survey| survey.address = address("y"))]), [false]);
    assert_eq!(accepted(vec![edited(&|survey| survey.address.owner = Some(text("eve")))]), [false]);
}

/// Every vector that was opened, as server 3 can rebuild it from what servers 1 and 2 sent it.
pub fn openings(recording: &Recording, field: Field) -> Vec<Vector> {
    let recording = recording.borrow();
    let broadcasts = |sender| {
        let sent = Vec::from_iter(recording.iter().filter(|(from, ..)| *from == server(sender)));
        let is_broadcast = |pair: &&[&(_, _, Vec<u8>)]| {
            pair[1].1 == server(3) && pair[0].1 != server(3) && pair[0].2 == pair[1].2
        };
        Vec::from_iter(sent.windows(2).filter(is_broadcast).map(|pair| pair[1].2.clone()))
    };
    let open = |(a, b): (Vec<u8>, Vec<u8>)| {
        let count = 8 * a.len() / field.bits as usize;
        let shares = [field.decode(&a, count)?, field.decode(&b, count)?];
        Some(Interpolation::through(field, [1, 2]).evaluate(&shares, 0))
    };
    zip(broadcasts(1), broadcasts(2)).filter_map(open).collect()
}

/// Server 3 submits a victim's `u` under a label that it may read, looks for the right tag in all that it
/// saw, and submits what it finds.
#[test]
fn a_server_cannot_learn_the_tag_that_would_relabel_a_ciphertext() {
    let (key, field, len) = (WholeKey::new(DEFAULT), DEFAULT.field, DEFAULT.tags_len());
    let (shares, k) = (key.dealt(2, THREE), random_bits(DEFAULT.dimension(), &mut rng()));
    let mut forged = survey(&key.seal(&k, &key.public.encapsulate(&k), "secret", b"bid")).unwrap();
    forged.address = address("public");
    let submit = |network: &Network, tags: &[&Vector]| {
        let with = |tags: &&Vector| {
            let mut survey = forged.clone();
            survey.capsule.tags = field.encode(tags);
            survey
        };
        let answers = shares.answers(network, THREE, &Query::new(tags.iter().map(with).collect()).unwrap());
        decode::<Vec<Option<Vec<u8>>>>("", answers[0].as_ref().unwrap()).unwrap().iter().any(Option::is_some)
    };

    let guess = field.decode(&forged.capsule.tags, len).unwrap();
    let candidates = |recording: &Recording| {
        let mut seen = openings(recording, field);
        let recording = recording.borrow();
        let received = recording.iter().filter(|(_, to, _)| *to == server(3));
        seen.extend(
            received.filter_map(|(.., bytes)| field.decode(bytes, 8 * bytes.len() / field.bits as usize)),
        );
        let runs = seen.iter().flat_map(|vector| vector.windows(len));
        Vec::from_iter(
            runs.flat_map(|run| [run.into(), field.sums(&guess, run), field.differences(&guess, run)]),
        )
    };
    let (network, recording) = recorded();
    assert!(!submit(&network, &[&guess]));
    let subject = hybrid::subject(&shares.key(), &forged.address, &forged.capsule.u, forged.capsule.c_2);
    let right = hybrid::tags_in_the_clear(&shares.key(), subject, &hybrid::cells(&DEFAULT, &k));
    let right = field.decode(&right, len).unwrap();
    let found = candidates(&recording);
    assert!(found.len() > 100_000 && !found.contains(&right));
    let last_opened =
        openings(&recording, field).into_iter().filter(|opened| opened.len() >= len).rev().take(4);
    let last_opened = Vec::from_iter(last_opened.map(|opened| Vector::from(&opened[..len])));
    assert!(!submit(&Network::default(), &Vec::from_iter(&last_opened)));

    // Had the tag been opened, as Figure 10 has it, the same search would have found it, and it would have worked.
    let (network, recording) = recorded();
    run(&network, THREE, 1, async |peers, _| {
        mpc::open(peers, field, 2, &share_of(field, &right, 2, peers.me().into())).await
    });
    assert!(candidates(&recording).contains(&right) && submit(&Network::default(), &[&right]));
}

fn one_ciphertext() -> (Shares, [Vec<u8>; 1]) {
    let key = WholeKey::new(DEFAULT);
    (key.dealt(2, THREE), [sealed(Encryptor::new(&key.public, address("x"), b"", &mut rng()), b"bid")])
}

#[test]
fn a_wrong_product_in_any_round_aborts_before_a_verdict_is_opened() {
    let (shares, ciphertexts) = one_ciphertext();
    let query = Query::new(vec![survey(&ciphertexts[0]).unwrap()]).unwrap();
    let attempts = with_each_product_wrong(|| shares.answers(&Network::default(), THREE, &query));
    assert!(attempts.len() > 40);
    attempts.into_iter().flatten().for_each(|end| assert_refused(end, "has cheated"));
}

#[test]
fn a_changed_message_in_any_phase_aborts() {
    let ((shares, ciphertexts), (network, recording)) = (one_ciphertext(), recorded());
    shares.decrypt(&network, THREE, &ciphertexts).unwrap();
    let sent =
        recording.borrow().iter().filter(|(from, to, _)| (*from, *to) == (server(3), server(2))).count();
    assert!(sent < 150, "{sent} rounds");
    for step in (0..sent).rev().step_by(5).filter(|&step| step > 5) {
        let error = shares.decrypt(&flipping(3, 2, step), THREE, &ciphertexts).unwrap_err();
        assert!(matches!(error, Error::Aborted(_) | Error::Misbehaved(_)), "{error}");
    }
}

#[test]
fn a_damaged_share_aborts() {
    let (mut shares, ciphertexts) = one_ciphertext();
    shares.0[2].1.1.share[100] ^= 1;
    assert_refused(shares.decrypt(&Network::default(), THREE, &ciphertexts), "do not fit");
}

#[test]
fn a_false_answer_is_an_abort_and_never_a_rejection_or_another_key() {
    let (shares, ciphertexts) = one_ciphertext();
    let query = Query::new(vec![survey(&ciphertexts[0]).unwrap()]).unwrap();
    let honest = Vec::from_iter(shares.answers(&Network::default(), THREE, &query).into_iter().flatten());
    let conclude = |answers: &[Vec<u8>]| query.conclude(&shares.key(), &servers(THREE), answers);
    let with_third = |third| conclude(&[honest[0].clone(), honest[1].clone(), third]);

    assert_refused(conclude(&[]), "every member");
    assert_refused(conclude(&honest[..2]), "every member");
    assert_refused(with_third(flipped(&honest[2], 16)), "not shares of one key");
    assert_refused(with_third(encode(&vec![None::<u8>])), "both accept and reject");
    assert_eq!(with_third(vec![]).err().unwrap().code(), ErrorCode::PeerMisbehaved);
    let another_key = encode(&vec![Some(DEFAULT.field.encode(&Vector::zeros(DEFAULT.rate())))]);
    assert_refused(conclude(&vec![another_key; 3]), "not the ciphertext's");
}

#[test]
fn a_filled_pool_spares_a_request_its_preprocessing() {
    let ((shares, ciphertexts), (network, recording)) = (one_ciphertext(), recorded());
    let query = Query::new(vec![survey(&ciphertexts[0]).unwrap()]).unwrap();
    let mut ends = run(&network, THREE, 1, async |peers, rng| {
        let ((public, secret), me) = (shares.of(peers.me()).unwrap(), peers.me());
        let sent = || {
            recording
                .borrow()
                .iter()
                .filter(|(from, ..)| *from == me)
                .map(|(.., bytes)| bytes.len())
                .sum::<usize>()
        };
        let mut session = Gladius::open(public, secret, peers, rng).await?;
        let mut marks = vec![sent()];
        session.fill(peers, rng).await?;
        for _ in 0..2 {
            marks.push(sent());
            session.serve(query.clone(), &[], peers, rng).await?;
        }
        marks.push(sent());
        Ok(Vec::from_iter(marks.windows(2).map(|pair| pair[1] - pair[0])))
    });
    let [fill, pooled, cold] = ends.remove(0).unwrap()[..] else { panic!() };
    assert!(pooled < cold / 3 && (fill + pooled).abs_diff(cold) < cold / 50, "{fill} {pooled} {cold}");
}
