//! What only a key server calls.

use js_sys::{Promise, Uint8Array};
use keymoot::cluster::ClusterDescription;
use keymoot::codec::Versioned;
use keymoot::keys::{self, KeyInfo};
use keymoot::order::Order;
use keymoot::random;
use keymoot::request::{self, Access};
use keymoot_bridge::host::JsHost;
use tsify::Ts;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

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

#[wasm_bindgen]
impl Core {
    /// The description, with nothing in it but what is signed and the signatures.
    #[wasm_bindgen(js_name = signedDescription)]
    pub fn signed_description(&self) -> Ts<ClusterDescription> {
        to_js(self.keyring.cluster().description())
    }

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
        Ok(promise_of(async move {
            keys::refresh(&mut host, &cluster, &server, &order, &old, &stored, &mut random::system()).await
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
        Ok(promise_of(async move {
            keys::create(&mut host, &cluster, &server, &order, &dealing, &mut random::system()).await
        }))
    }
}

fn promise_of(run: impl Future<Output = keymoot::Result<keys::Certificate>> + 'static) -> Promise {
    future_to_promise(async { Ok(Uint8Array::from(&run.await.map_err(Thrown::from)?.to_bytes()[..]).into()) })
}
