//! What an importer deals to a server. It holds a key's public data, which elsewhere is behind signatures.
#![no_main]

use futures::executor::block_on;
use keymoot::Result;
use keymoot::keys::{self, Import, Kind};
use keymoot::order::{Action, Order};
use keymoot::testing::{Network, TestCluster, rng, server};
use keymoot_fuzz::{Target, fuzz, refused, tagged, untag};

struct Importer {
    cluster: TestCluster,
    imports: Vec<(Order, Vec<u8>)>,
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
        tagged(self.imports.iter().map(|(_, dealing)| dealing.clone()))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, dealing) = untag(input, self.imports.len())?;
        let (cluster, identity, network) =
            (self.cluster.cluster(), &self.cluster.servers[0], Network::default());
        // With the other server gone, the run ends once this one has stored its share.
        drop(network.host(server(2)));
        let (host, order) = (&mut network.host(server(1)), &self.imports[which].0);
        assert!(block_on(keys::create(host, cluster, identity, order, dealing, &mut rng())).is_err());
        let stored = network.disks.take().remove(&server(1)).ok_or_else(refused)?;
        keys::KeyShare::unlock(cluster, identity, &stored).expect("a stored share opens");
        Ok(())
    }
}

fuzz!(Importer);
