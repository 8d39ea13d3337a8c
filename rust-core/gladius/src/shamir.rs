//! Shamir sharing of vectors. A server holds each polynomial at its own id.

use std::iter::zip;

use keymoot::shamir::ServerId;

use crate::field::Field;
use crate::vector::Vector;

pub fn point(server: ServerId) -> u32 {
    u16::from(server).into()
}

/// Polynomials, given by their values at some distinct public points.
pub struct Interpolation {
    field: Field,
    points: Vec<u32>,
    /// `1 / ∏_{j≠i} (x_i - x_j)`.
    pub scales: Vector,
}

impl Interpolation {
    pub fn through(field: Field, points: impl IntoIterator<Item = u32>) -> Self {
        let points = Vec::from_iter(points);
        let denominators = Vector::from_iter(points.iter().map(|&x_i| vanishing(field, &points, x_i, x_i)));
        Self { field, points, scales: field.inverses(&denominators) }
    }

    pub fn among(field: Field, servers: &[ServerId]) -> Self {
        Self::through(field, servers.iter().copied().map(point))
    }

    /// Lagrange's weights, which take the values at the points to the value at `x`.
    pub fn weights(&self, x: u32) -> Vector {
        let Self { field, points, scales } = self;
        zip(points, &**scales)
            .map(|(&x_i, &scale)| field.mul(scale, vanishing(*field, points, x_i, x)))
            .collect()
    }

    pub fn evaluate(&self, values: &[impl AsRef<[u32]>], x: u32) -> Vector {
        self.field.combine(&self.weights(x), values)
    }
}

/// `∏ (x - x_j)` over all the points but one.
fn vanishing(field: Field, points: &[u32], but: u32, x: u32) -> u32 {
    points.iter().filter(|&&x_j| x_j != but).fold(1, |product, &x_j| field.mul(product, field.sub(x, x_j)))
}

/// The secrets, if the shares of all these servers lie on polynomials of degree `t - 1`.
/// With `t` honest servers among them, no other secrets can come out.
pub fn reconstruct(field: Field, t: usize, servers: &[ServerId], shares: &[Vector]) -> Option<Vector> {
    let polynomials = Interpolation::among(field, &servers[..t]);
    let fits = |(&server, share): (_, &Vector)| {
        let expected = polynomials.evaluate(&shares[..t], point(server));
        zip(&*expected, &**share).fold(0, |difference, (a, b)| difference | (a ^ b)) == 0
    };
    zip(servers, shares).skip(t).all(fits).then(|| polynomials.evaluate(&shares[..t], 0))
}
