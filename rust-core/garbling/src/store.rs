//! What a server stores of a key: the paper's threshold authenticated shares.

use keymoot::codec::{Decode, Encode, Versioned, decode_via};
use keymoot::random::Rng;
use keymoot::shamir::ServerId;
use keymoot::{Error, Result};
use keymoot_circuits::gf128::{Gf128, lagrange};
use keymoot_joint::Peers;
use zeroize::ZeroizeOnDrop;

use crate::base_ot;
use crate::block::Block;
use crate::columns::Seeds;
use crate::extension::{Extension, Keys};
use crate::shares::Shares;
use crate::symmetric::expand;

/// Shamir shares of the state, authenticated under a *store key* Δ for each verifier and holder.
#[derive(Encode)]
pub struct Store {
    others: Vec<ServerId>,
    /// Kept so that no peer can change its Δ. One that authenticated a blind under another Δ than the shares
    /// would find, in the MAC of their sum, the shares without the blind.
    pub seeds: Vec<Seeds>,
    pub elements: Vec<Element>,
}

impl TryFrom<(Vec<ServerId>, Vec<Seeds>, Vec<Element>)> for Store {
    type Error = Error;

    fn try_from((others, seeds, elements): (Vec<ServerId>, Vec<Seeds>, Vec<Element>)) -> Result<Self> {
        let mut lengths = elements.iter().flat_map(|element| [element.macs.len(), element.keys.len()]);
        if seeds.len() != others.len() || lengths.any(|length| length != others.len()) {
            return Err(Error::damaged("it does not have a part for each other server"));
        }
        Ok(Self { others, seeds, elements })
    }
}
decode_via!(Store, (Vec<ServerId>, Vec<Seeds>, Vec<Element>));

impl Versioned for Store {
    const NAME: &'static str = "the stored share";
    const VERSION: u16 = 1;
}

/// This server's value in GF(2¹²⁸), its MAC `M = K + value·Δ` for each peer, and a key for each peer's value.
#[derive(Clone, Encode, Decode, ZeroizeOnDrop)]
pub struct Element {
    pub value: Gf128,
    macs: Vec<Gf128>,
    keys: Vec<Gf128>,
}

