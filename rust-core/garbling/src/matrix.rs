//! Bit matrices that are 128 wide and very long.

use std::array;

use bytemuck::cast;
use wide::{u8x16, u64x2};

use crate::block::Block;

/// Appends the rows of a matrix. Column `k` is the `length` blocks from `columns[k * stride]`.
pub fn transpose(columns: &[Block], stride: usize, length: usize, rows: &mut Vec<Block>) {
    let mut square = [[u8x16::splat(0); 16]; 8];
    let first = rows.len();
    rows.resize(first + 128 * length, Block::ZERO);
    for (i, rows) in rows[first..].as_chunks_mut::<128>().0.iter_mut().enumerate() {
        for g in 0..16 {
            let eight = transpose_bits(array::from_fn(|k| cast(columns[(8 * g + k) * stride + i])));
            (0..8).for_each(|s| square[s][g] = cast(eight[s]));
        }
        for (s, &sixteen) in square.iter().enumerate() {
            let sixteen = interleave(interleave(interleave(interleave(sixteen))));
            (0..16).for_each(|byte| rows[8 * byte + s] = cast(sixteen[byte]));
        }
    }
}

/// Eklundh's method, on the 8 by 8 square that each byte position holds.
#[inline(always)]
fn transpose_bits(mut v: [u64x2; 8]) -> [u64x2; 8] {
    let mut swap = |shift: usize, mask: u8, rows: [usize; 4]| {
        for low in rows {
            let moved = ((v[low] >> shift as u32) ^ v[low + shift]) & cast::<_, u64x2>([mask; 16]);
            v[low] ^= moved << shift as u32;
            v[low + shift] ^= moved;
        }
    };
    swap(1, 0x55, [0, 2, 4, 6]);
    swap(2, 0x33, [0, 1, 4, 5]);
    swap(4, 0x0f, [0, 1, 2, 3]);
    v
}

/// A perfect shuffle of 256 bytes. Four of them transpose a 16 by 16 square.
#[inline(always)]
fn interleave(v: [u8x16; 16]) -> [u8x16; 16] {
    let mut mixed = v;
    for i in 0..8 {
        mixed[2 * i] = u8x16::unpack_low(v[i], v[i + 8]);
        mixed[2 * i + 1] = u8x16::unpack_high(v[i], v[i + 8]);
    }
    mixed
}

/// Sum `j` is the XOR of the rows whose public `choice` has bit `j`. By the method of four Russians, a row
/// costs 8 XORs and not 32.
pub fn subset_sums(rows: &[Block], choices: &[u64]) -> [Block; 64] {
    assert_eq!(rows.len(), choices.len());
    let mut tables = [[Block::ZERO; 256]; 8];
    for (&row, choice) in rows.iter().zip(choices) {
        for (table, byte) in tables.iter_mut().zip(choice.to_le_bytes()) {
            table[usize::from(byte)] ^= row;
        }
    }
    let mut sums = [Block::ZERO; 64];
    for (table, sums) in tables.iter_mut().zip(sums.chunks_mut(8)) {
        for bit in (0..8).rev() {
            let (without, with) = table[..2 << bit].split_at_mut(1 << bit);
            for (without, &with) in without.iter_mut().zip(&*with) {
                sums[bit] ^= with;
                *without ^= with;
            }
        }
    }
    sums
}
