//! The field F_p² = F_p\[i\]/(i² + 1).

use core::ops::{Add, Sub};

use crate::fp;
use crate::wide::{self, Wide};
use crate::words::{self, P, TWO_P, Words};

/// The real part and the imaginary part.
pub type Fp2 = [Words; 2];

/// a·b/R, as (a₀b₀ − a₁b₁) + (a₀b₁ + a₁b₀)·i.
///
/// Four products and two reductions are quicker here than Karatsuba's three of each with their sums.
#[inline(always)]
pub fn mul([a0, a1]: &Fp2, [b0, b1]: &Fp2) -> Fp2 {
    [mul_add(a1, &words::sub(&P, b1), &wide::product(a0, b0)), mul_add(a1, b0, &wide::product(a0, b1))]
}

/// a²/R, as (a₀ + a₁)(a₀ − a₁) + 2a₀a₁·i.
#[inline(always)]
pub fn square(a: &Fp2) -> Fp2 {
    let [re, im] = factors_of_square(a);
    [product(&re.0, &re.1), product(&im.0, &im.1)]
}

/// The two factors of each part of a². They are below 4p if the parts of a are below 2p, and
/// their products are below 6p² if the parts are below p.
#[inline(always)]
fn factors_of_square([a0, a1]: &Fp2) -> [(Words, Words); 2] {
    [(words::add(a0, a1), words::sub(&words::add(a0, &TWO_P), a1)), (words::add(a0, a0), *a1)]
}

// Both parts of a result share one copy of these, which spares the instruction cache.

#[inline(never)]
fn product(a: &Words, b: &Words) -> Words {
    fp::mul(a, b)
}

#[inline(never)]
fn mul_add(a: &Words, b: &Words, c: &Wide) -> Words {
    fp::mul_add(a, b, c)
}

/// a·ξ, where ξ = 1 + i is the non-residue that defines F_p⁶.
#[inline(always)]
pub fn times_xi([a0, a1]: &Fp2) -> Fp2 {
    [fp::sub(a0, a1), fp::add(a0, a1)]
}

/// a + b over the integers, to be the operand of a product.
#[inline(never)]
pub fn unreduced_sum([a0, a1]: &Fp2, [b0, b1]: &Fp2) -> Fp2 {
    [words::add(a0, b0), words::add(a1, b1)]
}

/// An unreduced a·b/R, as Karatsuba's three products.
pub struct Product {
    reals: Wide,
    imaginaries: Wide,
    sums: Wide,
}

impl Product {
    /// The parts of a and b may be up to 4p.
    #[inline(never)]
    pub fn of([a0, a1]: &Fp2, [b0, b1]: &Fp2) -> Self {
        Self {
            reals: wide::product(a0, b0),
            imaginaries: wide::product(a1, b1),
            sums: wide::product(&words::add(a0, a1), &words::add(b0, b1)),
        }
    }

    #[inline(always)]
    pub fn column(&self, k: usize) -> Column {
        let (reals, imaginaries) = (self.reals[k], self.imaginaries[k]);
        Column { re: reals - imaginaries, im: self.sums[k] - reals - imaginaries }
    }
}

/// An unreduced a²/R, as the two products of [`square`].
pub struct Square {
    re: Wide,
    im: Wide,
}

impl Square {
    /// The parts of a may be up to 2p.
    #[inline(never)]
    pub fn of(a: &Fp2) -> Self {
        let [re, im] = factors_of_square(a);
        Self { re: wide::product(&re.0, &re.1), im: wide::product(&im.0, &im.1) }
    }

    #[inline(always)]
    pub fn column(&self, k: usize) -> Column {
        Column { re: self.re[k], im: self.im[k] }
    }
}

/// One column of an unreduced element: a Gaussian integer.
///
/// Whatever follows the products in a formula is linear, so it is applied to each column on its own.
#[derive(Clone, Copy)]
pub struct Column {
    pub re: i64,
    pub im: i64,
}

impl Column {
    #[inline(always)]
    pub fn times_xi(self) -> Self {
        Self { re: self.re - self.im, im: self.re + self.im }
    }
}

impl Add for Column {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Column {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}
