//! Keccak (FIPS 202) and KMAC128 (SP 800-185). The stored state is the sponge after the key. The
//! customization string is absorbed before the key, so it is fixed when the key is made.

use std::array;
use std::sync::LazyLock;

use crate::builder::Builder;
use crate::circuit::Circuit;
use crate::program::Program;
use crate::wire::Wire;

pub(super) const WIDTH: usize = 1600;
/// In bytes.
pub(crate) const RATE: usize = 168;
type Lane = [Wire; 64];

pub(crate) static KECCAK: LazyLock<Circuit> = LazyLock::new(|| Builder::circuit(WIDTH, keccak));

pub(super) fn setup(p: &mut Program, customization: &[u8], key: &[Wire]) -> Vec<Wire> {
    // What comes before the key is public, so each server absorbs it alone.
    let names = [encode_string(&Wire::bytes(b"KMAC")), encode_string(&Wire::bytes(customization))].concat();
    let prefix = Program::new(0, 0, |p, _, _| absorb(p, &[Wire::ZERO; WIDTH], &[bytepad(&names)]).concat());
    absorb(p, &Wire::bytes(&prefix.evaluate(&[], &[])), &[bytepad(&encode_string(key))]).concat()
}

/// `length` is in bytes, and at most the rate.
pub(crate) fn tags(p: &mut Program, state: &[Wire], messages: &[&[Wire]], length: usize) -> Vec<Wire> {
    let pad = |message: &&[Wire]| {
        // right_encode(L), then cSHAKE's two zero bits and pad10*1.
        let (digits, count) = digits(8 * length);
        let mut padded = [message, &digits[..], &count, &Wire::bytes(&[0x04])].concat();
        padded.resize(padded.len().next_multiple_of(8 * RATE) - 1, Wire::ZERO);
        padded.push(Wire::ONE);
        padded
    };
    let sponges = absorb(p, &state[..WIDTH], &messages.iter().map(pad).collect::<Vec<_>>());
    sponges.iter().flat_map(|sponge| &sponge[..8 * length]).copied().collect()
}

fn absorb(p: &mut Program, state: &[Wire], messages: &[Vec<Wire>]) -> Vec<Vec<Wire>> {
    p.chain(&KECCAK, state, messages, 8 * RATE, Program::xor)
}

/// A number in as few big-endian bytes as hold it, and how many those are (SP 800-185, section 2.3.1).
fn digits(number: usize) -> (Vec<Wire>, Vec<Wire>) {
    let count = number.checked_ilog(256).unwrap_or(0) as usize + 1;
    (Wire::bytes(&(number as u64).to_be_bytes()[8 - count..]), Wire::bytes(&[count as u8]))
}

fn left_encode(number: usize) -> Vec<Wire> {
    let (digits, count) = digits(number);
    [count, digits].concat()
}

fn encode_string(string: &[Wire]) -> Vec<Wire> {
    [&left_encode(string.len()), string].concat()
}

fn bytepad(string: &[Wire]) -> Vec<Wire> {
    let mut padded = [&left_encode(RATE), string].concat();
    padded.resize(padded.len().next_multiple_of(8 * RATE), Wire::ZERO);
    padded
}

/// Keccak-f[1600]: FIPS 202, section 3.2. Lane `(x, y)` is at `x + 5y`.
fn keccak(c: &mut Builder, state: &[Wire]) -> Vec<Wire> {
    let mut a: [Lane; 25] = array::from_fn(|i| state.as_chunks().0[i]);
    let mut lfsr = 1u8;
    for _ in 0..24 {
        // θ
        let parity: [Lane; 5] = array::from_fn(|x| (1..5).fold(a[x], |sum, y| c.xor_each(sum, a[x + 5 * y])));
        let d: [Lane; 5] =
            array::from_fn(|x| c.xor_each(parity[(x + 4) % 5], rotate(parity[(x + 1) % 5], 1)));
        a = array::from_fn(|i| c.xor_each(a[i], d[i % 5]));
        // ρ and π
        let (mut b, mut x, mut y) = (a, 1, 0);
        for t in 0..24 {
            let lane = rotate(a[x + 5 * y], (t + 1) * (t + 2) / 2);
            (x, y) = (y, (2 * x + 3 * y) % 5);
            b[x + 5 * y] = lane;
        }
        // χ
        a = array::from_fn(|i| {
            let along = |by: usize| b[i / 5 * 5 + (i + by) % 5];
            let negated = along(1).map(|bit| c.not(bit));
            let product = c.and_each(negated, along(2));
            c.xor_each(b[i], product)
        });
        // ι
        for j in 0..7 {
            a[0][(1 << j) - 1] = c.xor(a[0][(1 << j) - 1], Wire::number::<1>(lfsr.into())[0]);
            lfsr = (lfsr << 1) ^ ((lfsr >> 7) * 0x71);
        }
    }
    a.concat()
}

fn rotate(mut lane: Lane, towards_the_top: usize) -> Lane {
    lane.rotate_right(towards_the_top % 64);
    lane
}
