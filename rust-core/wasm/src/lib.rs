//! The bridge from JavaScript to the core. Each function converts, makes one call, and converts back.

mod authority;
mod channel;
mod dise;
mod exchange;
mod ftkd;
mod identity;
mod oblivious;
mod records;
mod server;

use std::rc::Rc;

use convert::{Result, from_js, servers, to_js};
use keymoot::cluster::ClusterDescription;
use keymoot::codec::Versioned;
use keymoot::committee::Setting;
use keymoot::keys::{Certificate, Key, KeyInfo, Keyring};
use keymoot_bridge::convert;
use keymoot_field as _;
use tsify::Ts;
use wasm_bindgen::prelude::*;

/// A checked cluster description, and everything that is done with reference to one.
#[wasm_bindgen]
pub struct Core {
    keyring: Keyring,
}

#[wasm_bindgen]
impl Core {
    #[wasm_bindgen(constructor)]
    pub fn new(description: Ts<ClusterDescription>) -> Result<Self> {
        let description = from_js("the cluster description", &description)?;
        Ok(Self { keyring: Keyring::new(description.try_into()?) })
    }

    #[wasm_bindgen(js_name = useEpoch)]
    pub fn use_epoch(&self, certificate: &[u8]) -> Result<()> {
        Ok(self.keyring.use_epoch(&Certificate::from_bytes(certificate)?)?)
    }

    #[wasm_bindgen(js_name = thresholdOf)]
    pub fn threshold_of(&self, certificate: &[u8]) -> Result<usize> {
        Ok(self.key(certificate)?.threshold())
    }

    #[wasm_bindgen(js_name = isFormer)]
    pub fn is_former(&self, certificate: &[u8]) -> Result<bool> {
        Ok(self.key(certificate)?.is_former())
    }

    #[wasm_bindgen(js_name = verifyCertificate)]
    pub fn verify_certificate(&self, certificate: &[u8]) -> Result<Ts<KeyInfo>> {
        Ok(to_js(&self.key(certificate)?.info()))
    }
}

impl Core {
    fn setting(&self, certificate: &[u8], likely: &[u16]) -> Result<Setting> {
        Ok(Setting::new(self.keyring.current(&Certificate::from_bytes(certificate)?)?, servers(likely)?)?)
    }

    fn key(&self, certificate: &[u8]) -> Result<Rc<Key>> {
        Ok(self.keyring.verify(&Certificate::from_bytes(certificate)?)?)
    }
}
