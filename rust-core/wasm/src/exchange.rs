//! One class for every protocol's request in progress.

use keymoot::Fault;
use keymoot::exchange::{self, Protocol};
use keymoot::shamir::ServerId;
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::Core;
use crate::convert::{Result, to_js};

#[derive(Serialize, Tsify)]
pub struct Verdict {
    faults: Vec<Fault>,
    /// How many more good answers it takes.
    missing: usize,
}

trait AnyExchange {
    fn request(&self) -> &[u8];
    fn vouches(&self) -> bool;
    fn voucher(&self, session: &[u8]) -> Option<Vec<u8>>;
    fn offer(&mut self, server: ServerId, answer: &[u8]) -> Verdict;
    fn finish(self: Box<Self>) -> Result<JsValue>;
}

/// An exchange, and how its output is shown to JavaScript.
impl<P: Protocol> AnyExchange for (exchange::Exchange<P>, fn(P::Output) -> JsValue) {
    fn request(&self) -> &[u8] {
        self.0.request()
    }

    fn vouches(&self) -> bool {
        self.0.vouches()
    }

    fn voucher(&self, session: &[u8]) -> Option<Vec<u8>> {
        self.0.voucher(session)
    }

    fn offer(&mut self, server: ServerId, answer: &[u8]) -> Verdict {
        Verdict { faults: self.0.offer(server, answer), missing: self.0.missing() }
    }

    fn finish(self: Box<Self>) -> Result<JsValue> {
        Ok(self.1(self.0.finish()?))
    }
}

#[wasm_bindgen]
pub struct Exchange(Box<dyn AnyExchange>);

impl Core {
    pub(crate) fn exchange<P: Protocol + 'static>(
        &self,
        protocol: P,
        show: fn(P::Output) -> JsValue,
    ) -> Exchange {
        Exchange(Box::new((exchange::Exchange::new(protocol, self.keyring.threshold()), show)))
    }
}

#[wasm_bindgen]
impl Exchange {
    #[wasm_bindgen(getter)]
    pub fn request(&self) -> Vec<u8> {
        self.0.request().to_vec()
    }

    /// Whether the request needs a voucher on each session.
    #[wasm_bindgen(getter)]
    pub fn vouches(&self) -> bool {
        self.0.vouches()
    }

    /// What to send with the request on the session with this binding.
    pub fn voucher(&self, session: &[u8]) -> Option<Vec<u8>> {
        self.0.voucher(session)
    }

    pub fn offer(&mut self, server: u16, answer: &[u8]) -> Result<Ts<Verdict>> {
        Ok(to_js(&self.0.offer(server.try_into()?, answer)))
    }

    #[wasm_bindgen(unchecked_return_type = "unknown")]
    pub fn finish(self) -> Result<JsValue> {
        self.0.finish()
    }
}
