use keymoot::testing::assert_refused;
use keymoot_joint::testing::JOINING_MESSAGES;

use super::*;
use crate::mpc::integers::{Masked, Probe};
use crate::mpc::pool::{Needs, Pool};
use crate::mpc::{Committee, Engine};

fn compute<T>(
    network: &Network,
    ids: &[u16],
    job: impl AsyncFn(&mut Engine<'_, '_>, &dyn Fn(&[u32]) -> Vector) -> Result<T>,
) -> Vec<Result<T>> {
    run(network, ids, 1, async |peers, rng| {
        let (me, mut committee) = (peers.me().into(), Committee::meet(DEFAULT, peers, rng).await?);
        let share = |secrets: &[u32]| share_of(DEFAULT.field, secrets, ids.len().div_ceil(2), me);
        job(&mut Engine::new(&mut committee, peers), &share).await
    })
}

fn honestly<T>(job: impl AsyncFn(&mut Engine<'_, '_>, &dyn Fn(&[u32]) -> Vector) -> Result<T>) -> T {
    compute(&Network::default(), &[1, 2, 3], job).remove(0).unwrap()
}

#[test]
fn products_are_right_and_verify_at_any_length_and_threshold() {
    let committees: [&[u16]; 4] =
        [&[1, 2, 3], &[2, 3, 5, 8, 64], &[1, 2, 3, 4, 5, 6, 7], &[1, 2, 3, 4, 5, 6, 7, 8, 9]];
    for ids in committees {
        let ends = compute(&Network::default(), ids, async |engine, _| {
            for len in [1, 7, 8, 9, 56, 57, 600] {
                let (x, y) = (engine.random(len), engine.random(len));
                let z = engine.multiply(&x, &y).await?;
                engine.verify().await?;
                let (x, y) = (engine.open(&x).await?, engine.open(&y).await?);
                assert!(x != y && engine.open(&z).await? == engine.field.products(&x, &y));
            }
            Ok(())
        });
        assert!(ends.iter().all(Result::is_ok));
    }
}

#[test]
fn a_wrong_product_is_caught_wherever_it_is_and_so_is_one_in_the_check() {
    for ids in [&[1, 2, 3][..], &[1, 2, 3, 4, 5]] {
        let attempts = with_each_product_wrong(|| {
            compute(&Network::default(), ids, async |engine, _| {
                for len in [1, 300, 300, 1] {
                    let x = engine.random(len);
                    engine.multiply(&x, &x).await?;
                }
                engine.verify().await
            })
        });
        assert_eq!(attempts.len(), 4 + 4);
        attempts.into_iter().flatten().for_each(|end| assert_refused(end, "a product is wrong"));
    }
}

#[test]
fn the_check_opens_nothing_of_the_factors() {
    let (network, recording) = recorded();
    compute(&network, &[1, 2, 3], async |engine, share| {
        engine.multiply(&share(&[0; 100]), &share(&[0; 100])).await?;
        engine.verify().await
    });
    let opened = decapsulate::openings(&recording, DEFAULT.field).pop().unwrap();
    assert!(opened.len() == 12 && !opened.contains(&0));
}

#[test]
fn keys_and_coins_that_differ_between_members_are_noticed() {
    let meet = |step| {
        let network = Network::tampering(Some(Box::new(move |from, to, sent, message| {
            if (from, to, sent) == (server(1), server(2), JOINING_MESSAGES + step) {
                *if step == 0 { message.last_mut() } else { message.first_mut() }.unwrap() ^= 1;
            }
        })));
        compute(&network, &[1, 2, 3], async |engine, _| engine.condense(&[]).await)
    };
    assert_refused(meet(0).remove(1), "given different keys");
    assert_refused(meet(3).remove(2), "promised different coins");
    assert_refused(meet(4).remove(1), "server 1 opened a coin other");
}

