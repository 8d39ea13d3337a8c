use crate::Error;
use crate::cluster::{Administrator, Cluster, Endorsement};
use crate::identity::Identity;
use crate::order::{Action, Order, PolicyOrder};
use crate::testing::{TestCluster, assert_refused, rng, text};

fn policy(number: u32, text: &str) -> Action {
    Action::SetPolicy(PolicyOrder { number, text: text.into() })
}

/// A cluster that needs two of its three administrators, and an order that none has signed.
fn two_of_three() -> (Cluster, [Identity; 3], Order) {
    let rng = &mut rng();
    let mut description = TestCluster::new(2, 3, rng).description;
    let admins = std::array::from_fn(|_| Identity::generate(rng));
    let member =
        |(name, admin): (_, &Identity)| Administrator { name: text(name), identity: *admin.public() };
    description.administrators.members = ["a", "b", "c"].into_iter().zip(&admins).map(member).collect();
    description.administrators.threshold = 2;
    description.sign(&admins[0]).unwrap();
    assert_refused(Cluster::try_from(description.clone()), "1 of the 2");
    description.sign(&admins[1]).unwrap();
    let cluster = description.try_into().unwrap();
    let order = Order::new(&cluster, policy(1, "allow"));
    (cluster, admins, order)
}

#[test]
fn an_order_needs_m_of_the_k_administrators() {
    let (cluster, admins, unsigned) = two_of_three();
    for subset in 0..8u8 {
        let mut order = unsigned.clone();
        (0..3).filter(|i| subset >> i & 1 == 1).for_each(|i| order.sign(&cluster, &admins[i]).unwrap());
        let order: Order = serde_json::from_str(&serde_json::to_string(&order).unwrap()).unwrap();
        let have = subset.count_ones() as usize;
        let shortfall = (have < 2).then_some(Error::Unsigned { what: "the order", have, need: 2 });
        assert_eq!(order.authorize(&cluster).err(), shortfall);
    }
}

#[test]
fn one_administrator_twice_counts_once() {
    let (cluster, admins, mut order) = two_of_three();
    order.sign(&cluster, &admins[1]).unwrap();
    order.sign(&cluster, &admins[1]).unwrap();
    assert_eq!(order.signatures.len(), 1);

    let given = order.signatures[0].clone();
    order.signatures.extend([given.clone(), Endorsement { administrator: *admins[0].public(), ..given }]);
    assert_eq!(order.signers(&cluster), Ok(vec![text("b")]));
    assert_refused(order.authorize(&cluster), "1 of the 2");
}

#[test]
fn a_strangers_signature_does_not_count() {
    let (cluster, admins, mut order) = two_of_three();
    let stranger = Identity::generate(&mut rng());
    order.sign(&cluster, &admins[0]).unwrap();
    assert_refused(order.sign(&cluster, &stranger), "not one of the cluster's administrators");
    let signature = stranger.sign(&order.digest());
    order.signatures.push(Endorsement { administrator: *stranger.public(), signature });
    assert_refused(order.authorize(&cluster), "1 of the 2");
}

#[test]
fn signatures_hold_for_one_action_in_one_cluster() {
    let cluster = TestCluster::new(2, 3, &mut rng());
    let (home, twin) = (cluster.cluster(), &cluster.twin());
    let mut order = Order::new(home, policy(1, "allow"));
    order.sign(home, &cluster.admin).unwrap();
    assert!(order.authorize(home).is_ok());

    for action in [policy(2, "allow"), policy(1, "deny")] {
        assert_refused(Order { action, ..order.clone() }.authorize(home), "0 of the 1");
    }
    assert_refused(Order { version: 2, ..order.clone() }.authorize(home), "format version 2");
    assert_refused(Order { cluster: twin.id(), ..order.clone() }.authorize(twin), "0 of the 1");
    assert_refused(order.authorize(twin), "another cluster");
    assert_refused(order.signers(twin), "another cluster");
    assert_refused(order.sign(twin, &cluster.admin), "another cluster");
}
