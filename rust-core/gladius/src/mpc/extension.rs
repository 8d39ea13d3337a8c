//! `E = F_q[X] / (X^4 - X - e)`: a field large enough for a random point to catch a cheater.

use std::array::from_fn;
use std::iter::{successors, zip};

use crate::field::Field;
use crate::shamir::Interpolation;
use crate::vector::Vector;

pub type Element = [u32; 4];

#[derive(Clone, Copy)]
pub struct Extension {
    pub field: Field,
    pub e: u32,
}

impl Extension {
    pub fn add(self, a: Element, b: Element) -> Element {
        from_fn(|i| self.field.add(a[i], b[i]))
    }

    pub fn sub(self, a: Element, b: Element) -> Element {
        from_fn(|i| self.field.sub(a[i], b[i]))
    }

    pub fn mul(self, a: Element, b: Element) -> Element {
        self.bilinear(|i, j| u64::from(a[i]) * u64::from(b[j]))
    }

    /// A product, from the products of its factors' coordinates.
    #[inline]
    pub fn bilinear(self, product: impl Fn(usize, usize) -> u64) -> Element {
        let mut c = [0; 7];
        (0..4).for_each(|i| (0..4).for_each(|j| c[i + j] += product(i, j)));
        let e = u64::from(self.e);
        let reduced = [c[0] + e * c[4], c[1] + c[4] + e * c[5], c[2] + c[5] + e * c[6], c[3] + c[6]];
        reduced.map(|coordinate| self.field.reduce(coordinate))
    }

    pub fn dot(self, a: &[Element], b: &[Element]) -> Element {
        zip(a, b).fold([0; 4], |sum, (&a, &b)| self.add(sum, self.mul(a, b)))
    }

    /// Lagrange's weights at `r`, for the points `0..count`.
    pub fn weights(self, count: usize, r: Element) -> Vec<Element> {
        let scales = Interpolation::through(self.field, 0..count as u32).scales;
        let weight = |i: usize| {
            let others = (0..count).filter(|&j| j != i);
            others.fold([scales[i], 0, 0, 0], |weight, j| self.mul(weight, self.sub(r, [j as u32, 0, 0, 0])))
        };
        (0..count).map(weight).collect()
    }

    /// `Σ weights[a] · vectors[a]`, where `vectors[a][i]` is the vector of coordinates `i`.
    /// A vector over `F_q` has only the first.
    pub fn combine(self, weights: &[Element], vectors: &[Vec<&[u32]>]) -> [Vector; 4] {
        let shifts = |&weight| successors(Some(weight), |&shifted| Some(self.mul(shifted, [0, 1, 0, 0])));
        let weights = Vec::from_iter(weights.iter().flat_map(|weight| shifts(weight).take(vectors[0].len())));
        let rows = vectors.concat();
        from_fn(|i| self.field.combine(&Vec::from_iter(weights.iter().map(|weight| weight[i])), &rows))
    }
}
