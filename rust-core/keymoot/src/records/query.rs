//! What a server does with a records key, and the statement that it proves about each answer.

use ff::Field;

use super::header::{BatchHeader, FileHeader, MAX_LEAVES};
use super::key::{PublicKey, SecretShare};
use super::receipt::Subject;
use super::tree::Node;
use crate::algebra::{Exponent, G1, G2, Group, Gt, Prepared, Scalar, pairing_product};
use crate::codec::{Decode, Encode, decode_via, encode};
use crate::hash::{Digest, Domain, Hasher};
use crate::keys::KeyShare;
use crate::proof::{Equation, Proof, Relation};
use crate::random::Rng;
use crate::request::{FileUsage, Operation, Usage};
use crate::shamir::ServerId;
use crate::{Error, Result};

const COEFFICIENT: Domain = Domain("records/v1/coefficient");

/// The most node keys in one request: enough for any cover of one batch.
pub const MAX_NODES: usize = MAX_LEAVES as usize;

#[derive(Encode, Decode)]
pub struct Query {
    pub(super) file: FileHeader,
    pub(super) step: Step,
}

#[derive(Encode, Decode)]
pub(super) enum Step {
    Seal(BatchHeader),
    /// The hash of the manifest's entries.
    SignManifest(Digest),
    Open(Wanted),
}

/// Nodes of one or more batches.
#[derive(Clone, Encode)]
pub(super) struct Wanted(Vec<(BatchHeader, Vec<Node>)>);

impl TryFrom<Vec<(BatchHeader, Vec<Node>)>> for Wanted {
    type Error = Error;

    fn try_from(batches: Vec<(BatchHeader, Vec<Node>)>) -> Result<Self> {
        if batches.is_empty() || batches.iter().any(|(_, nodes)| nodes.is_empty()) {
            return Err(Error::invalid("a request must name a node of every batch in it"));
        }
        let nodes = batches.iter().map(|(_, nodes)| nodes.len()).sum();
        Error::check_limit("the number of nodes in a request", nodes, MAX_NODES)?;
        Ok(Self(batches))
    }
}
decode_via!(Wanted, Vec<(BatchHeader, Vec<Node>)>);

impl Query {
    pub fn usage(&self) -> Usage {
        let (operation, parts) = match &self.step {
            Step::Seal(batch) => (Operation::Encrypt, vec![batch.part(&batch.root_node())]),
            Step::SignManifest(_) => (Operation::Encrypt, Vec::new()),
            Step::Open(Wanted(batches)) => {
                let parts =
                    batches.iter().flat_map(|(batch, nodes)| nodes.iter().map(|node| batch.part(node)));
                (Operation::Decrypt, parts.collect())
            }
        };
        let FileHeader { id, writer, dataset, labels, timed, .. } = self.file.clone();
        let elements = parts.iter().map(|part| u64::from(part.count)).sum();
        Usage {
            operation,
            elements,
            file: Some(FileUsage { id: id.to_string(), writer, dataset, labels, timed, parts }),
        }
    }

    pub fn evaluate(&self, share: &KeyShare, context: Hasher, rng: &mut Rng) -> Result<Vec<u8>> {
        let (key, secret, me) = (PublicKey::of(&share.key)?, SecretShare::of(share)?, share.server);
        if self.file.cluster != share.key.cluster || self.file.key != share.key.id {
            return Err(Error::invalid("the file's header names another key than the request"));
        }
        Ok(match &self.step {
            Step::Seal(batch) => {
                encode(&SealBases::new(&self.file, batch).answer(key, secret, me, context, rng))
            }
            Step::SignManifest(entries) => {
                let subject = Subject::manifest(&self.file, entries);
                let receipt = subject.0.pow(&secret.gamma);
                let (is_gamma, is_receipt) = receipt_statement(key, me, subject, receipt);
                encode(&ManifestAnswer {
                    receipt,
                    proof: Proof::prove(context, &[&is_gamma, &is_receipt], [&secret.gamma], rng),
                })
            }
            Step::Open(wanted) => {
                encode(&OpenBases::new(&self.file, wanted).answer(key, secret, me, context, rng))
            }
        })
    }
}

/// `receipt = subject^(γ_i)`, with `γ_i` as the first witness.
fn receipt_statement<const N: usize>(
    key: &PublicKey,
    server: ServerId,
    subject: Subject,
    receipt: G1,
) -> (Equation<G2, N>, Equation<G1, N>) {
    (
        Equation::power(key.gamma.public_share(server), G2::generator(), 0),
        Equation::power(receipt, subject.0, 0),
    )
}

#[derive(Encode, Decode)]
pub struct ManifestAnswer {
    pub(super) receipt: G1,
    proof: Proof<Scalar, 1>,
}

