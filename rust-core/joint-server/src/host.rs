//! The host, with the effects that only joint keys need.

use js_sys::Promise;
use keymoot::Result;
use keymoot::keys::{Host, KeyInfo};
use keymoot::shamir::ServerId;
use keymoot_bridge::host::{JsHost, settled};
use keymoot_joint::{Effect, Wire};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const JOINT_HOST: &str = "
export interface JointHost extends Host {
    beginTrial(peer: number): Promise<void>;
    endTrial(peer: number, passed: boolean): Promise<void>;
}";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "JointHost")]
    pub type JsJointHost;

    #[wasm_bindgen(method, js_name = beginTrial)]
    fn begin_trial(this: &JsJointHost, peer: u16) -> Promise;
    #[wasm_bindgen(method, js_name = endTrial)]
    fn end_trial(this: &JsJointHost, peer: u16, passed: bool) -> Promise;
}

pub struct JointHost(JsHost);

impl From<JsJointHost> for JointHost {
    fn from(host: JsJointHost) -> Self {
        Self(host.unchecked_into())
    }
}

impl JointHost {
    fn trials(&self) -> &JsJointHost {
        self.0.unchecked_ref()
    }
}

impl Host for JointHost {
    async fn send(&mut self, to: ServerId, message: &[u8]) -> Result<()> {
        self.0.send(to, message).await
    }

    async fn receive(&mut self, from: ServerId) -> Result<Vec<u8>> {
        self.0.receive(from).await
    }

    async fn persist(&mut self, key: &KeyInfo, stored_share: &[u8]) -> Result<()> {
        self.0.persist(key, stored_share).await
    }
}

impl Wire for JointHost {
    fn send<'a>(&'a mut self, to: ServerId, piece: &'a [u8]) -> Effect<'a, ()> {
        Box::pin(self.0.send(to, piece))
    }

    fn receive(&mut self, from: ServerId) -> Effect<'_, Vec<u8>> {
        Box::pin(self.0.receive(from))
    }

    fn begin_trial(&mut self, peer: ServerId) -> Effect<'_, ()> {
        Box::pin(async move { settled(self.trials().begin_trial(peer.into())).await.map(drop) })
    }

    fn end_trial(&mut self, peer: ServerId, passed: bool) -> Effect<'_, ()> {
        Box::pin(async move { settled(self.trials().end_trial(peer.into(), passed)).await.map(drop) })
    }
}
