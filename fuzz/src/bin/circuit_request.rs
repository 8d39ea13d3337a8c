//! What a client sends for an AES, HMAC or KMAC key: a request with its private part, a dealing, or the
//! parameters in an order.
#![no_main]

use keymoot::Result;
use keymoot::codec::{Hex, Versioned, decode, encode};
use keymoot::keys::{KeyId, Kind};
use keymoot::order::KeyOrder;
use keymoot::testing::{key_order, rng, server, text};
use keymoot_circuits::import::{Dealing, Import};
use keymoot_circuits::{Call, Function, Job, Messages, Query, Task};
use keymoot_fuzz::{Target, fuzz, tagged, untag};
use keymoot_garbling::Session;
use keymoot_joint::Request;

const KEYS: [(Kind, &str); 6] = [
    (Kind::Aes, "128-blocks"),
    (Kind::Aes, "192-ctr"),
    (Kind::Aes, "256-cmac"),
    (Kind::Hmac, "sha256"),
    (Kind::Kmac, "128"),
    (Kind::Kmac, "128:app"),
];

/// For each key, an order to import it.
struct Member(Vec<(KeyOrder, Vec<u8>)>);

fn function((kind, parameters): (Kind, &str)) -> Function {
    Function::new(kind, Some(parameters)).unwrap()
}

impl Target for Member {
    fn new() -> Self {
        let import = |((kind, parameters), length): ((Kind, &str), usize)| {
            let order = key_order(kind, Some(parameters));
            let servers = (&[server(1), server(2)][..], 2);
            let import = Import::deal(&order, &vec![1; length], servers, b"importer", &mut rng()).unwrap();
            (KeyOrder { imported: Some(import.identifier.to_string()), ..order }, import.dealings[0].to_vec())
        };
        Self(KEYS.into_iter().zip([16, 24, 32, 32, 32, 32]).map(import).collect())
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        let messages = |tag| Messages { lengths: vec![0, 20], tag };
        let (mac, verify) = (|tag| Task::Mac(messages(tag)), |tag| Task::Verify(messages(tag)));
        let tasks = [Task::DecryptBlocks(1), Task::Ctr(2), mac(16), verify(32), mac(32), verify(16)];
        let request = |(key, task): ((Kind, &str), Task)| {
            let job = Job::try_from((function(key), task)).unwrap();
            let call = Call::new(job.clone(), &vec![0; job.input_bytes()], 2, &mut rng()).unwrap();
            let request = Request {
                kind: key.0,
                key: KeyId { name: text("key"), version: 1, fingerprint: Hex([0; 32]) },
                epoch: 1,
                members: vec![server(1), server(2)],
                nonce: [0; 16],
                query: encode(&call.query),
            };
            encode(&(request.to_bytes(), call.entries[0].to_vec()))
        };
        let dealings = self.0.iter().map(|(_, dealing)| dealing.clone());
        let parameters = KEYS.map(|(_, parameters)| parameters.into());
        tagged(KEYS.into_iter().zip(tasks).map(request).chain(dealings).chain(parameters))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, bytes) = untag(input, 3 * KEYS.len())?;
        let key = which % KEYS.len();
        match which / KEYS.len() {
            0 => receive(&function(KEYS[key]), bytes),
            1 => Dealing::accept(&self.0[key].0, bytes, 0, 2).map(drop),
            _ => {
                let named = Function::new(KEYS[key].0, Some(&String::from_utf8_lossy(bytes)))?;
                assert_eq!(
                    function((KEYS[key].0, &named.parameters())),
                    named,
                    "a certificate names another"
                );
                Ok(())
            }
        }
    }
}

fn receive(key: &Function, bytes: &[u8]) -> Result<()> {
    let (common, private): (Vec<u8>, Vec<u8>) = decode("", bytes)?;
    let request = Request::from_bytes(&common)?;
    request.clone().receive::<Session>(private.clone())?;
    let query: Query = decode("", &request.query)?;
    assert_eq!(encode(&query), request.query, "a query has two encodings");
    // A member makes the program whether or not its private part fits.
    assert_eq!(query.job.program(key)?.input_bits(), 8 * query.job.input_bytes());
    query.entry(&private, 0, 2).map(drop)
}

fuzz!(Member);
