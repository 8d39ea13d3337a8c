//! Randomness. Functions take an [`Rng`], so that tests can seed them.

use rand_core::{Rng as _, SeedableRng};

/// ChaCha20, which wipes its state when dropped.
pub type Rng = chacha20::ChaCha20Rng;

/// A generator freshly seeded by the operating system.
pub fn system() -> Rng {
    let mut seed = zeroize::Zeroizing::new([0; 32]);
    getrandom::fill(&mut *seed).expect("the system has a random number generator");
    Rng::from_seed(*seed)
}

pub fn bytes<const N: usize>(rng: &mut Rng) -> [u8; N] {
    let mut bytes = [0; N];
    rng.fill_bytes(&mut bytes);
    bytes
}
