//! The distributed OPRF of §4. Its outputs are those of RFC 9497, suite `ristretto255-SHA512`.

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha512};
use tsify::Tsify;

use super::engine::Evaluation;
use super::key;
use super::msep::Msep;
use super::query::Elements;
use super::umsep::Umsep;
use crate::algebra::Ristretto;
use crate::codec::{Decode, Encode};
use crate::committee::Setting;
use crate::random::Rng;
use crate::{Error, Result};

/// The RFC prefixes an input with its length in two bytes.
pub const MAX_INPUT_LEN: usize = u16::MAX as usize;

/// The RFC hashes its mode into every output, so a key has one for good. Answers are checked in
/// both. Mode 2, POPRF, inverts the key plus a tag, which is not a power that shares can give.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Encode, Decode, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
#[borsh(use_discriminant = true)]
pub enum Mode {
    #[default]
    Oprf = 0,
    Voprf = 1,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    #[default]
    Umsep,
    Msep,
}

pub fn evaluate(
    setting: Setting,
    inputs: Vec<Vec<u8>>,
    check: Check,
    rng: &mut Rng,
) -> Result<Evaluation<Ristretto, Vec<[u8; 64]>>> {
    let (mode, _) = key::oprf(&setting.key)?;
    inputs.iter().try_for_each(|input| {
        Error::check_limit("an OPRF input's size in bytes", input.len(), MAX_INPUT_LEN)
    })?;
    // RFC 9497, §3.1 and §4.1.
    let dst = [b"HashToGroup-OPRFV1-", &[mode as u8][..], b"-ristretto255-SHA512"].concat();
    let (blinding, l) = match check {
        Check::Umsep => Umsep::blind(
            &Vec::from_iter(inputs.iter().map(|input| Ristretto::hash_with_tag(&dst, input))),
            rng,
        ),
        Check::Msep => Msep::blind(&dst, &inputs, rng),
    };
    Ok(Evaluation {
        setting,
        pinned: |key| Ok(key::oprf(key)?.1),
        blinding,
        elements: Elements::Oprf(l.iter().map(Ristretto::to_bytes).collect()),
        finalize: Box::new(move |powers| {
            inputs.iter().zip(powers).map(|(input, power)| finalize(input, power)).collect()
        }),
    })
}

/// RFC 9497, §3.3.1.
fn finalize(input: &[u8], power: Ristretto) -> [u8; 64] {
    let prefixed = |hasher: Sha512, bytes: &[u8]| {
        hasher.chain_update((bytes.len() as u16).to_be_bytes()).chain_update(bytes)
    };
    prefixed(prefixed(Sha512::new(), input), &power.to_bytes()).chain_update(b"Finalize").finalize().into()
}
