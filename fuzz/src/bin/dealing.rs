//! What an importer deals to a server. It holds a key's public data, which elsewhere is behind signatures.
#![no_main]

use futures::executor::block_on;
use keymoot::Result;
use keymoot::codec::{Decode, Hex, Versioned, encode};
use keymoot::keys::joint::JointPublic;
use keymoot::keys::{self, Import, Kind};
use keymoot::order::{Action, Order};
use keymoot::testing::{Network, TestCluster, rng, server};
use keymoot_fuzz::{Target, fuzz, refused, tagged, untag};

struct Importer {
    cluster: TestCluster,
    imports: Vec<(Order, Vec<u8>)>,
}

const OTHER_KINDS: usize = 4;

/// Dealings of the kinds that cannot be imported. They decode, and only then are refused.
fn other_kinds(cluster: &TestCluster) -> [Vec<u8>; OTHER_KINDS] {
    // The variant of the secret part, and how many exponents it has.
    let dealing = |kind, variant: u8, exponents: usize| {
        let certificate = cluster.create_key(kind, &mut rng()).certificate.to_bytes();
        let (.., public) =
            <(u16, Hex<16>, String, u32, u32, Hex<32>, Vec<u8>)>::deserialize(&mut &certificate[..]).unwrap();
        [public, vec![variant], vec![1; 32 * exponents]].concat()
    };
    let joint =
        JointPublic { kind: Kind::Aes, threshold: 2, parameters: "128-ctr".into(), public_key: vec![1] };
    let joint = encode(&(6u8, joint, 6u8, "share", "attachment"));
    [dealing(Kind::Records, 0, 3), dealing(Kind::Atse, 4, 2), dealing(Kind::Secrets, 5, 1), joint]
}

impl Target for Importer {
    fn new() -> Self {
        let cluster = TestCluster::new(2, 2, &mut rng());
        let import = |kind| {
            let Import { public_key, dealings } =
                Import::deal(cluster.cluster(), kind, None, &[1; 32], &mut rng()).unwrap();
            let mut order = cluster.order(kind, 1);
            let Action::CreateKey(key) = &mut order.action else { unreachable!() };
            key.imported = Some(public_key);
            order.sign(cluster.cluster(), &cluster.admin).unwrap();
            (order, dealings[0].to_vec())
        };
        Self { imports: [Kind::Oprf, Kind::Bls, Kind::Elgamal].map(import).into(), cluster }
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(self.imports.iter().map(|(_, dealing)| dealing.clone()).chain(other_kinds(&self.cluster)))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, dealing) = untag(input, self.imports.len() + OTHER_KINDS)?;
        let (cluster, identity, network) =
            (self.cluster.cluster(), &self.cluster.servers[0], Network::default());
        // With the other server gone, the run ends once this one has stored its share.
        drop(network.host(server(2)));
        let (host, order) = (&mut network.host(server(1)), &self.imports[which % self.imports.len()].0);
        let end = block_on(keys::create(host, cluster, identity, order, dealing, &mut rng())).err().unwrap();
        if which >= self.imports.len()
            && end.to_string().contains("not the key that the administrators ordered")
        {
            return Ok(());
        }
        let stored = network.disks.take().remove(&server(1)).ok_or_else(refused)?;
        keys::KeyShare::unlock(cluster, identity, &stored).expect("a stored share opens");
        Ok(())
    }
}

fuzz!(Importer);
