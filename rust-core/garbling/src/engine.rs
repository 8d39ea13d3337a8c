//! A party with a pool of what does not depend on any request: triples, and random bits.

use keymoot::Result;
use keymoot::random::Rng;
use keymoot_joint::Peers;

use crate::block::bit_at;
use crate::party::{Check, Party};
use crate::shares::Shares;
use crate::triples::{SMALLEST_BATCH, Triples};

/// The pool's size for two members: 16 MB, at 128 bytes a triple and a bit. More get fewer in that space.
const POOL: usize = 1 << 17;

/// Every member takes the same from its pool at the same time. Nothing in it is ever stored or used twice.
pub struct Engine {
    pub party: Party,
    triples: Triples,
    bits: Shares,
    /// How many more triples the work in hand will take, so that a batch can be made to measure.
    pub expected: usize,
}

impl Engine {
    pub fn new(party: Party) -> Self {
        let empty = || Shares::empty(party.lanes());
        Self { triples: [empty(), empty(), empty()], bits: empty(), expected: 0, party }
    }

    /// How many ANDs to work on at once. Making that many triples takes some 20 MB.
    pub fn batch(&self) -> usize {
        ((1 << 16) / (self.party.others.len() + 1)).next_multiple_of(128).max(SMALLEST_BATCH)
    }

    pub fn is_hungry(&self) -> bool {
        self.room() >= SMALLEST_BATCH.max(self.batch() / 2)
    }

    pub async fn fill(&mut self, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<()> {
        self.add_triples(self.room(), peers, rng).await?;
        // Garbling takes a bit with each triple.
        self.stock_bits(self.triples[0].len(), peers, rng).await
    }

    pub async fn random(&mut self, count: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Shares> {
        self.stock_bits(count, peers, rng).await?;
        Ok(self.bits.take(count))
    }

    /// Beaver's AND, in one round: with `d = a ⊕ x` and `e = b ⊕ y` open, `ab = z ⊕ d·y ⊕ e·x ⊕ de`.
    pub async fn and(
        &mut self,
        [a, b]: [&Shares; 2],
        check: Check,
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Shares> {
        let count = a.len();
        while self.triples[0].len() < count {
            let short = self.expected.max(count) - self.triples[0].len();
            self.add_triples(short, peers, rng).await?;
        }
        self.expected = self.expected.saturating_sub(count);
        let [x, y, mut z] = self.triples.each_mut().map(|part| part.take(count));

        let hide = |i: usize| {
            let (d, e) = (a.lanes[i].iter().zip(&x.lanes[i]), b.lanes[i].iter().zip(&y.lanes[i]));
            d.chain(e).map(|(&bit, &mask)| bit ^ mask).collect()
        };
        let hidden = Shares { lanes: (0..a.lanes.len()).map(hide).collect() };
        let opened = self.party.open(hidden, check, peers).await?;
        for (((z, x), y), one) in z.lanes.iter_mut().zip(&x.lanes).zip(&y.lanes).zip(self.party.one()) {
            for (i, ((z, x), &y)) in z.iter_mut().zip(x).zip(y).enumerate() {
                let (d, e) = (bit_at(&opened, i), bit_at(&opened, count + i));
                *z ^= (y ^ one.times(e)).times(d) ^ x.times(e);
            }
        }
        Ok(z)
    }

    fn room(&self) -> usize {
        (POOL / self.party.others.len()).saturating_sub(self.triples[0].len())
    }

    /// One batch, as near to the `wanted` size as a batch can be.
    async fn add_triples(&mut self, wanted: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<()> {
        let count = wanted.next_multiple_of(128).clamp(SMALLEST_BATCH, self.batch());
        let more = self.party.triples(count, peers, rng).await?;
        self.triples.iter_mut().zip(&more).for_each(|(part, more)| stock(part, more));
        Ok(())
    }

    async fn stock_bits(&mut self, count: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<()> {
        while self.bits.len() < count {
            let batch = (count - self.bits.len()).clamp(SMALLEST_BATCH, 8 * self.batch());
            stock(&mut self.bits, &self.party.extension.random(batch, peers, rng).await?);
        }
        Ok(())
    }
}

/// Appends without doubling the space, which an idle session would go on holding.
fn stock(pool: &mut Shares, more: &Shares) {
    pool.lanes.iter_mut().for_each(|lane| lane.reserve_exact(more.len()));
    pool.append(more);
}
