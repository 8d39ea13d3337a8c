//! Starts a file, and cuts a stream of records into leaves and batches.
//!
//! A leaf's plaintext is the preamble's key, if the file has a preamble, and then for each record
//! its time, if the file is timed, its length and its bytes.

use std::num::NonZeroU32;

use serde::Deserialize;
use tsify::Tsify;

use super::file::{Head, Preamble};
use super::header::{FileHeader, RecordIndex, Scheme};
use super::manifest::MAX_BATCHES;
use super::seed::Seed;
use super::tree::Leaf;
use super::{Grain, Span};
use crate::codec::{Decode, Encode, Hex, encode};
use crate::keys::{Certificate, Keyring, Kind};
use crate::random::{self, Rng};
use crate::text::{Labels, Line};
use crate::{Error, Result};

pub const MAX_RECORD_LEN: usize = 16 << 20;
/// A leaf ends at this size whatever its grain, and a batch at these.
const FULL_LEAF_LEN: u32 = 1 << 20;
const FULL_BATCH_LEN: usize = 2 << 20;
const FULL_BATCH_LEAVES: usize = 1024;

#[derive(Deserialize, Tsify)]
pub struct FileOptions {
    #[tsify(optional)]
    pub scheme: Option<Scheme>,
    pub writer: Line,
    pub dataset: Line,
    pub labels: Labels,
    pub timed: bool,
    #[tsify(optional)]
    pub grain: Option<Grain>,
}

/// A batch before encryption.
#[derive(Encode, Decode)]
pub(super) struct PlainBatch {
    pub sequence: u32,
    pub first: RecordIndex,
    pub leaves: Vec<Leaf>,
    pub plaintext: Vec<u8>,
}

pub struct Batcher {
    head: Vec<u8>,
    timed: bool,
    grain: Grain,
    preamble_key: Option<Seed>,
    filling: PlainBatch,
    ready: Vec<ReadyBatch>,
}

/// A batch for [`super::Draft::new`], as bytes, so that any thread can encrypt it.
pub struct ReadyBatch {
    pub bytes: Vec<u8>,
    pub leaves: usize,
    pub records: u64,
}

impl Batcher {
    /// `preamble` is what every range needs in front of it, such as a CSV's header row, or empty.
    pub fn new(
        keyring: &Keyring,
        certificate: Certificate,
        options: FileOptions,
        preamble: &[u8],
        rng: &mut Rng,
    ) -> Result<Self> {
        let FileOptions { scheme, writer, dataset, labels, timed, grain } = options;
        let key = keyring.verify(&certificate)?;
        let scheme =
            scheme.unwrap_or(if key.public.kind() == Kind::Atse { Scheme::Atse } else { Scheme::Keytree });
        if scheme.kind() != key.public.kind() {
            return Err(key.wrong_kind());
        }
        let grain = match grain {
            Some(Grain::Milliseconds(_)) if !timed => {
                return Err(Error::invalid("a grain in time needs records that have times"));
            }
            Some(grain) => grain,
            None if timed && scheme == Scheme::Keytree => {
                Grain::Milliseconds(const { NonZeroU32::new(1000).unwrap() })
            }
            None => Grain::Records(NonZeroU32::MIN),
        };
        let preamble_key = (!preamble.is_empty()).then(|| Seed::random(rng));
        let preamble = preamble_key.as_ref().map(|key| Preamble::encrypt(key, preamble)).transpose()?;
        let header = FileHeader {
            cluster: key.cluster,
            key: key.id.clone(),
            scheme,
            writer,
            dataset,
            labels,
            id: Hex(random::bytes(rng)),
            timed,
            preamble: preamble.as_ref().map(Preamble::digest),
        };
        let head = Head { header, certificate, preamble }.to_bytes();
        let filling =
            PlainBatch { sequence: 0, first: 0.try_into()?, leaves: Vec::new(), plaintext: Vec::new() };
        let mut batcher = Self { head, timed, grain, preamble_key, filling, ready: Vec::new() };
        // A batch without records holds the preamble's key for a reader whose range is empty.
        if batcher.preamble_key.is_some() {
            batcher.start_leaf();
            batcher.flush()?;
        }
        Ok(batcher)
    }

    /// The first bytes of the file.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    pub fn push(&mut self, record: &[u8], time: Option<i64>) -> Result<()> {
        Error::check_limit("a record's size in bytes", record.len(), MAX_RECORD_LEN)?;
        if time.is_some() != self.timed {
            return Err(Error::invalid("either every record of a file has a time, or none has"));
        }
        let unit = if let Grain::Milliseconds(unit) = self.grain { unit.get() } else { 1 };
        let span = time.map(|time| Span::around(time, unit)).transpose()?;
        let has_room = |leaf: &Leaf| match self.grain {
            _ if leaf.len >= FULL_LEAF_LEN => false,
            Grain::Records(count) => leaf.records < count.get(),
            Grain::Milliseconds(_) => leaf.span == span,
        };
        if !self.filling.leaves.last().is_some_and(has_room) {
            if self.filling.leaves.len() >= FULL_BATCH_LEAVES
                || self.filling.plaintext.len() >= FULL_BATCH_LEN
            {
                self.flush()?;
            }
            self.start_leaf();
        }

        let PlainBatch { leaves, plaintext, .. } = &mut self.filling;
        let before = plaintext.len();
        if let Some(time) = time {
            plaintext.extend_from_slice(&time.to_le_bytes());
        }
        plaintext.extend_from_slice(&(record.len() as u32).to_le_bytes());
        plaintext.extend_from_slice(record);
        let leaf = leaves.last_mut().expect("a leaf was started");
        leaf.records += 1;
        leaf.len += (plaintext.len() - before) as u32;
        leaf.span = Span::hull([leaf.span, span]);
        Ok(())
    }

    /// Ends the current batch, if it holds anything.
    pub fn flush(&mut self) -> Result<()> {
        let batch = &mut self.filling;
        if !batch.leaves.is_empty() {
            Error::check_limit("the number of batches in a file", batch.sequence as usize + 1, MAX_BATCHES)?;
            let records = batch.leaves.iter().map(|leaf| u64::from(leaf.records)).sum();
            self.ready.push(ReadyBatch { bytes: encode(batch), leaves: batch.leaves.len(), records });
            batch.leaves.clear();
            batch.first = (batch.first.get() + records).try_into()?;
            batch.sequence += 1;
            batch.plaintext.clear();
        }
        Ok(())
    }

    /// The batches that have ended since the last call.
    pub fn take(&mut self) -> Vec<ReadyBatch> {
        std::mem::take(&mut self.ready)
    }

    fn start_leaf(&mut self) {
        let key = self.preamble_key.as_ref().map_or(&[][..], |key| &key.0);
        self.filling.plaintext.extend_from_slice(key);
        self.filling.leaves.push(Leaf { records: 0, len: key.len() as u32, span: None });
    }
}
