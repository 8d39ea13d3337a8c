//! Many secret powers of one base, for every group alike.
//!
//! The exponent is cut into odd, signed digits of `w` bits. Row `i` of the table holds
//! `base^(d · 2^(w·i))` for each odd `d` below `2^w`, so a power is one product for each digit and no
//! squarings. Every look-up reads its whole row: no branch or address depends on the exponent. Many
//! powers go through the table together, a row at a time, while that row is in the cache.

use std::cell::{Cell, OnceCell};
use std::iter;

use keymoot_kernels::{Words, look_up};
use zeroize::ZeroizeOnDrop;

use super::{Exponent, Group, Secret};

/// How many powers go through a table together.
const TOGETHER: usize = 256;

/// The factor that row `i` gives to power `j`.
pub(super) type Factors<'a, G> = &'a dyn Fn(usize, usize) -> <G as Tabulate>::Entry;

/// A group whose elements can be kept in a table as plain words.
pub trait Tabulate: Group {
    type Entry: Words;

    /// The number of powers from which the smallest table beats [`Group::pow`].
    const USES_TO_PAY_OFF: usize;

    /// Past this many bits a digit, reading a row costs more than the products that it saves.
    const MAX_WINDOW: usize = 7;

    fn entries(elements: &[Self]) -> Vec<Self::Entry>;

    fn invert_entry(entry: &Self::Entry) -> Self::Entry;

    fn mul_entry(&mut self, entry: &Self::Entry);

    /// `∏_i factors(i, j)` for each `j`. No factor is the product of those before it, or its inverse.
    fn products(rows: usize, count: usize, factors: Factors<Self>) -> Vec<Self> {
        one_by_one(rows, count, factors)
    }

    /// `g^exponent` for each, in constant time.
    fn generator_pow_all(exponents: &[Secret<Self::Scalar>]) -> Vec<Self> {
        Powers::new(Self::generator(), exponents.len()).pow_all(exponents)
    }
}

pub(super) fn one_by_one<G: Tabulate>(rows: usize, count: usize, factors: Factors<G>) -> Vec<G> {
    let mut products = vec![G::identity(); count];
    for i in 0..rows {
        products.iter_mut().enumerate().for_each(|(j, product)| product.mul_entry(&factors(i, j)));
    }
    products
}

/// A base other than the identity, with as large a table as its expected number of uses pays for.
pub struct Powers<G: Tabulate> {
    base: G,
    table: Option<Table<G>>,
}

struct Table<G: Tabulate> {
    recoding: Recoding<G::Scalar>,
    entries: Vec<G::Entry>,
}

impl<G: Tabulate> Powers<G> {
    pub fn new(base: G, uses: usize) -> Self {
        let tabulate = || {
            let recoding = Recoding::new((uses.ilog2() as usize).saturating_sub(2).clamp(3, G::MAX_WINDOW));
            let (mut elements, mut row_base) = (Vec::new(), base);
            for _ in 0..recoding.len {
                elements.extend(odd_powers(row_base, recoding.window));
                row_base = row_base * elements[elements.len() - 1];
            }
            Table { recoding, entries: G::entries(&elements) }
        };
        Self { base, table: (uses >= G::USES_TO_PAY_OFF).then(tabulate) }
    }

    pub fn pow_all(&self, exponents: &[Secret<G::Scalar>]) -> Vec<G> {
        let Some(Table { recoding, entries }) = &self.table else {
            return exponents.iter().map(|exponent| self.base.pow(exponent)).collect();
        };
        let (row_len, last) = (entries.len() / recoding.len, recoding.len - 1);
        let mut powers = Vec::with_capacity(exponents.len());
        for some in exponents.chunks(TOGETHER) {
            let digits = Vec::from_iter(some.iter().map(|exponent| recoding.digits(exponent)));
            let factors = |i: usize, j: usize| digits[j].choose::<G>(i, &entries[i * row_len..][..row_len]);
            // Below the last row, the exponents of a factor and of the product before it are too small to
            // wrap around the group's order. One is even and the other odd, so the two are not related.
            for (j, mut power) in G::products(last, some.len(), &factors).into_iter().enumerate() {
                power.mul_entry(&factors(last, j));
                powers.push(power);
            }
        }
        powers
    }
}

/// A long-lived base, whose table is built only once it has been used enough to pay for one.
pub struct Reused<G: Tabulate> {
    uses: Cell<usize>,
    powers: OnceCell<Powers<G>>,
}

impl<G: Tabulate> Default for Reused<G> {
    fn default() -> Self {
        Self { uses: Cell::new(0), powers: OnceCell::new() }
    }
}

impl<G: Tabulate> Reused<G> {
    /// `base` must be the same at every call.
    pub fn pow_all(&self, base: G, exponents: &[Secret<G::Scalar>]) -> Vec<G> {
        self.uses.set(self.uses.get().saturating_add(exponents.len()));
        if self.uses.get() <= 16 {
            return Powers::new(base, 0).pow_all(exponents);
        }
        self.powers.get_or_init(|| Powers::new(base, usize::MAX)).pow_all(exponents)
    }
}

/// One constant-time power, from a single row and squarings.
pub(super) fn windowed_pow<G: Tabulate>(base: G, exponent: &G::Scalar) -> G {
    let recoding = Recoding::new(5);
    let (row, digits) = (G::entries(&odd_powers(base, recoding.window)), recoding.digits(exponent));
    (0..recoding.len).rev().fold(G::identity(), |power, i| {
        let mut power = (0..recoding.window).fold(power, |power, _| power.square());
        power.mul_entry(&digits.choose::<G>(i, &row));
        power
    })
}

/// `base^1, base^3, .. base^(2^window - 1)`.
fn odd_powers<G: Group>(base: G, window: usize) -> Vec<G> {
    let square = base.square();
    iter::successors(Some(base), |power| Some(*power * square)).take(1 << (window - 1)).collect()
}

/// Writes exponents with no zero digit. Over `n` bits, `k = Σ (2·e_i - 1) · 2^i`, where the `e_i` are the
/// bits of `e = (k + 2^n - 1) / 2`.
struct Recoding<S> {
    window: usize,
    /// The number of digits.
    len: usize,
    /// `2^n - 1`.
    ones: S,
}

impl<S: Exponent> Recoding<S> {
    fn new(window: usize) -> Self {
        let len = (S::NUM_BITS as usize).div_ceil(window);
        Self { window, len, ones: S::from(1 << window).pow_vartime([len as u64]) - S::ONE }
    }

    fn digits(&self, k: &S) -> Digits {
        let mut digits = Digits { window: self.window, e: [0; 34] };
        digits.e[..32].copy_from_slice(&((self.ones + k) * S::TWO_INV).to_repr());
        digits
    }
}

#[derive(ZeroizeOnDrop)]
struct Digits {
    window: usize,
    e: [u8; 34],
}

impl Digits {
    /// The power that digit `i` calls for, from a row of [`odd_powers`].
    fn choose<G: Tabulate>(&self, i: usize, row: &[G::Entry]) -> G::Entry {
        let (byte, bit) = (i * self.window / 8, i * self.window % 8);
        let bits = u32::from(u16::from_le_bytes([self.e[byte], self.e[byte + 1]])) >> bit;
        let is_positive = bits >> (self.window - 1) & 1;
        let entry = look_up(row, (bits ^ is_positive.wrapping_sub(1)) & (row.len() as u32 - 1));
        look_up(&[G::invert_entry(&entry), entry], is_positive)
    }
}
