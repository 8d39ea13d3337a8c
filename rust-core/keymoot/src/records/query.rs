//! What a server does with a records key, and the statement that it proves about each answer.

use super::atse;
use super::header::{BatchHeader, BatchId, FileHeader, MAX_LEAVES, Scheme};
use super::key::{PublicKey, SecretShare};
use super::receipt::Subject;
use super::tree::Node;
use crate::algebra::{G1, Group, Gt, Prepared, Scalar, pairing_product};
use crate::codec::{Decode, Encode, decode_via, encode};
use crate::committee::Committee;
use crate::dprf::coefficients;
use crate::hash::{Digest, Hasher};
use crate::keys::{KeyShare, Kind};
use crate::proof::{Equation, Proof, Relation};
use crate::random::Rng;
use crate::request::{FileUsage, Operation, Usage};
use crate::shamir::ServerId;
use crate::{Error, Result};

/// The most node keys in one request: enough for any cover of one batch.
pub const MAX_NODES: usize = MAX_LEAVES as usize;

#[derive(Clone, Encode, Decode)]
pub struct Query {
    pub(super) file: FileHeader,
    pub(super) step: Step,
}

#[derive(Clone, Encode, Decode)]
pub(super) enum Step {
    Seal(BatchHeader),
    /// The hash of the manifest's entries.
    SignManifest(Digest),
    Open(Wanted),
    /// Under `atse`.
    OpenLeaves(Committee, Wanted),
}

/// Nodes of one or more batches.
#[derive(Clone, Encode)]
pub struct Wanted(Vec<(BatchHeader, Vec<Node>)>);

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

impl Wanted {
    pub fn by_batch<'a>(&'a self, file: &'a FileHeader) -> impl Iterator<Item = (BatchId, &'a [Node])> {
        self.0.iter().map(|(batch, nodes)| (batch.id(file), nodes.as_slice()))
    }
}

impl Query {
    pub fn usage(&self) -> (Kind, Usage) {
        let FileHeader { id, writer, dataset, labels, timed, scheme, .. } = self.file.clone();
        let (operation, holder, parts) = match &self.step {
            Step::Seal(batch) => (Operation::Encrypt, batch.holder, vec![batch.part(&batch.root_node())]),
            Step::SignManifest(_) => (Operation::Encrypt, None, Vec::new()),
            Step::Open(Wanted(batches)) | Step::OpenLeaves(_, Wanted(batches)) => {
                let parts =
                    batches.iter().flat_map(|(batch, nodes)| nodes.iter().map(|node| batch.part(node)));
                (Operation::Decrypt, None, parts.collect())
            }
        };
        let usage = Usage {
            elements: parts.iter().map(|part| u64::from(part.count)).sum(),
            // Readers take a receipt as proof of who wrote.
            caller: (operation == Operation::Encrypt).then(|| writer.clone()),
            holder,
            file: Some(FileUsage { id: id.to_string(), writer, dataset, labels, timed, parts }),
            ..Usage::new(operation, 0)
        };
        (scheme.kind(), usage)
    }

    pub fn evaluate(&self, share: &KeyShare, context: Hasher, rng: &mut Rng) -> Result<Vec<u8>> {
        let (file, me) = (&self.file, share.server);
        if file.cluster != share.key.cluster || file.key != share.key.id {
            return Err(Error::invalid("the file's header names another key than the request"));
        }
        if file.scheme.kind() != share.key.public.kind() {
            return Err(share.key.wrong_kind());
        }
        let (key, secret) = (|| PublicKey::of(&share.key), || SecretShare::of(share));
        Ok(match &self.step {
            Step::Seal(batch) if file.scheme == Scheme::Atse => {
                atse::answer_seal(file, batch, share, context, rng)?
            }
            Step::Seal(batch) => {
                encode(&SealBases::new(file, batch).answer(key()?, secret()?, me, context, rng))
            }
            Step::SignManifest(entries) => {
                encode(&Subject::manifest(file, entries).answer(share, context, rng)?)
            }
            Step::Open(wanted) => {
                encode(&OpenBases::new(file, wanted).answer(key()?, secret()?, me, context, rng))
            }
            Step::OpenLeaves(committee, wanted) => {
                atse::answer_open(file, committee, wanted, share, context, rng)?
            }
        })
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
        let (is_gamma, is_receipt) = self.subject.statement(&key.gamma, server, receipt);
        let is_alpha = Equation::public_share(key.alpha.public_share(server), 1);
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
    pub fn new(file: &FileHeader, wanted: &Wanted) -> Self {
        let mut bases = Self { batches: Vec::new(), nodes: Vec::new() };
        for (id, nodes) in wanted.by_batch(file) {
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
        let c: Vec<Scalar> = coefficients(&context, node_keys.len());

        let mut rest = c.iter();
        let (a, c_of_batch): (Vec<G1>, Vec<Scalar>) =
            self.batches.iter().map(|(a, nodes)| (*a, rest.by_ref().take(*nodes).sum::<Scalar>())).unzip();
        let bases = [G1::vartime_product(&a, &c_of_batch), G1::vartime_product(&self.nodes, &c)];
        run(
            context,
            &[
                &Equation::public_share(key.alpha.public_share(server), 0),
                &Equation::public_share(key.beta.public_share(server), 1),
                &Equation::new(G1::vartime_product(node_keys, &c), bases.map(Some)),
            ],
        )
    }
}
