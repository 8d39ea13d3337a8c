//! DiSE, the `secrets` kind: threshold encryption of single values (App. G of the ATSE paper), with
//! proofs, on ristretto255.
//!
//! Whoever may unwrap can also wrap, in any writer's name, by asking to unwrap a label of their own
//! making. There are no receipts here; they would cost a pairing for each value.

use crate::algebra::Ristretto;
use crate::codec::{Decode, Encode, encode};
use crate::committee::{Committee, Setting};
use crate::dprf::{Derivation, Seat};
use crate::envelope::{Envelope, Item, Label, Labels, Unclosed};
use crate::hash::{Domain, Hasher};
use crate::holder::HolderKey;
use crate::keys::{Key, KeyShare, Kind, PublicPart, SecretPart};
use crate::random::Rng;
use crate::request::{self, Operation, Usage};
use crate::shamir::Sharing;
use crate::text::Line;
use crate::{Error, Result};

const LABEL: Domain = Domain("dise/v1/label");
const SUITE: &[u8] = b"KEYMOOT-V01-CS02-with-ristretto255_XMD:SHA-512_R255MAP_RO_";

const MAX_VALUES: usize = 4096;

/// One request, whose keys are turned into a `T`.
pub type Dise<T> = Derivation<Ristretto, Ristretto, T>;

#[derive(Clone, Encode, Decode)]
pub(crate) struct Query {
    committee: Committee,
    step: Step,
}

#[derive(Clone, Encode, Decode)]
enum Step {
    Wrap(Labels),
    Unwrap(Vec<Label>),
}

/// Gives a ciphertext for each value. `writer` must be the caller.
pub fn wrap(setting: Setting, writer: Line, items: Vec<Item>, rng: &mut Rng) -> Result<Dise<Vec<Vec<u8>>>> {
    let (envelopes, labels, holder) = Unclosed::new(&setting.key, writer, items, rng)?;
    derive(setting, Step::Wrap(labels), Some(holder), |keys| envelopes.close(keys))
}

/// A ciphertext that fails to open does not hold up the rest.
pub fn unwrap(setting: Setting, items: Vec<Item>) -> Result<Dise<Vec<Result<Vec<u8>>>>> {
    let parse = |(ciphertext, associated): Item| {
        Ok((Envelope::parse(Kind::Secrets, &setting.key.id.fingerprint, &ciphertext)?, associated))
    };
    let envelopes = items.into_iter().map(parse).collect::<Result<Vec<_>>>()?;
    let step = Step::Unwrap(envelopes.iter().map(|(envelope, _)| envelope.label.clone()).collect());
    derive(setting, step, None, |keys| {
        envelopes
            .into_iter()
            .zip(keys)
            .map(|((envelope, associated), w)| envelope.open(&w, &associated))
            .collect()
    })
}

fn derive<T>(
    setting: Setting,
    step: Step,
    holder: Option<HolderKey>,
    finalize: impl FnOnce(Vec<Ristretto>) -> T + 'static,
) -> Result<Dise<T>> {
    sharing(&setting.key)?;
    let query = Query { committee: setting.committee.clone(), step };
    let bases = Box::new(query.bases()?);
    Ok(Derivation {
        setting,
        sharing,
        query: request::Query::Secrets(query),
        holder,
        bases,
        finalize: Box::new(finalize),
    })
}

fn sharing(key: &Key) -> Result<&Sharing<Ristretto>> {
    let PublicPart::Secrets(sharing) = &key.public else { return Err(key.wrong_kind()) };
    Ok(sharing)
}

impl Query {
    pub fn usage(&self) -> Usage {
        match &self.step {
            Step::Wrap(labels) => labels.usage(Operation::Wrap),
            Step::Unwrap(labels) => Usage::new(Operation::Unwrap, labels.len()),
        }
    }

    pub fn evaluate(&self, share: &KeyShare, context: Hasher, rng: &mut Rng) -> Result<Vec<u8>> {
        let SecretPart::Secrets(k) = &share.secret else { return Err(share.key.wrong_kind()) };
        let seat =
            Seat { sharing: sharing(&share.key)?, committee: &self.committee, server: share.server, context };
        Ok(encode(&seat.answer(&self.bases()?, k, rng)))
    }

    fn bases(&self) -> Result<Vec<Ristretto>> {
        Error::check_limit("the number of values in a request", self.usage().elements as usize, MAX_VALUES)?;
        let hash = |label: &Label| Ristretto::hash_with_tag(SUITE, &LABEL.hash(label).0);
        Ok(match &self.step {
            Step::Wrap(labels) => labels.iter().map(|label| hash(&label)).collect(),
            Step::Unwrap(labels) => labels.iter().map(hash).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::Versioned;
    use crate::exchange::Exchange;
    use crate::testing::{TestCluster, assert_refused, flipped, rng, text};
    use crate::tests::fuzz;

    #[test]
    fn a_value_opens_only_unchanged_and_its_key_is_given_once() {
        let cluster = TestCluster::new(2, 3, &mut rng());
        let key = cluster.create_key(Kind::Secrets, &mut rng());
        let wrapping = || {
            wrap(cluster.setting(&key), text("app"), vec![(b"pin".into(), b"row 1".into()); 2], &mut rng())
                .unwrap()
        };
        let open = |ciphertext: &[u8], associated: &[u8]| {
            key.run(unwrap(cluster.setting(&key), vec![(ciphertext.into(), associated.into())])?)?.remove(0)
        };
        let wrapped = key.run(wrapping()).unwrap();
        assert_ne!(wrapped[0], wrapped[1]);
        assert_eq!(open(&wrapped[1], b"row 1").unwrap(), b"pin");
        assert_refused(open(&wrapped[0], b"row 2"), "other associated data");
        assert!((0..wrapped[0].len()).all(|offset| open(&flipped(&wrapped[0], offset), b"row 1").is_err()));

        let replayed = Exchange::new(wrapping(), 2);
        assert_refused(key.answer(1, replayed.request()), "only once");
        assert_eq!(
            request::Request::from_bytes(replayed.request()).unwrap().access().usage.caller,
            Some(text("app"))
        );
        fuzz::loads_canonically::<Envelope>(&wrapped[0]);
        fuzz::survives(replayed.request(), |bytes| drop(key.answer(1, bytes)));

        let label = Envelope::from_bytes(&wrapped[0]).unwrap().label;
        let query =
            Query { committee: Committee::default(), step: Step::Unwrap(vec![label; MAX_VALUES + 1]) };
        let request = request::Request::new(key.shares[0].key(), request::Query::Secrets(query));
        assert_refused(key.answer(1, &request.to_bytes()), "over the limit");
    }
}
