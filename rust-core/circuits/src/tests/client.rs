use keymoot::codec::{Versioned, decode, encode};
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::random::Rng;
use keymoot::testing::{rng, server, text};

use super::messages;
use crate::import::{Dealing, Import};
use crate::{Call, Entry, Function, Gf128, Job, Query, Task, bits, gf128};

/// A call for the tag of `hello` to three members, and what they decode.
fn call(rng: &mut Rng) -> (Call, Query, Vec<Entry>) {
    let job = Job::try_from((Function::HmacSha256, Task::Mac(messages(&[5], 32)))).unwrap();
    let call = Call::new(job, b"hello", 3, rng).unwrap();
    let query: Query = decode("", &encode(&call.query)).unwrap();
    let entries = (0..3).map(|i| query.entry(&call.entries[i], i, 3).unwrap()).collect();
    (call, query, entries)
}

fn shared(entries: &[Entry]) -> Vec<u8> {
    (0..entries[0].share.len()).map(|at| entries.iter().fold(0, |sum, entry| sum ^ entry.share[at])).collect()
}

#[test]
fn the_check_catches_a_change_to_any_bit_of_a_share() {
    let (_, query, entries) = call(&mut rng());
    let columns = query.columns(&Vec::from_iter(entries.iter().map(|entry| entry.piece.clone()))).unwrap();
    let passes = |x: &[u8]| {
        bits(x).zip(&columns).fold(0, |v, (bit, column)| v ^ (u64::from(bit) * column)) == query.check
    };
    let x = shared(&entries);
    assert!(x.starts_with(b"hello") && passes(&x));
    assert!(entries.iter().all(|entry| !entry.share.starts_with(b"hello")));
    for bit in 0..8 * x.len() {
        let mut changed = x.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        assert!(!passes(&changed));
    }
}

#[test]
fn a_member_cannot_choose_its_piece_or_take_anothers_place() {
    let (call, query, entries) = call(&mut rng());
    let mut pieces = Vec::from_iter(entries.iter().map(|entry| entry.piece.clone()));
    assert!(query.columns(&pieces[..2]).is_err());
    pieces[1].0[0] ^= 1;
    assert!(query.columns(&pieces).is_err());
    assert!(query.entry(&call.entries[0], 1, 3).is_err());
    assert!(query.entry(&call.entries[0], 0, 2).is_err());
    let short = Entry { share: vec![0; 5], piece: entries[0].piece.clone() };
    assert!(query.entry(&encode(&short), 0, 3).is_err());
}

#[test]
fn the_client_believes_only_what_every_member_says() {
    let finish = |answers: fn(Vec<u8>) -> Vec<Vec<u8>>| {
        let (call, _, entries) = call(&mut rng());
        call.finish(&answers(shared(&entries)[5..37].iter().map(|mask| mask ^ 7).collect()))
    };
    assert_eq!(*finish(|answer| vec![answer; 3]).unwrap(), [7; 32]);
    assert!(finish(|answer| vec![answer; 2]).is_err());
    assert!(finish(|answer| vec![answer.clone(), answer, vec![0; 32]]).is_err());
    assert!(finish(|answer| vec![answer[1..].to_vec(); 3]).is_err());
}

fn import(key: &[u8], importer: &[u8], rng: &mut Rng) -> (KeyOrder, Import) {
    let (name, kind) = (text("jwt"), Kind::Hmac);
    let mut order =
        KeyOrder { name, kind, version: 1, epoch: 1, mode: None, imported: None, parameters: None };
    let import = Import::deal(&order, key, (&[1, 2, 5].map(server), 2), importer, rng).unwrap();
    order.imported = Some(import.identifier.to_string());
    (order, import)
}

#[test]
fn any_two_dealings_give_the_state_and_each_fits_its_sum() {
    let (order, import) = import(b"secret", b"importer", &mut rng());
    let dealings = [0, 1, 2].map(|i| Dealing::accept(&order, &import.dealings[i], i, 3).unwrap());
    let pieces = dealings.each_ref().map(|dealing| dealing.piece.clone());
    let state = Function::HmacSha256.expand(b"secret").unwrap();
    for (i, dealing) in dealings.iter().enumerate() {
        let weights = dealing.claims.weights(&Function::HmacSha256, &pieces).unwrap();
        assert_eq!(Gf128::dot(&weights, &dealing.shares), dealings[0].claims.sums[i]);
        let (ids, j) = ([1, 2, 5].map(server), (i + 1) % 3);
        let lagrange = gf128::lagrange(&[ids[i], ids[j]], Gf128::ZERO);
        for (a, &element) in state.iter().enumerate() {
            assert_ne!(dealing.shares[a], element);
            assert_eq!(Gf128::dot(&lagrange, &[dealing.shares[a], dealings[j].shares[a]]), element);
        }
    }
}

#[test]
fn only_the_importer_can_deal_what_an_order_names() {
    let rng = &mut rng();
    let (order, first) = import(b"secret", b"importer", rng);
    let mut accept = |key: &[u8], importer: &[u8]| {
        Dealing::accept(&order, &import(key, importer, rng).1.dealings[0], 0, 3)
    };
    assert!(accept(b"secret", b"one who guessed the key").is_err());
    assert!(accept(b"another", b"importer").is_err());
    let mut again = accept(b"secret", b"importer").unwrap();
    assert_ne!(again.piece.0, Dealing::from_bytes(&first.dealings[0]).unwrap().piece.0);
    again.shares[3] += Gf128::ONE;
    assert!(Dealing::accept(&order, &again.to_bytes(), 0, 3).is_err());
    assert!(Dealing::accept(&order, &first.dealings[0], 1, 3).is_err());
    assert!(Dealing::accept(&order, &[], 0, 3).is_err());
}

#[test]
fn the_field_has_the_stated_modulus_and_inverses() {
    assert_eq!(Gf128(1 << 64) * Gf128(1 << 64), Gf128(0x87));
    let a = Gf128::random(&mut rng());
    assert_eq!(a * a.invert(), Gf128::ONE);
}
