mod client;
mod functions;
mod layout;

use keymoot::keys::Kind;
use keymoot::random::Rng;
use rand_core::Rng as _;

use crate::{Function, Job, Messages, Task};

fn function(kind: Kind, parameters: &str) -> Function {
    Function::new(kind, Some(parameters)).unwrap()
}

fn messages(lengths: &[usize], tag: usize) -> Messages {
    Messages { lengths: lengths.iter().map(|&length| length as u32).collect(), tag: tag as u32 }
}

fn random(length: usize, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rng.fill_bytes(&mut bytes);
    bytes
}

/// What the servers would compute, in the clear.
fn compute(function: &Function, key: &[u8], task: Task, input: &[u8]) -> Vec<u8> {
    let state: Vec<u8> = function.expand(key).unwrap().iter().flat_map(|e| e.0.to_le_bytes()).collect();
    let job = Job::try_from((function.clone(), task)).unwrap();
    let output = job.program(function).unwrap().evaluate(&state, input).to_vec();
    assert_eq!(output.len(), job.output_bytes());
    output
}
