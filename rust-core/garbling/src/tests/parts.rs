//! The inner loops, against their definitions.

use keymoot::testing::rng;
use rand_core::Rng as _;

use crate::block::{Block, bit_at};
use crate::matrix::{subset_sums, transpose};
use crate::symmetric::{Hash, Permutation, TILE};

fn blocks(count: usize) -> Vec<Block> {
    let mut rng = rng();
    (0..count).map(|_| Block::random(&mut rng)).collect()
}

#[test]
fn transposing_moves_every_bit_across_the_diagonal() {
    let (columns, mut rows) = (blocks(128 * 3), vec![Block::ONE]);
    transpose(&columns, 3, 2, &mut rows);
    assert_eq!((rows.len(), rows[0]), (257, Block::ONE));
    for (r, row) in rows[1..].iter().enumerate() {
        for c in 0..128 {
            assert_eq!(bit_at(row.bytes(), c), bit_at(columns[3 * c + r / 128].bytes(), r % 128));
        }
    }
}

#[test]
fn each_subset_sum_has_the_rows_that_choose_it() {
    let (rows, mut rng) = (blocks(300), rng());
    let choices: Vec<_> = rows.iter().map(|_| rng.next_u64()).collect();
    for (j, sum) in subset_sums(&rows, &choices).into_iter().enumerate() {
        let chosen = rows.iter().zip(&choices).filter(|(_, choice)| *choice >> j & 1 == 1);
        assert_eq!(sum, chosen.fold(Block::ZERO, |sum, (&row, _)| sum ^ row));
    }
}

#[test]
fn the_hash_follows_its_formula_and_no_tweak_comes_twice() {
    let coin = keymoot::codec::Hex([7; 32]);
    let pi = |block| {
        let mut one = [block];
        Permutation::new(coin.into()).apply(&mut one);
        one[0]
    };
    let (mut hash, inputs, offset) = (Hash::new(coin), blocks(TILE), Block::new(5, 6));
    hash.reserve(9);
    let tweak = hash.reserve(TILE).between(1, 2);
    for (i, (h, &x)) in hash.of(&inputs, offset, tweak).zip(&inputs).enumerate() {
        assert_eq!(h, pi(pi(x ^ offset) ^ Block::new(9 + i as u64, 1 << 32 | 2)) ^ pi(x ^ offset));
    }
}
