use keymoot::hash::{Digest, Domain};
use keymoot::keys::{KeyId, Kind};
use keymoot::random::Rng;
use keymoot::shamir::ServerId;
use keymoot::{Error, Result};

use crate::{Admissible, JointShare, Peers, Scheme, Wire};

const SITTING: Domain = Domain("joint/v1/sitting");

/// Some servers that do one job after another for one key in one epoch. Each job consumes the sitting and
/// gives it back only on success, so nothing of its pool outlives a failure.
pub struct Sitting<'w, S> {
    key: (KeyId, u32, Kind),
    session: S,
    peers: Peers<'w>,
    rng: Rng,
}

impl<'w, S: Scheme> Sitting<'w, S> {
    pub async fn open(
        wire: impl Wire + 'w,
        share: &JointShare,
        members: Vec<ServerId>,
        mut rng: Rng,
    ) -> Result<Self> {
        let needed = S::members(share.public.threshold.into());
        if members.len() != needed {
            return Err(Error::invalid(format!("this key is served by exactly {needed} servers at a time")));
        }
        let key = (share.id.clone(), share.epoch, share.public.kind);
        let mut peers = Peers::join(wire, share.server, members, SITTING.hash(&key), &mut rng).await?;
        let session = S::open(&share.public, &share.secret, &mut peers, &mut rng).await?;
        Ok(Self { key, session, peers, rng })
    }

    pub fn is_hungry(&self) -> bool {
        self.session.is_hungry()
    }

    pub async fn fill(mut self) -> Result<Self> {
        if !self.is_hungry() {
            return Err(Error::Aborted("the pool is full".into()));
        }
        self.agree_on(None).await?;
        self.session.fill(&mut self.peers, &mut self.rng).await?;
        Ok(self)
    }

    /// This member's answer. The caller has had the request's access allowed and logged.
    pub async fn serve(mut self, request: Admissible<S>) -> Result<(Self, Vec<u8>)> {
        let Admissible { access, members, query, private } = request;
        if (access.key, access.epoch, access.kind) != self.key || members != self.peers.members() {
            return Err(Error::invalid("the request is for another key, epoch or set of servers"));
        }
        self.agree_on(Some(access.request)).await?;
        let answer = self.session.serve(query, &private, &mut self.peers, &mut self.rng).await?;
        Ok((self, answer))
    }

    /// One member picks the next job, and could tell each of the others a different one.
    async fn agree_on(&mut self, request: Option<Digest>) -> Result<()> {
        self.peers.note(&request);
        self.peers.confirm().await
    }
}
