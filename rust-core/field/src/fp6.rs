//! Unreduced products in F_p⁶ = F_p²\[v\]/(v³ − ξ).

use core::ops::{Add, Sub};

use crate::fp2::{self, Fp2, unreduced_sum as sum};

/// The coefficients of 1, v and v².
pub type Fp6 = [Fp2; 3];

/// a + b over the integers, to be the operand of a product.
#[inline(always)]
pub fn unreduced_sum([a0, a1, a2]: &Fp6, [b0, b1, b2]: &Fp6) -> Fp6 {
    [sum(a0, b0), sum(a1, b1), sum(a2, b2)]
}

/// An unreduced a·b/R, as Karatsuba's six products.
///
/// t₀ is a₀b₀, t₀₁ is (a₀ + a₁)(b₀ + b₁), and so on.
pub struct Product {
    t0: fp2::Product,
    t1: fp2::Product,
    t2: fp2::Product,
    t01: fp2::Product,
    t02: fp2::Product,
    t12: fp2::Product,
}

impl Product {
    /// The parts of a and b may be up to 2p.
    #[inline(never)]
    pub fn of([a0, a1, a2]: &Fp6, [b0, b1, b2]: &Fp6) -> Self {
        Self {
            t0: fp2::Product::of(a0, b0),
            t1: fp2::Product::of(a1, b1),
            t2: fp2::Product::of(a2, b2),
            t01: fp2::Product::of(&sum(a0, a1), &sum(b0, b1)),
            t02: fp2::Product::of(&sum(a0, a2), &sum(b0, b2)),
            t12: fp2::Product::of(&sum(a1, a2), &sum(b1, b2)),
        }
    }

    #[inline(always)]
    pub fn column(&self, k: usize) -> Column {
        let (t0, t1, t2) = (self.t0.column(k), self.t1.column(k), self.t2.column(k));
        Column([
            t0 + (self.t12.column(k) - t1 - t2).times_xi(),
            self.t01.column(k) - t0 - t1 + t2.times_xi(),
            self.t02.column(k) - t0 - t2 + t1,
        ])
    }
}

/// An unreduced a·(b₀ + b₁v)/R, as five products.
pub struct SparseProduct {
    t0: fp2::Product,
    t1: fp2::Product,
    t01: fp2::Product,
    a2_b0: fp2::Product,
    a2_b1: fp2::Product,
}

impl SparseProduct {
    /// The parts of a and b may be up to 2p.
    #[inline(never)]
    pub fn of([a0, a1, a2]: &Fp6, b0: &Fp2, b1: &Fp2) -> Self {
        Self {
            t0: fp2::Product::of(a0, b0),
            t1: fp2::Product::of(a1, b1),
            t01: fp2::Product::of(&sum(a0, a1), &sum(b0, b1)),
            a2_b0: fp2::Product::of(a2, b0),
            a2_b1: fp2::Product::of(a2, b1),
        }
    }

    #[inline(always)]
    pub fn column(&self, k: usize) -> Column {
        let (t0, t1) = (self.t0.column(k), self.t1.column(k));
        Column([
            t0 + self.a2_b1.column(k).times_xi(),
            self.t01.column(k) - t0 - t1,
            t1 + self.a2_b0.column(k),
        ])
    }
}

/// One column of an unreduced element.
#[derive(Clone, Copy)]
pub struct Column(pub [fp2::Column; 3]);

impl Column {
    #[inline(always)]
    pub fn times_v(self) -> Self {
        let [c0, c1, c2] = self.0;
        Self([c2.times_xi(), c0, c1])
    }
}

impl Add for Column {
    type Output = Self;

    fn add(self, Self([b0, b1, b2]): Self) -> Self {
        let [a0, a1, a2] = self.0;
        Self([a0 + b0, a1 + b1, a2 + b2])
    }
}

impl Sub for Column {
    type Output = Self;

    fn sub(self, Self([b0, b1, b2]): Self) -> Self {
        let [a0, a1, a2] = self.0;
        Self([a0 - b0, a1 - b1, a2 - b2])
    }
}
