//! AES (FIPS 197) and CMAC (SP 800-38B). The stored state is the round keys, and for CMAC its two subkeys.

use std::array;
use std::sync::OnceLock;

use super::sbox::{self, Byte};
use super::{AesMode, AesSize};
use crate::builder::Builder;
use crate::circuit::Circuit;
use crate::program::Program;
use crate::wire::Wire;

const BLOCK: usize = 128;
/// Byte `r + 4c` is in row `r` and column `c`.
type State = [Byte; 16];

impl AesSize {
    pub(super) fn round_keys(self) -> usize {
        self.key_bytes() / 4 + 7
    }

    /// Round keys and a block, to a block.
    pub(crate) fn cipher(self) -> &'static Circuit {
        static BUILT: [OnceLock<Circuit>; 3] = [const { OnceLock::new() }; 3];
        BUILT[self as usize].get_or_init(|| Builder::circuit((self.round_keys() + 1) * BLOCK, cipher))
    }

    pub(crate) fn inverse_cipher(self) -> &'static Circuit {
        static BUILT: [OnceLock<Circuit>; 3] = [const { OnceLock::new() }; 3];
        BUILT[self as usize].get_or_init(|| Builder::circuit((self.round_keys() + 1) * BLOCK, inverse_cipher))
    }

    /// A key, to its round keys.
    pub(crate) fn key_expansion(self) -> &'static Circuit {
        static BUILT: [OnceLock<Circuit>; 3] = [const { OnceLock::new() }; 3];
        BUILT[self as usize].get_or_init(|| {
            Builder::circuit(8 * self.key_bytes(), |c, key| key_expansion(c, key, self.round_keys()))
        })
    }
}

/// Each block by itself, through the cipher or its inverse.
pub(crate) fn blocks(p: &mut Program, circuit: &'static Circuit, keys: &[Wire], input: &[Wire]) -> Vec<Wire> {
    p.run(circuit, input.chunks(BLOCK).flat_map(|block| keys.iter().chain(block)).copied().collect())
}

pub(super) fn setup(p: &mut Program, size: AesSize, mode: AesMode, key: &[Wire]) -> Vec<Wire> {
    let keys = p.run(size.key_expansion(), key.to_vec());
    if mode != AesMode::Cmac {
        return keys;
    }
    // SP 800-38B, section 6.1.
    let l = blocks(p, size.cipher(), &keys, &[Wire::ZERO; BLOCK]);
    let k1 = double(p, &l);
    let k2 = double(p, &k1);
    [keys, k1, k2].concat()
}

/// SP 800-38B, section 6.2.
pub(crate) fn cmac(p: &mut Program, size: AesSize, state: &[Wire], messages: &[&[Wire]]) -> Vec<Wire> {
    let (keys, subkeys) = state.split_at(size.round_keys() * BLOCK);
    let (k1, k2) = subkeys.split_at(BLOCK);
    let format = |message: &&[Wire]| {
        let mut blocks = message.to_vec();
        let is_complete = !message.is_empty() && message.len().is_multiple_of(BLOCK);
        if !is_complete {
            blocks.extend(Wire::bytes(&[0x80]));
            blocks.resize(blocks.len().next_multiple_of(BLOCK), Wire::ZERO);
        }
        let last = blocks.split_off(blocks.len() - BLOCK);
        [blocks, p.xor(&last, if is_complete { k1 } else { k2 })].concat()
    };
    let messages: Vec<_> = messages.iter().map(format).collect();
    let feed = |p: &mut Program, state: &[Wire], block: &[Wire]| [keys, &p.xor(state, block)].concat();
    p.chain(size.cipher(), &[Wire::ZERO; BLOCK], &messages, BLOCK, feed).concat()
}

