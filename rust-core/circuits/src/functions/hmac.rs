//! SHA-256 (FIPS 180-4) and HMAC (RFC 2104). The stored state is the hash's state after the inner
//! pad, and after the outer one.

use std::array;
use std::sync::LazyLock;

use super::reverse_bytes;
use crate::builder::Builder;
use crate::circuit::Circuit;
use crate::program::Program;
use crate::wire::Wire;

const BLOCK: usize = 512;
const DIGEST: usize = 256;
/// The least significant bit first.
type Word = [Wire; 32];

/// A state and a block, to the next state.
pub(crate) static COMPRESS: LazyLock<Circuit> = LazyLock::new(|| Builder::circuit(DIGEST + BLOCK, compress));

pub(super) fn setup(p: &mut Program, key: &[Wire]) -> Vec<Wire> {
    let initial = bytes_of(&root_fractions(2, 8));
    let mut key = if key.len() > BLOCK { finish(p, &initial, 0, &[key]) } else { key.to_vec() };
    key.resize(BLOCK, Wire::ZERO);
    let inputs = [0x36, 0x5c].map(|pad| [&initial[..], &p.xor(&key, &Wire::bytes(&[pad; 64]))].concat());
    p.run(&COMPRESS, inputs.concat())
}

pub(crate) fn tags(p: &mut Program, state: &[Wire], messages: &[&[Wire]]) -> Vec<Wire> {
    let (inner, outer) = state.split_at(DIGEST);
    let digests = finish(p, inner, BLOCK, messages);
    finish(p, outer, BLOCK, &digests.chunks(DIGEST).collect::<Vec<_>>())
}

/// The digests of messages that each follow the `before` bits that led to `state`.
fn finish(p: &mut Program, state: &[Wire], before: usize, messages: &[&[Wire]]) -> Vec<Wire> {
    let pad = |message: &&[Wire]| {
        let mut padded = [message, &Wire::bytes(&[0x80])[..]].concat();
        padded.resize((padded.len() + 64).next_multiple_of(BLOCK) - 64, Wire::ZERO);
        padded.extend(Wire::bytes(&((before + message.len()) as u64).to_be_bytes()));
        padded
    };
    let messages: Vec<_> = messages.iter().map(pad).collect();
    p.chain(&COMPRESS, state, &messages, BLOCK, |_, state, block| [state, block].concat()).concat()
}

/// FIPS 180-4, section 6.2.2.
fn compress(circuit: &mut Builder, inputs: &[Wire]) -> Vec<Wire> {
    let word = |bytes: &[Wire]| Word::try_from(reverse_bytes(bytes)).expect("a word has four bytes");
    let mut w: Vec<Word> = inputs.chunks(32).map(word).collect();
    let before: [Word; 8] = array::from_fn(|_| w.remove(0));
    for t in 16..64 {
        let s0 = xor3(circuit, [rotate(w[t - 15], 7), rotate(w[t - 15], 18), shift(w[t - 15], 3)]);
        let s1 = xor3(circuit, [rotate(w[t - 2], 17), rotate(w[t - 2], 19), shift(w[t - 2], 10)]);
        w.push(add(circuit, &[w[t - 16], s0, w[t - 7], s1]));
    }
    let mut state = before;
    for (k, w) in root_fractions(3, 64).into_iter().zip(w) {
        let [a, b, c, d, e, f, g, h] = state;
        let s0 = xor3(circuit, [2, 13, 22].map(|by| rotate(a, by)));
        let s1 = xor3(circuit, [6, 11, 25].map(|by| rotate(e, by)));
        let ch = array::from_fn(|i| choose(circuit, e[i], f[i], g[i]));
        let maj = array::from_fn(|i| majority(circuit, a[i], b[i], c[i]));
        // The terms that are known earliest are added first, which keeps the depth down.
        let t1 = add(circuit, &[k, w, h, ch, s1]);
        state = [add(circuit, &[maj, s0, t1]), a, b, c, add(circuit, &[d, t1]), e, f, g];
    }
    bytes_of(&array::from_fn::<_, 8, _>(|i| add(circuit, &[before[i], state[i]])))
}

/// Modulo 2³², by ripple carry: 31 ANDs for each addition.
fn add(c: &mut Builder, terms: &[Word]) -> Word {
    terms[1..].iter().fold(terms[0], |x, y| {
        let mut carry = Wire::ZERO;
        array::from_fn(|i| {
            let (x, other) = (c.xor(x[i], carry), c.xor(y[i], carry));
            let flips = c.and(x, other);
            carry = c.xor(carry, flips);
            c.xor(x, y[i])
        })
    })
}

fn choose(c: &mut Builder, selector: Wire, if_one: Wire, if_zero: Wire) -> Wire {
    let difference = c.xor(if_one, if_zero);
    let flips = c.and(selector, difference);
    c.xor(if_zero, flips)
}

fn majority(c: &mut Builder, x: Wire, y: Wire, z: Wire) -> Wire {
    let is_tied = c.xor(y, z);
    choose(c, is_tied, x, y)
}

fn xor3(c: &mut Builder, [x, y, z]: [Word; 3]) -> Word {
    array::from_fn(|i| c.sum(&[x[i], y[i], z[i]]))
}

fn rotate(x: Word, right: usize) -> Word {
    array::from_fn(|i| x[(i + right) % 32])
}

fn shift(x: Word, right: usize) -> Word {
    array::from_fn(|i| x.get(i + right).copied().unwrap_or(Wire::ZERO))
}

fn bytes_of(words: &[Word]) -> Vec<Wire> {
    words.iter().flat_map(|word| reverse_bytes(word)).collect()
}

/// The first 32 bits after the point of the square or cube roots of the first primes (sections 4.2.2, 5.3.3).
fn root_fractions(degree: u32, count: usize) -> Vec<Word> {
    let primes = (2u128..).filter(|n| (2..*n).all(|divisor| n % divisor != 0));
    let root = |prime: u128| {
        let fits = |root: &u128| root.pow(degree) <= prime << (32 * degree);
        (0..36).rev().fold(0, |root, bit| Some(root | 1 << bit).filter(fits).unwrap_or(root))
    };
    primes.take(count).map(|prime| Wire::number(root(prime) as u64)).collect()
}
