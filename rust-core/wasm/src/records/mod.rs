//! Records files. What is here needs no cluster: it finds a file's two ends, and describes it.

mod read;
mod rows;
mod write;

use keymoot::records::{self, File, FileHeader, FileInfo, Head};
use tsify::Ts;
use wasm_bindgen::prelude::*;

use crate::Core;
use crate::convert::{Result, to_js};

#[wasm_bindgen(js_name = headLength)]
pub fn head_length(start: &[u8], size: f64) -> Result<usize> {
    Ok(records::head_len(start, size as u64)?)
}

#[wasm_bindgen(js_name = tailLength)]
pub fn tail_length(end: &[u8], size: f64) -> Result<usize> {
    Ok(records::tail_len(end, size as u64)?)
}

#[wasm_bindgen(js_name = describeHead)]
pub fn describe_head(head: &[u8]) -> Result<Ts<FileHeader>> {
    Ok(to_js(Head::from_bytes(head)?.header()))
}

#[wasm_bindgen(js_name = describeFile)]
pub fn describe_file(head: &[u8], tail: &[u8], size: f64) -> Result<Ts<FileInfo>> {
    Ok(to_js(&Head::from_bytes(head)?.describe(tail, size as u64)?))
}

impl Core {
    fn file(&self, head: &[u8]) -> Result<File> {
        Ok(File::new(&self.keyring, head)?)
    }
}
