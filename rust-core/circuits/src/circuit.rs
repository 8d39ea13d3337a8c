//! Boolean circuits, laid out for evaluation a layer of ANDs at a time.

use zeroize::Zeroizing;

/// A place for one wire's value. A place is used again once its wire has been read for the last time,
/// so that thousands of places serve a circuit of hundreds of thousands of gates.
pub type Slot = u16;

/// `out` is never `a` or `b`.
#[derive(Debug, Clone, Copy)]
pub struct Gate {
    pub a: Slot,
    pub b: Slot,
    pub out: Slot,
}

/// First the XORs, one after another, and then the ANDs.
#[derive(Debug, Default)]
pub struct Layer {
    /// A NOT is an XOR with [`Circuit::ONE`].
    pub xors: Vec<Gate>,
    /// None writes a slot that another of them reads, so they can share a round. The last layer has none.
    pub ands: Vec<Gate>,
}

/// To evaluate one, fill the two constants and the inputs, go through the layers, and read the outputs.
#[derive(Debug)]
pub struct Circuit {
    pub(crate) inputs: usize,
    pub(crate) slots: usize,
    pub(crate) layers: Vec<Layer>,
    pub(crate) outputs: Vec<Slot>,
}

impl Circuit {
    /// Holds 0 throughout.
    pub const ZERO: Slot = 0;
    /// Holds 1 throughout.
    pub const ONE: Slot = 1;
    /// Input `i` starts in slot `FIRST_INPUT + i`.
    pub const FIRST_INPUT: usize = 2;

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    pub fn outputs(&self) -> &[Slot] {
        &self.outputs
    }

    pub fn ands(&self) -> usize {
        self.layers.iter().map(|layer| layer.ands.len()).sum()
    }

    /// The most ANDs on any path from an input to an output.
    pub fn depth(&self) -> usize {
        self.layers.len() - 1
    }

    /// In the clear, in constant time. Each bit is a byte that is 0 or 1.
    pub fn evaluate(&self, inputs: impl IntoIterator<Item = u8>) -> Zeroizing<Vec<u8>> {
        let mut slots = Zeroizing::new(Vec::with_capacity(self.slots));
        slots.extend([0, 1].into_iter().chain(inputs));
        assert_eq!(slots.len(), Self::FIRST_INPUT + self.inputs);
        slots.resize(self.slots, 0);
        for layer in &self.layers {
            for &Gate { a, b, out } in &layer.xors {
                slots[usize::from(out)] = slots[usize::from(a)] ^ slots[usize::from(b)];
            }
            for &Gate { a, b, out } in &layer.ands {
                slots[usize::from(out)] = slots[usize::from(a)] & slots[usize::from(b)];
            }
        }
        Zeroizing::new(self.outputs.iter().map(|&slot| slots[usize::from(slot)]).collect())
    }
}
