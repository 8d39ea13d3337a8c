//! MSEP (§3.1, and Fig. 7, steps 4, 5 and 8): the blinding exponents double as the check's, which
//! makes the check almost free.
//!
//! It is sound under the OEP assumption, and only for inputs that are distinct and come from a hash.
//! Hence it does its own hashing, and only the OPRF offers it: an attacker chooses ElGamal's inputs.

use ff::BatchInvert;
use zeroize::Zeroizing;

use super::engine::Blinding;
use super::key::Pinned;
use crate::algebra::{Group, Ristretto, Secret};
use crate::hash::Domain;
use crate::random::{self, Rng};
use crate::sort::sorted_by_key;

const DUPLICATE: Domain = Domain("oblivious/v1/duplicate");

type Scalar = <Ristretto as Group>::Scalar;

pub(super) struct Msep {
    /// `1 / r_j`, for `j = 0 ..= m`.
    r_inverse: Zeroizing<Vec<Scalar>>,
    s: Secret<Scalar>,
    /// Which `j` each of the caller's inputs became.
    places: Vec<usize>,
}

impl Msep {
    /// Hashes the inputs under `dst`, and gives `L_0 ..= L_m`.
    ///
    /// Repeated inputs are merged first. A server that knew of `X_1 = X_2` could multiply the answers
    /// by `L_1` and `1 / L_2`, and the two errors would cancel.
    pub fn blind(
        dst: &[u8],
        inputs: &[Vec<u8>],
        rng: &mut Rng,
    ) -> (Box<dyn Blinding<Ristretto>>, Vec<Ristretto>) {
        // Salted hashes are compared, so that the time taken says nothing about the inputs.
        let salt: [u8; 32] = random::bytes(rng);
        let tagged = (0..inputs.len()).map(|i| (DUPLICATE.hash(&(salt, &inputs[i])), i)).collect();
        let (mut x, mut places) = (vec![Ristretto::identity()], vec![0; inputs.len()]);
        for copies in sorted_by_key(tagged, |(tag, _)| *tag).chunk_by(|a, b| a.0 == b.0) {
            copies.iter().for_each(|&(_, i)| places[i] = x.len());
            x.push(Ristretto::hash_with_tag(dst, &inputs[copies[0].1]));
        }

        let mut this = Self { r_inverse: Zeroizing::default(), s: Secret::random(rng), places };
        x[0] = this.check_element(&x[1..]);
        this.r_inverse.extend(x.iter().map(|_| *Secret::<Scalar>::random(rng)));
        let l = x.iter().zip(&*this.r_inverse).map(|(x, r)| x.pow(r)).collect();
        this.r_inverse.iter_mut().batch_invert();
        (Box::new(this), l)
    }

    /// `X_0 = g^s / ∏ X_j`.
    #[inline(never)] // so that a profile shows what the check costs
    fn check_element(&self, x: &[Ristretto]) -> Ristretto {
        Ristretto::generator_pow(&self.s) * Ristretto::product(x.iter().copied()).invert()
    }

    /// `∏ Y_j^(1/r_j) = (g^E)^s`, given those powers.
    #[inline(never)]
    fn check_equation(&self, unblinded: &[Ristretto], g_e: Ristretto) -> bool {
        Ristretto::product(unblinded.iter().copied()) == g_e.pow(&self.s)
    }
}

impl Blinding<Ristretto> for Msep {
    fn check(&self, y: Vec<Ristretto>, g_e: Ristretto) -> Option<Vec<Ristretto>> {
        let unblinded: Vec<Ristretto> = y.iter().zip(&*self.r_inverse).map(|(y, r)| y.pow(r)).collect();
        self.check_equation(&unblinded, g_e).then_some(unblinded)
    }

    fn unblind(&self, unblinded: Vec<Ristretto>, _: &Pinned<Ristretto>) -> Vec<Ristretto> {
        self.places.iter().map(|&j| unblinded[j]).collect()
    }
}
