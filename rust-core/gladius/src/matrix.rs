//! Square matrices over `Z_q[X] / (X^degree + 1)`. With degree 1, that is plain LWR.

use crate::ParameterSet;
use crate::vector::Vector;

/// A matrix, ready to multiply row vectors of `N` coefficients.
pub struct Matrix {
    set: ParameterSet,
    /// With degree 1, the entries. Otherwise each entry `m` is laid out as `(-m, m)`, in which every
    /// `X^i · m` is a window. At this degree that is fast enough without a transform.
    layout: Vector,
}

impl Matrix {
    /// `coefficients` runs row by row, entry by entry, constant term first.
    pub fn new(set: ParameterSet, coefficients: Vector) -> Self {
        assert_eq!(coefficients.len(), set.matrix_len());
        if set.degree == 1 {
            return Self { set, layout: coefficients };
        }
        let mut layout = Vector::default();
        for entry in coefficients.chunks(set.degree) {
            layout.append(&set.field.differences(&Vector::zeros(set.degree), entry));
            layout.append(entry);
        }
        Self { set, layout }
    }

    /// `row · self`.
    pub fn multiply(&self, row: &[u32]) -> Vector {
        let (field, degree, rank) = (self.set.field, self.set.degree, self.set.rank);
        if degree == 1 {
            return field.combine(row, &Vec::from_iter(self.layout.chunks(rank)));
        }
        let column = |j| {
            let entries = self.layout.chunks(2 * degree).skip(j).step_by(rank);
            let shifts = entries.flat_map(|entry| entry[1..].windows(degree).rev());
            field.combine(row, &Vec::from_iter(shifts))
        };
        Vector::concat(&Vec::from_iter((0..rank).map(column)))
    }
}
