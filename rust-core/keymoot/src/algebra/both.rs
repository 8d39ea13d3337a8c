use std::ops::Mul;

use super::{G1, G2, Group, Scalar};
use crate::codec::{Decode, Encode};

/// `G1 × G2`. A sharing in it commits to one secret in both groups at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub struct Both(pub G1, pub G2);

impl Group for Both {
    type Scalar = Scalar;

    fn identity() -> Self {
        Self(G1::identity(), G2::identity())
    }

    fn generator() -> Self {
        Self(G1::generator(), G2::generator())
    }

    fn invert(&self) -> Self {
        Self(self.0.invert(), self.1.invert())
    }

    fn square(&self) -> Self {
        Self(self.0.square(), self.1.square())
    }

    fn pow(&self, exponent: &Scalar) -> Self {
        Self(self.0.pow(exponent), self.1.pow(exponent))
    }
}

impl Mul for Both {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0, self.1 * other.1)
    }
}
