//! FTKD's two hashes, and the bases of whole keys.

use crate::algebra::{G1, G2, Group, Gt, Prepared, Scalar, pairing_product};
use crate::codec::Encode;
use crate::dprf::Bases;
use crate::hash::Domain;
use crate::text::Line;

const LEFT: Domain = Domain("ftkd/v1/left");
const RIGHT: Domain = Domain("ftkd/v1/right");

/// No request names one of these. Each operation has its own, so no right key exists but in a named one.
#[derive(Clone, Copy, Encode)]
pub enum Space<'a> {
    Records,
    Identity,
    Named(&'a Line),
}

impl Space<'_> {
    pub fn left(self, x: &impl Encode) -> G2 {
        G2::hash(LEFT, &(self, x))
    }

    pub fn right(self, y: &impl Encode) -> G1 {
        G1::hash(RIGHT, &(self, y))
    }
}

/// The bases `e(H_1(y), H_2(x))`, as runs with the same `x`. Checking a proof takes one Miller loop a run.
pub struct Pairs(pub Vec<(G2, Vec<G1>)>);

impl Pairs {
    /// `e(y, left)` for each `y`: whole keys, if `left` is a left key.
    pub fn with_left(left: &G2, rights: &[G1]) -> Vec<Gt> {
        let left = Prepared::new(left);
        rights.iter().map(|y| pairing_product(&[(*y, &left)])).collect()
    }
}

impl Bases<Gt> for Pairs {
    fn count(&self) -> usize {
        self.0.iter().map(|(_, rights)| rights.len()).sum()
    }

    fn powers(&self, k: &Scalar) -> Vec<Gt> {
        self.0.iter().flat_map(|(x, rights)| Self::with_left(&x.pow(k), rights)).collect()
    }

    fn vartime_product(&self, mut c: &[Scalar]) -> Gt {
        let run = |(x, rights): &(G2, Vec<G1>)| {
            let c = c.split_off(..rights.len()).expect("there is a coefficient for each base");
            (G1::vartime_product(rights, c), Prepared::new(x))
        };
        let runs: Vec<(G1, Prepared)> = self.0.iter().map(run).collect();
        pairing_product(&Vec::from_iter(runs.iter().map(|(y, x)| (*y, x))))
    }
}