/// A block, read as a big-endian number, times `x` modulo `x¹²⁸ + x⁷ + x² + x + 1`.
fn double(p: &mut Program, block: &[Wire]) -> Vec<Wire> {
    let mut number = super::reverse_bytes(block);
    number.rotate_right(1);
    let (top, zero) = (number[0], Wire::ZERO);
    super::reverse_bytes(&p.xor(&number, &[zero, top, top, zero, zero, zero, zero, top]))
}

/// FIPS 197, algorithm 1.
fn cipher(c: &mut Builder, inputs: &[Wire]) -> Vec<Wire> {
    let (block, keys) = states(inputs);
    let mut state = add(c, block, keys[0]);
    for (round, &key) in keys.iter().enumerate().skip(1) {
        state = shift_rows(state, 1).map(|byte| sbox::forward(c, byte));
        if round + 1 < keys.len() {
            state = mix_columns(c, state);
        }
        state = add(c, state, key);
    }
    state.concat()
}

/// FIPS 197, algorithm 3.
fn inverse_cipher(c: &mut Builder, inputs: &[Wire]) -> Vec<Wire> {
    let (block, keys) = states(inputs);
    let mut state = add(c, block, keys[keys.len() - 1]);
    for (round, &key) in keys.iter().enumerate().rev().skip(1) {
        state = shift_rows(state, 3).map(|byte| sbox::backward(c, byte));
        state = add(c, state, key);
        if round > 0 {
            state = unmix_columns(c, state);
        }
    }
    state.concat()
}

/// FIPS 197, algorithm 2.
fn key_expansion(c: &mut Builder, key: &[Wire], round_keys: usize) -> Vec<Wire> {
    let mut w: Vec<[Byte; 4]> = key.as_chunks().0.as_chunks().0.to_vec();
    let (nk, mut rcon) = (w.len(), 1);
    for i in nk..4 * round_keys {
        let mut temp = w[i - 1];
        if i % nk == 0 || (nk > 6 && i % nk == 4) {
            temp = temp.map(|byte| sbox::forward(c, byte));
        }
        if i % nk == 0 {
            temp.rotate_left(1);
            temp[0] = c.xor_each(temp[0], Wire::number(rcon.into()));
            rcon = sbox::product(rcon, 2);
        }
        w.push(add(c, w[i - nk], temp));
    }
    w.concat().concat()
}

/// The block, which comes last, and the round keys.
fn states(inputs: &[Wire]) -> (State, &[State]) {
    let (block, keys) = inputs.as_chunks().0.as_chunks().0.split_last().expect("there is a block");
    (*block, keys)
}

fn add<const N: usize>(c: &mut Builder, a: [Byte; N], b: [Byte; N]) -> [Byte; N] {
    array::from_fn(|i| c.xor_each(a[i], b[i]))
}

/// Moves row `r` left by `r * step`.
fn shift_rows(state: State, step: usize) -> State {
    array::from_fn(|i| state[(i + 4 * step * (i % 4)) % 16])
}

/// Each byte's place is taken by the one `rows` below it in its column.
fn below(state: State, rows: usize) -> State {
    array::from_fn(|i| state[i / 4 * 4 + (i + rows) % 4])
}

fn scale(c: &mut Builder, state: State, factor: u8) -> State {
    state.map(|byte| c.linear(&byte, |i| sbox::product(1 << i, factor)))
}

/// `2s₀ + 3s₁ + s₂ + s₃`, as `2(s₀ + s₁) + s₁ + (s₂ + s₃)`.
fn mix_columns(c: &mut Builder, state: State) -> State {
    let pairs = add(c, state, below(state, 1));
    let (doubled, rest) = (scale(c, pairs, 2), add(c, below(state, 1), below(pairs, 2)));
    add(c, doubled, rest)
}

/// The inverse matrix is the forward one times that of `5s₀ + 4s₂`.
fn unmix_columns(c: &mut Builder, state: State) -> State {
    let opposite = add(c, state, below(state, 2));
    let scaled = scale(c, opposite, 4);
    let prepared = add(c, state, scaled);
    mix_columns(c, prepared)
}
