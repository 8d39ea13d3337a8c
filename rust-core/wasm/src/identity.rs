use std::rc::Rc;

use keymoot::identity::{self, PublicIdentity};
use keymoot::random;
use wasm_bindgen::prelude::*;

use crate::convert::Result;

#[wasm_bindgen]
pub struct Identity(pub(crate) Rc<identity::Identity>);

#[wasm_bindgen]
impl Identity {
    pub fn generate() -> Self {
        Self(identity::Identity::generate(&mut random::system()).into())
    }

    pub fn parse(file: &str) -> Result<Self> {
        Ok(Self(identity::Identity::parse(file)?.into()))
    }

    #[wasm_bindgen(js_name = toFile)]
    pub fn to_file(&self) -> String {
        self.0.to_file().to_string()
    }

    #[wasm_bindgen(getter, js_name = publicPart)]
    pub fn public_part(&self) -> String {
        self.0.public().to_string()
    }
}

/// The key by which a channel knows the holder of a public part.
#[wasm_bindgen(js_name = channelKeyOf)]
pub fn channel_key_of(public_part: String) -> Result<String> {
    Ok(PublicIdentity::try_from(public_part)?.channel.to_string())
}
