//! Many secret powers of one base, for `G1`, `G2` and `G_T` alike.
//!
//! The exponent is cut into signed digits of `w` bits. Row `i` of the table holds
//! `base^(d · 2^(w·i))` for `d = 0 ..= 2^(w-1)`, so a power is one product for each digit and no
//! squarings. Every look-up reads its whole row: no branch or address depends on the exponent.

use std::cell::{Cell, OnceCell};

use ff::PrimeField;
use keymoot_kernels::{Words, look_up};
use subtle::Choice;
use zeroize::Zeroizing;

use super::Group;

/// A group whose elements can be kept in a table as plain words.
pub trait Tabulate: Group {
    type Entry: Words;

    /// The number of powers from which the smallest table beats [`Group::pow`].
    const USES_TO_PAY_OFF: usize;

    /// Past this many bits a digit, reading a row costs more than the products that it saves.
    const MAX_WINDOW: usize = 7;

    fn entries(elements: &[Self]) -> Vec<Self::Entry>;

    /// Multiplies by the entry or by its inverse, in constant time.
    fn mul_entry(&mut self, entry: &Self::Entry, inverted: Choice);
}

/// A base, with as large a table as its expected number of uses pays for.
pub struct Powers<G: Tabulate> {
    base: G,
    window: usize,
    /// Empty when a table would not pay off.
    table: Vec<G::Entry>,
}

impl<G: Tabulate> Powers<G> {
    pub fn new(base: G, uses: usize) -> Self {
        let window = (uses.max(1).ilog2() as usize).saturating_sub(2).clamp(3, G::MAX_WINDOW);
        let mut elements = Vec::new();
        if uses >= G::USES_TO_PAY_OFF {
            let mut row_base = base;
            for _ in 0..digit_count(window) {
                elements.extend(row(row_base, window));
                row_base = elements[elements.len() - 1].square();
            }
        }
        Self { base, window, table: G::entries(&elements) }
    }

    pub fn pow(&self, exponent: &G::Scalar) -> G {
        if self.table.is_empty() {
            return self.base.pow(exponent);
        }
        let mut power = G::identity();
        for (row, &digit) in self.table.chunks(row_len(self.window)).zip(&*digits(exponent, self.window)) {
            mul_by_digit(&mut power, row, digit);
        }
        power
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
    pub fn pow(&self, base: G, exponent: &G::Scalar) -> G {
        if self.uses.get() < 16 {
            self.uses.set(self.uses.get() + 1);
            return base.pow(exponent);
        }
        self.powers.get_or_init(|| Powers::new(base, usize::MAX)).pow(exponent)
    }
}

/// One constant-time power, from a single row and squarings.
pub(super) fn windowed_pow<G: Tabulate>(base: G, exponent: &G::Scalar) -> G {
    const WINDOW: usize = 5;
    let row = G::entries(&row(base, WINDOW));
    let mut power = G::identity();
    for &digit in digits(exponent, WINDOW).iter().rev() {
        power = (0..WINDOW).fold(power, |power, _| power.square());
        mul_by_digit(&mut power, &row, digit);
    }
    power
}

/// `base^0 ..= base^(2^(window-1))`.
fn row<G: Group>(base: G, window: usize) -> Vec<G> {
    let mut row = vec![G::identity(), base];
    for d in 2..row_len(window) {
        row.push(if d % 2 == 0 { row[d / 2].square() } else { row[d - 1] * base });
    }
    row
}

fn row_len(window: usize) -> usize {
    (1 << (window - 1)) + 1
}

/// Exponents are below `2^255`, which leaves a bit for the last carry.
fn digit_count(window: usize) -> usize {
    256usize.div_ceil(window)
}

/// Digits in `-2^(window-1) < d ≤ 2^(window-1)`, the lowest first.
fn digits(exponent: &impl PrimeField<Repr = [u8; 32]>, window: usize) -> Zeroizing<Vec<i32>> {
    let mut bytes = Zeroizing::new([0; 34]);
    bytes[..32].copy_from_slice(&exponent.to_repr());
    let mut carry = 0;
    let digit = |i: usize| {
        let (byte, bit) = (i * window / 8, i * window % 8);
        let bits = i32::from(u16::from_le_bytes([bytes[byte], bytes[byte + 1]])) >> bit;
        let value = (bits & ((1 << window) - 1)) + carry;
        carry = (value + (1 << (window - 1)) - 1) >> window;
        value - (carry << window)
    };
    Zeroizing::new((0..digit_count(window)).map(digit).collect())
}

fn mul_by_digit<G: Tabulate>(power: &mut G, row: &[G::Entry], digit: i32) {
    let sign = digit >> 31;
    let magnitude = (digit ^ sign) - sign;
    power.mul_entry(&look_up(row, magnitude as u32), Choice::from((sign & 1) as u8));
}
