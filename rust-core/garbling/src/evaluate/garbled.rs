//! Authenticated garbling (Wang, Ranellucci and Katz, CCS 2017). The first member evaluates, and the others
//! garble.
//!
//! A wire's value is `λ ⊕ Λ`. The mask `⟨λ⟩` is shared. The evaluator learns `Λ`, and from each garbler the
//! label `L ⊕ Λ·Δ`. That is a MAC on `Λ` under the key `L`, so labels are kept as shares of which only the
//! evaluator's is not zero. Then shared bits go in and come out by XOR, without the paper's messages.

use std::ops::Range;

use bytemuck::cast_slice;
use keymoot::Result;
use keymoot::random::Rng;
use keymoot_circuits::{Circuit, Layer};
use keymoot_joint::Peers;

use super::wires::Wires;
use crate::block::{Block, xor_into};
use crate::engine::Engine;
use crate::party::{Check, Party};
use crate::shares::Shares;
use crate::symmetric::{TILE, Tweak, expand};

/// The masks of some AND gates, from inputs `a` and `b` to an output `g`.
struct Gates {
    a: Shares,
    b: Shares,
    /// `λ_a·λ_b ⊕ λ_g`.
    base: Shares,
    one: Vec<Block>,
    tweak: Tweak,
}

impl Gates {
    /// One lane of `⟨Λ_g⟩`, for the row where `Λ_a = u` and `Λ_b = v`.
    fn row(&self, lane: usize, gate: usize, [u, v]: [u8; 2]) -> Block {
        let (a, b) = (self.a.lanes[lane][gate], self.b.lanes[lane][gate]);
        self.base.lanes[lane][gate] ^ (b ^ self.one[lane].times(v)).times(u) ^ a.times(v)
    }
}

