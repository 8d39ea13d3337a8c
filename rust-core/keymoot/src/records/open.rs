//! Node keys, for many batches at once: the two rounds of the paper's `DistGrDec`, for the reader and for
//! a server.

use super::file::File;
use super::header::FileHeader;
use super::key::{PublicKey, SecretShare};
use super::plan::Cover;
use super::query::{Step, Wanted};
use super::seed::Seed;
use crate::Result;
use crate::algebra::{G1, Group, Scalar};
use crate::codec::{Decode, Encode, decode, encode};
use crate::dprf::coefficients;
use crate::exchange::{Answers, Protocol};
use crate::hash::Hasher;
use crate::keys::KeyShare;
use crate::proof::{Equation, Proof, Statement};
use crate::random::Rng;
use crate::request::Request;
use crate::shamir::ServerId;

pub struct Open {
    file: File,
    covers: Vec<Cover>,
    wanted: Wanted,
    bases: OpenBases,
}

/// A cover, with what opens each of its nodes.
#[derive(Encode, Decode)]
pub(super) struct Ticket {
    pub cover: Cover,
    pub keys: Keys,
}

#[derive(Encode, Decode)]
pub(super) enum Keys {
    /// Each node's `z̃`.
    Nodes(Vec<G1>),
    /// Under `atse`, the mask on each leaf's seed.
    Masks(Vec<Seed>),
}

impl Open {
    /// `covers` come from [`File::plan`].
    pub fn new(file: File, covers: &[Vec<u8>]) -> Result<Self> {
        PublicKey::of(&file.key)?;
        let (covers, wanted) = wanted_by(covers)?;
        Ok(Self { bases: OpenBases::new(file.header(), &wanted), file, covers, wanted })
    }
}

pub(super) fn wanted_by(covers: &[Vec<u8>]) -> Result<(Vec<Cover>, Wanted)> {
    let covers = covers.iter().map(|cover| decode("a cover", cover)).collect::<Result<Vec<Cover>>>()?;
    let wanted =
        Vec::from_iter(covers.iter().map(|cover| (cover.entry.header, cover.nodes.clone()))).try_into()?;
    Ok((covers, wanted))
}

impl Protocol for Open {
    type Answer = OpenAnswer;
    type Combined = Vec<G1>;
    /// A ticket for each cover, for [`File::decrypt`].
    type Output = Vec<Vec<u8>>;

    fn request(&self) -> Request {
        self.file.request(Step::Open(self.wanted.clone()))
    }

    fn check(&self, server: ServerId, answer: &OpenAnswer, context: Hasher) -> bool {
        self.bases.check(self.file.public_key(), server, answer, context)
    }

    fn combine(&self, answers: &Answers<OpenAnswer>) -> Result<Vec<G1>, Vec<ServerId>> {
        let lagrange = answers.lagrange();
        Ok((0..self.bases.nodes.len())
            .map(|j| lagrange.combine(answers.values().map(|a| a.node_keys[j])))
            .collect())
    }

    fn finish(self, node_keys: Vec<G1>) -> Result<Vec<Vec<u8>>> {
        let mut node_keys = node_keys.into_iter();
        let ticket = |cover: Cover| Ticket {
            keys: Keys::Nodes(node_keys.by_ref().take(cover.nodes.len()).collect()),
            cover,
        };
        Ok(self.covers.into_iter().map(ticket).map(|ticket| encode(&ticket)).collect())
    }
}

/// What a server raises to its shares when it opens nodes.
pub(super) struct OpenBases {
    /// `A` of each batch, and how many of the nodes are that batch's.
    batches: Vec<(G1, usize)>,
    /// `P_ω` of each node.
    nodes: Vec<G1>,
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

    pub fn answer(&self, share: &KeyShare, context: Hasher, rng: &mut Rng) -> Result<OpenAnswer> {
        let (key, x) = (PublicKey::of(&share.key)?, SecretShare::of(share)?);
        let z = self.batches.iter().flat_map(|(a, nodes)| std::iter::repeat_n(a.pow(&x.alpha), *nodes));
        let node_keys: Vec<G1> = z.zip(&self.nodes).map(|(z, p)| z * p.pow(&x.beta)).collect();
        let prove = |context, statement: Statement<Scalar, 2>| {
            Proof::prove(context, statement, [&x.alpha, &x.beta], rng)
        };
        Ok(OpenAnswer {
            proof: self.with_statement(key, share.server, &node_keys, context, prove),
            node_keys,
        })
    }

    pub fn check(&self, key: &PublicKey, server: ServerId, answer: &OpenAnswer, context: Hasher) -> bool {
        let verify = |context, statement: Statement<Scalar, 2>| answer.proof.verifies(context, statement);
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
        run: impl FnOnce(Hasher, Statement<Scalar, 2>) -> T,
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
