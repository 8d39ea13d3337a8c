//! Hashed ElGamal on ristretto255, with threshold decryption that hides which ciphertexts are opened.
//!
//! §6 of the paper encrypts group elements; here `pk^x` keys an AEAD instead. The paper also checks
//! with MSEP, which is unsound when an attacker chooses the ciphertexts, so this uses UMSEP; and
//! where it blinds `c_1` it means `c_0`.

use chacha20poly1305::ChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use zeroize::Zeroizing;

use super::engine::Evaluation;
use super::key;
use super::query::Elements;
use super::umsep::Umsep;
use crate::algebra::{Group, Ristretto, Secret};
use crate::codec::{Decode, Encode, Hex, Versioned, decode};
use crate::committee::Setting;
use crate::envelope::{Item, MAX_VALUE_LEN};
use crate::hash::Domain;
use crate::keys::Kind;
use crate::random::Rng;
use crate::{Error, Result};

const KEY_HINT: Domain = Domain("elgamal/v1/hint");
const CIPHER_KEY: Domain = Domain("elgamal/v1/cipher-key");

#[derive(Encode, Decode)]
struct Ciphertext {
    kind: Kind,
    /// Tells a reader which key, and which version of it, to ask for.
    hint: Hex<8>,
    /// `g^x`.
    c_0: Ristretto,
    sealed: Vec<u8>,
}

impl Versioned for Ciphertext {
    const NAME: &'static str = "the ciphertext";
    const VERSION: u16 = 1;
}

/// Needs only the public key. Whoever decrypts must give the same `associated` data.
pub fn encrypt(public_key: &[u8], message: &[u8], associated: &[u8], rng: &mut Rng) -> Result<Vec<u8>> {
    Error::check_limit("a value's size in bytes", message.len(), MAX_VALUE_LEN)?;
    let key: Ristretto =
        decode("", public_key).map_err(|_| Error::invalid("this is not an ElGamal public key"))?;
    let x = Secret::random(rng);
    let c_0 = Ristretto::generator_pow(&x);
    let sealed = cipher(public_key, c_0, key.pow(&x))
        .encrypt(&Default::default(), Payload { msg: message, aad: associated });
    let sealed = sealed.expect("the message is within the limit");
    Ok(Ciphertext { kind: Kind::Elgamal, hint: hint_of(public_key), c_0, sealed }.to_bytes())
}

/// Which of `public_keys` a ciphertext is for.
pub fn addressee(ciphertext: &[u8], public_keys: &[Vec<u8>]) -> Result<usize> {
    let hint = parse(ciphertext)?.hint;
    let place = public_keys.iter().position(|key| hint_of(key) == hint);
    place.ok_or_else(|| Error::damaged("the ciphertext is for another key, or is damaged"))
}

/// Each ciphertext comes with its associated data. One that fails to open does not hold up the rest.
pub fn decrypt(
    setting: Setting,
    items: Vec<Item>,
    rng: &mut Rng,
) -> Result<Evaluation<Ristretto, Vec<Result<Vec<u8>>>>> {
    let public_key = key::elgamal(&setting.key)?.sharing.public_key().to_bytes();
    let ciphertexts = items.iter().map(|(ciphertext, _)| parse(ciphertext)).collect::<Result<Vec<_>>>()?;
    let (blinding, l) =
        Umsep::blind(&Vec::from_iter(ciphertexts.iter().map(|ciphertext| ciphertext.c_0)), rng);

    let open = move |((ciphertext, (_, associated)), shared): ((Ciphertext, (_, Vec<u8>)), Ristretto)| {
        let payload = Payload { msg: &ciphertext.sealed, aad: &associated };
        let message = cipher(&public_key, ciphertext.c_0, shared).decrypt(&Default::default(), payload).ok();
        let message = message.filter(|_| ciphertext.hint == hint_of(&public_key));
        message.ok_or_else(|| {
            Error::damaged("the ciphertext is damaged, or was made with other associated data")
        })
    };
    Ok(Evaluation {
        setting,
        pinned: key::elgamal,
        blinding,
        elements: Elements::Elgamal(l.iter().map(Ristretto::to_bytes).collect()),
        finalize: Box::new(move |powers| ciphertexts.into_iter().zip(items).zip(powers).map(open).collect()),
    })
}

fn parse(bytes: &[u8]) -> Result<Ciphertext> {
    Kind::Elgamal.check_ciphertext(bytes)?;
    Ciphertext::from_bytes(bytes)
}

fn hint_of(public_key: &[u8]) -> Hex<8> {
    KEY_HINT.hash(public_key).prefix()
}

/// Each key seals one message, so the nonce is zero.
fn cipher(public_key: &[u8], c_0: Ristretto, shared: Ristretto) -> ChaCha20Poly1305 {
    ChaCha20Poly1305::new((&*Zeroizing::new(CIPHER_KEY.hash(&(public_key, c_0, shared)).0)).into())
}
