//! Preprocessing: random values that do not depend on the ciphertext, verified before use and used once.

use std::collections::HashMap;
use std::iter::{successors, zip};

use keymoot::Result;

use super::{Engine, cheated};
use crate::field::Field;
use crate::vector::Vector;

/// Items that each have several shared values, held value by value.
#[derive(Default)]
pub struct Stock(Vec<Vector>);

impl Stock {
    fn len(&self) -> usize {
        self.0.first().map_or(0, |values| values.len())
    }

    fn add(&mut self, items: Vec<Vector>) {
        self.0.resize_with(items.len(), Vector::default);
        zip(&mut self.0, items).for_each(|(values, more)| values.append(&more));
    }

    /// What is taken is gone.
    pub fn take(&mut self, count: usize) -> Vec<Vector> {
        self.0.iter_mut().map(|values| values.take(count)).collect()
    }
}

/// How much of the pool some work takes.
#[derive(Clone, Copy)]
pub struct Needs {
    /// Integers to be opened under a mask.
    pub integers: usize,
    /// Pairs of Rescue's two S-boxes.
    pub sboxes: usize,
}

#[derive(Default)]
pub struct Pool {
    /// The `L` bits of a uniform element.
    pub masks: Stock,
    /// `a, a², …, a^α` for a uniform `a`.
    pub low_powers: Stock,
    /// The same up to `a^L`.
    pub high_powers: Stock,
    /// `1/σ` and `σ^α`, for a uniform `σ` that is not zero.
    pub blinds: Stock,
}

impl Pool {
    pub fn covers(&self, Needs { integers, sboxes }: Needs) -> bool {
        self.masks.len() >= integers + sboxes && self.blinds.len() >= sboxes
    }

    /// Makes what is missing. The caller must drop the pool if this fails.
    pub async fn top_up(&mut self, engine: &mut Engine<'_, '_>, needs: Needs) -> Result<()> {
        if self.covers(needs) {
            return Ok(());
        }
        // A few candidates are dropped, so some spare ones are made, and it is rare to go round again.
        let with_spares = |missing: usize| missing + missing / 200 + 8;
        while let missing @ 1.. = (needs.integers + needs.sboxes).saturating_sub(self.masks.len()) {
            self.masks.add(engine.masks(with_spares(missing)).await?);
        }
        while let missing @ 1.. = needs.sboxes.saturating_sub(self.blinds.len()) {
            let (sigma, inverse) = engine.inverse_pairs(missing).await?;
            let count = sigma.len();
            let bases = Vector::concat(&[engine.random(count), sigma]);
            let mut low = engine.powers(bases, engine.committee.set.alpha as usize).await?;
            let sigma_powers = Vec::from_iter(low.iter_mut().map(|power| power.take(count)));
            self.blinds.add(vec![inverse, sigma_powers.into_iter().next_back().expect("α is not zero")]);
            self.low_powers.add(low);
            let bases = engine.random(count);
            self.high_powers.add(engine.powers(bases, engine.field.bits as usize).await?);
        }
        engine.verify().await
    }
}

/// None of these may be used until [`Engine::verify`] has passed.
impl Engine<'_, '_> {
    /// Uniform bits. Opening the square of a random `a` leaves its sign secret (Damgård et al., 2006).
    pub async fn bits(&mut self, count: usize) -> Result<Vector> {
        let (field, mut bits) = (self.field, Vector::default());
        while let missing @ 1.. = count - bits.len() {
            let mut a = self.random(missing);
            let squares = self.multiply(&a, &a).await?;
            let mut squares = self.open(&squares).await?;
            if squares.contains(&0) {
                let usable = Vec::from_iter((0..missing).filter(|&i| squares[i] != 0));
                (a, squares) = (a.gather(&usable), squares.gather(&usable));
            }
            let scales = vartime_inverse_roots(field, self.committee.set.generator, &squares);
            let signs = field.products(&a, &scales.ok_or_else(|| cheated("a square has no root"))?);
            let half = field.q.div_ceil(2);
            bits.append(&Vector::from_iter(signs.iter().map(|&sign| field.mul(field.add(sign, 1), half))));
        }
        Ok(bits)
    }

