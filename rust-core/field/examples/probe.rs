//! Runs blst's operations on request, natively or in WASM, so that the two can be compared and timed.
//! `scripts/probe.mjs` builds and drives it.
//!
//! A request is the line `<operation> <repeats>` and then any number of cases, back to back. Each case
//! is evaluated `repeats` times, and the response is their results, back to back. Field elements travel
//! as blst stores them, so a test chooses the exact words that the field layer sees.

#[path = "probe/host.rs"]
mod host;

use std::hint::black_box;

use blst::*;
use blstrs::{G1Affine, G1Projective, G2Affine, G2Projective, Scalar};
use host::main;
use keymoot_field as _;

/// Evaluates a C function that writes its result through its first argument.
macro_rules! call {
    ($function:ident($($arg:expr),*)) => {{
        let mut out = Default::default();
        // SAFETY: every pointer comes from a reference to the type that blst declares.
        unsafe { $function(&mut out, $($arg),*) };
        out
    }};
}

/// Evaluates a C function with its result and its first operand at one address.
macro_rules! call_in_place {
    ($function:ident($first:expr $(, $arg:expr)*)) => {{
        let mut value = *$first;
        let address = &raw mut value;
        // SAFETY: as in `call`, and blst allows a result to overwrite an operand.
        unsafe { $function(address, address, $($arg),*) };
        value
    }};
}

fn respond(request: &[u8]) -> Vec<u8> {
    let newline = request.iter().position(|&byte| byte == b'\n').expect("a header line");
    let header = str::from_utf8(&request[..newline]).expect("a header in UTF-8");
    let (operation, repeats) = header.split_once(' ').expect("an operation and a count");
    let job = Job { cases: &request[newline + 1..], repeats: repeats.parse().expect("a count") };

    match operation {
        "fp_add" => job.map(|[a, b]: &[_; 2]| call!(blst_fp_add(a, b))),
        "fp_sub" => job.map(|[a, b]: &[_; 2]| call!(blst_fp_sub(a, b))),
        "fp_triple" => job.map(|[a]: &[_; 1]| call_in_place!(blst_fp_mul_by_3(a))),
        "fp_times_8" => job.map(|[a]: &[_; 1]| call_in_place!(blst_fp_mul_by_8(a))),
        "fp_mul" => job.map(|[a, b]: &[_; 2]| call_in_place!(blst_fp_mul(a, b))),
        "fp_square" => job.map(|[a]: &[_; 1]| call_in_place!(blst_fp_sqr(a))),
        "fp_from_montgomery" => job.map(|[a]: &[_; 1]| call!(blst_fp_from(a))),
        "fp_inverse" => job.map(|[a]: &[_; 1]| call!(blst_fp_inverse(a))),
        "fp_sqrt" => job.map(|[a]: &[_; 1]| call!(blst_fp_sqrt(a))),
        "fp2_add" => job.map(|[a, b]: &[_; 2]| call_in_place!(blst_fp2_add(a, b))),
        "fp2_sub" => job.map(|[a, b]: &[_; 2]| call_in_place!(blst_fp2_sub(a, b))),
        "fp2_mul" => job.map(|[a, b]: &[_; 2]| call_in_place!(blst_fp2_mul(a, b))),
        "fp2_square" => job.map(|[a]: &[_; 1]| call_in_place!(blst_fp2_sqr(a))),
        "fp2_sqrt" => job.map(|[a]: &[_; 1]| call!(blst_fp2_sqrt(a))),
        "fp12_mul" => job.map(|[a, b]: &[_; 2]| call_in_place!(blst_fp12_mul(a, b))),
        "fp12_square" => job.map(|[a]: &[_; 1]| call_in_place!(blst_fp12_sqr(a))),
        "fp12_cyclotomic_square" => job.map(|[a]: &[_; 1]| call_in_place!(blst_fp12_cyclotomic_sqr(a))),
        "fp12_mul_by_line" => job.map(mul_by_line),
        "fp12_inverse" => job.map(|[a]: &[_; 1]| call!(blst_fp12_inverse(a))),
        "final_exp" => job.map(|[a]: &[_; 1]| call!(blst_final_exp(a))),
        "hash_to_g1" => job.map_prepared(|seed| *seed, |seed| g1(seed).as_ref().x),
        "hash_to_g2" => job.map_prepared(|seed| *seed, |seed| g2(seed).as_ref().x),
        "g1_mul" => job.map_prepared(|seed| (g1(seed), scalar(seed)), |(p, k)| (p * k).as_ref().x),
        "g2_mul" => job.map_prepared(|seed| (g2(seed), scalar(seed)), |(q, k)| (q * k).as_ref().x),
        "miller_loop" => job.map_prepared(points, |(p, q)| call!(blst_miller_loop(q.as_ref(), p.as_ref()))),
        "pairing" => job.map_prepared(points, |(p, q)| pairing(p, q)),
        "leaky_fp_mul" => job.map(leaky_mul),
        _ => panic!("unknown operation {operation}"),
    }
}

