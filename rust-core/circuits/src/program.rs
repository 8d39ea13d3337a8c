//! What a request computes: a few fixed circuits, chained and side by side.
//!
//! The circuits are built once in a process's life. A program only says which bits go into each run.

use std::sync::LazyLock;

use zeroize::Zeroizing;

use crate::builder::Builder;
use crate::circuit::Circuit;
use crate::wire::{Wire, bits};

/// Steps over a tape of bits. The tape starts as 0, 1, the key's bits and the client's, and each step
/// appends its results. A [`Wire`] is a place on the tape.
#[derive(Debug)]
pub struct Program {
    key_bits: usize,
    input_bits: usize,
    tape: usize,
    steps: Vec<Step>,
    outputs: Vec<Wire>,
}

#[derive(Debug)]
pub enum Step {
    /// Appends the XOR of each pair.
    Xor(Vec<[Wire; 2]>),
    /// Runs one instance for each `circuit.inputs()` of `inputs`. They are independent, so they can share
    /// their rounds. Appends all outputs of the first instance, then of the second, and so on.
    Run { circuit: &'static Circuit, inputs: Vec<Wire> },
}

static AND: LazyLock<Circuit> = LazyLock::new(|| conjunction(2));
static AND_128: LazyLock<Circuit> = LazyLock::new(|| conjunction(128));

impl Program {
    /// Of the stored state; for a setup program, of the key itself.
    pub fn key_bits(&self) -> usize {
        self.key_bits
    }

    pub fn input_bits(&self) -> usize {
        self.input_bits
    }

    /// The tape's length after the last step.
    pub fn tape(&self) -> usize {
        self.tape
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// A whole number of bytes. Some may be constants.
    pub fn outputs(&self) -> &[Wire] {
        &self.outputs
    }

    pub fn ands(&self) -> usize {
        self.steps.iter().map(Step::ands).sum()
    }

    /// In the clear, in constant time: for an importer, who has the key, and for tests.
    pub fn evaluate(&self, key: &[u8], input: &[u8]) -> Zeroizing<Vec<u8>> {
        assert_eq!((8 * key.len(), 8 * input.len()), (self.key_bits, self.input_bits));
        let mut tape = Zeroizing::new(Vec::with_capacity(self.tape));
        tape.extend([0, 1].into_iter().chain(bits(key)).chain(bits(input)));
        for step in &self.steps {
            match step {
                Step::Xor(pairs) => {
                    for [a, b] in pairs {
                        let sum = tape[a.index()] ^ tape[b.index()];
                        tape.push(sum);
                    }
                }
                Step::Run { circuit, inputs } => {
                    for instance in inputs.chunks(circuit.inputs()) {
                        let outputs = circuit.evaluate(instance.iter().map(|wire| tape[wire.index()]));
                        tape.extend_from_slice(&outputs);
                    }
                }
            }
        }
        let byte = |wires: &[Wire]| wires.iter().rev().fold(0, |byte, wire| byte << 1 | tape[wire.index()]);
        Zeroizing::new(self.outputs.chunks(8).map(byte).collect())
    }

    /// The program that takes a key and an input of so many bytes to what `body` returns.
    pub fn new(
        key: usize,
        input: usize,
        body: impl FnOnce(&mut Self, &[Wire], &[Wire]) -> Vec<Wire>,
    ) -> Self {
        let (key_bits, input_bits) = (8 * key, 8 * input);
        let mut program = Self { key_bits, input_bits, tape: 2, steps: Vec::new(), outputs: Vec::new() };
        let (key, input) = (program.append(key_bits), program.append(input_bits));
        program.outputs = body(&mut program, &key, &input);
        program
    }

    /// Adds a [`Step::Run`], and returns its outputs.
    pub fn run(&mut self, circuit: &'static Circuit, inputs: Vec<Wire>) -> Vec<Wire> {
        assert!(inputs.len().is_multiple_of(circuit.inputs()));
        let outputs = self.append(inputs.len() / circuit.inputs() * circuit.outputs().len());
        self.steps.push(Step::Run { circuit, inputs });
        outputs
    }

    /// `a`, with `b` XORed into its start.
    pub(crate) fn xor(&mut self, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
        let (mut sums, mut pairs) = (a.to_vec(), Vec::new());
        for (sum, &b) in sums.iter_mut().zip(b) {
            *sum = sum.known_xor(b).unwrap_or_else(|| {
                pairs.push([*sum, b]);
                Wire::at(self.tape + pairs.len() - 1)
            });
        }
        self.tape += pairs.len();
        self.steps.push(Step::Xor(pairs));
        sums
    }

    /// Takes each message, a `block` of bits at a time, through `circuit`, from the state `start`, and
    /// returns the last states. `feed` makes the circuit's inputs from a state and a block. The messages
    /// go side by side, so they take as many rounds as the longest does.
    pub(crate) fn chain(
        &mut self,
        circuit: &'static Circuit,
        start: &[Wire],
        messages: &[Vec<Wire>],
        block: usize,
        feed: impl Fn(&mut Self, &[Wire], &[Wire]) -> Vec<Wire>,
    ) -> Vec<Vec<Wire>> {
        let mut states = vec![start.to_vec(); messages.len()];
        for at in (0..messages.iter().map(Vec::len).max().unwrap_or(0)).step_by(block) {
            let going = || (0..messages.len()).filter(|&i| at < messages[i].len());
            let inputs = going().flat_map(|i| feed(self, &states[i], &messages[i][at..at + block])).collect();
            for (i, state) in going().zip(self.run(circuit, inputs).chunks(start.len())) {
                states[i] = state.to_vec();
            }
        }
        states
    }

    /// One bit for each `width` bits of `a` and `b`: whether they are the same.
    pub(crate) fn equal(&mut self, a: &[Wire], b: &[Wire], mut width: usize) -> Vec<Wire> {
        let differences = self.xor(a, b);
        let mut same = self.xor(&differences, &vec![Wire::ONE; a.len()]);
        while width > 1 {
            let circuit: &Circuit = if width >= 128 { &AND_128 } else { &AND };
            let padded = width.next_multiple_of(circuit.inputs());
            let pad = |group: &[Wire]| [group, &vec![Wire::ONE; padded - width]].concat();
            same = self.run(circuit, same.chunks(width).flat_map(pad).collect());
            width = padded / circuit.inputs();
        }
        same
    }

    fn append(&mut self, count: usize) -> Vec<Wire> {
        self.tape += count;
        Wire::range(self.tape - count, count)
    }
}

impl Step {
    pub fn ands(&self) -> usize {
        match self {
            Self::Xor(_) => 0,
            Self::Run { circuit, inputs } => inputs.len() / circuit.inputs() * circuit.ands(),
        }
    }
}

/// The AND of a power of two of bits, as a balanced tree.
fn conjunction(inputs: usize) -> Circuit {
    Builder::circuit(inputs, |c, bits| {
        let mut level = bits.to_vec();
        while level.len() > 1 {
            level = level.chunks(2).map(|pair| c.and(pair[0], pair[1])).collect();
        }
        level
    })
}
