//! Receipts: the cluster's BLS signature on a batch or a manifest, given only to its writer.
//!
//! Departure 4. In both papers, whoever may decrypt can ask to open a header of their own making,
//! and so forge a batch in any writer's name. Here every reader checks a receipt first.

use std::cell::OnceCell;

use super::header::{BatchId, FileHeader};
use crate::Result;
use crate::algebra::{G1, G2, Group, Gt, Prepared, Scalar, pairing_product};
use crate::codec::{Decode, Encode, decode};
use crate::hash::{Digest, Domain, Hasher};
use crate::keys::{Key, KeyShare, PublicPart, SecretPart};
use crate::proof::{Equation, Proof};
use crate::random::Rng;
use crate::shamir::{ServerId, Sharing};

const BATCH_RECEIPT: Domain = Domain("records/v1/receipt");
const MANIFEST_RECEIPT: Domain = Domain("records/v1/manifest-receipt");

/// The sharing of `γ`, which both kinds of key that write files have.
#[derive(Encode, Decode)]
pub struct ReceiptKey {
    pub(crate) sharing: Sharing<G2>,
    #[borsh(skip)]
    prepared: OnceCell<Prepared>,
}

impl From<Sharing<G2>> for ReceiptKey {
    fn from(sharing: Sharing<G2>) -> Self {
        Self { sharing, prepared: OnceCell::new() }
    }
}

impl ReceiptKey {
    pub(super) fn of(key: &Key) -> Result<&Self> {
        match &key.public {
            PublicPart::Records(public) => Ok(&public.gamma),
            PublicPart::Atse(public) => Ok(&public.gamma),
            _ => Err(key.wrong_kind()),
        }
    }
}

/// The point whose `γ`-th power is a receipt.
#[derive(Clone, Copy)]
pub struct Subject(pub G1);

/// One server's share of a receipt.
#[derive(Encode, Decode)]
pub struct ReceiptAnswer {
    pub(super) receipt: G1,
    proof: Proof<Scalar, 1>,
}

impl Subject {
    pub fn batch(batch: BatchId) -> Self {
        Self(G1::hash(BATCH_RECEIPT, &batch))
    }

    pub fn manifest(file: &FileHeader, entries: &Digest) -> Self {
        Self(G1::hash(MANIFEST_RECEIPT, &(file, entries)))
    }

    /// Whether `e(receipt, g2) = e(subject, g2^γ)`.
    #[must_use]
    pub fn is_signed(self, key: &ReceiptKey, receipt: &[u8; G1::LEN]) -> bool {
        let public = key.prepared.get_or_init(|| Prepared::new(&key.sharing.public_key()));
        decode::<G1>("", receipt).is_ok_and(|receipt| {
            pairing_product(&[(receipt.invert(), Prepared::generator()), (self.0, public)]) == Gt::identity()
        })
    }

    pub fn answer(self, share: &KeyShare, context: Hasher, rng: &mut Rng) -> Result<ReceiptAnswer> {
        let gamma: &Scalar = match &share.secret {
            SecretPart::Records(secret) => &secret.gamma,
            SecretPart::Atse(secret) => &secret.gamma,
            _ => return Err(share.key.wrong_kind()),
        };
        let receipt = self.0.pow(gamma);
        let (is_gamma, is_receipt) = self.statement(ReceiptKey::of(&share.key)?, share.server, receipt);
        Ok(ReceiptAnswer { receipt, proof: Proof::prove(context, &[&is_gamma, &is_receipt], [gamma], rng) })
    }

    #[must_use]
    pub fn check(self, key: &ReceiptKey, server: ServerId, answer: &ReceiptAnswer, context: Hasher) -> bool {
        let (is_gamma, is_receipt) = self.statement(key, server, answer.receipt);
        answer.proof.verifies(context, &[&is_gamma, &is_receipt])
    }

    /// `receipt = subject^(γ_i)`, with `γ_i` as the first witness.
    pub fn statement<const N: usize>(
        self,
        key: &ReceiptKey,
        server: ServerId,
        receipt: G1,
    ) -> (Equation<G2, N>, Equation<G1, N>) {
        (Equation::public_share(key.sharing.public_share(server), 0), Equation::power(receipt, self.0, 0))
    }
}
