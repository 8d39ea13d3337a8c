//! Products of many powers with short secret exponents, in constant time.

use keymoot_kernels::{Words, look_up, store};
use zeroize::ZeroizeOnDrop;

use super::Group;
use crate::random::{self, Rng};

const WINDOW: u32 = 5;
const DIGITS: usize = 13;
const BUCKETS: usize = 1 << (WINDOW - 1);

/// Exponents `d_j`, each uniform among the `2^65` odd integers below `2^65` in magnitude.
///
/// Each is kept as 13 digits in base 32, the highest first. The low bit of a byte is a digit's sign,
/// and the next four, `b`, give its magnitude `2b + 1`. No digit is zero, so every base costs the same.
#[derive(ZeroizeOnDrop)]
pub struct ShortExponents(pub(crate) Vec<[u8; DIGITS]>);

impl ShortExponents {
    pub fn random(count: usize, rng: &mut Rng) -> Self {
        Self((0..count).map(|_| random::bytes(rng)).collect())
    }

    /// `∏ bases[j]^(d_j)`, by the bucket method, reading and writing every bucket at every step.
    pub fn product<G: Group + Words>(&self, bases: &[G]) -> G {
        let mut buckets = Box::new([[G::identity(); BUCKETS]; DIGITS]);
        for (base, digits) in bases.iter().zip(&self.0) {
            let signed = [*base, base.invert()];
            for (row, &digit) in buckets.iter_mut().zip(digits) {
                let b = u32::from(digit >> 1) % BUCKETS as u32;
                let filled = look_up(row, b) * look_up(&signed, (digit & 1).into());
                store(row, b, &filled);
            }
        }
        buckets.iter().fold(G::identity(), |product, row| {
            // `all = ∏ B_b` and `weighted = ∏ B_b^b`.
            let (mut all, mut weighted) = (row[BUCKETS - 1], G::identity());
            for bucket in row[..BUCKETS - 1].iter().rev() {
                (weighted, all) = (weighted * all, all * *bucket);
            }
            product.vartime_pow(1 << WINDOW) * weighted.square() * all
        })
    }
}
