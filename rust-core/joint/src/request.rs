use keymoot::Result;
use keymoot::codec::{Decode, Encode, Versioned, decode};
use keymoot::hash::Domain;
use keymoot::keys::{KeyId, Kind};
use keymoot::request::Access;
use keymoot::shamir::ServerId;
use zeroize::Zeroizing;

use crate::Scheme;

const REQUEST: Domain = Domain("joint/v1/request");

/// What a client sends to every member alike.
#[derive(Clone, Encode, Decode)]
pub struct Request {
    pub kind: Kind,
    pub key: KeyId,
    pub epoch: u32,
    /// In rising order.
    pub members: Vec<ServerId>,
    /// The members know a request by its hash, so no two may be alike.
    pub nonce: [u8; 16],
    /// An encoded [`Scheme::Query`].
    pub query: Vec<u8>,
}

impl Versioned for Request {
    const NAME: &'static str = "the request";
    const VERSION: u16 = 1;
}

/// A request as one member has decoded it. The policy rules on [`Self::access`], and the same value is served.
pub struct Admissible<S: Scheme> {
    pub access: Access,
    pub(crate) members: Vec<ServerId>,
    pub(crate) query: S::Query,
    pub(crate) private: Zeroizing<Vec<u8>>,
}

impl Request {
    pub fn receive<S: Scheme>(self, private: Vec<u8>) -> Result<Admissible<S>> {
        let (request, private) = (REQUEST.hash(&self), Zeroizing::new(private));
        let Self { kind, key, epoch, members, query, .. } = self;
        let query = decode(Self::NAME, &query)?;
        let access = Access { request, key, epoch, kind, usage: S::usage(kind, &query)?, refusal: None };
        Ok(Admissible { access, members, query, private })
    }
}
