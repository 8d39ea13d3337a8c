//! A server's sockets and disk, as JavaScript supplies them.

use js_sys::{Promise, Uint8Array};
use keymoot::keys::{Host, KeyInfo};
use keymoot::shamir::ServerId;
use keymoot::{Error, Result};
use tsify::Ts;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::convert::to_js;

#[wasm_bindgen(typescript_custom_section)]
const HOST: &str = "
export interface Host {
    /** A failure shows at the next `receive`. */
    send(to: number, message: Uint8Array): void;
    receive(from: number): Promise<Uint8Array>;
    persist(key: KeyInfo, storedShare: Uint8Array): Promise<void>;
}";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Host")]
    pub type JsHost;

    #[wasm_bindgen(method, js_name = send)]
    fn js_send(this: &JsHost, to: u16, message: Uint8Array);
    #[wasm_bindgen(method, js_name = receive)]
    fn js_receive(this: &JsHost, from: u16) -> Promise;
    #[wasm_bindgen(method, js_name = persist)]
    fn js_persist(this: &JsHost, key: Ts<KeyInfo>, stored_share: Uint8Array) -> Promise;
}

impl Host for JsHost {
    async fn send(&mut self, to: ServerId, message: &[u8]) -> Result<()> {
        self.js_send(to.into(), message.into());
        Ok(())
    }

    async fn receive(&mut self, from: ServerId) -> Result<Vec<u8>> {
        let array: Uint8Array = settled(self.js_receive(from.into())).await?.unchecked_into();
        let message = array.to_vec();
        array.fill(0, 0, array.length());
        Ok(message)
    }

    async fn persist(&mut self, key: &KeyInfo, stored_share: &[u8]) -> Result<()> {
        settled(self.js_persist(to_js(key), stored_share.into())).await.map(drop)
    }
}

pub async fn settled(promise: Promise) -> Result<JsValue> {
    JsFuture::from(promise)
        .await
        .map_err(|error| Error::Aborted(error.unchecked_into::<js_sys::Error>().message().into()))
}
