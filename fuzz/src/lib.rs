//! What the targets in `bin` share. Each builds a seeded cluster in memory, so every run can be repeated.

pub mod exchanges;
pub mod files;
pub mod gladius;
pub mod peers;

use std::path::Path;
use std::{env, fs};

use keymoot::{Error, Result};

/// Something that reads bytes which an attacker may have chosen.
pub trait Target {
    fn new() -> Self;

    /// Honest inputs, from which the fuzzer starts.
    fn seeds(&self) -> Vec<Vec<u8>>;

    /// It may refuse the input, but must not panic. It asserts what must hold of anything accepted.
    fn run(&self, input: &[u8]) -> Result<()>;
}

#[macro_export]
macro_rules! fuzz {
    ($target:ty) => {
        thread_local!(static TARGET: $target = <$target as $crate::Target>::new());
        libfuzzer_sys::fuzz_target!(init: TARGET.with($crate::plant), |input: &[u8]| {
            let _ = TARGET.with(|target| $crate::Target::run(target, input));
        });
    };
}

/// Writes the seeds into the corpus. A target that refused one would be testing only its first check.
pub fn plant(target: &impl Target) {
    let Some(corpus) = env::var_os("KEYMOOT_CORPUS") else { return };
    for (i, seed) in target.seeds().iter().enumerate() {
        target.run(seed).unwrap_or_else(|error| panic!("seed {i} is refused: {error}"));
        fs::write(Path::new(&corpus).join(format!("seed-{i}")), seed).unwrap();
    }
}

/// For a target with several decoders: each seed behind the byte that picks its own.
pub fn tagged(seeds: impl IntoIterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
    (0..).zip(seeds).map(|(tag, seed)| [vec![tag], seed].concat()).collect()
}

/// Which of so many `choices` the first byte picks, and the rest.
pub fn untag(input: &[u8], choices: usize) -> Result<(usize, &[u8])> {
    let (&tag, rest) = input.split_first().ok_or_else(refused)?;
    Ok((usize::from(tag) % choices, rest))
}

pub fn refused() -> Error {
    Error::invalid("refused")
}
