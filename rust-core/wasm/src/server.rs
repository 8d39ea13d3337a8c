//! What only a key server calls.

use js_sys::{Promise, Uint8Array};
use keymoot::codec::Versioned;
use keymoot::keys::{self, Host, KeyInfo};
use keymoot::order::Order;
use keymoot::request::{self, Access};
use keymoot::shamir::ServerId;
use keymoot::{Error, random};
use tsify::Ts;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, future_to_promise};

use crate::Core;
use crate::convert::{Result, Thrown, from_js, to_js};
use crate::identity::Identity;

#[wasm_bindgen]
pub struct Request(request::Request);

#[wasm_bindgen]
impl Request {
    #[wasm_bindgen(constructor)]
    pub fn new(bytes: &[u8], session: &[u8], voucher: &[u8]) -> Result<Self> {
        Ok(Self(request::Request::receive(bytes, session, voucher)?))
    }

    pub fn access(&self) -> Ts<Access> {
        to_js(&self.0.access())
    }

    pub fn evaluate(&self, share: &KeyShare) -> Result<Vec<u8>> {
        Ok(self.0.evaluate(&share.0, &mut random::system())?)
    }
}

#[wasm_bindgen]
pub struct KeyShare(keys::KeyShare);

#[wasm_bindgen(typescript_custom_section)]
const HOST: &str = "
export interface Host {
    send(to: number, message: Uint8Array): Promise<void>;
    receive(from: number): Promise<Uint8Array>;
    persist(key: KeyInfo, storedShare: Uint8Array): Promise<void>;
}";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Host")]
    pub type JsHost;

    #[wasm_bindgen(method, js_name = send)]
    fn js_send(this: &JsHost, to: Ts<ServerId>, message: Uint8Array) -> Promise;
    #[wasm_bindgen(method, js_name = receive)]
    fn js_receive(this: &JsHost, from: Ts<ServerId>) -> Promise;
    #[wasm_bindgen(method, js_name = persist)]
    fn js_persist(this: &JsHost, key: Ts<KeyInfo>, stored_share: Uint8Array) -> Promise;
}

impl Host for JsHost {
    async fn send(&mut self, to: ServerId, message: &[u8]) -> keymoot::Result<()> {
        settled(self.js_send(to_js(&to), message.into())).await.map(drop)
    }

    async fn receive(&mut self, from: ServerId) -> keymoot::Result<Vec<u8>> {
        let array: Uint8Array = settled(self.js_receive(to_js(&from))).await?.unchecked_into();
        let message = array.to_vec();
        array.fill(0, 0, array.length());
        Ok(message)
    }

    async fn persist(&mut self, key: &KeyInfo, stored_share: &[u8]) -> keymoot::Result<()> {
        settled(self.js_persist(to_js(key), stored_share.into())).await.map(drop)
    }
}

async fn settled(promise: Promise) -> keymoot::Result<JsValue> {
    JsFuture::from(promise)
        .await
        .map_err(|error| Error::Aborted(error.unchecked_into::<js_sys::Error>().message().into()))
}

#[wasm_bindgen]
impl Core {
    #[wasm_bindgen(js_name = unlockShare)]
    pub fn unlock_share(&self, server: &Identity, stored: &[u8]) -> Result<KeyShare> {
        Ok(KeyShare(keys::KeyShare::unlock(self.keyring.cluster(), &server.0, stored)?))
    }

    /// What a stored share is a share of. Throws if it does not open.
    #[wasm_bindgen(js_name = checkShare)]
    pub fn check_share(&self, server: &Identity, stored: &[u8]) -> Result<Ts<KeyInfo>> {
        Ok(to_js(&self.unlock_share(server, stored)?.0.key().info()))
    }

    /// Resolves to the certificate of the new epoch.
    #[wasm_bindgen(js_name = refreshKey, unchecked_return_type = "Promise<Uint8Array>")]
    pub fn refresh_key(
        &self,
        server: &Identity,
        order: Ts<Order>,
        certificate: &[u8],
        stored: Vec<u8>,
        mut host: JsHost,
    ) -> Result<Promise> {
        let (cluster, server, order) =
            (self.keyring.cluster().clone(), server.0.clone(), from_js("the order", &order)?);
        let old = keys::Certificate::from_bytes(certificate)?;
        Ok(future_to_promise(async move {
            let certificate =
                keys::refresh(&mut host, &cluster, &server, &order, &old, &stored, &mut random::system())
                    .await;
            Ok(Uint8Array::from(certificate.map_err(Thrown::from)?.to_bytes().as_slice()).into())
        }))
    }

    /// Resolves to the new key's certificate.
    #[wasm_bindgen(js_name = createKey, unchecked_return_type = "Promise<Uint8Array>")]
    pub fn create_key(
        &self,
        server: &Identity,
        order: Ts<Order>,
        dealing: Vec<u8>,
        mut host: JsHost,
    ) -> Result<Promise> {
        let (cluster, server, order) =
            (self.keyring.cluster().clone(), server.0.clone(), from_js("the order", &order)?);
        Ok(future_to_promise(async move {
            let certificate =
                keys::create(&mut host, &cluster, &server, &order, &dealing, &mut random::system()).await;
            Ok(Uint8Array::from(certificate.map_err(Thrown::from)?.to_bytes().as_slice()).into())
        }))
    }
}