impl Engine {
    pub(super) async fn garbled(
        &mut self,
        circuit: &Circuit,
        mut inputs: Shares,
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Shares> {
        let copies = inputs.len() / circuit.inputs();
        // An input's Λ is a random bit of the evaluator's, and its mask is whatever that leaves.
        let random = self.random(inputs.len(), peers, rng).await?;
        let labels = Shares { lanes: random.lanes[self.party.label_lanes()].to_vec() };
        self.party.add_labels(&mut inputs, &labels);
        let mut masks = Wires::new(circuit, &inputs, &self.party.one());
        let mut labels = Wires::new(circuit, &labels, &vec![Block::ZERO; labels.lanes.len()]);

        // The evaluator holds m(m - 1) blocks for each row of a stretch.
        let (mut layers, most) = (circuit.layers(), self.batch() / self.party.others.len() / copies);
        while !layers.is_empty() {
            let mut ands = 0;
            let is_beyond = |layer: &Layer| {
                ands += layer.ands.len();
                ands > most
            };
            let stretch;
            (stretch, layers) =
                layers.split_at(layers.iter().position(is_beyond).unwrap_or(layers.len()).max(1));
            let gates = self.mask(stretch, copies, &mut masks, peers, rng).await?;
            match self.party.position {
                0 => self.party.ungarble(stretch, &gates, &mut labels, peers).await?,
                _ => self.party.garble(stretch, &gates, &mut labels, peers, rng).await?,
            }
        }

        let mut outputs = masks.read(circuit.outputs().iter().copied());
        self.party.add_labels(&mut outputs, &labels.read(circuit.outputs().iter().copied()));
        Ok(outputs)
    }

    /// Each AND's output gets a fresh mask, so the products of all their input masks share one round.
    async fn mask(
        &mut self,
        layers: &[Layer],
        copies: usize,
        masks: &mut Wires,
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Gates> {
        let count = copies * layers.iter().map(|layer| layer.ands.len()).sum::<usize>();
        let g = self.random(count, peers, rng).await?;
        let [a, b] = masks.trace(layers, &g);
        let mut base = self.and([&a, &b], Check::Now, peers, rng).await?;
        base ^= &g;
        let tweak = self.party.hash.reserve(count * 8 * peers.members().len());
        Ok(Gates { a, b, base, one: self.party.one(), tweak })
    }
}

impl Party {
    /// The lanes of the evaluator's share.
    fn label_lanes(&self) -> Range<usize> {
        let peers = self.others.len();
        if self.position == 0 { 0..peers } else { peers..peers + 1 }
    }

    fn add_labels(&self, shares: &mut Shares, labels: &Shares) {
        for (lane, labels) in shares.lanes[self.label_lanes()].iter_mut().zip(&labels.lanes) {
            xor_into(lane, labels);
        }
    }

    /// A row holds this garbler's MAC on its share of `Λ_g` for each peer, and then its part of the label.
    async fn garble(
        &mut self,
        layers: &[Layer],
        gates: &Gates,
        labels: &mut Wires,
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<()> {
        let (count, others) = (gates.a.len(), self.others.len());
        let mut g = Shares { lanes: vec![expand(Block::random(rng), count)] };
        g.lanes[0].iter_mut().for_each(|label| *label = label.with_bit(0));
        let [a, b] = labels.trace(layers, &g);

        let mut tables = Vec::with_capacity(count * 4 * (others + 1));
        let step = TILE / (4 * (others + 1));
        for tile in (0..count).step_by(step).map(|at| at..count.min(at + step)) {
            let both = |gate| [a.lanes[0][gate], b.lanes[0][gate]].map(|zero| [zero, zero ^ self.delta]);
            let mut permuted: Vec<_> = tile.clone().map(both).collect();
            self.hash.pi.apply(permuted.as_flattened_mut().as_flattened_mut());
            let mut rows = Vec::with_capacity(4 * tile.len());
            for (gate, [a, b]) in tile.clone().zip(permuted) {
                rows.extend([0, 1, 2, 3].map(|row| (4 * gate + row, [a[row >> 1], b[row & 1]])));
            }
            let at = tables.len();
            self.pads(gates.tweak.between(self.position, 0), &rows, &mut tables);
            for (blocks, &(row, _)) in tables[at..].chunks_mut(others + 1).zip(&rows) {
                let (gate, uv) = (row / 4, [(row >> 1 & 1) as u8, (row & 1) as u8]);
                let mut label = g.lanes[0][gate] ^ self.delta.times(gates.row(0, gate, uv).bit());
                for (peer, block) in blocks[..others].iter_mut().enumerate() {
                    *block ^= gates.row(peer, gate, uv);
                    label ^= gates.row(others + peer, gate, uv);
                }
                blocks[others] ^= label;
            }
        }
        peers.send(self.others[0], cast_slice(&tables)).await
    }

    /// Which row is read, and so whether a false one is found, depends only on masked values.
    async fn ungarble(
        &mut self,
        layers: &[Layer],
        gates: &Gates,
        labels: &mut Wires,
        peers: &mut Peers<'_>,
    ) -> Result<()> {
        let others = self.others.len();
        let mut tables = Vec::new();
        for &garbler in &self.others {
            tables.push(peers.receive_exact(garbler, gates.a.len() * 64 * (others + 1)).await?);
        }

        let (mut first, mut rows, mut pads) = (0, Vec::new(), Vec::new());
        for layer in layers {
            labels.xor(&layer.xors);
            let [a, b] = labels.operands(&layer.ands);
            let (width, uv) = (a.len(), |i: usize| [a.lanes[0][i].bit(), b.lanes[0][i].bit()]);
            let own = |lane| (0..width).map(|i| gates.row(lane, first + i, uv(i))).collect();
            let mut g = Shares { lanes: (0..others).map(own).collect() };
            let mut values: Vec<u8> = g.lanes[0].iter().map(|mac| mac.bit()).collect();

            for (garbler, table) in tables.iter().enumerate() {
                let mut permuted: Vec<_> =
                    (0..width).map(|i| [a.lanes[garbler][i], b.lanes[garbler][i]]).collect();
                self.hash.pi.apply(permuted.as_flattened_mut());
                let row = |i| 4 * (first + i) + usize::from(2 * uv(i)[0] + uv(i)[1]);
                rows.clear();
                rows.extend((0..width).map(row).zip(permuted));
                pads.clear();
                self.pads(gates.tweak.between(garbler + 1, 0), &rows, &mut pads);
                for (i, (blocks, (row, _))) in pads.chunks_mut(others + 1).zip(&rows).enumerate() {
                    xor_into(blocks, &cast_slice(table)[row * (others + 1)..]);
                    let mac = blocks[0];
                    if mac != gates.row(others + garbler, first + i, uv(i)) ^ self.delta.times(mac.bit()) {
                        return Err(self.blame(garbler, "sent a false garbled row"));
                    }
                    values[i] ^= mac.bit();
                    // After the evaluator's MAC come the other garblers', and last the garbler's own part.
                    let lanes = (0..others).filter(|&lane| lane != garbler).chain([garbler]);
                    lanes.zip(&blocks[1..]).for_each(|(lane, &block)| g.lanes[lane][i] ^= block);
                }
            }

            // A label may be false, but the value has been checked.
            for lane in &mut g.lanes {
                lane.iter_mut().zip(&values).for_each(|(label, &value)| *label = label.with_bit(value));
            }
            labels.write(&layer.ands, &g, 0);
            first += width;
        }
        Ok(())
    }

    /// Appends `H(a) ⊕ H(b)` for each block of each row, given its number and `π` of its two labels.
    fn pads(&self, tweak: Tweak, rows: &[(usize, [Block; 2])], pads: &mut Vec<Block>) {
        let members = self.others.len() + 1;
        let mut sides = Vec::with_capacity(rows.len() * members);
        for &(row, [a, b]) in rows {
            let tweaks = (0..members).map(|block| tweak.plus(2 * (row * members + block)));
            sides.extend(tweaks.map(|tweak| [a ^ tweak.block(), b ^ tweak.plus(1).block()]));
        }
        self.hash.pi.apply(sides.as_flattened_mut());
        for (sides, &(_, [a, b])) in sides.chunks(members).zip(rows) {
            pads.extend(sides.iter().map(|side| side[0] ^ a ^ side[1] ^ b));
        }
    }
}
