//! Blind threshold BLS signatures (§6, Fig. 8), in the basic suite with signatures in `G1`.

use super::engine::Evaluation;
use super::key;
use super::query::Elements;
use super::umsep::Umsep;
use crate::algebra::{G1, G2, Group, Gt, Prepared, Scalar, pairing_product};
use crate::codec::decode;
use crate::committee::Setting;
use crate::random::{self, Rng};
use crate::{Error, Result};

const SUITE: &[u8] = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_";

pub type Signature = [u8; G1::LEN];

pub fn sign(setting: Setting, messages: &[Vec<u8>], rng: &mut Rng) -> Result<Evaluation<G1, Vec<Signature>>> {
    key::bls(&setting.key)?;
    let (blinding, l) = Umsep::blind(&hash(messages), rng);
    let elements = Elements::Bls(G1::encode_all(&l));
    Ok(Evaluation {
        setting,
        pinned: key::bls,
        blinding,
        elements,
        finalize: Box::new(|powers| G1::encode_all(&powers)),
    })
}

/// Whether every signature is good for its message. It takes two pairings however many there are:
/// errors cannot cancel under random 128-bit coefficients.
pub fn verify(
    public_key: &[u8],
    messages: &[Vec<u8>],
    signatures: &[Vec<u8>],
    rng: &mut Rng,
) -> Result<bool> {
    let key: G2 = decode("", public_key).map_err(|_| Error::invalid("this is not a BLS public key in G2"))?;
    if messages.len() != signatures.len() {
        return Err(Error::invalid("there must be one signature for each message"));
    }
    let Ok(signatures) =
        signatures.iter().map(|signature| decode("", signature)).collect::<Result<Vec<G1>>>()
    else {
        return Ok(false);
    };
    let c: Vec<Scalar> =
        messages.iter().map(|_| Scalar::from_be_bytes_mod_order(&random::bytes::<16>(rng))).collect();
    let (signature, point) = (G1::vartime_product(&signatures, &c), G1::vartime_product(&hash(messages), &c));
    Ok(pairing_product(&[(signature.invert(), Prepared::generator()), (point, &Prepared::new(&key))])
        == Gt::identity())
}

fn hash(messages: &[Vec<u8>]) -> Vec<G1> {
    messages.iter().map(|message| G1::hash_with_tag(SUITE, message)).collect()
}