impl ManifestAnswer {
    pub(super) fn is_proved(
        &self,
        key: &PublicKey,
        server: ServerId,
        subject: Subject,
        context: Hasher,
    ) -> bool {
        let (is_gamma, is_receipt) = receipt_statement(key, server, subject, self.receipt);
        self.proof.verifies(context, &[&is_gamma, &is_receipt])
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

    fn answer(
        &self,
        key: &PublicKey,
        x: &SecretShare,
        me: ServerId,
        context: Hasher,
        rng: &mut Rng,
    ) -> SealAnswer {
        let (paired, receipt) = (self.paired.pow(&x.alpha), self.subject.0.pow(&x.gamma));
        let prove = |statement: Statement| Proof::prove(context, statement, [&x.gamma, &x.alpha], rng);
        SealAnswer { paired, receipt, proof: self.with_statement(key, me, paired, receipt, prove) }
    }

    pub fn check(&self, key: &PublicKey, server: ServerId, answer: &SealAnswer, context: Hasher) -> bool {
        let verify = |statement: Statement| answer.proof.verifies(context, statement);
        self.with_statement(key, server, answer.paired, answer.receipt, verify)
    }

    /// The witnesses are `γ_i` and `α_i`.
    fn with_statement<T>(
        &self,
        key: &PublicKey,
        server: ServerId,
        paired: Gt,
        receipt: G1,
        run: impl FnOnce(Statement) -> T,
    ) -> T {
        let (is_gamma, is_receipt) = receipt_statement(key, server, self.subject, receipt);
        let is_alpha = Equation::power(key.alpha.public_share(server), G1::generator(), 1);
        run(&[&is_gamma, &is_receipt, &is_alpha, &Equation::power(paired, self.paired, 1)])
    }
}

type Statement<'a> = &'a [&'a dyn Relation<Scalar, 2>];

/// What a server raises to its shares when it opens nodes.
pub(super) struct OpenBases {
    /// `A` of each batch, and how many of the nodes are that batch's.
    batches: Vec<(G1, usize)>,
    /// `P_ω` of each node.
    pub nodes: Vec<G1>,
}

#[derive(Encode, Decode)]
pub struct OpenAnswer {
    /// `A^(α_i) · P_ω^(β_i)` for each node.
    pub(super) node_keys: Vec<G1>,
    proof: Proof<Scalar, 2>,
}

impl OpenBases {
    pub fn new(file: &FileHeader, Wanted(wanted): &Wanted) -> Self {
        let mut bases = Self { batches: Vec::new(), nodes: Vec::new() };
        for (batch, nodes) in wanted {
            let id = batch.id(file);
            bases.batches.push((id.point(), nodes.len()));
            bases.nodes.extend(nodes.iter().map(|node| id.node_point(node)));
        }
        bases
    }

    fn answer(
        &self,
        key: &PublicKey,
        x: &SecretShare,
        me: ServerId,
        context: Hasher,
        rng: &mut Rng,
    ) -> OpenAnswer {
        let z = self.batches.iter().flat_map(|(a, nodes)| std::iter::repeat_n(a.pow(&x.alpha), *nodes));
        let node_keys: Vec<G1> = z.zip(&self.nodes).map(|(z, p)| z * p.pow(&x.beta)).collect();
        let prove =
            |context, statement: Statement| Proof::prove(context, statement, [&x.alpha, &x.beta], rng);
        OpenAnswer { proof: self.with_statement(key, me, &node_keys, context, prove), node_keys }
    }

    pub fn check(&self, key: &PublicKey, server: ServerId, answer: &OpenAnswer, context: Hasher) -> bool {
        let verify = |context, statement: Statement| answer.proof.verifies(context, statement);
        answer.node_keys.len() == self.nodes.len()
            && self.with_statement(key, server, &answer.node_keys, context, verify)
    }

    /// One equation stands for all the nodes: their product under 128-bit coefficients that hash
    /// every output. The witnesses are `α_i` and `β_i`.
    pub(super) fn with_statement<T>(
        &self,
        key: &PublicKey,
        server: ServerId,
        node_keys: &[G1],
        context: Hasher,
        run: impl FnOnce(Hasher, Statement) -> T,
    ) -> T {
        let context = context.and(&G1::encode_all(node_keys));
        let outputs = context.clone().finish();
        let coefficient = |j: usize| Scalar::short(COEFFICIENT.hasher().and(&(outputs, j as u32)));
        let c: Vec<Scalar> =
            (0..node_keys.len()).map(|j| if j == 0 { Scalar::ONE } else { coefficient(j) }).collect();

        let mut rest = c.iter();
        let (a, c_of_batch): (Vec<G1>, Vec<Scalar>) =
            self.batches.iter().map(|(a, nodes)| (*a, rest.by_ref().take(*nodes).sum::<Scalar>())).unzip();
        let bases = [G1::vartime_product(&a, &c_of_batch), G1::vartime_product(&self.nodes, &c)];
        run(
            context,
            &[
                &Equation::power(key.alpha.public_share(server), G1::generator(), 0),
                &Equation::power(key.beta.public_share(server), G2::generator(), 1),
                &Equation::new(G1::vartime_product(node_keys, &c), bases.map(Some)),
            ],
        )
    }
}
