use aes::cipher::BlockCipherEncrypt;
use aes::{Aes128, Aes192, Aes256};
use cmac::{Cmac, KeyInit, Mac};
use hmac::Hmac;
use keymoot::codec::{decode, encode};
use keymoot::keys::Kind;
use keymoot::testing::{rng, shared_vectors};
use sha2::Sha256;
use tiny_keccak::{Hasher, Kmac};

use super::{compute, function, messages, random};
use crate::{Function, Job, MAX_MESSAGE, Task};

fn tag<M: Mac + KeyInit>(key: &[u8], message: &[u8]) -> Vec<u8> {
    M::new_from_slice(key).unwrap().chain_update(message).finalize().into_bytes().to_vec()
}

fn kmac(key: &[u8], customization: &str, message: &[u8], length: usize) -> Vec<u8> {
    let (mut kmac, mut tag) = (Kmac::v128(key, customization.as_bytes()), vec![0; length]);
    kmac.update(message);
    kmac.finalize(&mut tag);
    tag
}

/// Tags random messages of these lengths in one request.
fn agrees(function: &Function, key: usize, lengths: &[usize], expected: impl Fn(&[u8], &[u8]) -> Vec<u8>) {
    let rng = &mut rng();
    let key = random(key, rng);
    let inputs: Vec<_> = lengths.iter().map(|&length| random(length, rng)).collect();
    let tags: Vec<_> = inputs.iter().map(|message| expected(&key, message)).collect();
    let task = Task::Mac(messages(lengths, tags[0].len()));
    assert_eq!(compute(function, &key, task, &inputs.concat()), tags.concat(), "{function:?} {lengths:?}");
}

#[test]
fn aes_gives_the_vectors_of_fips_197_and_sp_800_38a() {
    let Some(vectors) = shared_vectors("fips197-sp800-38a-aes.json") else { return };
    assert_eq!(vectors.as_array().unwrap().len(), 27);
    for vector in vectors.as_array().unwrap() {
        let [key, iv, mut block, ciphertext] = ["key", "iv", "plaintext", "ciphertext"]
            .map(|name| hex::decode(vector[name].as_str().unwrap()).unwrap());
        block.iter_mut().zip(iv).for_each(|(byte, iv)| *byte ^= iv);
        let aes = function(Kind::Aes, &format!("{}-blocks", 8 * key.len()));
        assert_eq!(compute(&aes, &key, Task::EncryptBlocks(1), &block), ciphertext);
        assert_eq!(compute(&aes, &key, Task::DecryptBlocks(1), &ciphertext), block);
    }
}

#[test]
fn kmac_gives_the_samples_of_nist() {
    let Some(samples) = shared_vectors("nist-kmac128-samples.json") else { return };
    assert_eq!(samples.as_array().unwrap().len(), 3);
    for sample in samples.as_array().unwrap() {
        let [key, data, output] =
            ["key", "data", "output"].map(|name| hex::decode(sample[name].as_str().unwrap()).unwrap());
        let kmac = Function::Kmac128(sample["customization"].as_str().unwrap().to_owned().try_into().ok());
        assert_eq!(compute(&kmac, &key, Task::Mac(messages(&[data.len()], output.len())), &data), output);
    }
}

#[test]
fn many_blocks_go_both_ways() {
    let rng = &mut rng();
    let (key, blocks) = (random(32, rng), random(16 * 64, rng));
    let mut expected = blocks.clone();
    for block in expected.chunks_mut(16) {
        Aes256::new_from_slice(&key).unwrap().encrypt_block(block.try_into().unwrap());
    }
    let aes = function(Kind::Aes, "256-blocks");
    assert_eq!(compute(&aes, &key, Task::EncryptBlocks(64), &blocks), expected);
    assert_eq!(compute(&aes, &key, Task::DecryptBlocks(64), &expected), blocks);
    assert_eq!(compute(&function(Kind::Aes, "256-ctr"), &key, Task::Ctr(64), &blocks), expected);
}

#[test]
fn cmac_agrees_with_rustcrypto() {
    for lengths in [&[0, 1, 15, 16, 17, 32, 100][..], &[MAX_MESSAGE]] {
        agrees(&function(Kind::Aes, "128-cmac"), 16, lengths, tag::<Cmac<Aes128>>);
        agrees(&function(Kind::Aes, "192-cmac"), 24, lengths, tag::<Cmac<Aes192>>);
        agrees(&function(Kind::Aes, "256-cmac"), 32, lengths, tag::<Cmac<Aes256>>);
    }
}

#[test]
fn hmac_agrees_with_rustcrypto() {
    for key in [1, 32, 64, 65, 200] {
        agrees(&Function::HmacSha256, key, &[0, 1, 55, 56, 63, 64, 119, 120, 300], tag::<Hmac<Sha256>>);
    }
    agrees(&Function::HmacSha256, 32, &[MAX_MESSAGE], tag::<Hmac<Sha256>>);
}

