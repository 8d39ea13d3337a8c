use keymoot::keys::Kind;
use keymoot::{dise, envelope, random};
use tsify::Ts;
use wasm_bindgen::prelude::*;

use crate::Core;
use crate::convert::{Packed, Result, arrays_of, from_js, outcomes_of};
use crate::exchange::Exchange;

#[wasm_bindgen]
impl Core {
    /// Finishes as a ciphertext for each value.
    #[wasm_bindgen(js_name = wrapSecrets)]
    pub fn wrap_secrets(
        &self,
        certificate: &[u8],
        likely: &[u16],
        writer: String,
        values: Packed,
        associated: Packed,
    ) -> Result<Exchange> {
        let derivation = dise::wrap(
            self.setting(certificate, likely)?,
            writer.try_into()?,
            values.with(&associated),
            &mut random::system(),
        )?;
        Ok(self.exchange(derivation, |ciphertexts| arrays_of(&ciphertexts).into()))
    }

    /// Finishes as each value, or why it did not open.
    #[wasm_bindgen(js_name = unwrapSecrets)]
    pub fn unwrap_secrets(
        &self,
        certificate: &[u8],
        likely: &[u16],
        ciphertexts: Packed,
        associated: Packed,
    ) -> Result<Exchange> {
        Ok(self.exchange(
            dise::unwrap(self.setting(certificate, likely)?, ciphertexts.with(&associated))?,
            outcomes_of,
        ))
    }
}

#[wasm_bindgen(js_name = envelopeAddressee)]
pub fn envelope_addressee(kind: Ts<Kind>, ciphertext: &[u8], fingerprints: Vec<String>) -> Result<usize> {
    let fingerprints = fingerprints.iter().map(|text| text.parse()).collect::<keymoot::Result<Vec<_>>>()?;
    Ok(envelope::addressee(from_js("the kind", &kind)?, ciphertext, &fingerprints)?)
}
