//! Correlated OT: any number of authenticated bits from 128 base OTs in each direction.
//!
//! The check is that of Keller, Orsini and Scholl as revised after Roy (Crypto 2022): a linear hash of each
//! column, and not one equation for them all.

use bytemuck::{cast_slice, from_bytes};
use keymoot::random::Rng;
use keymoot::{Fault, Result};
use keymoot_joint::Peers;

use crate::block::{Block, pack_bits, xor_into};
use crate::columns::{COLUMNS, GROUPS, Holder, Locked, STRIDE, STRIP, Seeds, Verifier};
use crate::matrix::{subset_sums, transpose};
use crate::shares::Shares;
use crate::symmetric::expand;

/// One random bit hides each of the check's sums.
const PADDING: usize = 64;

/// What a failed check means. Passing or failing tells a cheater whether a guess at bits of Δ was right.
#[derive(Clone, Copy)]
pub enum Keys {
    /// A failure ends their life.
    Disposable,
    /// They outlive a failure, so each check is a trial that goes on record.
    Stored,
}

/// Extensions with all the other members.
pub struct Extension {
    holders: Vec<Holder>,
    verifiers: Vec<Verifier>,
    keys: Keys,
}

impl Extension {
    /// A coin picks where the streams start, so the same seeds can serve any number of extensions.
    pub async fn start(seeds: &[Seeds], keys: Keys, peers: &mut Peers<'_>) -> Result<Self> {
        let counter = peers.coin().await?.into();
        let (mut holders, mut verifiers) = (Vec::new(), Vec::new());
        for (peer, seeds) in peers.others().into_iter().zip(seeds) {
            let (holder, locked) = Holder::new(seeds, counter);
            peers.send(peer, cast_slice(&locked)).await?;
            holders.push(holder);
        }
        for (peer, seeds) in peers.others().into_iter().zip(seeds) {
            let locked = peers.receive_exact(peer, size_of::<Locked>()).await?;
            verifiers.push(Verifier::new(seeds, from_bytes(&locked), counter));
        }
        Ok(Self { holders, verifiers, keys })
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
        let x = [bits, &[Block::random(rng)]].concat();
        let lanes = (0..2 * self.holders.len()).map(|_| Vec::with_capacity(128 * x.len())).collect();
        let (mut shares, others) = (Shares { lanes }, peers.others());
        let (macs, keys) = shares.macs_and_keys();

        let strip = x.len().div_ceil(x.len().div_ceil(STRIP));
        let (mut matrix, mut u) = (vec![Block::ZERO; COLUMNS * STRIDE], vec![Block::ZERO; GROUPS * strip]);
        for x in x.chunks(strip) {
            for ((holder, macs), &peer) in self.holders.iter_mut().zip(&mut *macs).zip(&others) {
                let u = &mut u[..GROUPS * x.len()];
                holder.extend(x, &mut matrix, u);
                peers.send(peer, cast_slice(u)).await?;
                transpose(&matrix, STRIDE, x.len(), macs);
            }
        }
        for length in x.chunks(strip).map(<[_]>::len) {
            for ((verifier, keys), &peer) in self.verifiers.iter_mut().zip(&mut *keys).zip(&others) {
                let u = peers.receive_exact(peer, 16 * GROUPS * length).await?;
                verifier.extend(cast_slice(&u), &mut matrix);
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

        for (((peer, verifier), macs), keys) in
            others.into_iter().zip(&self.verifiers).zip(claimed).zip(sums.keys())
        {
            let is_wrong = |(&mac, &key): (&Block, &Block)| {
                u128::from_le_bytes(*(mac ^ key ^ verifier.delta.times(mac.bit())).bytes())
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
