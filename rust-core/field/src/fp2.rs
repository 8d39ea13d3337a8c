//! The field F_p² = F_p\[i\]/(i² + 1).

use crate::fp;
use crate::words::{self, Words};

/// The real part and the imaginary part.
pub type Fp2 = [Words; 2];

/// a·b/R, by Karatsuba's three products.
#[inline(always)]
pub fn mul([a0, a1]: &Fp2, [b0, b1]: &Fp2) -> Fp2 {
    // The sums need no reduction, since 4p² < p·R.
    let mixed = fp::mul(&words::add(a0, a1), &words::add(b0, b1));
    let (reals, imaginaries) = (fp::mul(a0, b0), fp::mul(a1, b1));
    [fp::sub(&reals, &imaginaries), fp::sub(&fp::sub(&mixed, &reals), &imaginaries)]
}

/// a²/R, as (a₀ + a₁)(a₀ − a₁) + 2a₀a₁·i.
#[inline(always)]
pub fn square([a0, a1]: &Fp2) -> Fp2 {
    [fp::mul(&words::add(a0, a1), &fp::sub(a0, a1)), fp::mul(&words::add(a0, a0), a1)]
}
