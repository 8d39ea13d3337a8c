//! Remembers the certificates that have been verified, since every batch of a file needs the same one.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Certificate, Key};
use crate::Result;
use crate::cluster::Cluster;
use crate::codec::encode;

const CAPACITY: usize = 64;

pub struct Keyring {
    cluster: Cluster,
    verified: RefCell<Vec<(Vec<u8>, Rc<Key>)>>,
    in_use: RefCell<Option<Rc<Key>>>,
}

impl Keyring {
    pub fn new(cluster: Cluster) -> Self {
        Self { cluster, verified: RefCell::default(), in_use: RefCell::default() }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Has the next requests for this certificate's key name its epoch, whichever certificate they start from.
    pub fn use_epoch(&self, certificate: &Certificate) -> Result<()> {
        self.in_use.replace(Some(self.verify(certificate)?));
        Ok(())
    }

    /// How many answers the next request takes. A key that has not been moved yet keeps its old threshold.
    pub fn threshold(&self) -> usize {
        self.in_use.borrow().as_ref().map_or(self.cluster.threshold(), |key| key.threshold())
    }

    /// The certificate's key, in the epoch that is in use. A file keeps the certificate that it was
    /// written with, and the servers keep only their latest shares.
    pub fn current(&self, certificate: &Certificate) -> Result<Rc<Key>> {
        let key = self.verify(certificate)?;
        Ok(self.in_use.borrow().clone().filter(|in_use| in_use.id == key.id).unwrap_or(key))
    }

    pub fn verify(&self, certificate: &Certificate) -> Result<Rc<Key>> {
        let (bytes, mut verified) = (encode(certificate), self.verified.borrow_mut());
        if let Some((_, key)) = verified.iter().find(|(known, _)| *known == bytes) {
            return Ok(key.clone());
        }
        let key = Rc::new(certificate.verify(&self.cluster)?);
        verified.truncate(CAPACITY - 1);
        verified.insert(0, (bytes, key.clone()));
        Ok(key)
    }
}
