//! The secure channel inside every WebSocket: Noise `XKpsk3`, made hybrid with ML-KEM-768.
//!
//! ```text
//! -> e, es       payload: a fresh ML-KEM encapsulation key
//! <- e, ee       payload: a ciphertext under it
//! -> s, se, psk  the pre-shared key is the hash of the ML-KEM secret
//! ```
//!
//! The caller proves that it holds its static key to one named server of one cluster, so nothing
//! that a server sees is of use at another. Recorded traffic stays private even if X25519 falls.

use ml_kem::kem::{Decapsulate, Encapsulate, Kem, KeyExport};
use ml_kem::{MlKem768, ml_kem_768};
use snow::{Builder, HandshakeState, TransportState};
use zeroize::Zeroizing;

use crate::cluster::Cluster;
use crate::hash::Domain;
use crate::identity::{ChannelKey, Identity};
use crate::random::Rng;
use crate::shamir::ServerId;
use crate::{Error, Result};

const PATTERN: &str = "Noise_XKpsk3_25519_ChaChaPoly_SHA512";
const PROLOGUE: Domain = Domain("channel/v1/prologue");
const PSK: Domain = Domain("channel/v1/psk");

/// The longest Noise message, and so the longest WebSocket message.
pub const MAX_FRAME: usize = 65_535;
const TAG_LEN: usize = 16;
const MAX_HANDSHAKE_LEN: usize = 2048;

const HANDSHAKE_FAILED: Error =
    Error::Channel("the other side is not who the cluster description says, or speaks another version");

/// A caller that has sent message 1.
pub struct Initiator {
    noise: HandshakeState,
    kem: ml_kem_768::DecapsulationKey,
}

impl Initiator {
    pub fn start(
        cluster: &Cluster,
        caller: &Identity,
        server: ServerId,
        rng: &mut Rng,
    ) -> Result<(Self, Vec<u8>)> {
        let mut noise = handshake(cluster, caller, server, true)?;
        let (kem, encapsulation_key) = MlKem768::generate_keypair_from_rng(rng);
        let message = write(&mut noise, &encapsulation_key.to_bytes())?;
        Ok((Self { noise, kem }, message))
    }

    /// Takes message 2 and gives message 3.
    pub fn finish(mut self, message: &[u8]) -> Result<(Session, Vec<u8>)> {
        let payload = read(&mut self.noise, message)?;
        let secret = self.kem.decapsulate_slice(&payload).map_err(|_| HANDSHAKE_FAILED)?;
        set_psk(&mut self.noise, &secret)?;
        let message = write(&mut self.noise, &[])?;
        Ok((Session::new(self.noise)?, message))
    }
}

/// A server that has sent message 2, and does not yet know who is calling.
pub struct Responder(HandshakeState);

impl Responder {
    /// Takes message 1 and gives message 2.
    pub fn answer(
        cluster: &Cluster,
        server: &Identity,
        message: &[u8],
        rng: &mut Rng,
    ) -> Result<(Self, Vec<u8>)> {
        let mut noise = handshake(cluster, server, cluster.id_of(server)?, false)?;
        let payload = read(&mut noise, message)?;
        let key =
            payload.as_slice().try_into().ok().and_then(|key| ml_kem_768::EncapsulationKey::new(key).ok());
        let (ciphertext, secret) = key.ok_or(HANDSHAKE_FAILED)?.encapsulate_with_rng(rng);
        set_psk(&mut noise, &secret)?;
        let message = write(&mut noise, &ciphertext)?;
        Ok((Self(noise), message))
    }

    /// Takes message 3.
    pub fn finish(mut self, message: &[u8]) -> Result<Session> {
        read(&mut self.0, message)?;
        Session::new(self.0)
    }
}

