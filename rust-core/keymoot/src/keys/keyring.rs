//! Remembers the certificates that have been verified, since every batch of a file needs the same one.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::{Certificate, Key};
use crate::Result;
use crate::cluster::Cluster;
use crate::codec::encode;

const CAPACITY: usize = 64;

pub struct Keyring {
    cluster: Cluster,
    verified: RefCell<VecDeque<(Vec<u8>, Rc<Key>)>>,
}

impl Keyring {
    pub fn new(cluster: Cluster) -> Self {
        Self { cluster, verified: RefCell::default() }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn verify(&self, certificate: &Certificate) -> Result<Rc<Key>> {
        let (bytes, mut verified) = (encode(certificate), self.verified.borrow_mut());
        if let Some((_, key)) = verified.iter().find(|(known, _)| *known == bytes) {
            return Ok(key.clone());
        }
        let key = Rc::new(certificate.verify(&self.cluster)?);
        verified.truncate(CAPACITY - 1);
        verified.push_front((bytes, key.clone()));
        Ok(key)
    }
}
