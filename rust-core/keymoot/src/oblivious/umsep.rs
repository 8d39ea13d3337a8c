//! UMSEP (§3.2, Fig. 4): sound for any inputs against any server, but for a chance of `2^-65`.
//!
//! Its soundness rests on the secret `d_j` alone, and not on how the inputs are blinded. So this
//! departs from the figure's `X_j^(r_j)` and blinds with `X_j · g^(r_j)`, which needs only the fixed
//! bases `g` and `g^K`, and checks the answers while they are still blinded.

use keymoot_kernels::Words;

use super::engine::Blinding;
use super::key::Pinned;
use crate::algebra::{Secret, ShortExponents, Tabulate};
use crate::random::Rng;

pub(super) struct Umsep<G: Tabulate> {
    r: Vec<Secret<G::Scalar>>,
    d: ShortExponents,
    s: Secret<G::Scalar>,
}

impl<G: Tabulate + Words> Umsep<G> {
    /// Gives `L_0 ..= L_m`, which are uniform and independent whatever the inputs.
    pub fn blind(inputs: &[G], rng: &mut Rng) -> (Box<dyn Blinding<G>>, Vec<G>) {
        let r: Vec<Secret<G::Scalar>> = inputs.iter().map(|_| Secret::random(rng)).collect();
        let mut l: Vec<G> = inputs.iter().zip(G::generator_pow_all(&r)).map(|(x, g_r)| *x * g_r).collect();
        let this = Self { r, d: ShortExponents::random(inputs.len(), rng), s: Secret::random(rng) };
        l.insert(0, this.check_element(&l));
        (Box::new(this), l)
    }

    /// `L_0 = g^s / ∏ L_j^(d_j)`.
    #[inline(never)] // so that a profile shows what the check costs
    fn check_element(&self, l: &[G]) -> G {
        G::generator_pow(&self.s) * self.d.product(l).invert()
    }

    /// `Y_0 · ∏ Y_j^(d_j) = (g^E)^s`.
    #[inline(never)]
    fn check_equation(&self, y: &[G], g_e: G) -> bool {
        y[0] * self.d.product(&y[1..]) == g_e.pow(&self.s)
    }
}

impl<G: Tabulate + Words> Blinding<G> for Umsep<G> {
    fn check(&self, y: Vec<G>, g_e: G) -> Option<Vec<G>> {
        self.check_equation(&y, g_e).then_some(y)
    }

    fn unblind(&self, y: Vec<G>, key: &Pinned<G>) -> Vec<G> {
        y[1..].iter().zip(key.pow_all(&self.r)).map(|(y, g_kr)| *y * g_kr.invert()).collect()
    }
}
