//! The high bits of small shared integers. This one gadget does the work of the paper's `BitDecomp`,
//! `BitAdd`, `BitNeg` and `BitLT`.
//!
//! `c = x + r mod q` is opened, for a uniform `r` whose bits are shared. Then `x` is `c - r`, or `c + q - r`
//! if the sum wrapped, and subtracting shared bits from public ones takes one product for each borrow.

use std::iter::zip;

use keymoot::Result;

use super::Engine;
use crate::vector::Vector;

/// Shared integers, opened under masks.
pub struct Masked {
    pub c: Vector,
    /// The masks, bit by bit.
    pub r: Vec<Vector>,
}

/// Asks about `x + offset`, for the integer `x` at `place`, which should be below `bound ≤ q - 2^(L-1)`.
/// If it is not, the answer is about some other integer that is congruent to it.
pub struct Probe {
    pub place: usize,
    pub bound: u32,
    pub offset: u32,
}

impl Masked {
    /// `⌊r / 2^shift⌋`.
    fn high_bits(engine: &Engine, r: &[Vector], shift: u32) -> Vector {
        let places = Vec::from_iter((0..engine.field.bits - shift).map(|bit| 1 << bit));
        engine.field.combine(&places, &r[shift as usize..])
    }

    /// One round.
    pub async fn open(engine: &mut Engine<'_, '_>, x: &[u32], r: Vec<Vector>) -> Result<Self> {
        let c = engine.field.sums(x, &Self::high_bits(engine, &r, 0));
        Ok(Self { c: engine.open(&c).await?, r })
    }

    /// For each of the rising `shifts`, `⌊(x + offset) / 2^shift⌋` for each probe. The last shift is the
    /// number of rounds.
    pub async fn floors<const S: usize>(
        &self,
        engine: &mut Engine<'_, '_>,
        probes: &[Probe],
        shifts: [u32; S],
    ) -> Result<[Vector; S]> {
        let field = engine.field;
        // A sum that is not below the bound has not wrapped. Any other is worked out both ways.
        let unsure = Vec::from_iter((0..probes.len()).filter(|&i| self.c[probes[i].place] < probes[i].bound));
        let lanes =
            probes.iter().map(|probe| (probe, 0)).chain(unsure.iter().map(|&i| (&probes[i], field.q)));
        let (places, c): (Vec<_>, Vec<_>) =
            lanes.map(|(probe, wrap)| (probe.place, self.c[probe.place] + probe.offset + wrap)).unzip();

        let (mut borrows, mut floors) = (Vector::zeros(c.len()), Vec::new());
        for bit in 0..shifts[S - 1] {
            let r = self.r[bit as usize].gather(&places);
            let both = if bit == 0 { Vector::zeros(c.len()) } else { engine.multiply(&borrows, &r).await? };
            let either = field.differences(&field.sums(&borrows, &r), &both);
            let pick = |(c, (&both, &either)): (&u32, _)| if c >> bit & 1 == 1 { both } else { either };
            borrows = zip(&c, zip(&*both, &*either)).map(pick).collect();
            if shifts.contains(&(bit + 1)) {
                let subtracted =
                    field.sums(&Self::high_bits(engine, &self.r, bit + 1).gather(&places), &borrows);
                floors
                    .push(field.differences(&Vec::from_iter(c.iter().map(|c| c >> (bit + 1))), &subtracted));
            }
        }

        // Under so small a sum, the mask is small if it did not wrap, and has its top bit set if it did.
        let wrapped = self.r[field.bits as usize - 1].gather(&places[probes.len()..]);
        let gap =
            |floors: &mut Vector| field.differences(&floors.take(unsure.len()), &floors.gather(&unsure));
        let gaps = Vector::concat(&Vec::from_iter(floors.iter_mut().map(gap)));
        let mut corrections = engine.multiply(&gaps, &Vector::concat(&[&wrapped; S])).await?;
        for floors in floors.iter_mut().rev() {
            zip(&unsure, &*corrections.take(unsure.len()))
                .for_each(|(&i, &by)| floors[i] = field.add(floors[i], by));
        }
        Ok(floors.try_into().unwrap_or_else(|_| unreachable!("each shift was reached")))
    }
}
