//! Writing a circuit as ordinary code.

use std::array;

use crate::circuit::{Circuit, Gate, Layer, Slot};
use crate::wire::Wire;

/// Records gates, leaving out those whose value is known without them.
pub struct Builder {
    inputs: usize,
    /// One for each wire, the constants and the inputs first.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
struct Node {
    is_and: bool,
    operands: [Wire; 2],
    /// How many layers of ANDs come before its value is known.
    depth: u32,
}

impl Builder {
    /// The circuit that takes `inputs` bits to what `body` returns.
    pub fn circuit(inputs: usize, body: impl FnOnce(&mut Self, &[Wire]) -> Vec<Wire>) -> Circuit {
        let source = Node { is_and: false, operands: [Wire::ZERO; 2], depth: 0 };
        let mut builder = Self { inputs, nodes: vec![source; Circuit::FIRST_INPUT + inputs] };
        let outputs = body(&mut builder, &Wire::range(Circuit::FIRST_INPUT, inputs));
        builder.lay_out(&outputs)
    }

    pub fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        a.known_xor(b).unwrap_or_else(|| self.gate(false, a, b))
    }

    pub fn and(&mut self, a: Wire, b: Wire) -> Wire {
        match (a, b) {
            (Wire::ZERO, _) | (_, Wire::ZERO) => Wire::ZERO,
            (Wire::ONE, other) | (other, Wire::ONE) => other,
            _ if a == b => a,
            _ => self.gate(true, a, b),
        }
    }

    pub fn not(&mut self, a: Wire) -> Wire {
        self.xor(a, Wire::ONE)
    }

    /// The XOR of them all.
    pub fn sum(&mut self, wires: &[Wire]) -> Wire {
        wires.iter().fold(Wire::ZERO, |sum, &wire| self.xor(sum, wire))
    }

    pub fn xor_each<const N: usize>(&mut self, a: [Wire; N], b: [Wire; N]) -> [Wire; N] {
        array::from_fn(|i| self.xor(a[i], b[i]))
    }

    pub fn and_each<const N: usize>(&mut self, a: [Wire; N], b: [Wire; N]) -> [Wire; N] {
        array::from_fn(|i| self.and(a[i], b[i]))
    }

    /// The linear map that takes input bit `i` alone to the bits of `image(i)`.
    pub fn linear<const N: usize>(&mut self, bits: &[Wire], image: impl Fn(usize) -> u8) -> [Wire; N] {
        let mut sums = [Wire::ZERO; N];
        for (i, &bit) in bits.iter().enumerate() {
            let image = image(i);
            for (_, sum) in sums.iter_mut().enumerate().filter(|(j, _)| image >> j & 1 == 1) {
                *sum = self.xor(*sum, bit);
            }
        }
        sums
    }

    fn gate(&mut self, is_and: bool, a: Wire, b: Wire) -> Wire {
        let depth = self.nodes[a.index()].depth.max(self.nodes[b.index()].depth) + u32::from(is_and);
        self.nodes.push(Node { is_and, operands: [a, b], depth });
        Wire::at(self.nodes.len() - 1)
    }

    /// Drops the gates that no output needs, puts each of the rest in its earliest layer, and gives out slots.
    fn lay_out(self, outputs: &[Wire]) -> Circuit {
        let first_gate = Circuit::FIRST_INPUT + self.inputs;
        // The constants and the outputs have a reader that never comes, so they keep their slots.
        let mut readers = vec![0u32; self.nodes.len()];
        [Wire::ZERO, Wire::ONE].iter().chain(outputs).for_each(|wire| readers[wire.index()] += 1);
        for index in (first_gate..self.nodes.len()).rev() {
            if readers[index] > 0 {
                self.nodes[index].operands.iter().for_each(|wire| readers[wire.index()] += 1);
            }
        }

        let depth = outputs.iter().map(|wire| self.nodes[wire.index()].depth).max().unwrap_or(0);
        let mut schedule = vec![[Vec::new(), Vec::new()]; depth as usize + 1];
        for index in (first_gate..self.nodes.len()).filter(|&index| readers[index] > 0) {
            let Node { is_and, depth, .. } = self.nodes[index];
            schedule[depth as usize - usize::from(is_and)][usize::from(is_and)].push(index);
        }

        let mut slots = Slots::new(first_gate, readers);
        let layer = |[xors, ands]: &[Vec<usize>; 2]| {
            let mut layer = Layer::default();
            for &index in xors {
                layer.xors.push(slots.place(index, self.nodes[index].operands));
                slots.release(self.nodes[index].operands);
            }
            layer.ands.extend(ands.iter().map(|&index| slots.place(index, self.nodes[index].operands)));
            ands.iter().for_each(|&index| slots.release(self.nodes[index].operands));
            layer
        };
        let layers = schedule.iter().map(layer).collect();
        let outputs = outputs.iter().map(|wire| slots.of[wire.index()]).collect();
        Circuit { inputs: self.inputs, slots: slots.count, layers, outputs }
    }
}

struct Slots {
    /// By wire.
    of: Vec<Slot>,
    /// By wire: how many gates have yet to read it.
    readers: Vec<u32>,
    free: Vec<Slot>,
    count: usize,
}

impl Slots {
    fn new(sources: usize, readers: Vec<u32>) -> Self {
        let mut slots = Self { of: vec![0; readers.len()], readers, free: Vec::new(), count: 0 };
        (0..sources).for_each(|index| slots.of[index] = slots.take());
        slots
    }

    fn take(&mut self) -> Slot {
        self.free.pop().unwrap_or_else(|| {
            self.count += 1;
            Slot::try_from(self.count - 1).expect("no circuit has 65,536 wires in use at once")
        })
    }

    fn place(&mut self, index: usize, [a, b]: [Wire; 2]) -> Gate {
        self.of[index] = self.take();
        Gate { a: self.of[a.index()], b: self.of[b.index()], out: self.of[index] }
    }

    fn release(&mut self, operands: [Wire; 2]) {
        for wire in operands {
            self.readers[wire.index()] -= 1;
            if self.readers[wire.index()] == 0 {
                self.free.push(self.of[wire.index()]);
            }
        }
    }
}
