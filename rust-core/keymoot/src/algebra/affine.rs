//! Many sums on a curve `y² = x³ + b`, in affine coordinates.
//!
//! An affine sum takes a division. With Montgomery's trick, many share one, and each then costs six
//! products in the field where a projective sum costs thirteen.

use std::hint::black_box;

use ff::Field;

/// `Σ_i term(i, j)` for each `j`, in constant time. No term may share its `x` with the sum of those before it.
pub(super) fn sums<F: Field>(
    rows: usize,
    count: usize,
    term: &dyn Fn(usize, usize) -> [F; 2],
) -> Vec<[F; 2]> {
    let mut sums = Vec::from_iter((0..count).map(|j| term(0, j)));
    // For each sum: the term's `x`, the slope's denominator, and its numerator times the earlier denominators.
    let mut pending = vec![[F::ZERO; 3]; count];
    for i in 1..rows {
        let mut runs = F::ONE;
        for (j, ([x1, y1], [x2, run, rise])) in sums.iter().zip(&mut pending).enumerate() {
            [*x2, *rise] = term(i, j);
            *run = *x2 - x1;
            *rise -= y1;
            *rise *= &runs;
            runs *= &*run;
        }
        let mut inverse = runs.invert().expect("no term shares its x with its sum");
        for ([x1, y1], [x2, run, slope]) in sums.iter_mut().zip(&mut pending).rev() {
            *slope *= &inverse;
            inverse *= &*run;
            let x3 = slope.square() - *x1 - *x2;
            *y1 = (*x1 - x3) * *slope - *y1;
            *x1 = x3;
        }
    }
    // Which terms were added is secret, and these fields do not implement `Zeroize`.
    pending.fill([F::ZERO; 3]);
    black_box(&pending);
    sums
}