    /// Up to `count` uniform elements, bit by bit. Those of `q` or more would bias what they hide.
    async fn masks(&mut self, count: usize) -> Result<Vec<Vector>> {
        let (field, largest) = (self.field, self.field.q - 1);
        let bits = self.bits(count * field.bits as usize).await?;
        let bits = Vec::from_iter(bits.chunks(count).map(Vector::from));

        // A mask is too large if it has a 1 where q - 1 has a 0, and no higher bit differs. That makes one of
        // these sums zero. Under a random factor, a sum that is not zero shows nothing else.
        let (ones, mut differing, mut sums) = (vec![1; count], Vector::zeros(count), Vector::default());
        for (place, bit) in bits.iter().enumerate().rev() {
            let with_complement = field.sums(&differing, &field.differences(&ones, bit));
            if largest >> place & 1 == 1 {
                differing = with_complement;
            } else {
                sums.append(&with_complement);
                differing = field.sums(&differing, bit);
            }
        }
        let factors = self.random(sums.len());
        let blinded = self.multiply(&sums, &factors).await?;
        let blinded = self.open(&blinded).await?;
        let usable = Vec::from_iter((0..count).filter(|&i| blinded.chunks(count).all(|sums| sums[i] != 0)));
        Ok(bits.iter().map(|bit| bit.gather(&usable)).collect())
    }

    /// Up to `count` uniform elements that are not zero, and their inverses (Bar-Ilan and Beaver, 1989).
    async fn inverse_pairs(&mut self, count: usize) -> Result<(Vector, Vector)> {
        let (sigma, tau) = (self.random(count), self.random(count));
        let products = self.multiply(&sigma, &tau).await?;
        let products = self.open(&products).await?;
        let usable = Vec::from_iter((0..count).filter(|&i| products[i] != 0));
        Ok((
            sigma.gather(&usable),
            self.field.products(&tau, &self.field.inverses(&products)).gather(&usable),
        ))
    }

    /// The powers 1 to `degree` of each base. Each round doubles how many there are.
    async fn powers(&mut self, bases: Vector, degree: usize) -> Result<Vec<Vector>> {
        let (count, mut powers) = (bases.len(), vec![bases]);
        while let more @ 1.. = powers.len().min(degree - powers.len()) {
            let highest = Vector::concat(&vec![&powers[powers.len() - 1]; more]);
            let products = self.multiply(&Vector::concat(&powers[..more]), &highest).await?;
            powers.extend((0..more).map(|i| Vector::from(&products[i * count..][..count])));
        }
        Ok(powers)
    }
}

/// `1/√v` for public squares. With `q - 1 = 2^s · o`, `v^((o-1)/2)` is right but for the root of `v^o`,
/// which is one of so few values that a table holds them all.
fn vartime_inverse_roots(field: Field, generator: u32, squares: &[u32]) -> Option<Vector> {
    let s = (field.q - 1).trailing_zeros();
    let o = (field.q - 1) >> s;
    let g = field.powers(&[generator], o)[0];
    let (g_squared, g_inverse) = (field.mul(g, g), field.inverses(&[g])[0]);
    let entries =
        successors(Some((1, 1)), |&(w, root)| Some((field.mul(w, g_squared), field.mul(root, g_inverse))));
    let table: HashMap<u32, u32> = entries.take(1 << (s - 1)).collect();

    let nearly = field.powers(squares, o / 2);
    let residues = field.products(&field.products(&nearly, &nearly), squares);
    let corrections = residues.iter().map(|w| table.get(w).copied()).collect::<Option<Vector>>()?;
    Some(field.products(&nearly, &corrections))
}
