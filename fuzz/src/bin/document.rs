//! What administrators and servers sign or store: descriptions, orders, audit heads, certificates, shares
//! and identities, and a caller's options. JSON goes through the same checking constructors here as from
//! JavaScript.
#![no_main]

use keymoot::Result;
use keymoot::audit::AuditHead;
use keymoot::cluster::{Cluster, ClusterDescription, Roster};
use keymoot::codec::{Hex, Versioned, decode, encode};
use keymoot::identity::{Identity, PublicIdentity};
use keymoot::keys::{Certificate, KeyShare, Kind};
use keymoot::order::Order;
use keymoot::records::{FileOptions, Selection};
use keymoot::request::Address;
use keymoot::testing::{Network, TestCluster, rng};
use keymoot_fuzz::{Target, fuzz, refused, tagged, untag};
use serde_json::{from_slice, to_vec};

/// What a caller chooses: a file's options, a range in it, and a ciphertext's address.
type Options = (FileOptions, Selection, Address);
const OPTIONS: &str = r#"[
    {"scheme":"hise","writer":"w","dataset":"d","labels":{"b":"2","a":"1"},"timed":true,"grain":{"records":2}},
    {"times":{"from":-1,"to":1}},
    {"owner":"ada","labels":{}}
]"#;

struct Documents {
    cluster: TestCluster,
    certificate: Certificate,
    samples: Vec<Vec<u8>>,
}

impl Target for Documents {
    fn new() -> Self {
        let (cluster, network) = (TestCluster::new(2, 3, &mut rng()), Network::default());
        let (order, server) = (cluster.order(Kind::Secrets, 1), &cluster.servers[0]);
        let certificate = cluster.generate(&network, &order, &mut rng()).remove(0).unwrap();
        let fingerprint = certificate.verify(cluster.cluster()).unwrap().info().fingerprint;
        let mut changed = cluster.description.clone();
        let (servers, keys) = (changed.servers.clone(), vec![fingerprint.parse().unwrap()]);
        changed.former.push(Roster { threshold: 2, servers, keys, until: 100 });
        changed.servers.pop();
        let samples = vec![
            to_vec(&changed).unwrap(),
            to_vec(&order).unwrap(),
            to_vec(&AuditHead::sign(cluster.cluster(), server, 1, Hex([1; 32])).unwrap()).unwrap(),
            certificate.to_bytes(),
            network.disks.take().into_values().next().unwrap(),
            server.to_file().as_bytes().to_vec(),
            server.public().to_string().into(),
            OPTIONS.into(),
        ];
        Self { cluster, certificate, samples }
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(self.samples.clone())
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, bytes) = untag(input, self.samples.len())?;
        let (cluster, sample) = (self.cluster.cluster(), &self.samples[which]);
        let text = || str::from_utf8(bytes).map_err(|_| refused());
        match which {
            0 => {
                // It is signed afresh, or nothing would reach the code that relies on it.
                let mut description: ClusterDescription = from_slice(bytes).map_err(|_| refused())?;
                description.sign(&self.cluster.admin)?;
                self.certificate.verify(&Cluster::try_from(description)?)?;
            }
            1 => {
                let order: Order = from_slice(bytes).map_err(|_| refused())?;
                assert_eq!(
                    encode(order.authorize(cluster)?),
                    encode(&self.cluster.order(Kind::Secrets, 1).action)
                );
            }
            2 => {
                let head: AuditHead = from_slice(bytes).map_err(|_| refused())?;
                head.verify(cluster)?;
                assert_eq!(&to_vec(&head).unwrap(), sample);
            }
            3 => Certificate::from_bytes(bytes)?.verify(cluster).map(|_| assert_eq!(bytes, sample))?,
            4 => KeyShare::unlock(cluster, &self.cluster.servers[0], bytes)
                .map(|_| assert_eq!(bytes, sample))?,
            5 => drop(Identity::parse(text()?)?),
            6 => assert_eq!(PublicIdentity::try_from(text()?.to_owned())?.to_string(), text()?),
            _ => {
                let (file, range, address): Options = from_slice(bytes).map_err(|_| refused())?;
                let stored = (file.writer, file.dataset, file.labels, range, address);
                assert_eq!(decode("", &encode(&stored)), Ok(stored), "what was taken cannot be read back");
            }
        }
        Ok(())
    }
}

fuzz!(Documents);