#[test]
fn masks_are_unbiased_bits_of_elements_and_are_handed_out_once() {
    const COUNT: usize = 5000;
    let field = DEFAULT.field;
    let bits = honestly(async |engine, _| {
        let (mut pool, needs) = (Pool::default(), Needs { integers: 2 * COUNT, sboxes: 0 });
        pool.top_up(engine, needs).await?;
        let taken = [pool.masks.take(COUNT), pool.masks.take(COUNT)].concat();
        assert!(!pool.covers(Needs { integers: COUNT, sboxes: 0 }));
        engine.open(&Vector::concat(&taken)).await
    });
    assert!(bits.iter().all(|&bit| bit <= 1));
    assert!(bits.chunks(COUNT).all(|bits| bits.iter().sum::<u32>().abs_diff(2500) < 180));
    let masks = |bits: &[u32]| {
        Vec::from_iter((0..COUNT).map(|i| bits.chunks(COUNT).rfold(0, |r, bit| 2 * r + bit[i])))
    };
    let (first, second) = (masks(&bits[..bits.len() / 2]), masks(&bits[bits.len() / 2..]));
    assert!(first.iter().chain(&second).all(|&mask| mask < field.q));
    assert!(zip(first, second).all(|(a, b)| a != b));
}

#[test]
fn floors_are_right_under_every_kind_of_mask_and_never_pass_what_is_out_of_range() {
    let (field, q, bound) = (DEFAULT.field, DEFAULT.field.q, 4090);
    let xs = [0, 1, 255, 256, bound - 1, bound, 4095, 4096, q / 2, q - 4096, q - 6, q - 1];
    let rs = [0, 1, 255, 4089, 4096, (1 << 21) - 1, 1 << 21, q - bound, q - 256, q - 2, q - 1];
    let (x, r): (Vec<_>, Vec<_>) = xs.iter().flat_map(|&x| rs.map(|r| (x, r))).unzip();
    let floors = honestly(async |engine, share| {
        let bits = (0..field.bits).map(|bit| share(&Vec::from_iter(r.iter().map(|r| r >> bit & 1))));
        let masked = Masked::open(engine, &share(&x), bits.collect()).await?;
        let probes = (0..x.len()).flat_map(|place| [0, 6].map(|offset| Probe { place, bound, offset }));
        let floors = masked.floors(engine, &Vec::from_iter(probes), [8, 12]).await?;
        engine.open(&Vector::concat(&floors)).await
    });
    let (by_8, by_12) = floors.split_at(2 * x.len());
    for (x, (by_8, by_12)) in zip(x, zip(by_8.chunks(2), by_12.chunks(2))) {
        assert_eq!(by_12 == [0, 0], x < bound, "{x}");
        assert!(x >= bound || by_8 == [x >> 8, (x + 6) >> 8]);
    }
}

#[test]
fn roots_are_right_and_a_zero_does_not_show() {
    let (field, (network, recording)) = (DEFAULT.field, recorded());
    let x = [0, 0, 0, 1, 8, field.q - 1, 0, 12345];
    let ends = compute(&network, &[1, 2, 3], async |engine, share| {
        let mut pool = Pool::default();
        pool.top_up(engine, Needs { integers: 0, sboxes: x.len() }).await?;
        engine.roots(&mut pool, &share(&x)).await
    });
    let shares = Vec::from_iter(ends.into_iter().map(Result::unwrap));
    let roots = crate::shamir::reconstruct(field, 2, &servers(&[1, 2, 3]), &shares).unwrap();
    assert_eq!(*field.powers(&roots, DEFAULT.alpha), x);
    let openings = decapsulate::openings(&recording, field);
    assert!(openings.iter().rev().take(3).all(|opened| opened.len() == x.len() && !opened.contains(&0)));
}

#[test]
fn a_zero_test_sees_any_one_element_and_opens_no_sum_of_them() {
    let (network, recording) = recorded();
    let mut ends = compute(&network, &[1, 2, 3], async |engine, share| {
        let minus_one = DEFAULT.field.q - 1;
        let vectors =
            [&[0, 0, 0][..], &[1, 0, 0], &[1, 0, 0], &[0, 0, 0, 1], &[1, minus_one], &[]].map(share);
        let condensed = engine.condense(&vectors).await?;
        engine.are_zero(&condensed).await
    });
    assert_eq!(ends.remove(0).unwrap(), [true, false, false, false, false, true]);
    let opened = decapsulate::openings(&recording, DEFAULT.field).pop().unwrap();
    assert!(zip(&opened[6..12], &opened[12..18]).all(|(a, b)| a != b));
}
