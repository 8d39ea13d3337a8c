//! One class for every scheme's requests, and one for its sittings.

use std::any::Any;

use keymoot::codec::Versioned;
use keymoot::request::Access;
use keymoot::{Error, random};
use keymoot_bridge::convert::{Result, servers, to_js};
use keymoot_joint::{self as joint, Admissible, Effect, Scheme};
use tsify::Ts;
use wasm_bindgen::prelude::*;

use crate::Server;
use crate::host::{JointHost, JsJointHost};
use crate::schemes::with_scheme;

#[wasm_bindgen]
pub struct Request {
    access: Ts<Access>,
    admissible: Box<dyn Any>,
}

#[wasm_bindgen]
impl Request {
    #[wasm_bindgen(constructor)]
    pub fn new(bytes: &[u8], private: Vec<u8>) -> Result<Self> {
        let request = joint::Request::from_bytes(bytes)?;
        Ok(with_scheme!(request.kind, S => request.receive::<S>(private).map(Self::of))?)
    }

    pub fn access(&self) -> Ts<Access> {
        self.access.clone()
    }
}

impl Request {
    fn of<S: Scheme + 'static>(request: Admissible<S>) -> Self {
        Self { access: to_js(&request.access), admissible: Box::new(request) }
    }
}

trait AnySitting {
    fn is_hungry(&self) -> bool;
    fn fill(self: Box<Self>) -> Effect<'static, Box<dyn AnySitting>>;
    fn serve(self: Box<Self>, request: Request) -> Effect<'static, (Box<dyn AnySitting>, Vec<u8>)>;
}

impl<S: Scheme + 'static> AnySitting for joint::Sitting<'static, S> {
    fn is_hungry(&self) -> bool {
        self.is_hungry()
    }

    fn fill(self: Box<Self>) -> Effect<'static, Box<dyn AnySitting>> {
        Box::pin(async move { (*self).fill().await.map(erased) })
    }

    fn serve(self: Box<Self>, request: Request) -> Effect<'static, (Box<dyn AnySitting>, Vec<u8>)> {
        Box::pin(async move {
            let request = request
                .admissible
                .downcast()
                .map_err(|_| Error::invalid("the request is for another key"))?;
            let (sitting, answer) = (*self).serve(*request).await?;
            Ok((erased(sitting), answer))
        })
    }
}

fn erased(sitting: impl AnySitting + 'static) -> Box<dyn AnySitting> {
    Box::new(sitting)
}

/// Empty during a job, and for good after one that failed.
#[wasm_bindgen]
pub struct Sitting(Option<Box<dyn AnySitting>>);

#[wasm_bindgen]
impl Server {
    pub async fn sit(&self, stored: Vec<u8>, members: Vec<u16>, host: JsJointHost) -> Result<Sitting> {
        let (share, members, wire) = (self.unlock(&stored)?, servers(&members)?, JointHost::from(host));
        let opened = with_scheme!(share.public.kind, S => {
            joint::Sitting::<S>::open(wire, &share, members, random::system()).await.map(erased)
        });
        Ok(Sitting(Some(opened?)))
    }
}

#[wasm_bindgen]
impl Sitting {
    #[wasm_bindgen(getter, js_name = isHungry)]
    pub fn is_hungry(&self) -> bool {
        self.0.as_ref().is_some_and(|sitting| sitting.is_hungry())
    }

    pub async fn fill(&mut self) -> Result<()> {
        self.0 = Some(self.take()?.fill().await?);
        Ok(())
    }

    pub async fn serve(&mut self, request: Request) -> Result<Vec<u8>> {
        let (sitting, answer) = self.take()?.serve(request).await?;
        self.0 = Some(sitting);
        Ok(answer)
    }
}

impl Sitting {
    fn take(&mut self) -> keymoot::Result<Box<dyn AnySitting>> {
        self.0.take().ok_or_else(|| Error::Aborted("the sitting is over".into()))
    }
}
