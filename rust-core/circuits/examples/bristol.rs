//! Prints the AES-128 circuit for a benchmark of other MPC software: a line of input bits, a line of the
//! output bits that they give, and the gates in Bristol format. The inputs are the round keys and a block.

use keymoot_circuits::{AesMode, AesSize, Circuit, Function, Job, Step, Task};

fn main() -> keymoot::Result<()> {
    let function = Function::Aes(AesSize::Aes128, AesMode::Blocks);
    let program = Job::try_from((function.clone(), Task::EncryptBlocks(1)))?.program(&function)?;
    let [Step::Run { circuit, .. }] = program.steps() else { unreachable!("a block is one run") };

    let inputs: Vec<u8> = (0..circuit.inputs()).map(|i| (i.count_ones() % 2) as u8).collect();
    for bits in [&inputs, &*circuit.evaluate(inputs.iter().copied())] {
        println!("{}", String::from_iter(bits.iter().map(u8::to_string)));
    }

    // The format writes each wire once, has no constants, and wants the outputs last.
    let (zero, one) = (inputs.len(), inputs.len() + 1);
    let mut gates = vec![format!("2 1 0 0 {zero} XOR"), format!("1 1 {zero} {one} INV")];
    let mut gate = |a: usize, b: usize, name: &str| {
        let out = inputs.len() + gates.len();
        gates.push(format!("2 1 {a} {b} {out} {name}"));
        out
    };
    let mut wires = Vec::from_iter([zero, one].into_iter().chain(0..circuit.slots() - Circuit::FIRST_INPUT));
    for layer in circuit.layers() {
        for (list, name) in [(&layer.xors, "XOR"), (&layer.ands, "AND")] {
            for g in list {
                wires[usize::from(g.out)] = gate(wires[usize::from(g.a)], wires[usize::from(g.b)], name);
            }
        }
    }
    for &slot in circuit.outputs() {
        gate(wires[usize::from(slot)], zero, "XOR");
    }
    println!("{} {}", gates.len(), inputs.len() + gates.len());
    println!("{} 128 {}\n\n{}", inputs.len() - 128, circuit.outputs().len(), gates.join("\n"));
    Ok(())
}
