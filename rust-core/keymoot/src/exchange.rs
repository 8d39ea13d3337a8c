//! The client's side of a request: gather `t` good answers, and name the servers whose are bad.

use crate::algebra::Exponent;
use crate::codec::{Decode, Versioned, decode};
use crate::hash::{Digest, Hasher};
use crate::holder::HolderKey;
use crate::request::{Request, answer_context};
use crate::shamir::{Lagrange, ServerId};
use crate::{Error, Fault, Result};

/// One kind of request, from the client's side.
pub trait Protocol {
    /// One server's answer. Decoding it checks every group element.
    type Answer: Decode;
    /// What `t` answers come to.
    type Combined;
    type Output;

    fn request(&self) -> Request;

    /// The key that must vouch for the request on each session, if it names one.
    fn holder(&self) -> Option<&HolderKey> {
        None
    }

    /// Whether one answer's proof holds.
    fn check(&self, server: ServerId, answer: &Self::Answer, context: Hasher) -> bool;

    /// Combines `t` answers. A protocol that checks them together names the wrong ones here.
    fn combine(&self, answers: &Answers<Self::Answer>) -> Result<Self::Combined, Vec<ServerId>>;

    fn finish(self, combined: Self::Combined) -> Result<Self::Output>;
}

/// Answers from distinct servers, in their order. A map would add its code to the WASM for each protocol.
pub struct Answers<A>(Vec<(ServerId, A)>);

impl<A> Answers<A> {
    pub fn lagrange<S: Exponent>(&self) -> Lagrange<S> {
        Lagrange::at_zero(self.iter().map(|(server, _)| server))
    }

    /// In the order that [`Self::lagrange`] expects.
    pub fn values(&self) -> impl Iterator<Item = &A> {
        self.iter().map(|(_, answer)| answer)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ServerId, &A)> {
        self.0.iter().map(|(server, answer)| (*server, answer))
    }

    fn insert(&mut self, server: ServerId, answer: A) {
        match self.0.binary_search_by_key(&server, |(other, _)| *other) {
            Ok(i) => self.0[i].1 = answer,
            Err(i) => self.0.insert(i, (server, answer)),
        }
    }
}

/// A request in progress.
pub struct Exchange<P: Protocol> {
    protocol: P,
    request: Vec<u8>,
    digest: Digest,
    threshold: usize,
    answers: Answers<P::Answer>,
    combined: Option<P::Combined>,
}

impl<P: Protocol> Exchange<P> {
    pub fn new(protocol: P, threshold: usize) -> Self {
        let request = protocol.request();
        let (request, digest) = (request.to_bytes(), request.digest());
        Self { protocol, request, digest, threshold, answers: Answers(Vec::new()), combined: None }
    }

    /// The bytes to send, the same for every server.
    pub fn request(&self) -> &[u8] {
        &self.request
    }

    pub fn vouches(&self) -> bool {
        self.protocol.holder().is_some()
    }

    /// What to send with the request on the session whose binding this is. Most requests need nothing.
    pub fn voucher(&self, session: &[u8]) -> Option<Vec<u8>> {
        self.protocol.holder().map(|holder| holder.vouch(self.digest, session))
    }

    /// Takes a server's answer, and returns the faults that have come to light, in it or in earlier ones.
    pub fn offer(&mut self, server: ServerId, answer: &[u8]) -> Vec<Fault> {
        if self.missing() == 0 {
            return Vec::new();
        }
        let Ok(answer) = decode("", answer) else {
            return vec![Fault {
                server,
                reason: "sent a malformed answer, or an element outside its group",
            }];
        };
        if !self.protocol.check(server, &answer, answer_context(self.digest, server)) {
            return vec![Fault { server, reason: "sent a wrong share or a wrong proof" }];
        }
        self.answers.insert(server, answer);
        if self.answers.0.len() < self.threshold {
            return Vec::new();
        }
        match self.protocol.combine(&self.answers) {
            Ok(combined) => {
                self.combined = Some(combined);
                Vec::new()
            }
            Err(culprits) => {
                self.answers.0.retain(|(server, _)| !culprits.contains(server));
                culprits.into_iter().map(|server| Fault { server, reason: "sent a wrong share" }).collect()
            }
        }
    }

    /// How many more good answers it takes.
    pub fn missing(&self) -> usize {
        if self.combined.is_some() { 0 } else { self.threshold.saturating_sub(self.answers.0.len()).max(1) }
    }

    pub fn finish(self) -> Result<P::Output> {
        self.protocol.finish(self.combined.ok_or_else(|| Error::invalid("too few servers have answered"))?)
    }
}
