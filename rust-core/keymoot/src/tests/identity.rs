use super::fuzz;
use crate::codec::{Hex, encode};
use crate::identity::{Identity, PublicIdentity};
use crate::testing::{assert_refused, rng};

fn secret_line(identity: &Identity) -> String {
    identity.to_file().lines().last().unwrap().to_owned()
}

#[test]
fn an_identity_file_survives_an_editor() {
    let identity = Identity::generate(&mut rng());
    let edited = format!("\u{feff}# a note\r\n\r\n  {}  \r\n", secret_line(&identity));
    for file in [&*identity.to_file(), &edited] {
        assert_eq!(Identity::parse(file).unwrap().public(), identity.public());
    }
}

#[test]
fn anything_but_one_whole_secret_is_refused_and_not_echoed() {
    let identity = Identity::generate(&mut rng());
    let line = secret_line(&identity);
    let cut = &line[..line.len() - 3];
    for file in ["", cut, &format!("{line}A"), &format!("{line}\n{line}"), &identity.public().to_string()] {
        let message = Identity::parse(file).err().unwrap().to_string();
        assert!(message.contains("not an identity") && !message.contains(cut));
    }
    assert_refused(PublicIdentity::try_from(line), "not the public part");
}

#[test]
fn a_signature_holds_for_one_signer_and_one_digest() {
    let rng = &mut rng();
    let (signer, other) = (Identity::generate(rng), Identity::generate(rng));
    let signature = signer.sign(&Hex([1; 32]));
    assert!(signer.public().signed(&Hex([1; 32]), &signature));
    assert!(!signer.public().signed(&Hex([2; 32]), &signature));
    assert!(!other.public().signed(&Hex([1; 32]), &signature));
}

/// Under lax Ed25519 rules the neutral point is a key for which `(neutral, 0)` signs everything.
#[test]
fn a_key_of_small_order_signs_nothing() {
    let neutral: [u8; 32] = std::array::from_fn(|i| u8::from(i == 0));
    let signature = Hex(std::array::from_fn(|i| u8::from(i == 0)));
    assert!(!public_identity([9; 32], neutral).signed(&Hex([1; 32]), &signature));
}

#[test]
fn the_channel_and_storage_keys_differ() {
    let identity = Identity::generate(&mut rng());
    assert_ne!(identity.channel_key(), identity.storage_key());
}

#[test]
fn identity_text_has_one_spelling() {
    let identity = Identity::generate(&mut rng());
    fuzz::is_canonical(identity.public().to_string().as_bytes(), |bytes| {
        let public = PublicIdentity::try_from(String::from_utf8_lossy(bytes).into_owned()).ok()?;
        Some(public.to_string().into_bytes())
    });
    fuzz::survives(identity.to_file().as_bytes(), |bytes| {
        let file = String::from_utf8_lossy(bytes);
        assert!(Identity::parse(&file).ok().is_none_or(|read| file.contains(&secret_line(&read))));
    });
}

fn public_identity(channel: [u8; 32], verifying: [u8; 32]) -> PublicIdentity {
    use base64ct::{Base64UrlUnpadded, Encoding};
    format!("km1-{}", Base64UrlUnpadded::encode_string(&[channel, verifying].concat())).try_into().unwrap()
}

/// Two identities, of which one shares only its channel key with `identity` and one only its signing key.
pub fn half_copies(identity: &PublicIdentity) -> [PublicIdentity; 2] {
    let verifying = *encode(identity).last_chunk().unwrap();
    [public_identity(identity.channel.0, [9; 32]), public_identity([9; 32], verifying)]
}