#[test]
fn kmac_agrees_with_tiny_keccak() {
    for (key, length, name) in [(1, 16, "é"), (32, 31, &"x".repeat(256)), (162, 32, "a:b"), (164, 168, " ")]
    {
        let function = function(Kind::Kmac, &format!("128:{name}"));
        agrees(&function, key, &[0, 163, 164, 165, 166, 168, 400], |key, data| kmac(key, name, data, length));
    }
    agrees(&Function::Kmac128(None), 32, &[MAX_MESSAGE], |key, data| kmac(key, "", data, 32));
}

/// tiny-keccak pads such a key with a whole block of zeros, so this tag is OpenSSL's.
#[test]
fn a_kmac_key_that_fills_its_block_is_not_padded() {
    let tag = compute(&Function::Kmac128(None), &[7; 163], Task::Mac(messages(&[3], 32)), b"abc");
    assert_eq!(hex::encode(tag), "e0c7aeded2ccf71b58175bac531e4ea880f0de3bc40eb824d7f69ddd16d87cbb");
}

#[test]
fn verification_depends_on_every_bit_of_the_tag() {
    let key = random(16, &mut rng());
    let kmac = Function::Kmac128(None);
    for (function, length) in [(function(Kind::Aes, "128-cmac"), 16), (Function::HmacSha256, 32), (kmac, 35)]
    {
        let tag = compute(&function, &key, Task::Mac(messages(&[2], length)), b"hi");
        for byte in 0..length {
            let flipped = |bit: usize| {
                let mut tag = tag.clone();
                tag[byte] ^= (1u16 << bit) as u8;
                tag
            };
            let input = [b"hi".repeat(9), (0..9).flat_map(flipped).collect()].concat();
            let verdicts = compute(&function, &key, Task::Verify(messages(&[2; 9], length)), &input);
            assert_eq!(verdicts, [0, 0, 0, 0, 0, 0, 0, 0, 1]);
        }
    }
}

#[test]
fn a_key_offers_only_the_tasks_of_its_mode() {
    let tasks = |tag| {
        let one = || messages(&[1], tag);
        [Task::EncryptBlocks(1), Task::DecryptBlocks(1), Task::Ctr(1), Task::Mac(one()), Task::Verify(one())]
    };
    for (function, tag, offered) in [
        (function(Kind::Aes, "128-blocks"), 16, [1, 1, 0, 0, 0]),
        (function(Kind::Aes, "128-ctr"), 16, [0, 0, 1, 0, 0]),
        (function(Kind::Aes, "128-cmac"), 16, [0, 0, 0, 1, 1]),
        (Function::HmacSha256, 32, [0, 0, 0, 1, 1]),
        (Function::Kmac128(None), 32, [0, 0, 0, 1, 1]),
    ] {
        let decodes = |task| u8::from(decode::<Job>("", &encode(&(&function, task))).is_ok());
        assert_eq!(tasks(tag).map(decodes), offered, "{function:?}");
    }
    // The state of a CTR key would fit this program.
    let job = Job::try_from((function(Kind::Aes, "128-blocks"), Task::DecryptBlocks(1))).unwrap();
    assert!(job.program(&function(Kind::Aes, "128-ctr")).is_err());
    assert!(job.usage(Kind::Hmac).is_err());
}

#[test]
fn requests_past_a_limit_are_refused() {
    let (cmac, kmac) = (function(Kind::Aes, "128-cmac"), Function::Kmac128(None));
    for refused in [
        (function(Kind::Aes, "128-ctr"), Task::Ctr(0)),
        (function(Kind::Aes, "128-ctr"), Task::Ctr(257)),
        (cmac.clone(), Task::Verify(messages(&[1], 15))),
        (cmac, Task::Mac(messages(&[0; 257], 16))),
        (Function::HmacSha256, Task::Verify(messages(&[1], 16))),
        (Function::HmacSha256, Task::Mac(messages(&[], 32))),
        (Function::HmacSha256, Task::Mac(messages(&[MAX_MESSAGE + 1], 32))),
        (Function::HmacSha256, Task::Mac(messages(&[0; 34], 32))),
        (kmac.clone(), Task::Verify(messages(&[1], 15))),
        (kmac, Task::Mac(messages(&[1], 169))),
    ] {
        assert!(Job::try_from(refused.clone()).is_err(), "{refused:?}");
    }
    assert!(Function::HmacSha256.expand(&[]).is_err());
    assert!(function(Kind::Aes, "256-ctr").expand(&[0; 16]).is_err());
    for (kind, parameters) in
        [(Kind::Aes, "512-ctr"), (Kind::Hmac, "sha1"), (Kind::Kmac, "128:"), (Kind::Bls, "")]
    {
        assert!(Function::new(kind, Some(parameters)).is_err());
    }
}