impl Store {
    /// Authenticates `shares` under new store keys. From here on, no server can change its shares.
    pub async fn create(shares: &[Gf128], peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Self> {
        let seeds = base_ot::transfer(peers, rng).await?;
        let mut store = Self { others: peers.others(), seeds, elements: Vec::new() };
        store.elements = store.authenticate(shares, Keys::Disposable, peers, rng).await?;
        Ok(store)
    }

    pub async fn authenticate(
        &self,
        values: &[Gf128],
        keys: Keys,
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Vec<Element>> {
        let bits: Vec<_> = values.iter().copied().map(Block::from).collect();
        let mut extension = Extension::start(&self.seeds, keys, peers).await?;
        Ok(Element::pack(&extension.authenticate(&bits, peers, rng).await?))
    }

    /// The part that concerns some of the other servers.
    pub fn among(&self, others: Vec<ServerId>) -> Result<Self> {
        let place = |peer| {
            let place = self.others.iter().position(|other| other == peer);
            place.ok_or_else(|| Error::invalid(format!("server {peer} has no share of this key")))
        };
        let places = others.iter().map(place).collect::<Result<Vec<_>>>()?;
        let pick = |all: &[Gf128]| places.iter().map(|&place| all[place]).collect();
        let part = |all: &Element| Element { value: all.value, macs: pick(&all.macs), keys: pick(&all.keys) };
        let seeds = places.iter().map(|&place| self.seeds[place].clone()).collect();
        Ok(Self { others, seeds, elements: self.elements.iter().map(part).collect() })
    }

    /// Adds a public value to each secret, by adding it to every share.
    pub fn add(&mut self, values: &[Block]) {
        for (element, &value) in self.elements.iter_mut().zip(values) {
            element.value += value.into();
            for (key, seeds) in element.keys.iter_mut().zip(&self.seeds) {
                *key += Gf128::from(value) * seeds.delta.into();
            }
        }
    }

    /// Opens each server's `R = blind + Σ wₐ·sₐ`. That spends the blind, which is the last element.
    pub async fn open_sum(&mut self, weights: &[Gf128], peers: &mut Peers<'_>) -> Result<Vec<Gf128>> {
        let blind = self.elements.pop().expect("there is a blind");
        blind.plus(weights, &self.elements).open(self.seeds.iter().map(|seeds| seeds.delta), peers).await
    }

    /// Aborts unless every element is shared with threshold `t`. Returns the weights, and the secret of
    /// the sum that it opened.
    ///
    /// The paper's DegreeTest adds the elements without weights, so two equal errors cancel in it.
    pub async fn degree_test(&mut self, t: usize, peers: &mut Peers<'_>) -> Result<(Vec<Gf128>, Gf128)> {
        let weights = toss_weights(self.elements.len() - 1, peers).await?;
        let sums = self.open_sum(&weights, peers).await?;
        let secret = interpolate(peers.members(), &sums, t)
            .ok_or_else(|| Error::Aborted("the new shares failed the degree test".into()))?;
        Ok((weights, secret))
    }
}

impl Element {
    /// The paper's Combine: each 128 bits become the coefficients of an element, as do their MACs and keys.
    pub fn pack(bits: &Shares) -> Vec<Self> {
        let element = |first: usize| {
            let combine = |lane: &[Block], part: fn(Block) -> Block| {
                lane[first..first + 128]
                    .iter()
                    .rfold(Gf128::ZERO, |sum, &term| sum.times_x() + part(term).into())
            };
            let all = |lanes: &[Vec<Block>]| lanes.iter().map(|lane| combine(lane, |whole| whole)).collect();
            let value = combine(&bits.macs()[0], |mac| mac & Block::ONE);
            Self { value, macs: all(bits.macs()), keys: all(bits.keys()) }
        };
        (0..bits.len()).step_by(128).map(element).collect()
    }

    /// Adds each of `elements` times its weight.
    #[must_use]
    pub fn plus(mut self, weights: &[Gf128], elements: &[Self]) -> Self {
        for (&weight, element) in weights.iter().zip(elements) {
            self.value += weight * element.value;
            let terms = element.macs.iter().chain(&element.keys);
            self.macs
                .iter_mut()
                .chain(&mut self.keys)
                .zip(terms)
                .for_each(|(sum, &term)| *sum += weight * term);
        }
        self
    }

    /// Every member's value. `deltas` are this server's keys for the others.
    pub async fn open(
        self,
        deltas: impl Iterator<Item = Block>,
        peers: &mut Peers<'_>,
    ) -> Result<Vec<Gf128>> {
        let others = peers.others();
        let mac_for = |member| others.binary_search(&member).map_or(Gf128::ZERO, |peer| self.macs[peer]);
        let mut opened: Vec<(_, (Gf128, Gf128))> = peers.exchange(|to| (self.value, mac_for(to))).await?;
        let values: Vec<_> = opened.iter().map(|&(_, (value, _))| value).collect();
        peers.note(&values);
        crate::agree(peers).await?;

        opened.remove(crate::position(peers));
        for (((server, (value, mac)), &key), delta) in opened.into_iter().zip(&self.keys).zip(deltas) {
            // The damage may as well be to this server's own keys, so it is no proof against that one.
            if mac != key + value * delta.into() {
                return Err(Error::Aborted(format!("the share of server {server} does not match its MAC")));
            }
        }
        Ok(values)
    }
}

pub async fn toss_weights(count: usize, peers: &mut Peers<'_>) -> Result<Vec<Gf128>> {
    Ok(expand::<Block>(peers.coin().await?.into(), count).into_iter().map(Gf128::from).collect())
}

/// The secret, if the `shares` of `servers` lie on one polynomial of degree below `t`.
pub fn interpolate(servers: &[ServerId], shares: &[Gf128], t: usize) -> Option<Gf128> {
    let at = |x| Gf128::dot(&lagrange(&servers[..t], x), &shares[..t]);
    let fits = |(&server, &share)| at(Gf128::point(server)) == share;
    servers.iter().zip(shares).skip(t).all(fits).then(|| at(Gf128::ZERO))
}
