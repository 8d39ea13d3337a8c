use std::collections::BTreeSet;

use crate::audit::{AuditHead, link, start};
use crate::codec::Hex;
use crate::testing::{TestCluster, assert_refused, rng, server};

#[test]
fn a_chain_depends_on_its_cluster_server_entries_and_their_order() {
    let cluster = TestCluster::new(2, 3, &mut rng());
    let (home, twin) = (cluster.cluster(), &cluster.twin());
    let chain = |cluster, id, entries: &[&str]| {
        entries.iter().fold(start(cluster, server(id)), |hash, entry| link(&hash, entry))
    };
    let hashes = [
        chain(home, 1, &["a", "b"]),
        chain(twin, 1, &["a", "b"]),
        chain(home, 2, &["a", "b"]),
        chain(home, 1, &["b", "a"]),
        chain(home, 1, &["a", "c"]),
        chain(home, 1, &["ab"]),
        chain(home, 1, &["b"]),
    ];
    assert_eq!(BTreeSet::from(hashes).len(), hashes.len());
}

#[test]
fn a_head_holds_only_as_it_was_signed() {
    let cluster = TestCluster::new(2, 3, &mut rng());
    let head = AuditHead::sign(cluster.cluster(), &cluster.servers[1], 5, Hex([1; 32])).unwrap();
    assert_eq!((head.server, head.verify(cluster.cluster())), (server(2), Ok(())));
    for changed in [
        AuditHead { server: server(1), ..head },
        AuditHead { length: 4, ..head },
        AuditHead { hash: Hex([2; 32]), ..head },
    ] {
        assert_refused(changed.verify(cluster.cluster()), "signature");
    }
    assert_refused(head.verify(&cluster.twin()), "signature");
    assert_refused(AuditHead::sign(cluster.cluster(), &cluster.admin, 5, head.hash), "not one of");
}
