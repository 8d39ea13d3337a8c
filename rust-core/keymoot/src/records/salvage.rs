//! Reads a file without its manifest, such as one whose writer crashed.
//!
//! Each batch carries its own header and receipt, so it can be found and checked alone, and its
//! header says where it belongs. What only a manifest could show is that nothing follows the last.

use serde::Serialize;
use tsify::Tsify;

use super::batch::{Entry, Front, MAX_BATCH_LEN};
use super::file::File;
use super::{Location, Selection, Span};
use crate::codec::{decode, encode};
use crate::sort::sorted_by_key;
use crate::{Error, Result};

/// How many bytes of a batch [`find_batch`] must see.
pub const BATCH_START_LEN: usize = Front::len(0, true, false);

/// The offset and claimed length of the first thing in `bytes` that starts like a batch.
pub fn find_batch(bytes: &[u8]) -> Option<(usize, u32)> {
    (0..bytes.len()).find_map(|at| {
        let (len, _) = Front::peek(&bytes[at..])?;
        (BATCH_START_LEN..=MAX_BATCH_LEN).contains(&(len as usize)).then_some((at, len))
    })
}

/// What is left of a file.
pub struct Salvaged {
    /// The selected batches, in the order in which they were written.
    pub locations: Vec<Location>,
    pub remains: Remains,
}

#[derive(Debug, PartialEq, Serialize, Tsify)]
pub struct Remains {
    /// The number of the record after the last that was found.
    pub end: u64,
    /// The ranges of records before `end` that were not found.
    pub gaps: Vec<(u64, u64)>,
    /// The times of the records that were found.
    #[tsify(optional)]
    pub span: Option<Span>,
}

impl File {
    /// Checks a batch against its receipt, and gives the entry that a manifest would hold for it.
    ///
    /// No receipt covers the seals. A changed one is caught by its commitment when it is used.
    pub fn salvage_batch(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        let (len, header) = Front::peek(bytes).ok_or_else(|| Error::damaged("this is not a batch"))?;
        let mut entry = Entry { header, len, seals: header.root };
        let (_, layout) = entry.read_front(self.header().scheme, bytes)?;
        if bytes.len() != layout.len() {
            return Err(entry.damaged("it is cut off"));
        }
        entry.seals = layout.seals_hash(bytes);
        let entry = encode(&entry);
        self.verify_batch(&entry, bytes)?;
        Ok(entry)
    }

    /// In place of [`File::locate`]. `found` holds offsets, with entries from [`File::salvage_batch`].
    pub fn locate_salvaged(&self, found: &[(u64, Vec<u8>)], selection: Selection) -> Result<Salvaged> {
        let read = |(offset, entry): &(u64, Vec<u8>)| Ok((*offset, decode("a batch's entry", entry)?));
        let found = found.iter().map(read).collect::<Result<Vec<(u64, Entry)>>>()?;
        let mut found = sorted_by_key(found, |(_, entry)| entry.header.sequence);
        found.dedup_by_key(|(_, entry)| entry.header.sequence);

        let span = Span::hull(found.iter().map(|(_, entry)| entry.header.span));
        let mut remains = Remains { end: 0, gaps: Vec::new(), span };
        for (_, entry) in &found {
            let first = entry.header.first.get();
            if first < remains.end {
                return Err(entry.damaged("its writer gave its records the numbers of earlier ones"));
            }
            if first > remains.end {
                remains.gaps.push((remains.end, first));
            }
            remains.end = first + u64::from(entry.header.records);
        }
        let locations = self.select(found.iter().map(|(offset, entry)| (*offset, entry)), selection)?;
        Ok(Salvaged { locations, remains })
    }
}
