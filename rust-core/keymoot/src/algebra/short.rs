//! Products of many powers with short secret exponents, in constant time.

use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};
use zeroize::ZeroizeOnDrop;

use super::Group;
use crate::random::{self, Rng};

/// Exponents `d_j`, each uniform among the `2^64` odd integers below `2^64` in magnitude.
///
/// Each is kept as 16 nibbles `n`, which stand for the digits `2n - 15`. No digit is zero, so every
/// base costs the same 16 products.
#[derive(ZeroizeOnDrop)]
pub struct ShortExponents(pub(crate) Vec<u64>);

impl ShortExponents {
    pub fn random(count: usize, rng: &mut Rng) -> Self {
        Self((0..count).map(|_| u64::from_le_bytes(random::bytes(rng))).collect())
    }

    /// `∏ bases[j]^(d_j)`, by the bucket method, reading and writing every bucket at every step.
    pub fn product<G: Group + ConditionallySelectable>(&self, bases: &[G]) -> G {
        let mut product = G::identity();
        for shift in (0..64).step_by(4).rev() {
            // Bucket `b` gathers the bases whose digit is `±(2b + 1)`.
            let mut buckets = [G::identity(); 8];
            for (base, d) in bases.iter().zip(&self.0) {
                let nibble = (d >> shift) as u8;
                let negative = !nibble >> 3 & 1;
                let bucket = (nibble ^ negative.wrapping_neg()) & 7;
                let is_it: [Choice; 8] = std::array::from_fn(|b| bucket.ct_eq(&(b as u8)));

                let mut chosen = buckets[0];
                (1..8).for_each(|b| chosen.conditional_assign(&buckets[b], is_it[b]));
                chosen = chosen * G::conditional_select(base, &base.invert(), negative.into());
                (0..8).for_each(|b| buckets[b].conditional_assign(&chosen, is_it[b]));
            }
            // `all = ∏ B_b` and `weighted = ∏ B_b^b`.
            let (mut all, mut weighted) = (buckets[7], G::identity());
            for bucket in buckets[..7].iter().rev() {
                (weighted, all) = (weighted * all, all * *bucket);
            }
            product = product.vartime_pow(16) * weighted.square() * all;
        }
        product
    }
}
