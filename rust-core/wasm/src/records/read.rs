//! Reading a file: locating or salvaging its batches, planning, fetching keys, and decrypting.

use js_sys::{Float64Array, Uint8Array, Uint32Array};
use keymoot::codec::Versioned;
use keymoot::records::atse::open_leaves;
use keymoot::records::{self, File, FileHeader, Open, Remains, Scheme, Selection, Span};
use keymoot::request::Part;
use serde::Serialize;
use serde_wasm_bindgen::preserve;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::Core;
use crate::convert::{Result, arrays_of, bytes_of, from_js, servers, to_js};
use crate::exchange::Exchange;

#[wasm_bindgen]
impl Core {
    pub fn locate(
        &self,
        head: &[u8],
        tail: &[u8],
        size: f64,
        selection: Ts<Selection>,
    ) -> Result<Ts<Located>> {
        let file = self.file(head)?;
        let locations = file.locate(tail, size as u64, from_js("the range", &selection)?)?;
        Ok(to_js(&Located::new(&file, locations, None)))
    }

    /// Gives the batch's entry, for `locateSalvaged`.
    #[wasm_bindgen(js_name = salvageBatch)]
    pub fn salvage_batch(&self, head: &[u8], bytes: &[u8]) -> Result<Vec<u8>> {
        Ok(self.file(head)?.salvage_batch(bytes)?)
    }

    #[wasm_bindgen(js_name = locateSalvaged)]
    pub fn locate_salvaged(
        &self,
        head: &[u8],
        offsets: &[f64],
        entries: Vec<Uint8Array>,
        selection: Ts<Selection>,
    ) -> Result<Ts<Located>> {
        let file = self.file(head)?;
        let found = Vec::from_iter(offsets.iter().map(|&offset| offset as u64).zip(bytes_of(&entries)));
        let salvaged = file.locate_salvaged(&found, from_js("the range", &selection)?)?;
        Ok(to_js(&Located::new(&file, salvaged.locations, Some(salvaged.remains))))
    }

    pub fn plan(
        &self,
        head: &[u8],
        entry: &[u8],
        front: &[u8],
        selection: Ts<Selection>,
        permitted: Option<Ts<Span>>,
    ) -> Result<Ts<Plan>> {
        let permitted = permitted.map(|window| from_js("the permitted window", &window)).transpose()?;
        let plan = self.file(head)?.plan(entry, front, from_js("the range", &selection)?, permitted)?;
        let ranges = plan.ranges.iter().map(|range| (range.start, range.end)).collect();
        Ok(to_js(&Plan { cover: plan.cover[..].into(), nodes: plan.nodes, ranges, withheld: plan.withheld }))
    }

    /// Finishes as a ticket for each cover.
    #[wasm_bindgen(js_name = openNodes)]
    pub fn open_nodes(&self, head: &[u8], covers: Vec<Uint8Array>, likely: &[u16]) -> Result<Exchange> {
        let (file, covers) = (self.file(head)?, bytes_of(&covers));
        let show = |tickets: Vec<Vec<u8>>| arrays_of(&tickets).into();
        Ok(match file.header().scheme {
            Scheme::Atse => self.exchange(open_leaves(file, servers(likely)?, &covers)?, show),
            _ => self.exchange(Open::new(file, &covers)?, show),
        })
    }

    #[wasm_bindgen(js_name = decryptBatch)]
    pub fn decrypt_batch(&self, head: &[u8], ticket: &[u8], bytes: &[u8]) -> Result<Ts<Records>> {
        Ok(to_js(&self.file(head)?.decrypt(ticket, bytes)?.into()))
    }

    #[wasm_bindgen(js_name = verifyBatch)]
    pub fn verify_batch(&self, head: &[u8], entry: &[u8], bytes: &[u8]) -> Result<()> {
        Ok(self.file(head)?.verify_batch(entry, bytes)?)
    }
}

/// How many bytes of a batch `findBatch` must see.
#[wasm_bindgen(js_name = batchStartLength)]
pub fn batch_start_length() -> usize {
    records::BATCH_START_LEN
}

#[derive(Serialize, Tsify)]
pub struct Candidate {
    offset: usize,
    length: u32,
}

#[wasm_bindgen(js_name = findBatch)]
pub fn find_batch(bytes: &[u8]) -> Option<Ts<Candidate>> {
    records::find_batch(bytes).map(|(offset, length)| to_js(&Candidate { offset, length }))
}

#[derive(Serialize, Tsify)]
pub struct Located {
    header: FileHeader,
    #[serde(with = "preserve")]
    certificate: Uint8Array,
    batches: Vec<Location>,
    /// Only from `locateSalvaged`.
    #[tsify(optional)]
    remains: Option<Remains>,
}

impl Located {
    fn new(file: &File, locations: Vec<records::Location>, remains: Option<Remains>) -> Self {
        let show = |at: records::Location| Location {
            offset: at.offset,
            length: at.len,
            leaves: at.leaves,
            first: at.records.first,
            count: at.records.count,
            front_length: at.front_len,
            entry: at.entry[..].into(),
        };
        Self {
            header: file.header().clone(),
            certificate: file.certificate().to_bytes()[..].into(),
            batches: locations.into_iter().map(show).collect(),
            remains,
        }
    }
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    offset: u64,
    length: u32,
    leaves: u32,
    /// The number of its first record, and how many it has.
    first: u64,
    count: u32,
    front_length: usize,
    #[serde(with = "preserve")]
    entry: Uint8Array,
}

#[derive(Serialize, Tsify)]
pub struct Plan {
    #[serde(with = "preserve")]
    cover: Uint8Array,
    nodes: usize,
    ranges: Vec<(usize, usize)>,
    withheld: Vec<Part>,
}

/// Records that lie end to end in `data`.
#[derive(Serialize, Tsify)]
pub struct Records {
    /// Empty if the file has none.
    #[serde(with = "preserve")]
    preamble: Uint8Array,
    #[serde(with = "preserve")]
    data: Uint8Array,
    /// Where each record ends in `data`.
    #[serde(with = "preserve")]
    ends: Uint32Array,
    /// Each record's place in the file, from 0.
    #[serde(with = "preserve")]
    indexes: Float64Array,
    /// Empty if the file is not timed.
    #[serde(with = "preserve")]
    times: Float64Array,
}

impl From<records::Records> for Records {
    fn from(records: records::Records) -> Self {
        Self {
            preamble: records.preamble[..].into(),
            data: records.data[..].into(),
            ends: records.ends[..].into(),
            indexes: Vec::from_iter(records.indexes.iter().map(|&index| index as f64))[..].into(),
            times: Vec::from_iter(records.times.iter().map(|&time| time as f64))[..].into(),
        }
    }
}
