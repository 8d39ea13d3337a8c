use keymoot::keys::Kind;

use super::{function, messages};
use crate::functions::hmac::COMPRESS;
use crate::functions::kmac::KECCAK;
use crate::{AesSize, Builder, Circuit, Function, Job, Task, Wire};

#[test]
fn circuits_are_as_small_as_the_docs_say() {
    let (aes128, aes256) = (AesSize::Aes128, AesSize::Aes256);
    let circuits = [aes128.cipher(), aes128.inverse_cipher(), aes256.cipher(), &KECCAK, &COMPRESS];
    let sizes = circuits.map(|circuit| (circuit.ands(), circuit.depth()));
    assert_eq!(sizes, [(5120, 50), (5120, 50), (7168, 70), (38_400, 24), (22_573, 1607)]);
    assert_eq!([aes128, aes256].map(|size| size.key_expansion().ands()), [1280, 1664]);
    assert!(circuits.iter().all(|circuit| circuit.slots() < 6000));
}

#[test]
fn the_ands_of_a_layer_are_independent_and_the_constants_stay() {
    for layer in [AesSize::Aes128.cipher(), &COMPRESS, &KECCAK].iter().flat_map(|circuit| circuit.layers()) {
        let mut written: Vec<_> = layer.ands.iter().map(|gate| gate.out).collect();
        written.sort_unstable();
        assert!(written.is_sorted_by(|a, b| a < b));
        assert!(
            layer
                .ands
                .iter()
                .flat_map(|gate| [gate.a, gate.b])
                .all(|read| written.binary_search(&read).is_err())
        );
        assert!(layer.xors.iter().chain(&layer.ands).all(|gate| gate.out > Circuit::ONE));
    }
}

#[test]
fn constants_are_folded_and_unused_gates_dropped() {
    let circuit = Builder::circuit(2, |c, x| {
        c.and(x[0], x[1]);
        let zero = c.xor(x[0], x[0]);
        vec![c.and(x[1], zero), c.and(Wire::ONE, x[1]), c.not(zero), c.and(x[0], x[0])]
    });
    assert!(circuit.layers().iter().all(|layer| layer.xors.is_empty() && layer.ands.is_empty()));
    assert_eq!(*circuit.evaluate([0, 1]), [0, 1, 1, 0]);
}

#[test]
fn the_limits_count_the_runs_that_a_program_makes() {
    let cmac = function(Kind::Aes, "128-cmac");
    let kmac = || Function::Kmac128(None);
    for (function, tag, core) in [
        (cmac, 16, AesSize::Aes128.cipher()),
        (Function::HmacSha256, 32, &COMPRESS),
        (kmac(), 31, &KECCAK),
        (kmac(), 32, &KECCAK),
    ] {
        for length in 0..200 {
            let job = Job::try_from((function.clone(), Task::Mac(messages(&[length], tag)))).unwrap();
            assert_eq!(job.program(&function).unwrap().ands(), function.calls(length, tag) * core.ands());
        }
        assert_eq!(function.setup().outputs().len(), 128 * function.elements());
    }
}
