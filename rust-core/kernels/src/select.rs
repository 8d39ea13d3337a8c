//! Reading and writing one entry of a table by a secret index, touching every entry alike.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::slice;

/// The most entries that a table may have.
const MAX_ENTRIES: usize = 64;

/// A value that is nothing but 64-bit words.
///
/// # Safety
///
/// The type must have no padding, and be aligned for `u64`.
pub unsafe trait Words: Copy {}

// SAFETY: by definition.
unsafe impl<const N: usize> Words for [u64; N] {}

/// `table[index]`.
#[inline(always)]
pub fn look_up<T: Words>(table: &[T], index: u32) -> T {
    let mut chosen = MaybeUninit::<T>::uninit();
    // SAFETY: `T: Words`, and `gather` writes every word.
    unsafe {
        gather(
            slice::from_raw_parts_mut(chosen.as_mut_ptr().cast(), size_of::<T>() / 8),
            words(table),
            index,
        );
        chosen.assume_init()
    }
}

/// `table[index] = value`.
pub fn store<T: Words>(table: &mut [T], index: u32, value: &T) {
    scatter(words_mut(table), words(slice::from_ref(value)), index);
}

fn words<T: Words>(values: &[T]) -> &[u64] {
    // SAFETY: `T: Words`.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values) / 8) }
}

fn words_mut<T: Words>(values: &mut [T]) -> &mut [u64] {
    // SAFETY: `T: Words`, and the callers leave each value a whole copy of some valid one.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values) / 8) }
}

/// Runs `$pass::<W>` with as wide a block of words as divides an entry and fits in registers.
macro_rules! in_blocks {
    ($width:expr, $pass:ident($($argument:expr),*)) => {
        match $width {
            12 => $pass::<12>($($argument),*),
            18 => $pass::<18>($($argument),*),
            20 => $pass::<20>($($argument),*),
            24 | 72 => $pass::<24>($($argument),*),
            _ => $pass::<1>($($argument),*),
        }
    };
}

#[inline(never)]
fn gather(chosen: &mut [MaybeUninit<u64>], table: &[u64], index: u32) {
    fn pass<const W: usize>(chosen: &mut [MaybeUninit<u64>], table: &[u64], masks: &[u64]) {
        let (blocks, table) = (chosen.as_chunks_mut::<W>().0, table.as_chunks::<W>().0);
        let stride = blocks.len();
        for (column, block) in blocks.iter_mut().enumerate() {
            let mut kept = [0; W];
            for (entry, mask) in table.chunks_exact(stride).zip(masks) {
                kept.iter_mut().zip(&entry[column]).for_each(|(kept, word)| *kept |= word & mask);
            }
            *block = kept.map(MaybeUninit::new);
        }
    }
    with_masks(table.len() / chosen.len(), index, |masks| {
        in_blocks!(chosen.len(), pass(chosen, table, masks))
    });
}

#[inline(never)]
fn scatter(table: &mut [u64], value: &[u64], index: u32) {
    fn pass<const W: usize>(table: &mut [u64], value: &[u64], masks: &[u64]) {
        for (entry, mask) in table.chunks_exact_mut(value.len()).zip(masks) {
            for (old, new) in entry.as_chunks_mut::<W>().0.iter_mut().zip(value.as_chunks::<W>().0) {
                *old = std::array::from_fn(|i| old[i] ^ (mask & (old[i] ^ new[i])));
            }
        }
    }
    with_masks(table.len() / value.len(), index, |masks| in_blocks!(value.len(), pass(table, value, masks)));
}

/// All ones at `index`, and zero elsewhere. The compiler is kept from knowing that, or it might branch.
#[inline(always)]
fn with_masks(count: usize, index: u32, run: impl FnOnce(&[u64])) {
    let mut masks = [MaybeUninit::<u64>::uninit(); MAX_ENTRIES];
    for (i, mask) in (0..).zip(&mut masks[..count]) {
        mask.write(((i64::from(i ^ index) - 1) >> 63) as u64);
    }
    // SAFETY: the first `count` were just written.
    run(black_box(unsafe { slice::from_raw_parts(masks.as_ptr().cast(), count) }));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees_with_indexing<const N: usize>() {
        let table: Vec<[u64; N]> = (0..64).map(|i| std::array::from_fn(|j| !((i << 8 | j) as u64))).collect();
        for index in 0..table.len() {
            assert_eq!(look_up(&table, index as u32), table[index]);
            let (mut stored, mut expected) = (table.clone(), table.clone());
            store(&mut stored, index as u32, &[7; N]);
            expected[index] = [7; N];
            assert_eq!(stored, expected);
        }
    }

    #[test]
    fn every_width_and_index_agrees_with_indexing() {
        agrees_with_indexing::<5>();
        agrees_with_indexing::<12>();
        agrees_with_indexing::<18>();
        agrees_with_indexing::<20>();
        agrees_with_indexing::<24>();
        agrees_with_indexing::<72>();
    }
}
