//! Constant-time choices between arrays of words, whose length must be a multiple of four.
//!
//! The four lanes are written out so that they become vectors even where loops are not unrolled.

use subtle::{Choice, ConstantTimeEq};

/// The most entries that [`look_up`] takes.
const MAX_ROW: usize = 65;

/// Copies `from` over `to` if `choice` is set.
#[inline]
pub fn assign(to: &mut [u64], from: &[u64], choice: Choice) {
    debug_assert!(to.len() == from.len() && to.len().is_multiple_of(4));
    let mask = mask(choice);
    for (to, from) in to.as_chunks_mut().0.iter_mut().zip(from.as_chunks().0) {
        *to = blend(*to, *from, mask);
    }
}

/// `row[index]`, reading every entry.
pub fn look_up<E: Copy + AsRef<[u64]> + AsMut<[u64]>>(row: &[E], index: i32) -> E {
    let mut masks = [0; MAX_ROW];
    for (i, slot) in (0..).zip(&mut masks[..row.len()]) {
        *slot = mask(index.ct_eq(&i));
    }
    let mut chosen = row[0];
    debug_assert!(chosen.as_ref().len().is_multiple_of(4));
    for (column, words) in chosen.as_mut().as_chunks_mut().0.iter_mut().enumerate() {
        let mut kept = [0; 4];
        for (entry, &mask) in row.iter().zip(&masks) {
            kept = blend(kept, entry.as_ref().as_chunks().0[column], mask);
        }
        *words = kept;
    }
    chosen
}

fn mask(choice: Choice) -> u64 {
    u64::from(choice.unwrap_u8()).wrapping_neg()
}

#[inline(always)]
fn blend(a: [u64; 4], b: [u64; 4], mask: u64) -> [u64; 4] {
    [
        a[0] ^ (mask & (a[0] ^ b[0])),
        a[1] ^ (mask & (a[1] ^ b[1])),
        a[2] ^ (mask & (a[2] ^ b[2])),
        a[3] ^ (mask & (a[3] ^ b[3])),
    ]
}
