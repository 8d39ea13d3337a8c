use super::fuzz;
use super::identity::half_copies;
use crate::cluster::{Administrator, Cluster, ClusterDescription};
use crate::identity::Identity;
use crate::testing::{TestCluster, assert_refused, rng, server, text};

#[test]
fn thresholds_must_fit_the_members() {
    let cluster = TestCluster::new(2, 3, &mut rng());
    assert_eq!(cluster.edited(|d| d.threshold = 3).unwrap().threshold(), 3);
    for t in [0, 1, 4] {
        assert_refused(cluster.edited(|d| d.threshold = t), "at least 2");
    }
    for m in [0, 2] {
        assert_refused(cluster.edited(|d| d.administrators.threshold = m), "at least 1");
    }
}

#[test]
fn another_version_is_refused() {
    assert_refused(TestCluster::new(2, 3, &mut rng()).edited(|d| d.version = 2), "format version 2");
}

#[test]
fn no_server_counts_twice() {
    let cluster = TestCluster::new(2, 3, &mut rng());
    assert_refused(cluster.edited(|d| d.servers.swap(0, 1)), "rising id");
    assert_refused(cluster.edited(|d| d.servers[1].id = server(1)), "rising id");
    for copy in half_copies(cluster.servers[0].public()) {
        assert_refused(cluster.edited(|d| d.servers[2].identity = copy), "two servers share a key");
    }
}

#[test]
fn no_administrator_is_listed_twice() {
    let rng = &mut rng();
    let cluster = TestCluster::new(2, 3, rng);
    let with = |name, identity| {
        cluster.edited(|d| d.administrators.members.push(Administrator { name: text(name), identity }))
    };
    let stranger = *Identity::generate(rng).public();
    assert!(with("second", stranger).is_ok());
    assert_refused(with("admin", stranger), "share a name or a key");
    for copy in half_copies(cluster.admin.public()) {
        assert_refused(with("second", copy), "share a name or a key");
    }
}

#[test]
fn any_edit_voids_the_signatures() {
    let cluster = TestCluster::new(2, 3, &mut rng());
    let edits: [fn(&mut ClusterDescription); 7] = [
        |d| d.signatures.clear(),
        |d| d.id.0[0] ^= 1,
        |d| d.number += 1,
        |d| d.threshold += 1,
        |d| d.servers[0].url.push('x'),
        |d| d.servers.truncate(2),
        |d| d.administrators.members[0].name = text("other"),
    ];
    for edit in edits {
        let mut description = cluster.description.clone();
        edit(&mut description);
        assert_refused(Cluster::try_from(description), "0 of the 1");
    }
}

#[test]
fn strangers_are_not_members() {
    let cluster = TestCluster::new(2, 3, &mut rng());
    assert_eq!(cluster.cluster().id_of(&cluster.servers[2]), Ok(server(3)));
    assert_refused(cluster.cluster().id_of(&cluster.admin), "not one of the cluster's servers");
    assert_refused(cluster.cluster().server(server(4)), "no server 4");
    assert_refused(cluster.description.clone().sign(&cluster.servers[0]), "administrators");
}

#[test]
fn damaged_json_never_gives_another_cluster() {
    let cluster = TestCluster::new(2, 2, &mut rng());
    let load = |json: &[u8]| {
        let description: ClusterDescription = serde_json::from_slice(json).ok()?;
        Cluster::try_from(description.clone()).ok().map(|_| crate::codec::encode(&description))
    };
    let json = serde_json::to_vec(&cluster.description).unwrap();
    let signed = load(&json).unwrap();
    fuzz::survives(&json, |json| assert!(load(json).is_none_or(|loaded| loaded == signed)));
}
