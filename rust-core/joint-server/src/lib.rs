//! The bridge from JavaScript to the multi-party computations. Only key servers load it.

mod host;
mod orders;
mod schemes;
mod sitting;

use keymoot::cluster::{Cluster, ClusterDescription};
use keymoot::identity::Identity;
use keymoot::keys::KeyShare;
use keymoot_bridge::convert::{Result, from_js};
use keymoot_joint::JointShare;
use tsify::Ts;
use wasm_bindgen::prelude::*;

/// One key server.
#[wasm_bindgen]
pub struct Server {
    cluster: Cluster,
    identity: Identity,
}

#[wasm_bindgen]
impl Server {
    #[wasm_bindgen(constructor)]
    pub fn new(description: Ts<ClusterDescription>, identity: &str) -> Result<Self> {
        let cluster = from_js("the cluster description", &description)?.try_into()?;
        Ok(Self { cluster, identity: Identity::parse(identity)? })
    }

    /// The public data that is stored beside a share.
    pub fn attachment(&self, stored: &[u8]) -> Result<Vec<u8>> {
        Ok(std::mem::take(&mut self.unlock(stored)?.secret.attachment))
    }
}

impl Server {
    fn unlock(&self, stored: &[u8]) -> keymoot::Result<JointShare> {
        KeyShare::unlock(&self.cluster, &self.identity, stored)?.try_into()
    }
}
