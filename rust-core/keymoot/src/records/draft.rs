//! Encrypts one batch under `keytree` or `hise`: the paper's `DistGrEnc`, for the writer and for a server.

use super::file::File;
use super::header::{BatchHeader, FileHeader, Scheme};
use super::key::{PublicKey, SecretShare};
use super::query::Step;
use super::receipt::Subject;
use super::seal;
use super::unsealed::{SealedBatch, Unsealed};
use crate::Result;
use crate::algebra::{G1, G2, Group, Gt, Powers, Prepared, Scalar, Secret, Tabulate, pairing_product};
use crate::codec::{Decode, Encode};
use crate::exchange::{Answers, Protocol};
use crate::hash::Hasher;
use crate::keys::KeyShare;
use crate::proof::{Equation, Proof, Statement};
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

/// What a server raises to its shares when it seals a batch.
pub(super) struct SealBases {
    /// `e(A, g2)`. Departure 2: the paper hands the writer `A^α`, which also decrypts.
    paired: Gt,
    subject: Subject,
}

#[derive(Encode, Decode)]
pub struct SealAnswer {
    /// `e(A, g2)^(α_i)`.
    pub(super) paired: Gt,
    pub(super) receipt: G1,
    proof: Proof<Scalar, 2>,
}

impl SealBases {
    pub fn new(file: &FileHeader, batch: &BatchHeader) -> Self {
        let id = batch.id(file);
        Self { paired: pairing_product(&[(id.point(), Prepared::generator())]), subject: Subject::batch(id) }
    }

    pub fn answer(&self, share: &KeyShare, context: Hasher, rng: &mut Rng) -> Result<SealAnswer> {
        let (key, x) = (PublicKey::of(&share.key)?, SecretShare::of(share)?);
        let (paired, receipt) = (self.paired.pow(&x.alpha), self.subject.0.pow(&x.gamma));
        let prove =
            |statement: Statement<Scalar, 2>| Proof::prove(context, statement, [&x.gamma, &x.alpha], rng);
        Ok(SealAnswer {
            paired,
            receipt,
            proof: self.with_statement(key, share.server, paired, receipt, prove),
        })
    }

    pub fn check(&self, key: &PublicKey, server: ServerId, answer: &SealAnswer, context: Hasher) -> bool {
        let verify = |statement: Statement<Scalar, 2>| answer.proof.verifies(context, statement);
        self.with_statement(key, server, answer.paired, answer.receipt, verify)
    }

    /// The witnesses are `γ_i` and `α_i`.
    fn with_statement<T>(
        &self,
        key: &PublicKey,
        server: ServerId,
        paired: Gt,
        receipt: G1,
        run: impl FnOnce(Statement<Scalar, 2>) -> T,
    ) -> T {
        let (is_gamma, is_receipt) = self.subject.statement(&key.gamma, server, receipt);
        let is_alpha = Equation::public_share(key.alpha.public_share(server), 1);
        run(&[&is_gamma, &is_receipt, &is_alpha, &Equation::power(paired, self.paired, 1)])
    }
}
