//! Encrypts one batch under `keytree` or `hise`: the paper's `DistGrEnc`.

use super::file::File;
use super::header::Scheme;
use super::key::PublicKey;
use super::query::{SealAnswer, SealBases, Step};
use super::seal;
use super::unsealed::{SealedBatch, Unsealed};
use crate::Result;
use crate::algebra::{G1, G2, Group, Gt, Powers, Scalar, Secret, Tabulate};
use crate::exchange::{Answers, Protocol};
use crate::hash::Hasher;
use crate::random::Rng;
use crate::request::Request;
use crate::shamir::ServerId;

/// A batch that waits for `e(z, g2)`.
pub struct Draft {
    batch: Unsealed,
    /// The exponent `r` of each seal.
    rs: Vec<Secret<Scalar>>,
    bases: SealBases,
}

impl Draft {
    /// The local step before round 1.
    pub fn new(file: File, plain: &[u8], rng: &mut Rng) -> Result<Self> {
        PublicKey::of(&file.key)?;
        let mut rs = Vec::new();
        let big_rs = |seals, rng: &mut Rng| {
            rs.extend((0..seals).map(|_| Secret::random(rng)));
            G2::encode_all(&G2::generator_pow_all(&rs))
        };
        let batch = Unsealed::new(file, plain, None, big_rs, rng)?;
        Ok(Self { bases: SealBases::new(batch.file.header(), &batch.header), batch, rs })
    }

    /// Every `S_ω = P_ω^r`, in the order in which the seals store them.
    fn s_values(&self) -> Vec<G1> {
        let Unsealed { file, id, layout, .. } = &self.batch;
        let openers = usize::from(layout.openers);
        let mut values = vec![G1::identity(); layout.sealed * openers];
        for (slot, node) in layout.tree.nodes.iter().enumerate() {
            let (seals, column) = match file.header().scheme {
                Scheme::Hise => (layout.tree.under(node.position, 0), usize::from(node.position.level)),
                _ => (slot..slot + 1, 0),
            };
            let p = Powers::new(id.node_point(node), seals.len());
            for (seal, s) in seals.clone().zip(p.pow_all(&self.rs[seals])) {
                values[seal * openers + column] = s;
            }
        }
        values
    }
}

impl Protocol for Draft {
    type Answer = SealAnswer;
    /// `e(z, g2)` and the receipt.
    type Combined = (Gt, G1);
    type Output = SealedBatch;

    fn request(&self) -> Request {
        self.batch.file.request(Step::Seal(self.batch.header))
    }

    fn check(&self, server: ServerId, answer: &SealAnswer, context: Hasher) -> bool {
        self.bases.check(self.batch.file.public_key(), server, answer, context)
    }

    fn combine(&self, answers: &Answers<SealAnswer>) -> Result<(Gt, G1), Vec<ServerId>> {
        let lagrange = answers.lagrange();
        Ok((
            lagrange.combine(answers.values().map(|a| a.paired)),
            lagrange.combine(answers.values().map(|a| a.receipt)),
        ))
    }

    /// The writer needs no pairing for a seal, since `e(z, R) = e(z, g2)^r`.
    fn finish(self, (paired, receipt): (Gt, G1)) -> Result<SealedBatch> {
        let s_values = G1::encode_all(&self.s_values());
        let shared = Powers::new(paired, self.rs.len()).pow_all(&self.rs);
        Ok(self.batch.seal(receipt, |Unsealed { id, layout, seeds, .. }, slot| {
            let masked = seal::mask(&shared[slot], *id, layout.tree.nodes[slot].position).xor(&seeds[slot]);
            let openers = usize::from(layout.openers);
            [&masked.0, s_values[slot * openers..][..openers].as_flattened()].concat()
        }))
    }
}
