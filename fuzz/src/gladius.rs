//! A Gladius key on three servers, and one ciphertext that they have answered for.

use keymoot::Result;
use keymoot::keys::Kind;
use keymoot::request::Address;
use keymoot::testing::{Network, key_order, rng, text};
use keymoot_gladius::ciphertext::{Encryptor, Survey, Surveyor};
use keymoot_gladius::query::Query;
use keymoot_gladius::servers::Gladius;
use keymoot_gladius::{CertifiedKey, PublicKey};
use keymoot_joint::{Parts, Scheme};

use crate::peers::{Seat, honestly};

pub const SERVERS: u16 = 3;
pub const MESSAGE: &[u8] = b"message";
/// The parameter set for targets that run the servers. It takes the same steps on shorter vectors.
pub const TOY: &str = "toy-32";

pub struct Inbox {
    pub shares: Vec<Parts>,
    pub key: CertifiedKey,
    pub exported: Vec<u8>,
    pub ciphertext: Vec<u8>,
    pub query: Query,
    pub answers: Vec<Vec<u8>>,
}

impl Inbox {
    pub fn new(parameters: &str) -> Self {
        let shares = honestly(&Network::default(), SERVERS, async |seat| generate(parameters, seat).await);
        let key = CertifiedKey::parse(&shares[0].0.public_key).unwrap();
        let exported = key.export(shares[0].1.attachment.clone()).unwrap();
        let address =
            Address { owner: Some(text("ada")), labels: serde_json::from_str(r#"{"a":"1"}"#).unwrap() };
        let mut encryptor = Encryptor::new(&PublicKey::import(&exported).unwrap(), address, b"", &mut rng());
        let ciphertext = [encryptor.header(), encryptor.push(MESSAGE), encryptor.finish()].concat();
        let query = Query::new(vec![survey(&ciphertext).unwrap()]).unwrap();
        let answers = honestly(&Network::default(), SERVERS, async |seat| serve(&shares, &query, seat).await);
        Self { shares, key, exported, ciphertext, query, answers }
    }
}

pub async fn generate(parameters: &str, seat: Seat<'_>) -> Result<Parts> {
    let (peers, rng) = &mut seat.join().await?;
    Gladius::generate(&key_order(Kind::Gladius, Some(parameters)), 2, &[], peers, rng).await
}

pub fn survey(ciphertext: &[u8]) -> Result<Survey> {
    let mut surveyor = Surveyor::new(b"");
    ciphertext.chunks(1000).try_for_each(|piece| surveyor.push(piece))?;
    surveyor.finish()
}

pub async fn serve(shares: &[Parts], query: &Query, seat: Seat<'_>) -> Result<Vec<u8>> {
    let ((public, secret), (peers, rng)) = (&shares[seat.place], &mut seat.join().await?);
    Gladius::open(public, secret, peers, rng).await?.serve(query.clone(), &[], peers, rng).await
}
