//! The slots of several copies of one circuit.

use std::cell::Cell;

use keymoot_circuits::{Circuit, Gate, Layer, Slot};

use crate::block::Block;
use crate::shares::Shares;

/// On each lane, all copies of a slot lie together. Every list that goes in or out is in that order too.
pub struct Wires {
    slots: Shares,
    copies: usize,
}

impl Wires {
    /// `one` is the constant 1 on each lane.
    pub fn new(circuit: &Circuit, inputs: &Shares, one: &[Block]) -> Self {
        let copies = inputs.len() / circuit.inputs();
        let lane = |(inputs, &one): (&Vec<Block>, &Block)| {
            let mut lane = vec![Block::ZERO; circuit.slots() * copies];
            lane[usize::from(Circuit::ONE) * copies..][..copies].fill(one);
            lane[Circuit::FIRST_INPUT * copies..][..inputs.len()].copy_from_slice(inputs);
            lane
        };
        Self { slots: Shares { lanes: inputs.lanes.iter().zip(one).map(lane).collect() }, copies }
    }

    pub fn xor(&mut self, gates: &[Gate]) {
        for lane in &mut self.slots.lanes {
            let lane = Cell::from_mut(&mut lane[..]).as_slice_of_cells();
            let slot = |slot: Slot| &lane[usize::from(slot) * self.copies..][..self.copies];
            for gate in gates {
                for ((out, a), b) in slot(gate.out).iter().zip(slot(gate.a)).zip(slot(gate.b)) {
                    out.set(a.get() ^ b.get());
                }
            }
        }
    }

    pub fn read(&self, slots: impl ExactSizeIterator<Item = Slot> + Clone) -> Shares {
        self.slots.map(|lane| {
            let mut values = Vec::with_capacity(slots.len() * self.copies);
            for slot in slots.clone() {
                values.extend(lane[usize::from(slot) * self.copies..][..self.copies].iter().copied());
            }
            values
        })
    }

    /// Both inputs of each gate.
    pub fn operands(&self, gates: &[Gate]) -> [Shares; 2] {
        [self.read(gates.iter().map(|gate| gate.a)), self.read(gates.iter().map(|gate| gate.b))]
    }

    /// Sets the gates' outputs to the `values` from `first` on.
    pub fn write(&mut self, gates: &[Gate], values: &Shares, first: usize) {
        for (lane, values) in self.slots.lanes.iter_mut().zip(&values.lanes) {
            for (gate, values) in gates.iter().zip(values[first..].chunks(self.copies)) {
                lane[usize::from(gate.out) * self.copies..][..self.copies].copy_from_slice(values);
            }
        }
    }

    /// Goes through layers whose ANDs' `outputs` are known beforehand, and returns all their operands.
    pub fn trace(&mut self, layers: &[Layer], outputs: &Shares) -> [Shares; 2] {
        let mut all = [(); 2].map(|()| outputs.map(|lane| Vec::with_capacity(lane.len())));
        for layer in layers {
            self.xor(&layer.xors);
            let first = all[0].len();
            all.iter_mut().zip(self.operands(&layer.ands)).for_each(|(all, more)| all.append(&more));
            self.write(&layer.ands, outputs, first);
        }
        all
    }
}
