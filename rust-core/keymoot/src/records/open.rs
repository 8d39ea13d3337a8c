//! Fetches node keys: the two rounds of the paper's `DistGrDec`, for many batches at once.

use super::file::File;
use super::plan::Cover;
use super::query::{OpenAnswer, OpenBases, Step, Wanted};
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

/// A cover with the key `z̃` of each of its nodes.
#[derive(Encode, Decode)]
pub(super) struct Ticket {
    pub cover: Cover,
    pub node_keys: Vec<G1>,
}

impl Open {
    /// `covers` come from [`File::plan`].
    pub fn new(file: File, covers: &[Vec<u8>]) -> Result<Self> {
        let covers = covers.iter().map(|cover| decode("a cover", cover)).collect::<Result<Vec<Cover>>>()?;
        let wanted = Wanted::try_from(Vec::from_iter(
            covers.iter().map(|cover| (cover.entry.header, cover.nodes.clone())),
        ))?;
        Ok(Self { bases: OpenBases::new(file.header(), &wanted), file, covers, wanted })
    }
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
        let ticket =
            |cover: Cover| Ticket { node_keys: node_keys.by_ref().take(cover.nodes.len()).collect(), cover };
        Ok(self.covers.into_iter().map(ticket).map(|ticket| encode(&ticket)).collect())
    }
}
