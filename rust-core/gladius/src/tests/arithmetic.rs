use super::*;
use crate::mpc::{Element, Extension};
use crate::rescue::Rescue;
use crate::shamir::reconstruct;
use crate::vector::{pack, unpack};

#[test]
fn the_field_agrees_with_division() {
    for field in ParameterSet::ALL.iter().map(|set| set.field) {
        let (q, rng) = (u64::from(field.q), &mut rng());
        let mut elements = Vec::from([0, 1, 2, field.q / 2, field.q - 2, field.q - 1]);
        elements.extend(&*Prf::new([1; 32]).elements(field, 100));
        for (a, b) in elements.iter().flat_map(|&a| elements.iter().map(move |&b| (a, b))) {
            let (x, y) = (u64::from(a), u64::from(b));
            let found = [field.add(a, b), field.sub(a, b), field.mul(a, b), field.quotient(x * y)];
            assert_eq!(found.map(u64::from), [(x + y) % q, (x + q - y) % q, x * y % q, x * y / q]);
        }
        for x in (0..10_000).map(|_| rng.next_u64()).chain([0, q, u64::MAX, u64::MAX / q * q]) {
            assert_eq!(u64::from(field.reduce(x)), x % q);
        }
        let largest = vec![field.q - 1; 50_000];
        assert_eq!(field.dot(&largest, &largest), 50_000);
        assert_eq!(*field.combine(&largest[..2305], &[&largest[..1031]; 2305]), [2305; 1031]);
    }
}

#[test]
fn elements_have_one_encoding() {
    let field = DEFAULT.field;
    assert_eq!(pack(&[1, 2, 0x1ff], 9), [1, 4, 0xfc, 7]);
    assert_eq!(*unpack(&[1, 4, 0xfc, 7], 9, 4), [1, 2, 0x1ff, 0]);
    let bytes = field.encode(&[5, 0, field.q - 1]);
    assert_eq!(*field.decode(&bytes, 3).unwrap(), [5, 0, field.q - 1]);
    assert_eq!(field.decode(&bytes, 2), None);
    assert_eq!(field.decode(&field.encode(&[5, field.q, 0]), 3), None);
    assert_eq!(field.decode(&[&bytes[..8], &[bytes[8] | 0x80]].concat(), 3), None);
}

#[test]
fn sampling_skips_what_is_too_large() {
    let (field, mut rng) = (DEFAULT.field, rng());
    let elements = field.sample(20_001, |bytes| rng.fill_bytes(bytes));
    assert!(elements.iter().all(|&x| x < field.q) && elements.iter().any(|&x| x > field.q - 2000));
    assert!(elements.iter().filter(|&&x| x == 0).count() <= 1);
}

#[test]
fn every_parameter_set_has_the_properties_that_the_code_relies_on() {
    for &set in ParameterSet::ALL {
        let (field, q, p) = (set.field, set.field.q, 1u32 << set.pi);
        assert_eq!(set.name.parse(), Ok(set));
        let is_prime = |n: u32| (2..=n.isqrt()).all(|d| !n.is_multiple_of(d));
        assert!(is_prime(q));
        let divisors = (1..=q.isqrt()).filter(|d| (q - 1) % d == 0).flat_map(|d| [d, (q - 1) / d]);
        let factors = Vec::from_iter(divisors.filter(|&d| d > 1 && is_prime(d)));
        let is_primitive = |&g: &u32| factors.iter().all(|f| field.powers(&[g], (q - 1) / f)[0] != 1);
        assert_eq!((2..).find(is_primitive), Some(set.generator));
        assert_eq!((3..).find(|alpha| factors.iter().all(|f| alpha % f != 0)), Some(set.alpha));
        assert_eq!((f64::from(p) * f64::from(set.ell()) / f64::from(q)).round(), f64::from(1 << set.nu()));
        assert!((set.dimension() as u32 + 3) * p <= q - (1 << set.cell_bits()), "w has room under a mask");

        // Irreducible, since X has degree 4 over F_q.
        let extension = Extension { field, e: set.e };
        let frobenius = |x: Element| {
            (0..field.bits).rev().fold([1, 0, 0, 0], |power, bit| {
                extension.mul(extension.mul(power, power), if q >> bit & 1 == 1 { x } else { [1, 0, 0, 0] })
            })
        };
        let twice = frobenius(frobenius([0, 1, 0, 0]));
        assert!(twice != [0, 1, 0, 0] && frobenius(frobenius(twice)) == [0, 1, 0, 0], "{}", set.name);
    }
}

#[test]
fn rounding_is_to_the_nearest_and_its_preimages_are_exact() {
    for &set in ParameterSet::ALL {
        let (field, q, p) = (set.field, u64::from(set.field.q), 1 << set.pi);
        for c in 0..p {
            let (least, width) = set.preimages(c);
            let edges = [field.sub(least, 1), least, field.add(least, width - 1), field.add(least, width)];
            assert_eq!(edges.map(|y| set.round(y)), [(c + p - 1) % p, c, c, (c + 1) % p]);
            assert_eq!(u64::from(c), (2 * u64::from(p) * u64::from(least) + q) / (2 * q) % u64::from(p));
            assert!(width <= 1 << (field.bits - set.pi));
        }
    }
}

#[test]
fn module_products_wrap_round_with_a_change_of_sign() {
    let (field, n, degree) = (DEFAULT.field, DEFAULT.dimension(), DEFAULT.degree);
    let (mut entries, mut row) = (Vector::zeros(DEFAULT.matrix_len()), Vector::zeros(n));
    // (2 + 3X^255) at row 1, column 2, times 5X².
    (entries[n + 2 * degree], entries[n + 2 * degree + 255], row[degree + 2]) = (2, 3, 5);
    let mut expected = Vector::zeros(n);
    (expected[2 * degree + 2], expected[2 * degree + 1]) = (10, field.signed(-15));
    assert_eq!(Matrix::new(DEFAULT, entries).multiply(&row), expected);
}

/// From the designers' procedure, for `q = 2^21 - 9` at our width and at the paper's.
#[test]
fn rescue_has_the_expected_constants_and_outputs() {
    let set = ParameterSet::Hispaniensis1024;
    let cases = [
        (set.rescue(), 65, [1_663_923, 123_021], [1_355_686, 82_861], [805_691, 1_732_920, 96_232]),
        (
            &Rescue::new(&set, 13),
            26,
            [1_875_025, 2_083_189],
            [222_722, 1_449_289],
            [1_503_611, 117_618, 2_077_059],
        ),
    ];
    for (rescue, width, mds, constants, output) in cases {
        assert_eq!((rescue.width, rescue.root), (width, 1_398_095));
        assert_eq!([rescue.mds[0][0], rescue.mds[1][0]], mds);
        assert_eq!(rescue.constants[..2], constants);
        assert_eq!(rescue.permute((0..width as u32).collect())[..3], output);
    }
}

#[test]
fn one_wrong_share_among_many_spoils_a_reconstruction() {
    let (field, ids) = (DEFAULT.field, [2, 3, 5, 9, 64]);
    let shares = ids.map(|id| share_of(field, &[7, 8], 3, id));
    assert_eq!(*reconstruct(field, 3, &servers(&ids), &shares).unwrap(), [7, 8]);
    for wrong in 0..ids.len() {
        let mut shares = shares.clone();
        shares[wrong][1] ^= 1;
        assert_eq!(reconstruct(field, 3, &servers(&ids), &shares), None);
    }
}
