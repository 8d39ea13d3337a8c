//! Values and errors across the boundary.

use js_sys::{Array, Uint8Array};
use keymoot::{Error, ErrorCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::reader::Reader;

#[wasm_bindgen(raw_module = "../src/errors.ts")]
extern "C" {
    type KeymootError;

    #[wasm_bindgen(constructor)]
    fn new(code: Ts<ErrorCode>, message: &str, details: JsValue) -> KeymootError;
}

/// A core error on its way to being thrown as the SDK's `KeymootError`.
pub struct Thrown(Error);

pub type Result<T> = std::result::Result<T, Thrown>;

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(error): Thrown) -> Self {
        #[derive(Serialize)]
        struct Details {
            servers: Vec<keymoot::shamir::ServerId>,
        }
        let servers = if let Error::Misbehaved(fault) = &error { vec![fault.server] } else { Vec::new() };
        KeymootError::new(to_js(&error.code()), &error.to_string(), value_of(&Details { servers })).into()
    }
}

pub fn to_js<T: Tsify<JsType: Clone> + Serialize>(value: &T) -> Ts<T> {
    Ts::new_unchecked(value_of(value))
}

pub fn value_of(value: &impl Serialize) -> JsValue {
    let serializer = serde_wasm_bindgen::Serializer::new().serialize_maps_as_objects(true);
    value.serialize(&serializer).expect("the core's numbers all fit JavaScript's")
}

/// `what` names the value in the error.
pub fn from_js<T: Tsify<JsType: Clone> + DeserializeOwned>(what: &str, value: &Ts<T>) -> Result<T> {
    T::deserialize(Reader(value.js_value()))
        .map_err(|cause| Error::Invalid(format!("{what}: {cause}")).into())
}

pub fn bytes_of(arrays: &[Uint8Array]) -> Vec<Vec<u8>> {
    arrays.iter().map(Uint8Array::to_vec).collect()
}

pub fn arrays_of(items: &[Vec<u8>]) -> Array {
    items.iter().map(|item| Uint8Array::from(item.as_slice())).collect()
}

/// Each item's bytes, or else the message of its error.
pub fn outcomes_of(outcomes: Vec<keymoot::Result<Vec<u8>>>) -> JsValue {
    let show = |outcome: keymoot::Result<Vec<u8>>| match outcome {
        Ok(bytes) => JsValue::from(Uint8Array::from(bytes.as_slice())),
        Err(error) => error.to_string().into(),
    };
    outcomes.into_iter().map(show).collect::<Array>().into()
}

#[wasm_bindgen]
extern "C" {
    /// Byte strings laid end to end, and their lengths.
    #[wasm_bindgen(typescript_type = "[data: Uint8Array, lengths: Uint32Array]")]
    pub type Packed;

    #[wasm_bindgen(method, getter, js_name = "0")]
    fn data(this: &Packed) -> Vec<u8>;
    #[wasm_bindgen(method, getter, js_name = "1")]
    fn lengths(this: &Packed) -> Vec<u32>;
}

impl Packed {
    /// Each string, with the one in the same place of `other`.
    pub fn with(&self, other: &Self) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.unpack().into_iter().zip(other.unpack()).collect()
    }

    pub fn unpack(&self) -> Vec<Vec<u8>> {
        let data = self.data();
        let mut rest = data.as_slice();
        let next = |length: u32| {
            rest.split_off(..length as usize).expect("the lengths add up to the data's").to_vec()
        };
        self.lengths().into_iter().map(next).collect()
    }
}

pub fn servers(ids: &[u16]) -> keymoot::Result<Vec<keymoot::shamir::ServerId>> {
    ids.iter().map(|&id| id.try_into()).collect()
}
