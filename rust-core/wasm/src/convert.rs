//! Values and errors across the boundary.

use js_sys::{Array, Uint8Array};
use keymoot::{Error, ErrorCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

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
    serde_wasm_bindgen::from_value(value.js_value()).map_err(|cause| {
        let cause = cause.to_string();
        Error::Invalid(format!("{what}: {}", cause.trim_start_matches("Error: "))).into()
    })
}

pub fn bytes_of(arrays: &[Uint8Array]) -> Vec<Vec<u8>> {
    arrays.iter().map(Uint8Array::to_vec).collect()
}

pub fn arrays_of(items: &[Vec<u8>]) -> Array {
    items.iter().map(|item| Uint8Array::from(item.as_slice())).collect()
}
