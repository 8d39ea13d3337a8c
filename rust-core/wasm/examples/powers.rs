//! Secret powers, compiled as the product is, for the timing test in `bench`. `scripts/probe.mjs` builds it.
//!
//! A request is the line `<operation> 1` and then one exponent, in 32 bytes.

#[path = "../../field/examples/probe/host.rs"]
mod host;

use std::hint::black_box;
use std::sync::LazyLock;

use host::main;
use keymoot::algebra::{G1, G2, Group, Gt, Powers, Ristretto, Scalar, Secret, Tabulate};
use keymoot::codec::decode;
use keymoot_field as _;

/// Raises the generator of `$group` with the table for so many uses, which is built at the first call.
macro_rules! by_table {
    ($group:ty, $uses:expr, $exponent:expr) => {
        by_table!($group, $uses, $exponent, 1)
    };
    ($group:ty, $uses:expr, $exponent:expr, $copies:expr) => {{
        static TABLE: LazyLock<Powers<$group>> = LazyLock::new(|| Powers::new(<$group>::generator(), $uses));
        let exponents = Vec::from_iter((0..$copies).map(|_| decode("", $exponent).expect("an exponent")));
        black_box(TABLE.pow_all(&exponents))[0]
    }};
}

fn respond(request: &[u8]) -> Vec<u8> {
    let (header, exponent) = request.split_at(request.len() - 32);
    match str::from_utf8(header).expect("a header in UTF-8").trim_end_matches(" 1\n") {
        "g1_table" => _ = by_table!(G1, usize::MAX, exponent),
        "g1_small_table" => _ = by_table!(G1, G1::USES_TO_PAY_OFF, exponent),
        "g1_affine_table" => _ = by_table!(G1, usize::MAX, exponent, 48),
        "g2_table" => _ = by_table!(G2, usize::MAX, exponent),
        "gt_table" => _ = by_table!(Gt, usize::MAX, exponent),
        "ristretto_table" => _ = by_table!(Ristretto, usize::MAX, exponent),
        "gt_pow" => {
            static BASE: LazyLock<Gt> = LazyLock::new(Gt::generator);
            black_box(BASE.pow(&decode::<Secret<Scalar>>("", exponent).expect("an exponent")));
        }
        // The control: one product more for an odd exponent, on top of the table's 37.
        "leaky_g1_table" => {
            let power = by_table!(G1, usize::MAX, exponent);
            if exponent[0] & 1 == 1 {
                black_box(power * power);
            }
        }
        operation => panic!("unknown operation {operation}"),
    }
    Vec::new()
}
