//! The Rescue-Prime permutation (Szepieniec, Ashur and Dhooghe), with its designers' way to derive constants.

use std::iter::successors;

use shake::Shake256;
use shake::digest::{ExtendableOutput, Update, XofReader};

use crate::field::Field;
use crate::parameters::Parameters;
use crate::shamir::Interpolation;
use crate::vector::Vector;

/// What the designers' formula gives for 128 bits of security, at every width used here.
pub const ROUNDS: usize = 8;

pub struct Rescue {
    field: Field,
    pub width: usize,
    alpha: u32,
    /// `1 / α` modulo `q - 1`.
    pub root: u32,
    /// The MDS matrix, column by column.
    pub(crate) mds: Vec<Vector>,
    pub(crate) constants: Vector,
}

impl Rescue {
    pub fn new(parameters: &Parameters, rate: usize) -> Self {
        let Parameters { field, alpha, generator, .. } = *parameters;
        let (q, capacity) = (field.q, parameters.capacity());
        let width = rate + capacity;
        let root =
            (1..alpha).map(|i| i * (q - 1) + 1).find(|n| n % alpha == 0).expect("α is coprime") / alpha;

        // Row-reducing the matrix of g^(ij) gives the map from a polynomial's values at the first `width`
        // powers of g to its values at the next.
        let powers = Vec::from_iter(successors(Some(1), |&x| Some(field.mul(x, generator))).take(2 * width));
        let polynomials = Interpolation::through(field, powers[..width].iter().copied());
        let rows = Vec::from_iter(powers[width..].iter().map(|&x| polynomials.weights(x)));
        let mds = (0..width).map(|j| rows.iter().map(|row| row[j]).collect()).collect();

        let seed = format!("Rescue-XLIX({q},{width},{capacity},128)");
        let mut stream = Shake256::default().chain(seed).finalize_xof();
        let constant = |_| {
            let mut bytes = [0; 8];
            stream.read(&mut bytes[..field.bits.div_ceil(8) as usize + 1]);
            field.reduce(u64::from_le_bytes(bytes))
        };
        Self { field, width, alpha, root, mds, constants: (0..2 * width * ROUNDS).map(constant).collect() }
    }

    /// Permutes each of the states that lie side by side in `states`.
    pub fn permute(&self, states: Vector) -> Vector {
        (0..ROUNDS).fold(states, |states, round| {
            let states = self.mix(&self.field.powers(&states, self.alpha), 2 * round);
            self.mix(&self.field.powers(&states, self.root), 2 * round + 1)
        })
    }

    /// The affine half of a step, which is the same on values and on shares.
    pub fn mix(&self, states: &[u32], step: usize) -> Vector {
        let constants = &self.constants[step * self.width..][..self.width];
        let mix = |state| self.field.sums(&self.field.combine(state, &self.mds), constants);
        Vector::concat(&Vec::from_iter(states.chunks(self.width).map(mix)))
    }
}
