//! What a multi-round protocol needs from the world, and rounds of messages built on that.

use zeroize::Zeroizing;

use super::KeyInfo;
use crate::cluster::Cluster;
use crate::codec::{Decode, Encode, decode, encode};
use crate::hash::Hasher;
use crate::shamir::ServerId;
use crate::{Fault, Result};

/// A server's sockets and disk. The host authenticates and encrypts, keeps each peer's messages in
/// order, and sets the deadlines.
#[expect(async_fn_in_trait, reason = "protocols run on one thread")]
pub trait Host {
    async fn send(&mut self, to: ServerId, message: &[u8]) -> Result<()>;
    async fn receive(&mut self, from: ServerId) -> Result<Vec<u8>>;
    /// Returns once the share would survive a crash. Fails if this key, version and epoch has one.
    async fn persist(&mut self, key: &KeyInfo, stored_share: &[u8]) -> Result<()>;
}

/// One run of a protocol among all the servers, as one of them sees it.
pub struct Rounds<'a, H> {
    pub host: &'a mut H,
    pub me: ServerId,
    pub servers: Vec<ServerId>,
    pub threshold: usize,
    /// The order, and then everything that all servers should have seen alike.
    pub transcript: Hasher,
}

impl<'a, H: Host> Rounds<'a, H> {
    pub fn among(cluster: &Cluster, me: ServerId, host: &'a mut H, transcript: Hasher) -> Self {
        let servers = cluster.servers().iter().map(|server| server.id).collect();
        Self { host, me, servers, threshold: cluster.threshold(), transcript }
    }

    /// Sends each server its message, and returns what each sent here, this one included.
    pub async fn exchange<T: Decode, M: Encode>(
        &mut self,
        message_for: impl Fn(ServerId) -> M,
    ) -> Result<Vec<(ServerId, T)>> {
        let bytes_for = |server| Zeroizing::new(encode(&message_for(server)));
        for &server in self.servers.iter().filter(|&&server| server != self.me) {
            self.host.send(server, &bytes_for(server)).await?;
        }
        let mut received = Vec::new();
        for &server in &self.servers {
            let bytes = if server == self.me {
                bytes_for(server)
            } else {
                Zeroizing::new(self.host.receive(server).await?)
            };
            let message =
                decode("", &bytes).map_err(|_| Fault { server, reason: "sent a malformed message" })?;
            received.push((server, message));
        }
        Ok(received)
    }
}
