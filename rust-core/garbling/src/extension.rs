//! Correlated OT: any number of authenticated bits from 127 base OTs in each direction.
//!
//! Ishai, Kilian, Nissim and Petrank (Crypto 2003). The check is that of Keller, Orsini and Scholl as revised
//! after Roy (Crypto 2022): a linear hash of each column, and not one equation for them all.

use bytemuck::{cast_slice, cast_slice_mut};
use keymoot::codec::{Decode, Encode};
use keymoot::random::Rng;
use keymoot::{Fault, Result};
use keymoot_joint::Peers;
use rand_core::Rng as _;

use crate::block::{Block, bit_at, pack_bits, xor_into};
use crate::matrix::{subset_sums, transpose};
use crate::shares::Shares;
use crate::symmetric::{Stream, expand};

/// The lowest bit of Δ is 1, so its column needs no OT.
pub const COLUMNS: usize = 127;

/// The most blocks of each column in one message.
const STRIP: usize = 1088;
/// A stride of a power of two would put all columns in the same few lines of the cache.
const STRIDE: usize = STRIP + 4;
/// One random bit hides each of the check's sums.
const PADDING: usize = 64;

/// The base OTs with one peer, in both directions.
#[derive(Clone, Encode, Decode, zeroize::ZeroizeOnDrop)]
pub struct Seeds {
    /// This server's key for the peer's bits.
    pub delta: Block,
    /// Seed `k` is the one of the peer's pair that bit `k + 1` of Δ picks.
    pub chosen: [Block; COLUMNS],
    pub pairs: [[Block; 2]; COLUMNS],
}

/// What a failed check means. Passing or failing tells a cheater one bit of Δ, of its own choice.
#[derive(Clone, Copy)]
pub enum Keys {
    /// A failure ends their life.
    Disposable,
    /// They outlive a failure, so each check is a trial that goes on record.
    Stored,
}

/// Extensions with all the other members.
pub struct Extension {
    links: Vec<Link>,
    keys: Keys,
}

struct Link {
    delta: Block,
    chosen: Vec<Stream>,
    pairs: Vec<[Stream; 2]>,
}

impl Extension {
    /// A coin picks where the streams start, so the same seeds can serve any number of extensions.
    pub async fn start(seeds: &[Seeds], keys: Keys, peers: &mut Peers<'_>) -> Result<Self> {
        let counter = peers.coin().await?.into();
        let stream = |seed| Stream::new(seed, counter);
        let link = |seeds: &Seeds| Link {
            delta: seeds.delta,
            chosen: seeds.chosen.iter().copied().map(stream).collect(),
            pairs: seeds.pairs.iter().map(|pair| pair.map(stream)).collect(),
        };
        Ok(Self { links: seeds.iter().map(link).collect(), keys })
    }

