//! Gladius: encryption, both readings of a ciphertext, and the request between them.

use js_sys::{Array, Uint8Array};
use keymoot::codec::{decode, encode};
use keymoot::request::Address;
use keymoot::{Error, random};
use keymoot_bridge::convert::{Result, bytes_of, from_js, to_js};
use keymoot_gladius::ciphertext::{Decryptor, Encryptor, Survey, Surveyor};
use keymoot_gladius::query::Query;
use keymoot_gladius::servers::{self, Gladius};
use keymoot_gladius::{CertifiedKey, PublicKey};
use keymoot_joint::Scheme;
use tsify::Ts;
use wasm_bindgen::prelude::*;

use crate::call::{Call, Target};

/// How many servers decrypt together.
#[wasm_bindgen(js_name = gladiusMembers)]
pub fn members(threshold: usize) -> usize {
    Gladius::members(threshold)
}

/// Throws if a cluster of this shape could not hold a key.
#[wasm_bindgen(js_name = checkGladiusCluster)]
pub fn check_cluster(threshold: usize, servers: usize) -> Result<()> {
    Ok(servers::check_cluster(threshold, servers)?)
}

/// Checks a server's `attachment` against the `certified` public key, and joins the two.
#[wasm_bindgen(js_name = exportGladiusKey)]
pub fn export_key(certified: &str, attachment: Vec<u8>) -> Result<Vec<u8>> {
    Ok(certified.parse::<CertifiedKey>()?.export(attachment)?)
}

#[wasm_bindgen]
pub struct GladiusWriter(PublicKey);

#[wasm_bindgen]
impl GladiusWriter {
    #[wasm_bindgen(constructor)]
    pub fn new(exported: &[u8]) -> Result<Self> {
        Ok(Self(PublicKey::import(exported)?))
    }

    #[wasm_bindgen(getter)]
    pub fn parameters(&self) -> String {
        self.0.certified.set.name.into()
    }

    #[wasm_bindgen(getter)]
    pub fn certified(&self) -> String {
        self.0.certified.to_string()
    }

    pub fn encryptor(&self, address: Ts<Address>, associated: &[u8]) -> Result<GladiusEncryptor> {
        let address = from_js("the owner or labels", &address)?;
        Ok(GladiusEncryptor(Encryptor::new(&self.0, address, associated, &mut random::system())))
    }
}

#[wasm_bindgen]
pub struct GladiusEncryptor(Encryptor);

#[wasm_bindgen]
impl GladiusEncryptor {
    pub fn header(&self) -> Vec<u8> {
        self.0.header()
    }

    pub fn push(&mut self, plaintext: &[u8]) -> Vec<u8> {
        self.0.push(plaintext)
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.finish()
    }
}

#[wasm_bindgen]
pub struct GladiusSurveyor(Surveyor);

#[wasm_bindgen]
impl GladiusSurveyor {
    #[wasm_bindgen(constructor)]
    pub fn new(associated: &[u8]) -> Self {
        Self(Surveyor::new(associated))
    }

    pub fn push(&mut self, ciphertext: &[u8]) -> Result<()> {
        Ok(self.0.push(ciphertext)?)
    }

    /// The survey.
    pub fn finish(self) -> Result<Vec<u8>> {
        Ok(encode(&self.0.finish()?))
    }
}

#[wasm_bindgen(js_name = gladiusAddress)]
pub fn address(survey: &[u8]) -> Result<Ts<Address>> {
    Ok(to_js(&decode::<Survey>("the survey", survey)?.address))
}

/// Which of the `certified` public keys a surveyed ciphertext is for.
#[wasm_bindgen(js_name = gladiusAddressee)]
pub fn addressee(survey: &[u8], certified: Vec<String>) -> Result<usize> {
    let survey: Survey = decode("the survey", survey)?;
    let place = certified.iter().position(|key| key.parse().is_ok_and(|key| survey.is_for(&key)));
    Ok(place.ok_or_else(|| Error::damaged("the ciphertext is for another key, or is damaged"))?)
}

/// The call ends with a `GladiusDecryptor` for each survey, or `undefined` if the servers rejected it.
#[wasm_bindgen(js_name = decapsulateGladius)]
pub fn decapsulate(target: Ts<Target>, surveys: Vec<Uint8Array>) -> Result<Call> {
    let target = from_js("the key", &target)?;
    let surveys = bytes_of(&surveys)
        .iter()
        .map(|survey| decode("the survey", survey))
        .collect::<keymoot::Result<_>>()?;
    let (key, query, members) = (target.public_key.parse()?, Query::new(surveys)?, target.members.clone());
    Ok(Call::new(&target, &query.clone(), Vec::new(), move |answers| {
        let decryptors = query.conclude(&key, &members, &answers)?.into_iter();
        Ok(decryptors
            .map(|decryptor| JsValue::from(decryptor.map(GladiusDecryptor)))
            .collect::<Array>()
            .into())
    }))
}

#[wasm_bindgen]
pub struct GladiusDecryptor(Decryptor);

#[wasm_bindgen]
impl GladiusDecryptor {
    pub fn push(&mut self, ciphertext: &[u8]) -> Result<Vec<u8>> {
        Ok(self.0.push(ciphertext)?)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        Ok(self.0.finish()?)
    }
}
