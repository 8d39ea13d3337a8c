use js_sys::Uint8Array;
use keymoot::oblivious::oprf::Check;
use keymoot::oblivious::{bls, elgamal, oprf};
use keymoot::random;
use tsify::Ts;
use wasm_bindgen::prelude::*;

use crate::Core;
use crate::convert::{Packed, Result, bytes_of, from_js, outcomes_of};
use crate::exchange::Exchange;

#[wasm_bindgen]
impl Core {
    /// Finishes as the 64-byte outputs, end to end.
    #[wasm_bindgen(js_name = evaluateOprf)]
    pub fn evaluate_oprf(
        &self,
        certificate: &[u8],
        likely: &[u16],
        inputs: Packed,
        check: Ts<Check>,
    ) -> Result<Exchange> {
        let inputs = inputs.unpack();
        let setting = self.setting(certificate, likely)?;
        let evaluation =
            oprf::evaluate(setting, inputs, from_js("the check", &check)?, &mut random::system())?;
        Ok(self.exchange(evaluation, |outputs| Uint8Array::from(outputs.as_flattened()).into()))
    }

    /// Finishes as the 48-byte signatures, end to end.
    #[wasm_bindgen(js_name = signBls)]
    pub fn sign_bls(&self, certificate: &[u8], likely: &[u16], messages: Packed) -> Result<Exchange> {
        let messages = messages.unpack();
        let evaluation = bls::sign(self.setting(certificate, likely)?, &messages, &mut random::system())?;
        Ok(self.exchange(evaluation, |signatures| Uint8Array::from(signatures.as_flattened()).into()))
    }

    /// Finishes as each plaintext, or why it did not open.
    #[wasm_bindgen(js_name = decryptElgamal)]
    pub fn decrypt_elgamal(
        &self,
        certificate: &[u8],
        likely: &[u16],
        ciphertexts: Packed,
        associated: Packed,
    ) -> Result<Exchange> {
        let items = ciphertexts.with(&associated);
        let evaluation = elgamal::decrypt(self.setting(certificate, likely)?, items, &mut random::system())?;
        Ok(self.exchange(evaluation, outcomes_of))
    }
}

#[wasm_bindgen(js_name = verifyBls)]
pub fn verify_bls(public_key: &[u8], messages: Packed, signatures: Packed) -> Result<bool> {
    Ok(bls::verify(public_key, &messages.unpack(), &signatures.unpack(), &mut random::system())?)
}

#[wasm_bindgen(js_name = encryptElgamal)]
pub fn encrypt_elgamal(public_key: &[u8], message: &[u8], associated: &[u8]) -> Result<Vec<u8>> {
    Ok(elgamal::encrypt(public_key, message, associated, &mut random::system())?)
}

#[wasm_bindgen(js_name = elgamalAddressee)]
pub fn elgamal_addressee(ciphertext: &[u8], public_keys: Vec<Uint8Array>) -> Result<usize> {
    Ok(elgamal::addressee(ciphertext, &bytes_of(&public_keys))?)
}
