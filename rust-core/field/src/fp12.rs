//! The field F_p¹² = F_p⁶\[w\]/(w² − v), where a pairing spends most of its time.
//!
//! Each function first takes all its products in F_p, then combines them column by column, and reduces
//! each of the twelve coefficients once. Arguments and results are below p. The longest sum, in [`mul`]
//! and [`square`], has fewer than 64 terms, which is within what [`wide::reduce`] allows.

use crate::fp2::{self, Fp2, Square};
use crate::fp6::{self, Column, Fp6, Product, SparseProduct};
use crate::wide::{self, Wide};
use crate::words::Words;

/// The coefficients of 1 and w.
pub type Fp12 = [Fp6; 2];

/// a·b/R, by Karatsuba: 54 products.
pub fn mul([a0, a1]: &Fp12, [b0, b1]: &Fp12) -> Fp12 {
    let t0 = Product::of(a0, b0);
    let t1 = Product::of(a1, b1);
    let t01 = Product::of(&fp6::unreduced_sum(a0, a1), &fp6::unreduced_sum(b0, b1));
    reduce(|k| karatsuba(t0.column(k), t1.column(k), t01.column(k)))
}

/// a·(x + y·v + z·vw)/R, where the second factor is a line of the Miller loop: 39 products.
pub fn mul_by_line([a0, a1]: &Fp12, [x, y, z]: &[Fp2; 3]) -> Fp12 {
    let t0 = SparseProduct::of(a0, x, y);
    let z0 = fp2::Product::of(&a1[0], z);
    let z1 = fp2::Product::of(&a1[1], z);
    let z2 = fp2::Product::of(&a1[2], z);
    let t01 = SparseProduct::of(&fp6::unreduced_sum(a0, a1), x, &fp2::unreduced_sum(y, z));
    reduce(|k| {
        let t1 = Column([z0.column(k), z1.column(k), z2.column(k)]).times_v();
        karatsuba(t0.column(k), t1, t01.column(k))
    })
}

/// a²/R, from a₀a₁ and (a₀ + a₁)(a₀ + a₁v): 36 products.
pub fn square([a0, a1]: &Fp12) -> Fp12 {
    let a1_v = [fp2::times_xi(&a1[2]), a1[0], a1[1]];
    let cross = Product::of(a0, a1);
    let sums = Product::of(&fp6::unreduced_sum(a0, a1), &fp6::unreduced_sum(a0, &a1_v));
    reduce(|k| {
        let cross = cross.column(k);
        [sums.column(k) - cross - cross.times_v(), cross + cross]
    })
}

/// a²/R, for a in the cyclotomic subgroup: 18 products.
///
/// Granger and Scott's squaring. Over F_p⁴ = F_p²\[s\]/(s² − ξ), with s = w³, write a = A + Bw + Cw².
/// Then a² = (3A² − 2Ā) + (3sC² + 2B̄)w + (3B² − 2C̄)w², where the bar negates s.
pub fn cyclotomic_square(element: &Fp12) -> Fp12 {
    let [[a0, c0, b1], [b0, a1, c1]] = element;
    let (a, b, c) = (Fp4Square::of(a0, a1), Fp4Square::of(b0, b1), Fp4Square::of(c0, c1));
    let squares = gather(|k| {
        let ([aa0, aa1], [bb0, bb1], [cc0, cc1]) = (a.column(k), b.column(k), c.column(k));
        [Column([aa0, bb0, cc0]), Column([cc1.times_xi(), aa1, bb1])]
    });
    // The conjugates subtract twice the old coefficient from one half, and add it to the other.
    let old = element.as_flattened().as_flattened();
    from_parts(|n| wide::reduce_tripled(&squares[n], if n < 6 { -2 } else { 2 }, &old[n]))
}

/// An unreduced (x + ys)²/R, as x², y² and (x + y)².
struct Fp4Square {
    x: Square,
    y: Square,
    sum: Square,
}

impl Fp4Square {
    #[inline(always)]
    fn of(x: &Fp2, y: &Fp2) -> Self {
        Self { x: Square::of(x), y: Square::of(y), sum: Square::of(&fp2::unreduced_sum(x, y)) }
    }

    #[inline(always)]
    fn column(&self, k: usize) -> [fp2::Column; 2] {
        let (xx, yy) = (self.x.column(k), self.y.column(k));
        [xx + yy.times_xi(), self.sum.column(k) - xx - yy]
    }
}

/// (a₀ + a₁w)(b₀ + b₁w), from t₀ = a₀b₀, t₁ = a₁b₁ and t₀₁ = (a₀ + a₁)(b₀ + b₁).
#[inline(always)]
fn karatsuba(t0: Column, t1: Column, t01: Column) -> [Column; 2] {
    [t0 + t1.times_v(), t01 - t0 - t1]
}

/// The element whose unreduced form has the given columns.
#[inline(always)]
fn reduce(column: impl Fn(usize) -> [Column; 2]) -> Fp12 {
    let sums = gather(column);
    from_parts(|n| wide::reduce(&sums[n]))
}

/// Regroups columns by the twelve coefficients in F_p, in their order in memory.
#[inline(always)]
fn gather(column: impl Fn(usize) -> [Column; 2]) -> [Wide; 12] {
    let mut sums = [[0; 26]; 12];
    #[expect(clippy::needless_range_loop, reason = "k is the inner index")]
    for k in 0..26 {
        let halves = column(k);
        unroll!(n [0 1 2 3 4 5] {
            let fp2::Column { re, im } = halves[n / 3].0[n % 3];
            (sums[2 * n][k], sums[2 * n + 1][k]) = (re, im);
        });
    }
    sums
}

/// The element whose nth coefficient in F_p is `part(n)`.
#[inline(always)]
fn from_parts(part: impl Fn(usize) -> Words) -> Fp12 {
    let mut element = Fp12::default();
    for (n, coefficient) in element.as_flattened_mut().as_flattened_mut().iter_mut().enumerate() {
        *coefficient = part(n);
    }
    element
}
