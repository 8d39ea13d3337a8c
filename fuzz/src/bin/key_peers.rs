//! A peer's messages while a key is generated or refreshed.
#![no_main]

use keymoot::Result;
use keymoot::codec::Versioned;
use keymoot::keys::{self, Certificate, Kind};
use keymoot::order::{Action, Order, RefreshOrder};
use keymoot::testing::{Network, TestCluster, rng, server};
use keymoot_fuzz::fuzz;
use keymoot_fuzz::peers::{Cheating, Protocols, Seat};

/// Between them they share exponents in every group.
const KINDS: [Kind; 4] = [Kind::Records, Kind::Atse, Kind::Bls, Kind::Secrets];

struct KeyLife {
    cluster: TestCluster,
    keys: Vec<Key>,
}

struct Key {
    creation: Order,
    certificate: Certificate,
    stored: Vec<Vec<u8>>,
    refresh: Order,
}

impl Protocols for KeyLife {
    const COUNT: usize = 2 * KINDS.len();
    const SERVERS: u16 = 2;

    fn new() -> Self {
        let cluster = TestCluster::new(2, 2, &mut rng());
        let make = |kind| {
            let (network, creation) = (Network::default(), cluster.order(kind, 1));
            let certificate = cluster.generate(&network, &creation, &mut rng()).remove(0).unwrap();
            let key = certificate.verify(cluster.cluster()).unwrap().info();
            let (name, fingerprint) = (key.name, key.fingerprint.parse().unwrap());
            let dealers = vec![server(1), server(2)];
            let refresh = RefreshOrder { name, version: 1, fingerprint, from: 1, epoch: 2, dealers };
            let mut order = Order::new(cluster.cluster(), Action::RefreshKey(refresh));
            order.sign(cluster.cluster(), &cluster.admin).unwrap();
            Key {
                creation,
                certificate,
                stored: network.disks.take().into_values().collect(),
                refresh: order,
            }
        };
        Self { keys: KINDS.map(make).into(), cluster }
    }

    async fn play(&self, which: usize, mut seat: Seat<'_>) -> Result<Vec<u8>> {
        let (cluster, identity) = (self.cluster.cluster(), &self.cluster.servers[seat.place]);
        let Key { creation, certificate, stored, refresh } = &self.keys[which % KINDS.len()];
        let (host, rng) = (&mut seat.network.host(seat.me), &mut seat.rng);
        let made = if which < KINDS.len() {
            keys::create(host, cluster, identity, creation, &[], rng).await?
        } else {
            keys::refresh(host, cluster, identity, refresh, certificate, &stored[seat.place], rng).await?
        };
        Ok([&made.to_bytes()[..], &seat.network.disks.borrow()[&seat.me]].concat())
    }
}

fuzz!(Cheating<KeyLife>);
