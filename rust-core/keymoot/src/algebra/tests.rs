use std::fmt::Debug;

use blstrs::{G1Affine, G2Affine};
use ff::{Field, PrimeField};

use super::fixed_base::Tabulate;
use super::{Exponent, G1, G2, Group, Gt, Powers, Prepared, Scalar, Secret, pairing_product};
use crate::codec::{decode, encode};
use crate::hash::Domain;
use crate::testing::{assert_refused, rng, shared_vectors};
use crate::tests::fuzz;

/// The base field's modulus.
const P: &str =
    "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab";

macro_rules! in_every_group {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn g1() {
                super::$test::<super::G1>();
            }

            #[test]
            fn g2() {
                super::$test::<super::G2>();
            }

            #[test]
            fn gt() {
                super::$test::<super::Gt>();
            }
        }
    )*};
}
in_every_group!(group_laws, tables_agree_with_pow, products_agree_with_pow, decoding_is_strict);

fn scalars<const N: usize>() -> [Scalar; N] {
    let rng = &mut rng();
    std::array::from_fn(|_| Scalar::random(&mut *rng))
}

/// Random exponents, the extremes, and those whose every digit is the least or the greatest of its sign.
fn exponents(window: u32) -> Vec<Scalar> {
    let radix = Scalar::from(1 << window);
    let ones = (0..255u32.div_ceil(window)).fold(Scalar::ZERO, |sum, _| sum * radix + Scalar::ONE);
    let edges = [Scalar::ONE, Scalar::from(2), ones, ones * (radix - Scalar::ONE)];
    [&[Scalar::ZERO][..], &edges, &edges.map(|edge| -edge), &scalars::<2>()].concat()
}

fn group_laws<G: Group<Scalar = Scalar> + Debug>() {
    let [x, y, z] = scalars();
    let (g, one) = (G::generator(), G::identity());
    let [a, b, c] = [x, y, z].map(|exponent| g.pow(&exponent));
    assert_ne!(a, b);
    assert_eq!((a * b) * c, a * (c * b));
    assert_eq!([a * one, a * a.invert(), a * a], [a, one, a.square()]);
    assert_eq!([a * b, a.pow(&y)], [g.pow(&(x + y)), g.pow(&(x * y))]);
    assert_eq!([a.pow(&Scalar::ZERO), a.pow(&-Scalar::ONE), one.pow(&x)], [one, a.invert(), one]);
    for small in [0, 1, 2, 63, u64::MAX] {
        assert_eq!(a.vartime_pow(small), a.pow(&small.into()));
    }
    // Often enough to pass the point at which the generator gets a table.
    assert!((0..40).all(|_| G::generator_pow(&x) == a));
}

fn tables_agree_with_pow<G: Tabulate<Scalar = Scalar> + Debug>() {
    let base = G::generator().pow(&scalars::<1>()[0]);
    for (uses, window) in [(0, 3), (G::USES_TO_PAY_OFF, 3), (64, 4), (128, 5), (256, 6), (usize::MAX, 7)] {
        let powers = Powers::new(base, uses);
        let expected = Vec::from_iter(exponents(window).iter().map(|exponent| base.pow(exponent)));
        // A few, enough to share divisions, and more than go through the table together.
        for copies in if window == 7 { &[1, 5, 24][..] } else { &[1, 5] } {
            let exponents = Vec::from_iter(exponents(window).repeat(*copies).into_iter().map(Secret::new));
            assert_eq!(powers.pow_all(&exponents), expected.repeat(*copies), "{uses} uses, {copies} copies");
        }
    }
}

fn products_agree_with_pow<G: Group<Scalar = Scalar> + Debug>() {
    let g = G::generator();
    // The bases include the identity, a repeat and an inverse, which adders treat apart.
    let logs = [2, 2, -2, 0, 1].into_iter().chain(3..).map(|log: i64| {
        let (size, power) = (Scalar::from(log.unsigned_abs()), g.vartime_pow(log.unsigned_abs()));
        if log < 0 { (-size, power.invert()) } else { (size, power) }
    });
    let (logs, bases): (Vec<_>, Vec<_>) = logs.take(40).unzip();
    let short = std::array::from_fn(|j| Scalar::short(Domain("test").hasher().and(&j)));
    for exponents in [scalars::<40>(), short, [Scalar::ZERO; 40], [Scalar::ONE; 40], [-Scalar::from(3); 40]] {
        for n in [0, 1, 3, 4, 5, 40] {
            let log: Scalar = logs.iter().zip(&exponents[..n]).map(|(log, exponent)| log * exponent).sum();
            assert_eq!(G::vartime_product(&bases[..n], &exponents[..n]), g.pow(&log), "{n} terms");
        }
    }
}

fn decoding_is_strict<G: Group<Scalar = Scalar> + Debug>() {
    let element = G::generator().pow(&scalars::<1>()[0]);
    assert_eq!(decode("", &encode(&element)), Ok(element));
    assert_refused(decode::<G>("", &encode(&G::identity())), "identity");
    assert_refused(decode::<G>("", &vec![0; encode(&element).len()]), "outside its group");
    fuzz::decodes_canonically::<G>(&encode(&element));
}

