//! A request about a file: what it would release, and which module answers it.

use super::atse;
use super::draft::SealBases;
use super::header::{BatchHeader, BatchId, FileHeader, MAX_LEAVES, Scheme};
use super::open::OpenBases;
use super::receipt::Subject;
use super::tree::Node;
use crate::codec::{Decode, Encode, decode_via, encode};
use crate::committee::Committee;
use crate::hash::{Digest, Hasher};
use crate::keys::{KeyShare, Kind};
use crate::random::Rng;
use crate::request::{FileUsage, Operation, Usage};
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
        let file = &self.file;
        if file.cluster != share.key.cluster || file.key != share.key.id {
            return Err(Error::invalid("the file's header names another key than the request"));
        }
        if file.scheme.kind() != share.key.public.kind() {
            return Err(share.key.wrong_kind());
        }
        Ok(match &self.step {
            Step::Seal(batch) if file.scheme == Scheme::Atse => {
                atse::answer_seal(file, batch, share, context, rng)?
            }
            Step::Seal(batch) => encode(&SealBases::new(file, batch).answer(share, context, rng)?),
            Step::SignManifest(entries) => {
                encode(&Subject::manifest(file, entries).answer(share, context, rng)?)
            }
            Step::Open(wanted) => encode(&OpenBases::new(file, wanted).answer(share, context, rng)?),
            Step::OpenLeaves(committee, wanted) => {
                atse::answer_open(file, committee, wanted, share, context, rng)?
            }
        })
    }
}
