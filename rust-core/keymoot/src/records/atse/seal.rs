//! The paper's `DGEnc`: one request for the batch's left key, and a receipt.

use super::super::file::File;
use super::super::header::{BatchHeader, FileHeader};
use super::super::query::Step;
use super::super::receipt::{ReceiptAnswer, Subject};
use super::super::seal::mask;
use super::super::unsealed::{SealedBatch, Unsealed};
use super::{left, right};
use crate::algebra::{G1, G2};
use crate::codec::encode;
use crate::committee::Committee;
use crate::dprf::{Answer, Seat};
use crate::exchange::{Answers, Protocol};
use crate::ftkd::{Pairs, key};
use crate::hash::Hasher;
use crate::holder::HolderKey;
use crate::keys::KeyShare;
use crate::random::Rng;
use crate::request::Request;
use crate::shamir::ServerId;
use crate::{Error, Result};

/// A batch that waits for its left key. That key also decrypts it, hence the [`HolderKey`].
pub struct GroupDraft {
    batch: Unsealed,
    holder: HolderKey,
    base: Vec<G2>,
    subject: Subject,
}

impl GroupDraft {
    pub fn new(file: File, plain: &[u8], rng: &mut Rng) -> Result<Self> {
        key::sharing(&file.key)?;
        let holder = HolderKey::generate(rng);
        let batch = Unsealed::new(file, plain, Some(holder.public()), |seals, _| vec![[0; 0]; seals], rng)?;
        Ok(Self { base: vec![left(batch.id)], subject: Subject::batch(batch.id), batch, holder })
    }
}

/// The server's side.
pub fn answer(
    file: &FileHeader,
    batch: &BatchHeader,
    share: &KeyShare,
    context: Hasher,
    rng: &mut Rng,
) -> Result<Vec<u8>> {
    if batch.holder.is_none() {
        return Err(Error::invalid("a left key is given only for a batch that names its holder"));
    }
    let (id, sharing) = (batch.id(file), key::sharing(&share.key)?);
    let seat =
        Seat { sharing, committee: &Committee::default(), server: share.server, context: context.clone() };
    Ok(encode(&(
        seat.answer(&vec![left(id)], key::share(share)?, rng),
        Subject::batch(id).answer(share, context, rng)?,
    )))
}

impl Protocol for GroupDraft {
    type Answer = (Answer<G2>, ReceiptAnswer);
    /// The left key and the receipt.
    type Combined = (G2, G1);
    type Output = SealedBatch;

    fn request(&self) -> Request {
        self.batch.file.request(Step::Seal(self.batch.header))
    }

    fn holder(&self) -> Option<&HolderKey> {
        Some(&self.holder)
    }

    fn check(&self, server: ServerId, (left_key, receipt): &Self::Answer, context: Hasher) -> bool {
        let file = &self.batch.file;
        self.subject.check(file.receipt_key(), server, receipt, context.clone())
            && key::sharing(&file.key).is_ok_and(|sharing| {
                Seat { sharing, committee: &Committee::default(), server, context }
                    .check(&self.base, left_key)
            })
    }

    fn combine(&self, answers: &Answers<Self::Answer>) -> Result<(G2, G1), Vec<ServerId>> {
        let lagrange = answers.lagrange();
        Ok((
            lagrange.combine(answers.values().map(|a| a.0.powers[0])),
            lagrange.combine(answers.values().map(|a| a.1.receipt)),
        ))
    }

    fn finish(self, (left_key, receipt): (G2, G1)) -> Result<SealedBatch> {
        let Unsealed { id, layout, .. } = &self.batch;
        let rights = Vec::from_iter(layout.tree.nodes[..layout.sealed].iter().map(|leaf| right(*id, leaf)));
        let whole_keys = Pairs::with_left(&left_key, &rights);
        Ok(self.batch.seal(receipt, |Unsealed { id, layout, seeds, .. }, slot| {
            mask(&whole_keys[slot], *id, layout.tree.nodes[slot].position).xor(&seeds[slot]).0.to_vec()
        }))
    }
}