    pub async fn random(&mut self, count: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Shares> {
        self.authenticate(&expand(Block::random(rng), count.div_ceil(128)), peers, rng).await
    }

    /// Each member's `bits` become its shares. It is sure to have used the same ones with every peer.
    pub async fn authenticate(
        &mut self,
        bits: &[Block],
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Shares> {
        let mut x = [bits, &[Block::ZERO]].concat();
        rng.fill_bytes(cast_slice_mut(&mut x[bits.len()..]));
        let lanes = (0..2 * self.links.len()).map(|_| Vec::with_capacity(128 * x.len())).collect();
        let (mut shares, others) = (Shares { lanes }, peers.others());
        let (macs, keys) = shares.macs_and_keys();

        let strip = x.len().div_ceil(x.len().div_ceil(STRIP));
        let (mut matrix, mut u) = (vec![Block::ZERO; 128 * STRIDE], vec![Block::ZERO; COLUMNS * strip]);
        for x in x.chunks(strip) {
            for ((link, macs), &peer) in self.links.iter_mut().zip(&mut *macs).zip(&others) {
                let u = &mut u[..COLUMNS * x.len()];
                link.hold(x, &mut matrix, u);
                peers.send(peer, cast_slice(u)).await?;
                transpose(&matrix, STRIDE, x.len(), macs);
            }
        }
        for length in x.chunks(strip).map(<[_]>::len) {
            for ((link, keys), &peer) in self.links.iter_mut().zip(&mut *keys).zip(&others) {
                let mut u = peers.receive_exact(peer, 16 * COLUMNS * length).await?;
                link.verify(cast_slice_mut(&mut u), &mut matrix);
                transpose(&matrix, STRIDE, length, keys);
            }
        }

        self.check(&shares, 128 * bits.len(), peers).await?;
        shares.lanes.iter_mut().for_each(|lane| lane.truncate(128 * bits.len()));
        Ok(shares)
    }

    /// Opens 64 random sums of the first `count` bits. Two columns made from different bits agree in them
    /// with probability 2⁻⁶⁴, and so do the bits that a holder used with two peers.
    async fn check(&self, shares: &Shares, count: usize, peers: &mut Peers<'_>) -> Result<()> {
        let choices = expand(peers.coin().await?.into(), count);
        let sums = shares.map(|lane| {
            let mut sums = subset_sums(&lane[..count], &choices).to_vec();
            xor_into(&mut sums, &lane[count..count + PADDING]);
            sums
        });
        let others = peers.others();
        for (&peer, macs) in others.iter().zip(sums.macs()) {
            peers.send(peer, cast_slice(macs)).await?;
        }
        let mut claimed = Vec::new();
        for &peer in &others {
            claimed.push(peers.receive_exact(peer, 16 * PADDING).await?);
        }

        // This comes first, or a third server could frame a peer by showing it another coin.
        let mut opened: Vec<_> = claimed.iter().map(|macs| pack_bits(cast_slice(macs))).collect();
        opened.insert(crate::position(peers), pack_bits(&sums.macs()[0]));
        peers.note(&opened);
        crate::agree(peers).await?;

        for (((peer, link), macs), keys) in others.into_iter().zip(&self.links).zip(claimed).zip(sums.keys())
        {
            let is_wrong = |(&mac, &key): (&Block, &Block)| {
                u128::from_le_bytes(*(mac ^ key ^ link.delta.times(mac.bit())).bytes())
            };
            // No early exit: which sum failed would say more of Δ than that one did.
            let passes = || cast_slice(&macs).iter().zip(keys).map(is_wrong).fold(0, |any, e| any | e) == 0;
            match self.keys {
                Keys::Stored => peers.try_peer(peer, passes).await?,
                Keys::Disposable if passes() => {}
                Keys::Disposable => Err(Fault { server: peer, reason: "failed the check of its OTs" })?,
            }
        }
        Ok(())
    }
}

impl Link {
    /// The columns of the MACs, `T = G₁ ⊕ x`, and the message `U = T ⊕ G₀`.
    fn hold(&mut self, x: &[Block], matrix: &mut [Block], u: &mut [Block]) {
        matrix[..x.len()].copy_from_slice(x);
        let columns = matrix.chunks_mut(STRIDE).skip(1).zip(u.chunks_mut(x.len()));
        for ([g_0, g_1], (t, u)) in self.pairs.iter_mut().zip(columns) {
            let t = cast_slice_mut(&mut t[..x.len()]);
            g_1.apply(cast_slice(x), t);
            g_0.apply(t, cast_slice_mut(u));
        }
    }

    /// The columns of the keys, `T ⊕ Δₖ·x`: that is `G₁` where Δ has a one, and `G₀ ⊕ U` elsewhere.
    fn verify(&mut self, u: &mut [Block], matrix: &mut [Block]) {
        let length = u.len() / COLUMNS;
        matrix[..length].fill(Block::ZERO);
        let columns = matrix.chunks_mut(STRIDE).skip(1).zip(u.chunks_mut(length));
        for (k, (g, (q, u))) in self.chosen.iter_mut().zip(columns).enumerate() {
            let is_zero = 1 ^ bit_at(self.delta.bytes(), k + 1);
            u.iter_mut().for_each(|u| *u = u.times(is_zero));
            g.apply(cast_slice(u), cast_slice_mut(&mut q[..length]));
        }
    }
}
