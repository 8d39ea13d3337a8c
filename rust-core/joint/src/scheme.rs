use keymoot::Result;
use keymoot::codec::Decode;
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::random::Rng;
use keymoot::request::Usage;

use crate::{JointPublic, JointSecret, Old, Parts, Peers};

/// The servers' side of a family of joint keys. A value of the type is one member's state in a
/// [`crate::Sitting`]: it lives in memory only, and is dropped on any error.
#[expect(async_fn_in_trait, reason = "protocols run on one thread")]
pub trait Scheme: Sized {
    /// The part of a request that every member gets. Decoding it checks its form and its limits.
    type Query: Decode;

    /// What a query would release, or why no key of this kind answers it.
    fn usage(kind: Kind, query: &Self::Query) -> Result<Usage>;

    /// How many servers compute together.
    fn members(threshold: usize) -> usize;

    /// Makes a key among all the servers. `dealing` is the importer's, if the order imports one.
    async fn generate(
        order: &KeyOrder,
        threshold: usize,
        dealing: &[u8],
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Parts>;

    /// New shares for all the servers. The old ones are deleted if this succeeds, so it must abort rather
    /// than end with another key.
    async fn reshare(old: Old<'_>, threshold: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Parts>;

    async fn open(
        public: &JointPublic,
        secret: &JointSecret,
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Self>;

    /// Whether the pool has room. All members say the same.
    fn is_hungry(&self) -> bool;

    /// Adds to the pool, for about a tenth of a second.
    async fn fill(&mut self, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<()>;

    /// This member's answer. `private` is what the client sent to it alone.
    async fn serve(
        &mut self,
        query: Self::Query,
        private: &[u8],
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Vec<u8>>;
}
