//! Decrypts one leaf, whose plaintext [`super::Batcher`] laid out.

use super::header::FileHeader;
use super::plan::Selection;
use super::seed::Seed;
use crate::request::Part;

pub const FALSE_LEAF: &str = "its writer put records in a leaf that do not match the leaf's count or span";

/// Records, packed so that they cross into JavaScript in one piece.
#[derive(Debug, Default, PartialEq)]
pub struct Records {
    /// Empty if the file has none.
    pub preamble: Vec<u8>,
    pub data: Vec<u8>,
    /// Where each record ends in `data`.
    pub ends: Vec<u32>,
    pub indexes: Vec<u64>,
    /// Empty if the file is not timed.
    pub times: Vec<i64>,
}

impl Records {
    /// Adds a leaf's selected records, and gives the preamble's key if the file has one. Gives nothing
    /// if the leaf does not hold what `part` says.
    pub(super) fn add_leaf(
        &mut self,
        file: &FileHeader,
        part: &Part,
        seed: &Seed,
        ciphertext: &[u8],
        selection: Selection,
    ) -> Option<Option<Seed>> {
        let mut plaintext = ciphertext.to_vec();
        seed.apply_cipher(part.first, &mut plaintext);

        let mut rest = plaintext.as_slice();
        let preamble_key = if file.preamble.is_some() { Some(Seed(take(&mut rest)?)) } else { None };
        for index in part.first..part.first + u64::from(part.count) {
            let time = if file.timed { Some(i64::from_le_bytes(take(&mut rest)?)) } else { None };
            if time.is_some_and(|time| !part.span.is_some_and(|span| span.holds(time))) {
                return None;
            }
            let len = u32::from_le_bytes(take(&mut rest)?);
            let record = rest.split_off(..len as usize)?;
            if selection.takes(index, time) {
                self.data.extend_from_slice(record);
                self.ends.push(self.data.len() as u32);
                self.indexes.push(index);
                self.times.extend(time);
            }
        }
        rest.is_empty().then_some(preamble_key)
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
