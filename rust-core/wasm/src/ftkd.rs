use js_sys::Uint8Array;
use keymoot::codec::Versioned;
use keymoot::ftkd::derive::{self, PartialKey, WholeKey};
use keymoot::ftkd::identity::{self, IdentityKey};
use keymoot::ftkd::table;
use keymoot::random;
use keymoot::text::Line;
use wasm_bindgen::prelude::*;

use crate::Core;
use crate::convert::{Packed, Result, arrays_of, outcomes_of};
use crate::exchange::Exchange;

#[wasm_bindgen]
impl Core {
    /// Finishes as a left key for each input.
    #[wasm_bindgen(js_name = deriveLeft)]
    pub fn derive_left(
        &self,
        certificate: &[u8],
        likely: &[u16],
        domain: String,
        xs: Vec<String>,
    ) -> Result<Exchange> {
        Ok(self.exchange(
            derive::left(self.setting(certificate, likely)?, domain.try_into()?, lines(xs)?)?,
            |keys| arrays_of(&keys).into(),
        ))
    }

    /// Finishes as a right key for each input.
    #[wasm_bindgen(js_name = deriveRight)]
    pub fn derive_right(
        &self,
        certificate: &[u8],
        likely: &[u16],
        domain: String,
        ys: Vec<String>,
    ) -> Result<Exchange> {
        Ok(self.exchange(
            derive::right(self.setting(certificate, likely)?, domain.try_into()?, lines(ys)?)?,
            |keys| arrays_of(&keys).into(),
        ))
    }

    /// Finishes as the 32-byte whole keys, end to end.
    #[wasm_bindgen(js_name = deriveWhole)]
    pub fn derive_whole(
        &self,
        certificate: &[u8],
        likely: &[u16],
        domain: String,
        xs: Vec<String>,
        ys: Vec<String>,
    ) -> Result<Exchange> {
        let pairs = lines(xs)?.into_iter().zip(lines(ys)?).collect();
        Ok(self.exchange(
            derive::whole(self.setting(certificate, likely)?, domain.try_into()?, pairs)?,
            |keys| Uint8Array::from(&joined(keys)[..]).into(),
        ))
    }

    /// Finishes as a ciphertext for each message.
    #[wasm_bindgen(js_name = writeToIdentity)]
    pub fn write_to_identity(
        &self,
        certificate: &[u8],
        likely: &[u16],
        recipient: String,
        writer: String,
        messages: Packed,
        associated: Packed,
    ) -> Result<Exchange> {
        let (setting, items) = (self.setting(certificate, likely)?, messages.with(&associated));
        let derivation = identity::write_to(
            setting,
            recipient.try_into()?,
            writer.try_into()?,
            items,
            &mut random::system(),
        )?;
        Ok(self.exchange(derivation, |ciphertexts| arrays_of(&ciphertexts).into()))
    }

    /// Finishes as the identity key.
    #[wasm_bindgen(js_name = readAsIdentity)]
    pub fn read_as_identity(&self, certificate: &[u8], likely: &[u16], identity: String) -> Result<Exchange> {
        Ok(self
            .exchange(identity::read_as(self.setting(certificate, likely)?, identity.try_into()?)?, |key| {
                Uint8Array::from(&key[..]).into()
            }))
    }
}

/// The 32-byte whole keys, end to end, from a left or right key and inputs of the other side.
#[wasm_bindgen(js_name = completeKeys)]
pub fn complete_keys(partial_key: &[u8], others: Vec<String>) -> Result<Vec<u8>> {
    Ok(joined(PartialKey::from_bytes(partial_key)?.whole_keys(&lines(others)?)))
}

#[wasm_bindgen(js_name = sealCells, unchecked_return_type = "Uint8Array[]")]
pub fn seal_cells(whole_keys: Packed, values: Packed) -> js_sys::Array {
    let rng = &mut random::system();
    arrays_of(&Vec::from_iter(
        whole_keys.with(&values).iter().map(|(key, value)| table::seal_cell(key, value, rng)),
    ))
}

#[wasm_bindgen(js_name = openCells, unchecked_return_type = "(Uint8Array | string)[]")]
pub fn open_cells(whole_keys: Packed, cells: Packed) -> JsValue {
    outcomes_of(whole_keys.with(&cells).iter().map(|(key, cell)| table::open_cell(key, cell)).collect())
}

#[wasm_bindgen(js_name = openWithIdentityKey, unchecked_return_type = "(Uint8Array | string)[]")]
pub fn open_with_identity_key(key: &[u8], ciphertexts: Packed, associated: Packed) -> Result<JsValue> {
    Ok(outcomes_of(IdentityKey::from_bytes(key)?.open(&ciphertexts.with(&associated))))
}

fn lines(texts: Vec<String>) -> keymoot::Result<Vec<Line>> {
    texts.into_iter().map(Line::try_from).collect()
}

fn joined(keys: Vec<WholeKey>) -> Vec<u8> {
    keys.iter().flat_map(|key| **key).collect()
}