/// The case of a group operation: bytes from which its points and scalar are derived.
type Seed = [blst_fp; 1];

const DOMAIN: &[u8] = b"keymoot-field probe";

fn g1(seed: &Seed) -> G1Projective {
    G1Projective::hash_to_curve(seed.bytes(), DOMAIN, &[])
}

fn g2(seed: &Seed) -> G2Projective {
    G2Projective::hash_to_curve(seed.bytes(), DOMAIN, &[])
}

fn points(seed: &Seed) -> (G1Affine, G2Affine) {
    (g1(seed).into(), g2(seed).into())
}

fn scalar([blst_fp { l: words }]: &Seed) -> Scalar {
    Scalar::from_u64s_le(&[words[0], words[1], words[2], words[3] >> 2]).expect("254 bits are below r")
}

/// The timing test's control: a product that takes one addition more if it is odd.
fn leaky_mul([a, b]: &[blst_fp; 2]) -> blst_fp {
    let product = call_in_place!(blst_fp_mul(a, b));
    if product.l[0] & 1 == 1 { call!(blst_fp_add(&product, b)) } else { product }
}

fn mul_by_line([a0, a1, line]: &[blst_fp6; 3]) -> blst_fp12 {
    call_in_place!(blst_fp12_mul_by_xy00z0(&blst_fp12 { fp6: [*a0, *a1] }, line))
}

fn pairing(p: &G1Affine, q: &G2Affine) -> blst_fp12 {
    // SAFETY: `Gt` is a transparent wrapper of a transparent wrapper of `blst_fp12`.
    unsafe { std::mem::transmute::<blstrs::Gt, blst_fp12>(blstrs::pairing(p, q)) }
}

struct Job<'a> {
    cases: &'a [u8],
    repeats: u32,
}

impl Job<'_> {
    fn map<Case: Plain, Out: Plain>(&self, operation: impl Fn(&Case) -> Out) -> Vec<u8> {
        self.map_prepared(|case| *case, operation)
    }

    /// Only `operation` is repeated, so the cost of `prepare` vanishes from a long run.
    fn map_prepared<Case: Plain, Operands, Out: Plain>(
        &self,
        prepare: impl Fn(&Case) -> Operands,
        operation: impl Fn(&Operands) -> Out,
    ) -> Vec<u8> {
        let mut response = Vec::new();
        for case in self.cases.chunks(size_of::<Case>()) {
            let operands = prepare(&Case::from_bytes(case));
            for _ in 1..self.repeats {
                black_box(&operation(black_box(&operands)));
            }
            response.extend_from_slice(operation(&operands).bytes());
        }
        response
    }
}

/// # Safety
///
/// The type has no padding, and any bytes are a value of it.
unsafe trait Plain: Copy {
    fn from_bytes(bytes: &[u8]) -> Self {
        assert_eq!(bytes.len(), size_of::<Self>(), "a whole case");
        // SAFETY: the length is right, and any bytes are a value.
        unsafe { bytes.as_ptr().cast::<Self>().read_unaligned() }
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: with no padding, every byte of `self` is initialised.
        unsafe { std::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>()) }
    }
}

// SAFETY: a C struct of six words.
unsafe impl Plain for blst_fp {}
// SAFETY: a C struct of two `blst_fp`.
unsafe impl Plain for blst_fp2 {}
// SAFETY: a C struct of six `blst_fp`.
unsafe impl Plain for blst_fp6 {}
// SAFETY: a C struct of twelve `blst_fp`.
unsafe impl Plain for blst_fp12 {}
// SAFETY: an array adds no padding to its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
