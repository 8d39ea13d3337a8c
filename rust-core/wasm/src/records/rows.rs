//! Rows: leaves of an `atse` file that are kept and opened apart from it.

use js_sys::Array;
use keymoot::records::FileHeader;
use keymoot::records::atse::{self, Row, RowRecords};
use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::read::Records;
use crate::Core;
use crate::convert::{Packed, Result, arrays_of, to_js, value_of};
use crate::exchange::Exchange;

/// Checks a row's path, and gives the header of the file that it claims to be from.
#[wasm_bindgen(js_name = describeRow)]
pub fn describe_row(row: &[u8]) -> Result<Ts<FileHeader>> {
    Ok(to_js(Row::parse(row)?.header()))
}

#[wasm_bindgen]
impl Core {
    #[wasm_bindgen(js_name = extractRows, unchecked_return_type = "Uint8Array[]")]
    pub fn extract_rows(&self, head: &[u8], cover: &[u8], bytes: &[u8]) -> Result<Array> {
        Ok(arrays_of(&self.file(head)?.extract(cover, bytes)?))
    }

    /// Finishes as each row's `Records`, or why it did not open.
    #[wasm_bindgen(js_name = openRows)]
    pub fn open_rows(&self, certificate: &[u8], likely: &[u16], rows: Packed) -> Result<Exchange> {
        Ok(self.exchange(atse::open_rows(self.setting(certificate, likely)?, &rows.unpack())?, |rows| {
            let show = |row: RowRecords| {
                row.map_or_else(|error| error.to_string().into(), |records| value_of(&Records::from(records)))
            };
            rows.into_iter().map(show).collect::<Array>().into()
        }))
    }
}