#[test]
fn encoding_many_points_equals_encoding_each() {
    let points = [G1::generator().square(), G1::identity(), G1::generator().vartime_pow(5)];
    assert_eq!(G1::encode_all(&points).concat(), encode(&points));
    let points = [G2::generator().square(), G2::identity(), G2::generator().vartime_pow(5)];
    assert_eq!(G2::encode_all(&points).concat(), encode(&points));
    assert!(G1::encode_all(&[]).is_empty());
}

/// blstrs has no encoding of `G_T` like ours, but it prints the twelve coefficients in the same order.
fn encode_like_ours(element: blstrs::Gt) -> Vec<u8> {
    format!("{element:?}").split("0x").skip(1).flat_map(|rest| hex::decode(&rest[..96]).unwrap()).collect()
}

#[test]
fn pairings_and_their_powers_agree_with_blstrs() {
    let [a, b, c, d] = scalars();
    let [(p, q), (r, s)] = [(a, b), (c, d)].map(|(x, y)| (G1::generator_pow(&x), G2::generator_pow(&y)));
    let theirs = |p: G1, q: G2| blstrs::pairing(&p.0.into(), &q.0.into());
    let ours = pairing_product(&[(p, &Prepared::new(&q))]);
    assert_eq!(encode(&ours), encode_like_ours(theirs(p, q)));
    assert_eq!(ours, Gt::generator().pow(&(a * b)));

    let product = pairing_product(&[(p, &Prepared::new(&q)), (r, &Prepared::new(&s))]);
    assert_eq!(encode(&product), encode_like_ours(theirs(p, q) + theirs(r, s)));
    assert_eq!(pairing_product(&[(G1::identity(), Prepared::generator())]), Gt::identity());
    for exponent in exponents(5) {
        assert_eq!(encode(&ours.pow(&exponent)), encode_like_ours(theirs(p, q) * exponent));
    }
}

/// A compressed point with a small `x`. If it is on the curve, it is all but surely outside the subgroup.
fn small_point<const N: usize>(x: u8) -> [u8; N] {
    let mut bytes = [0; N];
    (bytes[0], bytes[N - 1]) = (0x80, x);
    bytes
}

#[test]
fn points_on_the_curve_but_outside_the_subgroup_are_refused() {
    let on_g1 = |bytes: &_| G1Affine::from_compressed_unchecked(bytes).is_some().into();
    let on_g2 = |bytes: &_| G2Affine::from_compressed_unchecked(bytes).is_some().into();
    assert_refused(decode::<G1>("", &(1..99).map(small_point).find(on_g1).unwrap()), "outside its group");
    assert_refused(decode::<G2>("", &(1..99).map(small_point).find(on_g2).unwrap()), "outside its group");
}

#[test]
fn field_elements_outside_the_target_group_are_refused() {
    // Two, and minus one, whose order is two: multiplied into a share, it would pass every other proof.
    let (mut two, mut minus_one) = (vec![0; 576], hex::decode(P).unwrap());
    two[47] = 2;
    minus_one[47] -= 1;
    minus_one.resize(576, 0);
    for bytes in [two, minus_one] {
        assert_refused(decode::<Gt>("", &bytes), "outside its group");
    }
}

/// Adds the modulus to the big-endian coordinate at the start of `bytes`.
fn unreduced(mut bytes: Vec<u8>) -> Vec<u8> {
    let mut carry = 0;
    for (byte, addend) in bytes.iter_mut().zip(hex::decode(P).unwrap()).rev() {
        [carry, *byte] = (u16::from(*byte) + u16::from(addend) + u16::from(carry)).to_be_bytes();
    }
    bytes
}

/// The encoding of an element whose first coordinate leaves the three flag bits alone when unreduced.
fn with_small_coordinate<G: Group>() -> Vec<u8> {
    (1..).map(|n| encode(&G::generator().vartime_pow(n))).find(|bytes| bytes[0] & 0x1f < 5).unwrap()
}

#[test]
fn unreduced_coordinates_and_exponents_are_refused() {
    assert_refused(decode::<G1>("", &unreduced(with_small_coordinate::<G1>())), "outside its group");
    assert_refused(decode::<G2>("", &unreduced(with_small_coordinate::<G2>())), "outside its group");
    assert_refused(decode::<Gt>("", &unreduced(with_small_coordinate::<Gt>())), "outside its group");

    let mut bytes = (-Scalar::ONE).to_repr();
    assert_eq!(*decode::<Secret<Scalar>>("", &bytes).unwrap(), -Scalar::ONE);
    bytes[0] += 1;
    assert_refused(decode::<Secret<Scalar>>("", &bytes), "out of range");
}

#[test]
fn a_short_exponent_is_128_bits_of_its_hash() {
    let hasher = Domain("test").hasher();
    let expected = [&hasher.clone().finish().0[..16], &[0; 16]].concat();
    assert_eq!(Scalar::short(hasher).to_repr()[..], expected);
}

#[test]
fn hashing_to_g1_matches_rfc_9380() {
    let Some(suite) = shared_vectors("rfc9380-bls12381-g1-ro.json") else { return };
    let (dst, vectors) = (suite["dst"].as_str().unwrap(), suite["vectors"].as_array().unwrap());
    assert_eq!(vectors.len(), 5);
    for vector in vectors {
        let point = G1::hash_with_tag(dst.as_bytes(), vector["msg"].as_str().unwrap().as_bytes());
        let expected = ["x", "y"].map(|axis| &vector["P"][axis].as_str().unwrap()[2..]).concat();
        assert_eq!(hex::encode(point.0.to_uncompressed()), expected);
    }
}