pub(super) fn handshake(
    cluster: &Cluster,
    own: &Identity,
    server: ServerId,
    calling: bool,
) -> Result<HandshakeState> {
    let server_key = cluster.server(server)?.identity.channel;
    let (own_key, prologue) = (own.channel_key(), PROLOGUE.hash(&(cluster.id(), server)));
    let build = || {
        let builder = Builder::new(PATTERN.parse()?).prologue(&prologue.0)?.local_private_key(&*own_key)?;
        if calling {
            builder.remote_public_key(&server_key.0)?.build_initiator()
        } else {
            builder.build_responder()
        }
    };
    build().map_err(|_| HANDSHAKE_FAILED)
}

pub(super) fn set_psk(noise: &mut HandshakeState, secret: &[u8]) -> Result<()> {
    noise.set_psk(3, &*Zeroizing::new(PSK.hash(secret).0)).map_err(|_| HANDSHAKE_FAILED)
}

fn write(noise: &mut HandshakeState, payload: &[u8]) -> Result<Vec<u8>> {
    filled(MAX_HANDSHAKE_LEN, |buffer| noise.write_message(payload, buffer)).ok_or(HANDSHAKE_FAILED)
}

fn read(noise: &mut HandshakeState, message: &[u8]) -> Result<Vec<u8>> {
    filled(MAX_HANDSHAKE_LEN, |buffer| noise.read_message(message, buffer)).ok_or(HANDSHAKE_FAILED)
}

fn filled(capacity: usize, fill: impl FnOnce(&mut [u8]) -> Result<usize, snow::Error>) -> Option<Vec<u8>> {
    let mut buffer = vec![0; capacity];
    let length = fill(&mut buffer).ok()?;
    buffer.truncate(length);
    Some(buffer)
}

/// An authenticated channel. A message travels as frames, each of which ends in one byte that says
/// whether more follow.
pub struct Session {
    noise: TransportState,
    peer: ChannelKey,
    binding: Vec<u8>,
    /// The start of the next message, or the error that a message was too long.
    incomplete: Result<Vec<u8>>,
}

impl Session {
    fn new(noise: HandshakeState) -> Result<Self> {
        let peer = noise.get_remote_static().and_then(|key| key.try_into().ok()).ok_or(HANDSHAKE_FAILED)?;
        let binding = noise.get_handshake_hash().to_vec();
        let noise = noise.into_transport_mode().map_err(|_| HANDSHAKE_FAILED)?;
        Ok(Self { noise, peer: ChannelKey(peer), binding, incomplete: Ok(Vec::new()) })
    }

    pub fn peer(&self) -> ChannelKey {
        self.peer
    }

    /// The hash of the handshake: the same at both ends, and at no other session's.
    pub fn binding(&self) -> &[u8] {
        &self.binding
    }

    pub fn send(&mut self, mut message: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut frames = Vec::new();
        while frames.is_empty() || !message.is_empty() {
            let piece;
            (piece, message) = message.split_at(message.len().min(MAX_FRAME - TAG_LEN - 1));
            let payload = [piece, &[u8::from(!message.is_empty())]].concat();
            let frame = filled(payload.len() + TAG_LEN, |buffer| self.noise.write_message(&payload, buffer));
            frames.push(frame.ok_or(Error::Channel("the session is used up"))?);
        }
        Ok(frames)
    }

    /// Takes the next frame, and gives the message that it completes, of at most `limit` bytes.
    pub fn receive(&mut self, frame: &[u8], limit: usize) -> Result<Option<Vec<u8>>> {
        const BAD_FRAME: Error = Error::Channel("a frame was changed, repeated or dropped");
        let payload =
            filled(frame.len(), |buffer| self.noise.read_message(frame, buffer)).ok_or(BAD_FRAME)?;
        let (&more, piece) = payload.split_last().ok_or(BAD_FRAME)?;
        let message = self.incomplete.as_mut().map_err(|error| error.clone())?;
        if let Err(error) =
            Error::check_limit("a message's size in bytes", message.len() + piece.len(), limit)
        {
            // The error stays, or later frames would complete a message with this piece missing.
            self.incomplete = Err(error.clone());
            return Err(error);
        }
        message.extend_from_slice(piece);
        Ok((more == 0).then(|| std::mem::take(message)))
    }
}
