//! Fetches node keys: the two rounds of the paper's `DistGrDec`, for many batches at once.

use super::file::File;
use super::key::PublicKey;
use super::plan::Cover;
use super::query::{OpenAnswer, OpenBases, Step, Wanted};
use super::seed::Seed;
use crate::Result;
use crate::algebra::G1;
use crate::codec::{Decode, Encode, decode, encode};
use crate::exchange::{Answers, Protocol};
use crate::hash::Hasher;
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
