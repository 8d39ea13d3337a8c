//! What a client asks of the servers, and what it makes of their answers.

use std::iter::zip;

use keymoot::codec::{Decode, Encode, decode, decode_via};
use keymoot::hash::Digest;
use keymoot::request::Address;
use keymoot::shamir::ServerId;
use keymoot::{Error, Fault, Result};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::ciphertext::{Decryptor, Survey};
use crate::{CertifiedKey, hybrid, shamir};

/// The most ciphertexts in one request. They share its rounds.
pub const MAX_CAPSULES: usize = 16;

/// All that the servers see of a ciphertext.
#[derive(Clone, Encode, Decode)]
pub(crate) struct Capsule {
    pub u: Vec<u8>,
    pub c_2: Digest,
    /// `c_3`, and in Hybrid₂ `c_4`.
    pub tags: Vec<u8>,
}

/// Ciphertexts that have one address, on which the policy rules.
#[derive(Clone, Encode)]
pub struct Query {
    pub(crate) address: Address,
    pub(crate) capsules: Vec<Capsule>,
}

impl TryFrom<(Address, Vec<Capsule>)> for Query {
    type Error = Error;

    fn try_from((address, capsules): (Address, Vec<Capsule>)) -> Result<Self> {
        Error::check_limit("the number of ciphertexts in a request", capsules.len(), MAX_CAPSULES)?;
        if capsules.is_empty() {
            return Err(Error::invalid("a request needs a ciphertext"));
        }
        Ok(Self { address, capsules })
    }
}
decode_via!(Query, (Address, Vec<Capsule>));

/// For each capsule, a server's shares of the packed `k`, or nothing if it was rejected.
pub(crate) type Answer = Zeroizing<Vec<Option<Vec<u8>>>>;

impl Query {
    pub fn new(surveys: Vec<Survey>) -> Result<Self> {
        let address = surveys.first().map(|survey| &survey.address);
        let address = address.filter(|&address| surveys.iter().all(|survey| survey.address == *address));
        let address = address.ok_or_else(|| {
            Error::invalid("the ciphertexts of a request have one owner and the same labels")
        })?;
        (address.clone(), surveys.iter().map(|survey| survey.capsule.clone()).collect()).try_into()
    }

    /// Takes the answers of all `2t - 1` members. A ciphertext that they all reject gives `None`.
    /// Any disagreement is an abort, since it means that one of them has lied.
    pub fn conclude(
        &self,
        key: &CertifiedKey,
        servers: &[ServerId],
        answers: &[Vec<u8>],
    ) -> Result<Vec<Option<Decryptor>>> {
        if answers.len() != servers.len() || servers.is_empty() {
            return Err(Error::invalid("it takes an answer from every member"));
        }
        let (field, t) = (key.set.field, servers.len().div_ceil(2));
        let malformed = |server| Error::from(Fault { server, reason: "sent a malformed answer" });
        let parse = |(&server, bytes): (_, &Vec<u8>)| {
            let answer = decode("", bytes).map(Answer::new).ok();
            answer.filter(|answer| answer.len() == self.capsules.len()).ok_or_else(|| malformed(server))
        };
        let answers = zip(servers, answers).map(parse).collect::<Result<Vec<_>>>()?;

        let conclude = |(place, capsule): (usize, &Capsule)| {
            let aborted = |why| Error::Aborted(format!("the servers' answers {why}"));
            if answers.iter().all(|answer| answer[place].is_none()) {
                return Ok(None);
            }
            let share = |(&server, answer): (_, &Answer)| {
                let bytes =
                    answer[place].as_ref().ok_or_else(|| aborted("both accept and reject a ciphertext"))?;
                field.decode(bytes, key.set.rate()).ok_or_else(|| malformed(server))
            };
            let shares = zip(servers, &answers).map(share).collect::<Result<Vec<_>>>()?;
            let k = shamir::reconstruct(field, t, servers, &shares);
            let k = k.ok_or_else(|| aborted("are not shares of one key"))?;
            let subject = hybrid::subject(key, &self.address, &capsule.u, capsule.c_2);
            if !bool::from(hybrid::tags_in_the_clear(key, subject, &k).ct_eq(&capsule.tags)) {
                return Err(aborted("give a key that is not the ciphertext's"));
            }
            Ok(Some(Decryptor::new(key, &k)))
        };
        self.capsules.iter().enumerate().map(conclude).collect()
    }
}
