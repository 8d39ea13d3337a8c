//! The manifest: the list of a file's batches, under a receipt of its own.
//!
//! It is what shows that no batch was dropped, repeated or moved, and it lets a reader find a
//! range without reading the batches around it.

use serde::Serialize;
use tsify::Tsify;

use super::batch::{Entry, MAX_BATCH_LEN};
use super::file::{self, File, Head};
use super::header::FileHeader;
use super::query::Step;
use super::receipt::{ReceiptAnswer, Subject};
use super::{Selection, Span};
use crate::algebra::G1;
use crate::codec::{Decode, Encode, decode, encode};
use crate::exchange::{Answers, Protocol};
use crate::hash::{Digest, Domain, Hasher};
use crate::request::{Part, Request};
use crate::shamir::ServerId;
use crate::{Error, Result};

const ENTRIES: Domain = Domain("records/v1/manifest");
const TAG: u8 = b'M';

pub const MAX_BATCHES: usize = 1 << 18;

#[derive(Encode, Decode)]
struct Manifest {
    tag: u8,
    entries: Vec<Entry>,
    receipt: [u8; G1::LEN],
}

impl Manifest {
    /// Reads the manifest of a file with `between` bytes between its head and its tail.
    fn read(tail: &[u8], between: Option<u64>) -> Result<Self> {
        let manifest: Self = decode("the file's manifest", file::unframe_tail(tail)?)?;
        let (mut records, mut len) = (0, 0);
        let in_order =
            (0..).zip(&manifest.entries).all(|(sequence, Entry { header, len: batch_len, .. })| {
                let follows = header.sequence == sequence && header.first.get() == records;
                records += u64::from(header.records);
                len += u64::from(*batch_len);
                follows && *batch_len as usize <= MAX_BATCH_LEN
            });
        if manifest.tag != TAG || !in_order {
            return Err(Error::damaged(
                "the file's manifest is damaged: its batches do not follow one another",
            ));
        }
        if between != Some(len) {
            return Err(Error::damaged(format!(
                "the file is damaged: its manifest lists {len} bytes of batches but it holds {}, \
                 so something was dropped, repeated or added",
                between.unwrap_or(0)
            )));
        }
        Ok(manifest)
    }

    fn locations(&self, mut offset: u64) -> impl Iterator<Item = (u64, &Entry)> {
        self.entries.iter().map(move |entry| {
            offset += u64::from(entry.len);
            (offset - u64::from(entry.len), entry)
        })
    }
}

/// Ends a file: has the servers sign the list of its batches, and gives the tail.
pub struct SignManifest {
    file: File,
    entries: Vec<Entry>,
    digest: Digest,
    subject: Subject,
}

impl SignManifest {
    /// `entries` are those of the sealed batches, in order.
    pub fn new(file: File, entries: &[Vec<u8>]) -> Result<Self> {
        let entries =
            entries.iter().map(|entry| decode("a batch's entry", entry)).collect::<Result<Vec<_>>>()?;
        let digest = ENTRIES.hash(&entries);
        Ok(Self { subject: Subject::manifest(file.header(), &digest), file, entries, digest })
    }
}

impl Protocol for SignManifest {
    type Answer = ReceiptAnswer;
    type Combined = G1;
    type Output = Vec<u8>;

    fn request(&self) -> Request {
        self.file.request(Step::SignManifest(self.digest))
    }

    fn check(&self, server: ServerId, answer: &ReceiptAnswer, context: Hasher) -> bool {
        self.subject.check(self.file.receipt_key(), server, answer, context)
    }

    fn combine(&self, answers: &Answers<ReceiptAnswer>) -> Result<G1, Vec<ServerId>> {
        Ok(answers.lagrange().combine(answers.values().map(|answer| answer.receipt)))
    }

    fn finish(self, receipt: G1) -> Result<Vec<u8>> {
        let receipt = G1::encode_all(&[receipt])[0];
        Ok(file::frame_tail(&encode(&Manifest { tag: TAG, entries: self.entries, receipt })))
    }
}

/// A batch that a selection touches.
pub struct Location {
    pub offset: u64,
    pub len: u32,
    pub leaves: u32,
    pub records: Part,
    /// How much of the batch [`File::plan`] needs: nothing, if one key opens all that is selected.
    pub front_len: usize,
    pub entry: Vec<u8>,
}

impl File {
    /// Checks the manifest of this file, which is `size` bytes long, and finds the selected batches.
    pub fn locate(&self, tail: &[u8], size: u64, selection: Selection) -> Result<Vec<Location>> {
        let (start, manifest) = self.head.read_manifest(tail, size)?;
        let subject = Subject::manifest(self.header(), &ENTRIES.hash(&manifest.entries));
        if !subject.is_signed(self.receipt_key(), &manifest.receipt) {
            return Err(Error::damaged(
                "the file's header or manifest was changed: its receipt does not hold",
            ));
        }
        self.select(manifest.locations(start), selection)
    }

    /// Those of some batches, each with its offset, that a selection touches.
    pub(super) fn select<'a>(
        &self,
        batches: impl Iterator<Item = (u64, &'a Entry)>,
        selection: Selection,
    ) -> Result<Vec<Location>> {
        if matches!(selection, Selection::Times(_)) && !self.header().timed {
            return Err(Error::invalid("this file's records have no times, so select them by number"));
        }
        let locate = |(offset, entry): (u64, &Entry)| {
            let all = entry.header.part(&entry.header.root_node());
            selection.touches(&all).then(|| Location {
                offset,
                len: entry.len,
                leaves: entry.header.leaves.get(),
                front_len: if self.opens_at_root(selection, &all) { 0 } else { entry.front_len() },
                entry: encode(entry),
                records: all,
            })
        };
        Ok(batches.filter_map(locate).collect())
    }
}

/// All that a file says about itself in the clear.
#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct FileInfo {
    pub format_version: u16,
    pub header: FileHeader,
    pub size: u64,
    pub records: u64,
    #[tsify(optional)]
    pub span: Option<Span>,
    pub batches: Vec<BatchInfo>,
}

#[derive(Serialize, Tsify)]
pub struct BatchInfo {
    pub id: String,
    pub offset: u64,
    pub length: u32,
    pub leaves: u32,
    pub records: Part,
}

impl Head {
    /// Describes the file without checking any signature.
    pub fn describe(&self, tail: &[u8], size: u64) -> Result<FileInfo> {
        let (start, manifest) = self.read_manifest(tail, size)?;
        let describe = |(offset, Entry { header, len, .. }): (u64, &Entry)| BatchInfo {
            id: header.id(&self.header).0.to_string(),
            offset,
            length: *len,
            leaves: header.leaves.get(),
            records: header.part(&header.root_node()),
        };
        let batches: Vec<BatchInfo> = manifest.locations(start).map(describe).collect();
        Ok(FileInfo {
            format_version: file::VERSION,
            header: self.header.clone(),
            size,
            records: batches.iter().map(|batch| u64::from(batch.records.count)).sum(),
            span: Span::hull(batches.iter().map(|batch| batch.records.span)),
            batches,
        })
    }

    /// The offset of the first batch, and the manifest.
    fn read_manifest(&self, tail: &[u8], size: u64) -> Result<(u64, Manifest)> {
        let start = self.to_bytes().len() as u64;
        Ok((start, Manifest::read(tail, size.checked_sub(start + tail.len() as u64))?))
    }
}
