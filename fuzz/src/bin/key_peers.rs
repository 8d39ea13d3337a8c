//! A peer's messages while a key is generated or refreshed.
#![no_main]

use futures::executor::block_on;
use futures::future::join_all;
use keymoot::Result;
use keymoot::keys::{self, Certificate, Kind};
use keymoot::order::{Action, Order, RefreshOrder};
use keymoot::testing::{Network, TestCluster, rng, server};
use keymoot_fuzz::fuzz;
use keymoot_fuzz::peers::{Cheating, Protocols};

/// Between them they share exponents in every group.
const KINDS: [Kind; 4] = [Kind::Records, Kind::Atse, Kind::Bls, Kind::Secrets];

struct KeyLife {
    cluster: TestCluster,
    /// Of each kind: a key, its stored shares, and an order to refresh it.
    keys: Vec<(Certificate, Vec<Vec<u8>>, Order)>,
}

impl Protocols for KeyLife {
    const COUNT: usize = 2 * KINDS.len();

    fn new() -> Self {
        let cluster = TestCluster::new(2, 2, &mut rng());
        let make = |kind| {
            let network = Network::default();
            let certificate =
                cluster.generate(&network, &cluster.order(kind, 1), &mut rng()).remove(0).unwrap();
            let key = certificate.verify(cluster.cluster()).unwrap().info();
            let (name, fingerprint) = (key.name, key.fingerprint.parse().unwrap());
            let dealers = vec![server(1), server(2)];
            let refresh = RefreshOrder { name, version: 1, fingerprint, from: 1, epoch: 2, dealers };
            let mut order = Order::new(cluster.cluster(), Action::RefreshKey(refresh));
            order.sign(cluster.cluster(), &cluster.admin).unwrap();
            (certificate, network.disks.take().into_values().collect(), order)
        };
        Self { keys: KINDS.map(make).into(), cluster }
    }

    fn run(&self, which: usize, network: &Network) -> Result<()> {
        let cluster = self.cluster.cluster();
        let mut ends = match self.keys.get(which) {
            None => {
                self.cluster.generate(network, &self.cluster.order(KINDS[which % KINDS.len()], 1), &mut rng())
            }
            Some((old, stored, order)) => {
                block_on(join_all(self.cluster.servers.iter().zip(stored).map(async |(identity, stored)| {
                    let host = &mut network.host(cluster.id_of(identity)?);
                    keys::refresh(host, cluster, identity, order, old, stored, &mut rng()).await
                })))
            }
        };
        ends.remove(0)?.verify(cluster).expect("a run that succeeds gives a certificate that holds");
        Ok(())
    }
}

fuzz!(Cheating<KeyLife>);
