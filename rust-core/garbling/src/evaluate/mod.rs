//! Programs on shared bits. Each run of a circuit is garbled, or is evaluated a layer at a time.

mod garbled;
mod wires;

use keymoot::Result;
use keymoot::random::Rng;
use keymoot_circuits::{Circuit, Program, Step, Wire};
use keymoot_joint::Peers;

use self::wires::Wires;
use crate::block::Block;
use crate::engine::Engine;
use crate::party::Check;
use crate::shares::Shares;

/// Garbling this many ANDs costs a little more CPU time than one round, however many the members are.
const ANDS_IN_A_ROUND: usize = 256;
/// The most blocks that the slots of a circuit's copies may take: 16 MB.
const SLOT_SPACE: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    /// A few rounds however deep the circuit is, for `64·m` bytes an AND from each of `m - 1` garblers.
    Garbled,
    /// As in TinyOT (Nielsen, Nordholt, Orlandi and Burra, Crypto 2012): two bits an AND, a round a layer.
    Layered,
}

impl Method {
    /// Garbles unless the layers are so wide that the tables would cost more than the rounds they save.
    pub fn cheaper(circuit: &Circuit, copies: usize) -> Self {
        let is_narrow = circuit.ands() * copies < ANDS_IN_A_ROUND * circuit.depth();
        // Garbling has rounds of its own.
        if is_narrow && circuit.depth() > 8 { Self::Garbled } else { Self::Layered }
    }
}

impl Engine {
    /// Some openings may still be unchecked, so only [`crate::party::Party::reveal`] may open the outputs.
    pub async fn run(
        &mut self,
        program: &Program,
        [key, input]: [&Shares; 2],
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Shares> {
        let start = |one| {
            let mut lane = Vec::with_capacity(program.tape());
            lane.extend([Block::ZERO, one]);
            lane
        };
        let mut tape = Shares { lanes: self.party.one().into_iter().map(start).collect() };
        tape.append(&key.slice(0..program.key_bits()));
        tape.append(&input.slice(0..program.input_bits()));
        self.expected = program.ands();

        for step in program.steps() {
            match step {
                Step::Xor(pairs) => {
                    for lane in &mut tape.lanes {
                        pairs.iter().for_each(|[a, b]| lane.push(lane[a.index()] ^ lane[b.index()]));
                    }
                }
                Step::Run { circuit, inputs } => {
                    for group in inputs.chunks(self.copies_at_once(circuit) * circuit.inputs()) {
                        let copies = group.len() / circuit.inputs();
                        let method = Method::cheaper(circuit, copies);
                        let inputs = read(&tape, &by_column(group, circuit.inputs()));
                        let outputs = self.evaluate(circuit, inputs, method, peers, rng).await?;
                        tape.append(&outputs.map(|lane| by_column(lane, copies)));
                    }
                }
            }
        }
        Ok(read(&tape, program.outputs()))
    }

    /// All copies of the first input come first, and likewise of the outputs.
    pub async fn evaluate(
        &mut self,
        circuit: &Circuit,
        inputs: Shares,
        method: Method,
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Shares> {
        if method == Method::Garbled {
            return self.garbled(circuit, inputs, peers, rng).await;
        }
        let mut wires = Wires::new(circuit, &inputs, &self.party.one());
        for layer in circuit.layers() {
            wires.xor(&layer.xors);
            if !layer.ands.is_empty() {
                let products =
                    self.and(wires.operands(&layer.ands).each_ref(), Check::Later, peers, rng).await?;
                wires.write(&layer.ands, &products, 0);
            }
        }
        Ok(wires.read(circuit.outputs().iter().copied()))
    }

    /// As many as keep the slots and the widest layer in bounds.
    fn copies_at_once(&self, circuit: &Circuit) -> usize {
        let widest = circuit.layers().iter().map(|layer| layer.ands.len()).fold(1, usize::max);
        (SLOT_SPACE / (circuit.slots() * self.party.lanes())).min(self.batch() / widest).max(1)
    }
}

fn read(tape: &Shares, wires: &[Wire]) -> Shares {
    tape.map(|lane| wires.iter().map(|wire| lane[wire.index()]).collect())
}

/// Reads a table whose rows are `width` long a column at a time.
fn by_column<T: Copy>(table: &[T], width: usize) -> Vec<T> {
    (0..width).flat_map(|column| table[column..].iter().step_by(width).copied()).collect()
}
