//! Writing a file: cutting batches, sealing them, and signing the manifest.

use js_sys::Uint8Array;
use keymoot::codec::Versioned;
use keymoot::keys::Certificate;
use keymoot::records::atse::GroupDraft;
use keymoot::records::{self, Draft, FileOptions, Scheme, SignManifest};
use keymoot::{Error, random};
use serde::Serialize;
use serde_wasm_bindgen::preserve;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::Core;
use crate::convert::{Result, bytes_of, from_js, to_js, value_of};
use crate::exchange::Exchange;

#[wasm_bindgen(js_name = maxRecordBytes)]
pub fn max_record_bytes() -> usize {
    records::MAX_RECORD_LEN
}

#[wasm_bindgen(js_name = maxBatches)]
pub fn max_batches() -> usize {
    records::MAX_BATCHES
}

#[wasm_bindgen]
pub struct Batcher(records::Batcher);

#[derive(Serialize, Tsify)]
pub struct ReadyBatch {
    #[serde(with = "preserve")]
    bytes: Uint8Array,
    leaves: usize,
    records: u64,
}

#[wasm_bindgen]
impl Batcher {
    #[wasm_bindgen(constructor)]
    pub fn new(core: &Core, certificate: &[u8], options: Ts<FileOptions>, preamble: &[u8]) -> Result<Self> {
        let (certificate, options) =
            (Certificate::from_bytes(certificate)?, from_js("the file's options", &options)?);
        Ok(Self(records::Batcher::new(&core.keyring, certificate, options, preamble, &mut random::system())?))
    }

    #[wasm_bindgen(getter)]
    pub fn head(&self) -> Vec<u8> {
        self.0.head().to_vec()
    }

    /// Adds records that lie end to end in `data`. `times` is empty for a file without times.
    pub fn push(&mut self, mut data: &[u8], lengths: &[u32], times: &[f64]) -> Result<()> {
        for (i, &length) in lengths.iter().enumerate() {
            let record =
                data.split_off(..length as usize).ok_or_else(|| Error::invalid("the records are cut off"))?;
            self.0.push(record, times.get(i).map(|time| time.floor() as i64))?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }

    pub fn take(&mut self) -> Vec<Ts<ReadyBatch>> {
        let show = |records::ReadyBatch { bytes, leaves, records }| ReadyBatch {
            bytes: bytes[..].into(),
            leaves,
            records,
        };
        self.0.take().into_iter().map(|batch| to_js(&show(batch))).collect()
    }
}

#[derive(Serialize, Tsify)]
pub struct SealedBatch {
    #[serde(with = "preserve")]
    bytes: Uint8Array,
    #[serde(with = "preserve")]
    entry: Uint8Array,
}

#[wasm_bindgen]
impl Core {
    /// Finishes as a `SealedBatch`.
    #[wasm_bindgen(js_name = sealBatch)]
    pub fn seal_batch(&self, head: &[u8], plain: &[u8]) -> Result<Exchange> {
        let (file, rng) = (self.file(head)?, &mut random::system());
        let show = |sealed: records::SealedBatch| {
            value_of(&SealedBatch { bytes: sealed.bytes[..].into(), entry: sealed.entry[..].into() })
        };
        Ok(match file.header().scheme {
            Scheme::Atse => self.exchange(GroupDraft::new(file, plain, rng)?, show),
            _ => self.exchange(Draft::new(file, plain, rng)?, show),
        })
    }

    /// Finishes as the file's tail.
    #[wasm_bindgen(js_name = signManifest)]
    pub fn sign_manifest(&self, head: &[u8], entries: Vec<Uint8Array>) -> Result<Exchange> {
        Ok(self.exchange(SignManifest::new(self.file(head)?, &bytes_of(&entries))?, |tail| {
            Uint8Array::from(&tail[..]).into()
        }))
    }
}
