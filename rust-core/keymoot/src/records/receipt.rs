//! Receipts: the cluster's BLS signature on a batch or a manifest, given only to its writer.
//!
//! Departure 4. In the paper, whoever may decrypt can ask to open a header of their own making, and
//! so forge a batch in any writer's name. Here every reader checks a receipt first.

use super::header::{BatchId, FileHeader};
use super::key::PublicKey;
use crate::algebra::{G1, Group, Gt, Prepared, pairing_product};
use crate::codec::decode;
use crate::hash::{Digest, Domain};

const BATCH_RECEIPT: Domain = Domain("records/v1/receipt");
const MANIFEST_RECEIPT: Domain = Domain("records/v1/manifest-receipt");

/// The point whose `γ`-th power is a receipt.
#[derive(Clone, Copy)]
pub struct Subject(pub G1);

impl Subject {
    pub fn batch(batch: BatchId) -> Self {
        Self(G1::hash(BATCH_RECEIPT, &batch))
    }

    pub fn manifest(file: &FileHeader, entries: &Digest) -> Self {
        Self(G1::hash(MANIFEST_RECEIPT, &(file, entries)))
    }

    /// Whether `e(receipt, g2) = e(subject, g2^γ)`.
    #[must_use]
    pub fn is_signed(self, key: &PublicKey, receipt: &[u8; G1::LEN]) -> bool {
        decode::<G1>("", receipt).is_ok_and(|receipt| {
            pairing_product(&[(receipt.invert(), Prepared::generator()), (self.0, key.receipt_key())])
                == Gt::identity()
        })
    }
}
