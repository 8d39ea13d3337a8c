//! Authenticated AND triples, after Wang, Ranellucci and Katz, "Global-scale secure multiparty computation"
//! (CCS 2017): leaky triples are made and checked, and then merged in buckets.

use std::iter;
use std::ops::Range;

use bytemuck::cast_slice;
use keymoot::random::Rng;
use keymoot::{Error, Result};
use keymoot_circuits::gf128::Gf128;
use keymoot_joint::Peers;

use crate::block::{Block, bit_at, pack_bits, xor_into};
use crate::matrix::subset_sums;
use crate::party::{Check, Party};
use crate::shares::Shares;
use crate::symmetric::{TILE, expand};

/// A cheater learns a merged `x` only if it has guessed at all of a bucket's, which for `N` buckets
/// succeeds with probability at most `2⁻ᴮ·N¹⁻ᴮ`. That is 2⁻⁴⁰ for the smallest batch.
const BUCKET: usize = 4;
pub const SMALLEST_BATCH: usize = 4096;

/// The most blocks in one message.
const PIECE: usize = 8 * TILE;

/// `⟨x⟩`, `⟨y⟩` and `⟨z⟩`, with `z = xy`.
pub type Triples = [Shares; 3];

impl Party {
    /// `count` is a multiple of 128.
    pub async fn triples(&mut self, count: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Triples> {
        assert!(count >= SMALLEST_BATCH && count.is_multiple_of(128));
        let n = BUCKET * count;
        let (rho, x, y, z) = (0..128, 128..128 + n, 128 + n..128 + 2 * n, 128 + 2 * n..128 + 3 * n);
        let mut shares = self.extension.random(z.end, peers, rng).await?;

        // F shares y·(ΣΔ), except that its lowest bit shares y. So V shares xy·(ΣΔ), and xy.
        let mut f = vec![Block::ZERO; n];
        self.add_phi(&mut f, &shares, y.clone());
        f.iter_mut().zip(&shares.macs()[0][y]).for_each(|(f, y)| *f = f.with_bit(y.bit()));
        let mut v = self.products(&shares, x, &f, peers).await?;
        self.enter(&mut shares, z.start, &pack_bits(&v), peers).await?;

        // If z = xy, this leaves a sharing of zero. All errors are fixed by now, so a coin can compress it.
        self.add_phi(&mut v, &shares, z);
        let mut choices: Vec<u64> = expand(peers.coin().await?.into(), n + BUCKET + 2 * 64);
        let (weights, turns) = (choices.split_off(n + BUCKET), choices.split_off(n));
        let sums = subset_sums(&v, &choices).map(|sum| Gf128::from(sum.with_bit(0)));
        let weights: Vec<_> = cast_slice::<_, Block>(&weights).iter().map(|&weight| weight.into()).collect();
        self.require_zero(Gf128::dot(&sums, &weights), &shares, rho, peers).await?;

        let turns = std::array::from_fn(|row| (turns[row] % count as u64) as usize);
        self.merge(&shares, Buckets { first: 128, count, turns }, peers).await
    }

    /// Adds `Φ`, this member's share of each bit times the XOR of all members' Δs.
    fn add_phi(&self, sums: &mut [Block], shares: &Shares, bits: Range<usize>) {
        for (peer, (macs, keys)) in shares.macs().iter().zip(shares.keys()).enumerate() {
            let once = if peer == 0 { self.delta } else { Block::ZERO };
            for (sum, (&mac, &key)) in
                sums.iter_mut().zip(iter::zip(&macs[bits.clone()], &keys[bits.clone()]))
            {
                *sum ^= mac ^ key ^ once.times(mac.bit());
            }
        }
    }

    /// Plain XOR shares of each bit `x` times a block `F`, of which `f` has this member's shares. This is
    /// a half gate between each two members. A cheater can add any block times a share of `x`.
    async fn products(
        &mut self,
        shares: &Shares,
        x: Range<usize>,
        f: &[Block],
        peers: &mut Peers<'_>,
    ) -> Result<Vec<Block>> {
        let tweak = self.hash.reserve(f.len());
        let mut v: Vec<_> =
            iter::zip(f, &shares.macs()[0][x.clone()]).map(|(f, x)| f.times(x.bit())).collect();
        let pieces = || (0..f.len()).step_by(PIECE).map(|start| start..f.len().min(start + PIECE));
        let tiles =
            |piece: Range<usize>| piece.clone().step_by(TILE).map(move |at| at..piece.end.min(at + TILE));

        // U = H(K) ⊕ H(K ⊕ Δ) ⊕ F, and the sender keeps H(K).
        let mut u = Vec::with_capacity(PIECE.min(f.len()));
        for (peer, keys) in shares.keys().iter().enumerate() {
            let (keys, tweak) = (&keys[x.clone()], tweak.between(self.position, self.position_of(peer)));
            for piece in pieces() {
                u.clear();
                for tile in tiles(piece) {
                    let (keys, tweak, at) = (&keys[tile.clone()], tweak.plus(tile.start), u.len());
                    u.extend(self.hash.of(keys, Block::ZERO, tweak));
                    xor_into(&mut v[tile.clone()], &u[at..]);
                    for ((u, &f), h) in
                        u[at..].iter_mut().zip(&f[tile]).zip(self.hash.of(keys, self.delta, tweak))
                    {
                        *u ^= h ^ f;
                    }
                }
                peers.send(self.others[peer], cast_slice(&u)).await?;
            }
        }

        // H(M) ⊕ x·U = H(K) ⊕ x·F.
        for (peer, macs) in shares.macs().iter().enumerate() {
            let (macs, tweak) = (&macs[x.clone()], tweak.between(self.position_of(peer), self.position));
            for piece in pieces() {
                let u = peers.receive_exact(self.others[peer], 16 * piece.len()).await?;
                for (tile, u) in tiles(piece).zip(cast_slice::<_, Block>(&u).chunks(TILE)) {
                    let macs = &macs[tile.clone()];
                    let hashes = self.hash.of(macs, Block::ZERO, tweak.plus(tile.start));
                    for (((v, u), mac), h) in v[tile].iter_mut().zip(u).zip(macs).zip(hashes) {
                        *v ^= h ^ u.times(mac.bit());
                    }
                }
            }
        }
        Ok(v)
    }

    /// Aborts unless the members' `t` add up to zero.
    ///
    /// The paper opens them. But after one false `z` their sum is a known multiple of the XOR of the Δs,
    /// which would unlock all that the session has done. So this opens 64 bits of `ρ·t`, for a random `ρ`
    /// that no one knows. Those are uniform unless a cheater's errors cancel `t` in some combination of them,
    /// and each combination allows it one guess at `t`: 2⁶⁴ guesses among 2¹²⁷ values. A failure thus shows
    /// nothing, and a session can go on making triples after it holds a key.
    pub async fn require_zero(
        &mut self,
        t: Gf128,
        shares: &Shares,
        rho: Range<usize>,
        peers: &mut Peers<'_>,
    ) -> Result<()> {
        let multiples = iter::successors(Some(t), |t| Some(t.times_x()));
        let multiples: Vec<_> = multiples.take(rho.len()).map(Block::from).collect();
        let terms = self.products(shares, rho, &multiples, peers).await?;
        let ours = terms.into_iter().map(Gf128::from).sum::<Gf128>().0 as u64;
        if peers.reveal(&ours).await?.into_iter().fold(0, |sum, (_, share)| sum ^ share) != 0 {
            return Err(Error::Aborted("a server cheated in making AND triples".into()));
        }
        Ok(())
    }

    /// Opens `d = y ⊕ y'` and keeps `(x ⊕ x', y, z ⊕ z' ⊕ d·x')`, for each further triple of a bucket.
    async fn merge(&mut self, shares: &Shares, buckets: Buckets, peers: &mut Peers<'_>) -> Result<Triples> {
        let [mut x, y, mut z] = [X, Y, Z].map(|part| shares.map(|lane| buckets.row(lane, part, 0).concat()));
        let differences = shares.map(|lane| {
            let mut d = Vec::with_capacity((BUCKET - 1) * buckets.count);
            let first = buckets.row(lane, Y, 0).concat();
            for row in 1..BUCKET {
                buckets.row(lane, Y, row).into_iter().for_each(|half| d.extend_from_slice(half));
                xor_into(&mut d[(row - 1) * buckets.count..], &first);
            }
            d
        });
        let d = self.open(differences, Check::Now, peers).await?;
        for ((lane, x), z) in shares.lanes.iter().zip(&mut x.lanes).zip(&mut z.lanes) {
            for (row, d) in (1..BUCKET).zip(d.chunks(buckets.count / 8)) {
                let mut at = 0;
                for (more_x, more_z) in iter::zip(buckets.row(lane, X, row), buckets.row(lane, Z, row)) {
                    let (sums, terms) = (iter::zip(&mut x[at..], &mut z[at..]), iter::zip(more_x, more_z));
                    for (i, ((x, z), (&more_x, &more_z))) in sums.zip(terms).enumerate() {
                        *x ^= more_x;
                        *z ^= more_z ^ more_x.times(bit_at(d, at + i));
                    }
                    at += more_x.len();
                }
            }
        }
        Ok([x, y, z])
    }
}

const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;

/// Leaky triples as rows, each turned by a random amount. A column is a bucket.
struct Buckets {
    first: usize,
    count: usize,
    turns: [usize; BUCKET],
}

impl Buckets {
    fn row<'a>(&self, lane: &'a [Block], part: usize, row: usize) -> [&'a [Block]; 2] {
        let start = self.first + (part * BUCKET + row) * self.count;
        let (head, tail) = lane[start..start + self.count].split_at(self.turns[row]);
        [tail, head]
    }
}
