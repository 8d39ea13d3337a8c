use keymoot::codec::{Decode, Encode, decode, encode};
use keymoot::hash::{Digest, Domain, Hasher};
use keymoot::random::{self, Rng};
use keymoot::shamir::ServerId;
use keymoot::{Error, Fault, Result};
use rand_core::SeedableRng;
use zeroize::Zeroizing;

use crate::{MAX_PIECE, Wire};

const TRANSCRIPT: Domain = Domain("joint/v1/transcript");
const SUBSET: Domain = Domain("joint/v1/subset");
const COMMITMENT: Domain = Domain("joint/v1/commitment");
const COIN: Domain = Domain("joint/v1/coin");

const MAX_MESSAGE: usize = 32 << 20;

/// One run among some of the servers, as one of them sees it.
pub struct Peers<'w> {
    wire: Box<dyn Wire + 'w>,
    me: ServerId,
    members: Vec<ServerId>,
    run: Digest,
    /// Everything that all members should have seen alike.
    transcript: Hasher,
    rng: Rng,
}

impl<'w> Peers<'w> {
    /// Starts a run. Its id hashes `context` and a fresh nonce from each member, and all have compared it.
    pub async fn join(
        wire: impl Wire + 'w,
        me: ServerId,
        members: Vec<ServerId>,
        context: Digest,
        rng: &mut Rng,
    ) -> Result<Self> {
        if !members.contains(&me) || !members.is_sorted_by(|a, b| a < b) {
            return Err(Error::invalid("the members must be in rising order, and include this server"));
        }
        let transcript = TRANSCRIPT.hasher().and(&(context, &members));
        let mut peers =
            Self { wire: Box::new(wire), me, members, run: context, transcript, rng: Rng::from_rng(rng) };
        peers.broadcast(&random::bytes::<32>(rng)).await?;
        peers.confirm().await?;
        peers.run = peers.transcript.clone().finish();
        Ok(peers)
    }

    /// A run within this one, among some of its members, this server included. Each use needs its own `label`.
    pub fn among(&mut self, members: &[ServerId], label: u32) -> Peers<'_> {
        let transcript = SUBSET.hasher().and(&(self.run, members, label));
        Peers {
            wire: Box::new(&mut *self.wire),
            me: self.me,
            members: members.to_vec(),
            run: transcript.clone().finish(),
            transcript,
            rng: Rng::from_rng(&mut self.rng),
        }
    }

    pub fn me(&self) -> ServerId {
        self.me
    }

    /// In rising order, this server included.
    pub fn members(&self) -> &[ServerId] {
        &self.members
    }

    pub fn others(&self) -> Vec<ServerId> {
        self.members.iter().copied().filter(|&member| member != self.me).collect()
    }

    pub fn run(&self) -> Digest {
        self.run
    }

    /// A message travels as full pieces and then one that is not full.
    pub async fn send(&mut self, to: ServerId, message: &[u8]) -> Result<()> {
        let mut pieces = message.chunks_exact(MAX_PIECE);
        for piece in &mut pieces {
            self.wire.send(to, piece).await?;
        }
        self.wire.send(to, pieces.remainder()).await
    }

    pub async fn receive(&mut self, from: ServerId) -> Result<Vec<u8>> {
        let mut message = self.wire.receive(from).await?;
        let mut last = message.len();
        while last == MAX_PIECE {
            let piece = Zeroizing::new(self.wire.receive(from).await?);
            last = piece.len();
            if message.len() + last > MAX_MESSAGE {
                return Err(malformed(from));
            }
            message.extend_from_slice(&piece);
        }
        Ok(message)
    }

    pub async fn receive_exact(&mut self, from: ServerId, length: usize) -> Result<Vec<u8>> {
        let message = self.receive(from).await?;
        if message.len() == length { Ok(message) } else { Err(malformed(from)) }
    }

    /// Sends each member its message, and returns what each sent here, this one included.
    pub async fn exchange<T: Decode, M: Encode>(
        &mut self,
        mut message_for: impl FnMut(ServerId) -> M,
    ) -> Result<Vec<(ServerId, T)>> {
        let mut bytes_for = |member| Zeroizing::new(encode(&message_for(member)));
        for member in self.others() {
            self.send(member, &bytes_for(member)).await?;
        }
        let mut received = Vec::new();
        for member in self.members.clone() {
            let bytes = if member == self.me {
                bytes_for(member)
            } else {
                Zeroizing::new(self.receive(member).await?)
            };
            received.push((member, decode("", &bytes).map_err(|_| malformed(member))?));
        }
        Ok(received)
    }

    /// Everyone's value. A cheater may have given others another, until [`Self::confirm`] has passed.
    pub async fn broadcast<T: Encode + Decode>(&mut self, value: &T) -> Result<Vec<(ServerId, T)>> {
        let values = self.exchange(|_| value).await?;
        self.note(&values);
        Ok(values)
    }

    /// Adds a value that all members should hold alike to the transcript.
    pub fn note(&mut self, value: &(impl Encode + ?Sized)) {
        self.transcript.absorb(value);
    }

    /// Compares transcripts.
    pub async fn confirm(&mut self) -> Result<()> {
        let ours = self.transcript.clone().finish();
        let all: Vec<(_, Digest)> = self.exchange(|_| ours).await?;
        match all.iter().find(|(_, theirs)| *theirs != ours) {
            // That server may be honest, and have been told something else by a third.
            Some((server, _)) => Err(Error::Aborted(format!("server {server} has seen other messages"))),
            None => Ok(()),
        }
    }

    /// As [`Self::broadcast`], but each commits first, so that no value can depend on another.
    pub async fn reveal<T: Encode + Decode>(&mut self, value: &T) -> Result<Vec<(ServerId, T)>> {
        let run = self.run;
        let commit =
            |sender: ServerId, salt: &[u8; 16], value: &T| COMMITMENT.hash(&(run, sender, salt, value));
        let salt = random::bytes(&mut self.rng);
        let promises = self.broadcast(&commit(self.me, &salt, value)).await?;
        let openings: Vec<(_, ([u8; 16], T))> = self.exchange(|_| (salt, value)).await?;
        let check = |((server, (salt, value)), (_, promise))| {
            if commit(server, &salt, &value) == promise {
                Ok((server, value))
            } else {
                Err(Fault { server, reason: "revealed a value other than the one it had promised" }.into())
            }
        };
        openings.into_iter().zip(promises).map(check).collect()
    }

    /// A public value that no one could predict while sending any message that this server has received.
    pub async fn coin(&mut self) -> Result<Digest> {
        let ours = random::bytes::<32>(&mut self.rng);
        Ok(COIN.hash(&(self.run, self.reveal(&ours).await?)))
    }

    /// Evaluates a check whose failure tells `peer` something of a long-lived secret. The trial is on disk
    /// before the verdict exists, and the verdict before anything is done about it.
    pub async fn try_peer(&mut self, peer: ServerId, check: impl FnOnce() -> bool) -> Result<()> {
        self.wire.begin_trial(peer).await?;
        let passed = check();
        self.wire.end_trial(peer, passed).await?;
        if passed {
            Ok(())
        } else {
            Err(Fault { server: peer, reason: "failed a check under a long-lived key" }.into())
        }
    }
}

fn malformed(server: ServerId) -> Error {
    Fault { server, reason: "sent a malformed message" }.into()
}
