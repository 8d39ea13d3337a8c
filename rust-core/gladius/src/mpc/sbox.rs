//! Rescue on shares, in five rounds for each of its own, where square-and-multiply would take over twenty.
//!
//! The usual short cut to a root opens `x · σ^α`. That shows whether `x` is zero, which in so small a field
//! happens in one decryption of some thousands, and gives away bits of `k`. So zeros are first found and
//! replaced, in secret.

use std::iter::zip;

use keymoot::Result;

use super::Engine;
use super::integers::Masked;
use super::pool::Pool;
use crate::field::Field;
use crate::rescue::ROUNDS;
use crate::vector::Vector;

impl Engine<'_, '_> {
    /// Permutes each of the states that lie side by side in `states`.
    pub async fn rescue(&mut self, pool: &mut Pool, mut states: Vector) -> Result<Vector> {
        let (rescue, mut power) = (self.committee.set.rescue(), vec![0; self.committee.set.alpha as usize]);
        power.push(1);
        for round in 0..ROUNDS {
            let powers = self.evaluate(&power, &states, &pool.low_powers.take(states.len())).await?;
            let roots = self.roots(pool, &rescue.mix(&powers, 2 * round)).await?;
            states = rescue.mix(&roots, 2 * round + 1);
        }
        Ok(states)
    }

    /// `x^(1/α)`. Four rounds.
    pub(crate) async fn roots(&mut self, pool: &mut Pool, x: &[u32]) -> Result<Vector> {
        let (field, blinds) = (self.field, pool.blinds.take(x.len()));
        let is_zero = self.find_zeros(pool, x).await?;
        let blinded = self.multiply(&field.sums(x, &is_zero), &blinds[1]).await?;
        let blinded_roots = field.powers(&self.open(&blinded).await?, self.committee.set.rescue().root);
        Ok(field.differences(&field.products(&blinded_roots, &blinds[0]), &is_zero))
    }

    /// Shares of 1 where `x` is zero, and of 0 elsewhere. It is zero if `x + r` differs from `r` in no bit,
    /// and the number of such bits is linear in those of `r` (Lipmaa and Toft, 2013). Two rounds.
    async fn find_zeros(&mut self, pool: &mut Pool, x: &[u32]) -> Result<Vector> {
        let field = self.field;
        let Masked { c, r } = Masked::open(self, x, pool.masks.take(x.len())).await?;
        let mut distances = Vector::zeros(x.len());
        for (bit, r) in r.iter().enumerate() {
            let differs = |(c, &r): (&u32, _)| if c >> bit & 1 == 1 { field.sub(1, r) } else { r };
            distances = field.sums(&distances, &Vector::from_iter(zip(&*c, &**r).map(differs)));
        }
        self.evaluate(&one_only_at_zero(field), &distances, &pool.high_powers.take(x.len())).await
    }

    /// A public polynomial, constant term first, at each `x`. With `c = x - a` open, `P(c + a)` is linear in
    /// the powers of `a`. One round.
    async fn evaluate(&mut self, polynomial: &[u32], x: &[u32], powers: &[Vector]) -> Result<Vector> {
        let field = self.field;
        let c = self.open(&field.differences(x, &powers[0])).await?;
        // Taylor's shift by c, as repeated synthetic division.
        let mut shifted =
            Vec::from_iter(polynomial.iter().map(|&term| Vector::from_iter(x.iter().map(|_| term))));
        for done in 0..powers.len() {
            for i in (done..powers.len()).rev() {
                shifted[i] = field.sums(&shifted[i], &field.products(&shifted[i + 1], &c));
            }
        }
        let terms =
            zip(&shifted[1..], powers).map(|(coefficients, power)| field.products(coefficients, power));
        Ok(terms.fold(shifted[0].clone(), |sum, term| field.sums(&sum, &term)))
    }
}

/// `∏ (1 - X/j)` for `j` from 1 to `L`.
fn one_only_at_zero(field: Field) -> Vector {
    let times_factor = |product: Vector, &inverse: &u32| {
        let (low, high) = (Vector::concat(&[&product[..], &[0]]), Vector::concat(&[&[0], &product[..]]));
        field.combine(&[1, field.sub(0, inverse)], &[low, high])
    };
    field.inverses(&Vec::from_iter(1..=field.bits)).iter().fold(Vector::from(&[1][..]), times_factor)
}
