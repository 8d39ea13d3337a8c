//! The symmetric side: a seed gives its children's seeds, a cipher key and a commitment to itself.

use keymoot_kernels::apply_chacha20;
use subtle::ConstantTimeEq;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::tree::{Node, Tree};
use crate::codec::{Decode, Encode};
use crate::hash::{Digest, Domain};
use crate::random::{self, Rng};

const CHILD: Domain = Domain("records/v1/child");
const CIPHER_KEY: Domain = Domain("records/v1/cipher-key");
const COMMITMENT: Domain = Domain("records/v1/commitment");

#[derive(Clone, Encode, Decode, ZeroizeOnDrop)]
pub struct Seed(pub [u8; 32]);

impl Seed {
    pub fn random(rng: &mut Rng) -> Self {
        Self(random::bytes(rng))
    }

    /// Given as the seed of `top`, the seeds of its whole subtree, with their slots, in rising order.
    pub fn spread(self, tree: &Tree, top: &Node) -> Vec<(usize, Self)> {
        // Breadth first and right to left, which is falling order.
        let mut seeds = vec![(tree.slot(top.position), self)];
        let mut next = 0;
        while let Some((slot, parent)) = seeds.get(next).cloned() {
            let child = |slot: usize| (slot, Self(CHILD.hash(&(&parent, tree.nodes[slot].position)).0));
            seeds.extend(tree.children(tree.nodes[slot].position).rev().map(child));
            next += 1;
        }
        seeds.reverse();
        seeds
    }

    pub fn xor(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] ^ other.0[i]))
    }

    pub fn commitment(&self) -> Digest {
        COMMITMENT.hash(self)
    }

    #[must_use]
    pub fn opens(&self, commitment: &[u8]) -> bool {
        self.commitment().0.ct_eq(commitment).into()
    }

    /// Encrypts or decrypts the one message of this seed; `first` is the index of its first record.
    ///
    /// There is no tag: the ciphertext and the seed's commitment are both under the receipt, which
    /// binds them more tightly than a MAC would, since readers hold the key too.
    pub fn apply_cipher(&self, first: u64, message: &mut [u8]) {
        let mut nonce = [0; 12];
        nonce[..8].copy_from_slice(&first.to_le_bytes());
        let key = Zeroizing::new(CIPHER_KEY.hash(self).0);
        apply_chacha20(&key, &nonce, message);
    }
}
