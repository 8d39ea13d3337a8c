//! Seeded property tests, and a harness that runs a decoder on damaged and random bytes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::codec::{Decode, Encode, Versioned, decode, encode};

/// Borsh reserves up to 1 MiB for a string before it reads it, and the table of `g2` takes a little more.
const MAX_ALLOCATION: usize = 2 << 20;
/// Far over [`MAX_ALLOCATION`], and yet small enough for the system to grant.
const FALSE_LENGTH: u32 = 0x00ff_ffff;

/// Runs `test` on the same values every time.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]));
    let passes = |value| {
        test(value);
        Ok(())
    };
    runner.run(&strategy, passes).unwrap();
}

/// Gives `decoder` the sample with a false length at every offset, mutations of it, and random bytes.
/// It must not panic, nor make a large allocation.
pub fn survives(sample: &[u8], decoder: impl Fn(&[u8])) {
    let run = |bytes: Vec<u8>| {
        let largest = largest_allocation(|| decoder(&bytes));
        assert!(largest <= MAX_ALLOCATION, "{largest} bytes were allocated for {}", hex::encode(bytes));
    };
    for offset in 0..sample.len() {
        run(Edit::Length(FALSE_LENGTH).apply(sample.to_vec(), offset));
    }
    let mutated = vec((any::<Index>(), Edit::any()), 1..4).prop_map(|edits| {
        edits.into_iter().fold(sample.to_vec(), |bytes, (index, edit)| {
            let offset = index.index(bytes.len() + 1);
            edit.apply(bytes, offset)
        })
    });
    for_all(128, prop_oneof![4 => mutated, 1 => vec(any::<u8>(), 0..2 * sample.len())], run);
}

/// As [`survives`], for a function that decodes and encodes again: that must change nothing.
pub fn is_canonical(sample: &[u8], recode: impl Fn(&[u8]) -> Option<Vec<u8>>) {
    assert_eq!(recode(sample).as_deref(), Some(sample));
    survives(sample, |bytes| assert!(recode(bytes).is_none_or(|again| again == bytes)));
}

pub fn decodes_canonically<T: Encode + Decode>(sample: &[u8]) {
    is_canonical(sample, |bytes| decode::<T>("", bytes).ok().map(|value| encode(&value)));
}

pub fn loads_canonically<T: Versioned>(sample: &[u8]) {
    is_canonical(sample, |bytes| T::from_bytes(bytes).ok().map(|value| value.to_bytes()));
}

#[derive(Debug, Clone, Copy)]
enum Edit {
    Set(u8),
    Length(u32),
    Insert(u8),
    Remove,
    Truncate,
}

impl Edit {
    fn any() -> impl Strategy<Value = Self> {
        prop_oneof![
            any::<u8>().prop_map(Self::Set),
            (0..4u8).prop_map(Self::Set),
            prop_oneof![Just(0), Just(1 << 31), Just(u32::MAX)].prop_map(Self::Length),
            any::<u8>().prop_map(Self::Insert),
            Just(Self::Remove),
            Just(Self::Truncate),
        ]
    }

    fn apply(self, mut bytes: Vec<u8>, offset: usize) -> Vec<u8> {
        let (removed, inserted) = match self {
            Self::Set(byte) => (1, vec![byte]),
            Self::Length(length) => (4, length.to_le_bytes().to_vec()),
            Self::Insert(byte) => (0, vec![byte]),
            Self::Remove => (1, Vec::new()),
            Self::Truncate => (bytes.len(), Vec::new()),
        };
        bytes.splice(offset..bytes.len().min(offset + removed), inserted);
        bytes
    }
}

fn largest_allocation(run: impl FnOnce()) -> usize {
    LARGEST.set(0);
    run();
    LARGEST.get()
}

thread_local! {
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

/// Notes each thread's largest request. Zeroed and growing allocations come through `alloc` too.
struct Measuring;

#[global_allocator]
static ALLOCATOR: Measuring = Measuring;

// SAFETY: every call goes to the system's allocator unchanged, and `LARGEST` itself never allocates.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
#[should_panic(expected = "bytes were allocated")]
fn the_harness_catches_a_decoder_that_trusts_a_length() {
    survives(&[0; 4], |bytes| {
        let length = bytes.first_chunk().map_or(0, |length| u32::from_le_bytes(*length));
        std::hint::black_box(vec![0u8; length as usize]);
    });
}
