//! One class for every scheme's request in progress.

use js_sys::Uint8Array;
use keymoot::codec::{Encode, Versioned, encode};
use keymoot::hash::Digest;
use keymoot::keys::{KeyId, Kind};
use keymoot::random;
use keymoot::shamir::ServerId;
use keymoot::text::Name;
use keymoot_bridge::convert::{Result, bytes_of};
use keymoot_joint::Request;
use serde::Deserialize;
use tsify::Tsify;
use wasm_bindgen::prelude::*;

/// A certified key, and the servers that are to compute with it.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub name: Name,
    pub kind: Kind,
    pub version: u32,
    pub epoch: u32,
    #[tsify(type = "string")]
    pub fingerprint: Digest,
    #[tsify(optional)]
    pub parameters: Option<String>,
    /// In hexadecimal.
    pub public_key: String,
    pub threshold: usize,
    /// In rising order.
    pub members: Vec<ServerId>,
}

type Finish = Box<dyn FnOnce(Vec<Vec<u8>>) -> Result<JsValue>>;

#[wasm_bindgen]
pub struct Call {
    request: Vec<u8>,
    private: Vec<Vec<u8>>,
    finish: Finish,
}

impl Call {
    /// `private`, unless it is empty, and the answers that `finish` gets are in the order of the members.
    pub fn new(
        target: &Target,
        query: &impl Encode,
        private: Vec<Vec<u8>>,
        finish: impl FnOnce(Vec<Vec<u8>>) -> Result<JsValue> + 'static,
    ) -> Self {
        let request = Request {
            kind: target.kind,
            key: KeyId {
                name: target.name.clone(),
                version: target.version,
                fingerprint: target.fingerprint,
            },
            epoch: target.epoch,
            members: target.members.clone(),
            nonce: random::bytes(&mut random::system()),
            query: encode(query),
        };
        Self { request: request.to_bytes(), private, finish: Box::new(finish) }
    }
}

#[wasm_bindgen]
impl Call {
    #[wasm_bindgen(getter)]
    pub fn request(&self) -> Vec<u8> {
        self.request.clone()
    }

    /// What only the member in this place gets.
    #[wasm_bindgen(js_name = privatePart)]
    pub fn private_part(&self, place: usize) -> Vec<u8> {
        self.private.get(place).cloned().unwrap_or_default()
    }

    #[wasm_bindgen(unchecked_return_type = "unknown")]
    pub fn finish(self, answers: Vec<Uint8Array>) -> Result<JsValue> {
        (self.finish)(bytes_of(&answers))
    }
}
