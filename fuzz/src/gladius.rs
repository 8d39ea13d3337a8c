//! A Gladius key on three servers, and one ciphertext that they have answered for.

use keymoot::Result;
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::request::Address;
use keymoot::testing::{Network, rng, text};
use keymoot_gladius::ciphertext::{Encryptor, Surveyor};
use keymoot_gladius::query::Query;
use keymoot_gladius::servers::Gladius;
use keymoot_gladius::{CertifiedKey, PublicKey};
use keymoot_joint::testing::run;
use keymoot_joint::{Parts, Scheme};

use crate::peers::place;

pub const MEMBERS: [u16; 3] = [1, 2, 3];
pub const MESSAGE: &[u8] = b"message";

pub struct Inbox {
    pub shares: Vec<Parts>,
    pub key: CertifiedKey,
    pub exported: Vec<u8>,
    pub ciphertext: Vec<u8>,
    pub query: Query,
    pub answers: Vec<Vec<u8>>,
}

impl Default for Inbox {
    fn default() -> Self {
        let shares = Vec::from_iter(generate(&Network::default()).into_iter().map(Result::unwrap));
        let key = CertifiedKey::parse(&shares[0].0.public_key).unwrap();
        let exported = key.export(shares[0].1.attachment.clone()).unwrap();
        let address =
            Address { owner: Some(text("ada")), labels: serde_json::from_str(r#"{"a":"1"}"#).unwrap() };
        let mut encryptor = Encryptor::new(&PublicKey::import(&exported).unwrap(), address, b"", &mut rng());
        let ciphertext = [encryptor.header(), encryptor.push(MESSAGE), encryptor.finish()].concat();
        let query = query_for(&ciphertext).unwrap();
        let answers = serve(&Network::default(), &shares, &query).into_iter().map(Result::unwrap).collect();
        Self { shares, key, exported, ciphertext, query, answers }
    }
}

pub fn generate(network: &Network) -> Vec<Result<Parts>> {
    let (name, kind) = (text("key"), Kind::Gladius);
    let order = KeyOrder { name, kind, version: 1, epoch: 1, mode: None, imported: None, parameters: None };
    run(network, &MEMBERS, 1, async |peers, rng| Gladius::generate(&order, 2, &[], peers, rng).await)
}

pub fn query_for(ciphertext: &[u8]) -> Result<Query> {
    let mut surveyor = Surveyor::new(b"");
    ciphertext.chunks(1000).try_for_each(|piece| surveyor.push(piece))?;
    Query::new(vec![surveyor.finish()?])
}

pub fn serve(network: &Network, shares: &[Parts], query: &Query) -> Vec<Result<Vec<u8>>> {
    run(network, &MEMBERS, 2, async |peers, rng| {
        let (public, secret) = &shares[place(peers)];
        Gladius::open(public, secret, peers, rng).await?.serve(query.clone(), &[], peers, rng).await
    })
}
