//! Left, right and whole keys in a domain that the caller names.

use zeroize::Zeroizing;

use super::query::{AnyBases, Step};
use super::{Pairs, Space};
use crate::Result;
use crate::algebra::{G1, G2, Gt, Prepared, pairing_product};
use crate::codec::{Decode, Encode, Versioned};
use crate::committee::Setting;
use crate::dprf::Derivation;
use crate::hash::Domain;
use crate::text::Line;

const WHOLE_KEY: Domain = Domain("ftkd/v1/whole-key");

/// A whole key, hashed from `G_T` down to bytes that a cipher can use.
pub type WholeKey = Zeroizing<[u8; 32]>;

/// A left or right key. It is a secret.
#[derive(Encode, Decode)]
pub struct PartialKey {
    domain: Line,
    point: Side,
}

#[derive(Encode, Decode)]
enum Side {
    Left(G2),
    Right(G1),
}

impl Versioned for PartialKey {
    const NAME: &'static str = "the left or right key";
    const VERSION: u16 = 1;
}

impl PartialKey {
    /// The paper's `WKGen`: the whole key for this key's input and each input of the other side.
    pub fn whole_keys(&self, others: &[Line]) -> Vec<WholeKey> {
        let space = Space::Named(&self.domain);
        match self.point {
            Side::Left(left) => {
                hashed(Pairs::with_left(&left, &Vec::from_iter(others.iter().map(|y| space.right(y)))))
            }
            Side::Right(right) => hashed(
                others.iter().map(|x| pairing_product(&[(right, &Prepared::new(&space.left(x)))])).collect(),
            ),
        }
    }
}

pub fn left(setting: Setting, domain: Line, xs: Vec<Line>) -> Result<Derivation<G2, G1, Vec<Vec<u8>>>> {
    Step::Left { domain: domain.clone(), xs }.derivation(
        setting,
        None,
        AnyBases::left,
        partial(domain, Side::Left),
    )
}

pub fn right(setting: Setting, domain: Line, ys: Vec<Line>) -> Result<Derivation<G1, G1, Vec<Vec<u8>>>> {
    Step::Right { domain: domain.clone(), ys }.derivation(
        setting,
        None,
        AnyBases::right,
        partial(domain, Side::Right),
    )
}

pub fn whole(
    setting: Setting,
    domain: Line,
    pairs: Vec<(Line, Line)>,
) -> Result<Derivation<Gt, G1, Vec<WholeKey>>> {
    Step::Whole { domain, pairs }.derivation(setting, None, AnyBases::whole, hashed)
}

fn partial<G>(domain: Line, side: fn(G) -> Side) -> impl FnOnce(Vec<G>) -> Vec<Vec<u8>> {
    move |points| {
        points
            .into_iter()
            .map(|point| PartialKey { domain: domain.clone(), point: side(point) }.to_bytes())
            .collect()
    }
}

fn hashed(keys: Vec<Gt>) -> Vec<WholeKey> {
    keys.iter().map(|key| Zeroizing::new(WHOLE_KEY.hash(key).0)).collect()
}
