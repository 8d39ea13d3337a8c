use js_sys::Array;
use keymoot::{channel, random};
use wasm_bindgen::prelude::*;

use crate::Core;
use crate::convert::{Result, arrays_of};
use crate::identity::Identity;

/// Either side of a handshake: send `message`, then pass the reply to `finish`.
#[wasm_bindgen]
pub struct Handshake {
    side: Side,
    message: Vec<u8>,
}

enum Side {
    Caller(Box<channel::Initiator>),
    Server(Box<channel::Responder>),
}

#[wasm_bindgen]
impl Core {
    pub fn dial(&self, caller: &Identity, server: u16) -> Result<Handshake> {
        let cluster = self.keyring.cluster();
        let (side, message) =
            channel::Initiator::start(cluster, &caller.0, server.try_into()?, &mut random::system())?;
        Ok(Handshake { side: Side::Caller(side.into()), message })
    }

    pub fn answer(&self, server: &Identity, first: &[u8]) -> Result<Handshake> {
        let (side, message) =
            channel::Responder::answer(self.keyring.cluster(), &server.0, first, &mut random::system())?;
        Ok(Handshake { side: Side::Server(side.into()), message })
    }
}

#[wasm_bindgen]
impl Handshake {
    #[wasm_bindgen(getter)]
    pub fn message(&self) -> Vec<u8> {
        self.message.clone()
    }

    pub fn finish(self, reply: &[u8]) -> Result<Session> {
        let (session, last_message) = match self.side {
            Side::Caller(side) => side.finish(reply).map(|(session, last)| (session, Some(last)))?,
            Side::Server(side) => (side.finish(reply)?, None),
        };
        Ok(Session { session, last_message })
    }
}

#[wasm_bindgen]
pub struct Session {
    session: channel::Session,
    last_message: Option<Vec<u8>>,
}

#[wasm_bindgen]
impl Session {
    /// The last message of the handshake, if it is this side's to send.
    #[wasm_bindgen(getter, js_name = lastMessage)]
    pub fn last_message(&self) -> Option<Vec<u8>> {
        self.last_message.clone()
    }

    #[wasm_bindgen(getter)]
    pub fn peer(&self) -> String {
        self.session.peer().to_string()
    }

    #[wasm_bindgen(getter)]
    pub fn binding(&self) -> Vec<u8> {
        self.session.binding().to_vec()
    }

    #[wasm_bindgen(unchecked_return_type = "Uint8Array[]")]
    pub fn send(&mut self, message: &[u8]) -> Result<Array> {
        Ok(arrays_of(&self.session.send(message)?))
    }

    pub fn receive(&mut self, frame: &[u8], limit: usize) -> Result<Option<Vec<u8>>> {
        Ok(self.session.receive(frame, limit)?)
    }
}
