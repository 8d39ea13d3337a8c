use keymoot::codec::{decode, encode};
use keymoot::keys::Kind;
use keymoot::request::Operation;
use keymoot::testing::{assert_refused, flipped};

use super::*;
use crate::ciphertext::CHUNK;
use crate::hybrid;
use crate::query::MAX_CAPSULES;

fn message(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i % 251) as u8).collect()
}

#[test]
fn messages_come_back_however_they_and_their_ciphertexts_are_cut() {
    let key = WholeKey::new(DEFAULT);
    let k = random_bits(DEFAULT.dimension(), &mut rng());
    let (certified, u) = (key.public.certified, key.public.encapsulate(&k));
    for len in [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, 2 * CHUNK + 5] {
        let (message, whole) = (message(len), key.seal(&k, &u, "x", &message(len)));
        assert!(key.decrypt(&whole) == Some(message.clone()));
        for piece in [997, CHUNK, CHUNK + 16] {
            let mut encryptor = Encryptor::of(certified, address("x"), b"", &k, &u);
            let mut ciphertext = encryptor.header();
            message.chunks(piece).for_each(|piece| ciphertext.extend(encryptor.push(piece)));
            assert!([ciphertext, encryptor.finish()].concat() == whole);

            let mut decryptor = Decryptor::new(&certified, &hybrid::cells(&DEFAULT, &k));
            let (mut surveyor, mut plaintext) = (Surveyor::new(b""), Vec::new());
            for piece in whole.chunks(piece) {
                surveyor.push(piece).unwrap();
                plaintext.extend(decryptor.push(piece).unwrap());
            }
            assert_eq!(encode(&surveyor.finish().unwrap()), encode(&survey(&whole).unwrap()));
            assert!([plaintext, decryptor.finish().unwrap()].concat() == message);
        }
    }
}

#[test]
fn bytes_that_change_between_the_readings_give_no_plaintext() {
    let key = WholeKey::new(DEFAULT);
    let k = random_bits(DEFAULT.dimension(), &mut rng());
    let good = key.seal(&k, &key.public.encapsulate(&k), "x", &message(2 * CHUNK + 9));
    let decryptor = || Decryptor::new(&key.public.certified, &hybrid::cells(&DEFAULT, &k));
    let (tags, sealed_chunk) = (survey(&good).unwrap().capsule.tags.len(), CHUNK + 16);
    let (header, rest) = good.split_at(good.len() - tags - 25 - 2 * sealed_chunk);
    let (first, second, last) =
        (&rest[..sealed_chunk], &rest[sealed_chunk..][..sealed_chunk], &rest[2 * sealed_chunk..]);

    assert_refused(decryptor().push(&flipped(&good, header.len())), "changed while");
    assert_refused(decryptor().push(&[header, second, first, last].concat()), "changed while");
    assert_refused(opened(decryptor(), &[header, first, second, &last[25..]].concat()), "changed while");
}

#[test]
fn no_damaged_ciphertext_opens_or_panics() {
    let key = WholeKey::new(ParameterSet::Fulham1024);
    let good = sealed(Encryptor::new(&key.public, address("x"), b"", &mut rng()), b"bid");
    let opens = |bytes: &[u8]| {
        survey(bytes).is_ok_and(|it| it.is_for(&key.public.certified)) && key.decrypt(bytes).is_some()
    };
    assert!(opens(&good) && !opens(&[&good[..], &[0]].concat()));
    for at in (0..40).chain((40..good.len()).step_by(97)).chain(good.len() - 4..good.len()) {
        assert!(!opens(&flipped(&good, at)) && !opens(&good[..at]), "at {at}");
    }
    assert_refused(survey(&flipped(&good, 1)), "format version");
    assert_refused(survey(b"plain text"), "not a ciphertext");
}

#[test]
fn a_public_key_is_checked_against_its_hash() {
    let key = WholeKey::new(DEFAULT);
    let (certified, exported) =
        (key.public.certified, key.public.certified.export(key.attachment.clone()).unwrap());
    assert!(PublicKey::import(&exported).unwrap().certified == certified.to_string().parse().unwrap());
    assert_refused(certified.export(flipped(&key.attachment, 0)), "does not have its hash");
    assert_refused(PublicKey::import(&flipped(&exported, 5000)), "does not have its hash");
    assert_refused(PublicKey::import(&encode(&certified)), "not an exported");
}

#[test]
fn a_request_has_one_address_and_a_limited_size() {
    let key = WholeKey::new(DEFAULT);
    let [a, b] = ["a", "b"].map(|label| {
        survey(&sealed(Encryptor::new(&key.public, address(label), b"", &mut rng()), b"")).unwrap()
    });
    assert_refused(Query::new(vec![a.clone(), b]), "one owner and the same labels");
    let received = |count| decode::<Query>("", &encode(&(&a.address, vec![&a.capsule; count])));
    assert!(received(MAX_CAPSULES).is_ok());
    assert_refused(received(MAX_CAPSULES + 1), "over the limit");
    assert_refused(received(0), "needs a ciphertext");

    // The policy rules on the kind that the request names.
    let query = received(2).unwrap();
    let usage = Gladius::usage(Kind::Gladius, &query).unwrap();
    assert_eq!((usage.operation, usage.elements, usage.address), (Operation::Unwrap, 2, Some(address("a"))));
    assert_refused(Gladius::usage(Kind::Secrets, &query), "for a gladius key");
}
