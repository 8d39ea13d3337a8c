use std::cell::RefCell;

use ml_kem::kem::Encapsulate;
use ml_kem::ml_kem_768::EncapsulationKey;

use super::fuzz;
use crate::Result;
use crate::channel::{Initiator, MAX_FRAME, Responder, Session, handshake, set_psk};
use crate::cluster::Cluster;
use crate::identity::Identity;
use crate::testing::{TestCluster, assert_refused, flipped, rng, server};

/// What a frame holds besides its tag and the byte that says whether more follow.
const PIECE: usize = MAX_FRAME - 17;
const NO_LIMIT: usize = usize::MAX;
const STRANGER: &str = "not who the cluster description says";

fn cluster() -> TestCluster {
    TestCluster::new(2, 3, &mut rng())
}

fn call(cluster: &TestCluster, id: u16) -> (Initiator, Vec<u8>) {
    Initiator::start(cluster.cluster(), &cluster.admin, server(id), &mut rng()).unwrap()
}

fn answer(cluster: &Cluster, server: &Identity, first: &[u8]) -> Result<(Responder, Vec<u8>)> {
    Responder::answer(cluster, server, first, &mut rng())
}

/// The caller's and server 1's ends of a session, whose three messages pass through `wire`.
fn connect_over(cluster: &TestCluster, wire: impl Fn(u8, Vec<u8>) -> Vec<u8>) -> Result<(Session, Session)> {
    let (caller, first) = call(cluster, 1);
    let (callee, second) = answer(cluster.cluster(), &cluster.servers[0], &wire(1, first))?;
    let (caller, third) = caller.finish(&wire(2, second))?;
    Ok((caller, callee.finish(&wire(3, third))?))
}

fn connect(cluster: &TestCluster) -> (Session, Session) {
    connect_over(cluster, |_, message| message).unwrap()
}

#[test]
fn each_end_learns_the_others_key_and_can_send() {
    let cluster = cluster();
    let (mut caller, mut callee) = connect(&cluster);
    assert_eq!(caller.peer(), cluster.servers[0].public().channel);
    assert_eq!(callee.peer(), cluster.admin.public().channel);
    assert_eq!(caller.receive(&callee.send(b"hello").unwrap()[0], 5), Ok(Some(b"hello".to_vec())));
}

#[test]
fn messages_around_the_frame_size_arrive_whole() {
    let (mut caller, mut callee) = connect(&cluster());
    for (length, count) in [(0, 1), (1, 1), (PIECE - 1, 1), (PIECE, 1), (PIECE + 1, 2), (2 * PIECE + 1, 3)] {
        let message: Vec<u8> = (0..length).map(|i| (i % 251) as u8).collect();
        let frames = caller.send(&message).unwrap();
        assert!(frames.iter().all(|frame| frame.len() <= MAX_FRAME));
        let received = Vec::from_iter(frames.iter().map(|frame| callee.receive(frame, length).unwrap()));
        assert_eq!(received, [vec![None; count - 1], vec![Some(message)]].concat());
    }
}

#[test]
fn a_message_over_the_limit_is_refused_and_no_part_of_it_arrives() {
    let (mut caller, mut callee) = connect(&cluster());
    let frames = caller.send(&vec![0; 2 * PIECE + 1]).unwrap();
    assert_eq!(callee.receive(&frames[0], 2 * PIECE - 1), Ok(None));
    assert_refused(callee.receive(&frames[1], 2 * PIECE - 1), "over the limit");
    assert_refused(callee.receive(&frames[2], 2 * PIECE - 1), "over the limit");
}

#[test]
fn only_the_named_server_of_the_named_cluster_can_answer() {
    let cluster = cluster();
    let (_, first) = call(&cluster, 3);
    assert!(answer(cluster.cluster(), &cluster.servers[2], &first).is_ok());
    assert_refused(answer(cluster.cluster(), &cluster.servers[0], &first), STRANGER);

    // The key is the right one here, so only the prologue tells these apart.
    let renumbered = cluster.edited(|d| d.servers[2].id = server(4)).unwrap();
    for elsewhere in [cluster.twin(), renumbered] {
        assert_refused(answer(&elsewhere, &cluster.servers[2], &first), STRANGER);
    }
}

#[test]
fn a_callers_proof_is_of_no_use_in_another_handshake() {
    let cluster = cluster();
    let (caller, first) = call(&cluster, 1);
    let (_, second) = answer(cluster.cluster(), &cluster.servers[0], &first).unwrap();
    let (_, third) = caller.finish(&second).unwrap();

    let (same_server, _) = answer(cluster.cluster(), &cluster.servers[0], &first).unwrap();
    let (other_server, _) = answer(cluster.cluster(), &cluster.servers[1], &call(&cluster, 2).1).unwrap();
    assert_refused(same_server.finish(&third), STRANGER);
    assert_refused(other_server.finish(&third), STRANGER);
    assert_refused(call(&cluster, 1).0.finish(&second), STRANGER);
}

#[test]
fn changed_repeated_reordered_and_reflected_frames_are_refused() {
    let cluster = cluster();
    let (mut caller, mut callee) = connect(&cluster);
    let [one, two] = [b"one", b"two"].map(|message| caller.send(message).unwrap().remove(0));
    for offset in 0..one.len() {
        assert_refused(callee.receive(&flipped(&one, offset), NO_LIMIT), "a frame was changed");
    }
    assert_refused(callee.receive(&two, NO_LIMIT), "a frame was changed");
    assert_refused(caller.receive(&one, NO_LIMIT), "a frame was changed");
    assert_refused(connect(&cluster).1.receive(&one, NO_LIMIT), "a frame was changed");
    assert_eq!(callee.receive(&one, NO_LIMIT), Ok(Some(b"one".to_vec())));
    assert_refused(callee.receive(&one, NO_LIMIT), "a frame was changed");
}

/// The server here knows every X25519 secret on its side, as someone who had broken X25519 would.
#[test]
fn the_keys_depend_on_the_ml_kem_secret() {
    let (cluster, rng) = (cluster(), &mut rng());
    for knows_secret in [true, false] {
        let (caller, first) = call(&cluster, 1);
        let mut noise = handshake(cluster.cluster(), &cluster.servers[0], server(1), false).unwrap();
        let mut buffer = [0; 2048];
        let length = noise.read_message(&first, &mut buffer).unwrap();
        let key = EncapsulationKey::new(buffer[..length].try_into().unwrap()).unwrap();
        let ((ciphertext, secret), (_, guess)) =
            (key.encapsulate_with_rng(rng), key.encapsulate_with_rng(rng));
        set_psk(&mut noise, if knows_secret { &secret } else { &guess }).unwrap();
        let length = noise.write_message(&ciphertext, &mut buffer).unwrap();
        let (_, third) = caller.finish(&buffer[..length]).unwrap();
        assert_eq!(noise.read_message(&third, &mut buffer).is_ok(), knows_secret);
    }
}

#[test]
fn a_damaged_handshake_gives_no_session() {
    let cluster = cluster();
    let damages: [fn(Vec<u8>) -> Vec<u8>; 6] = [
        |message| flipped(&message, 0),
        |message| flipped(&message, message.len() - 1),
        |message| message[..31].to_vec(),
        |message| [message, vec![0]].concat(),
        |_| Vec::new(),
        |_| vec![1; MAX_FRAME + 1],
    ];
    for (target, damage) in (1..=3).flat_map(|target| damages.map(|damage| (target, damage))) {
        let wire = |number, message| if number == target { damage(message) } else { message };
        assert_refused(connect_over(&cluster, wire), STRANGER);
    }
}

/// Anyone can encrypt to a server, so the payload of message 1 is a stranger's to choose.
#[test]
fn a_malformed_ml_kem_key_is_refused() {
    let cluster = cluster();
    for payload in [&[][..], &[0; 1183], &[0xff; 1184], &[0; 1185]] {
        let mut noise = handshake(cluster.cluster(), &cluster.admin, server(1), true).unwrap();
        let mut first = [0; 2048];
        let length = noise.write_message(payload, &mut first).unwrap();
        assert_refused(answer(cluster.cluster(), &cluster.servers[0], &first[..length]), STRANGER);
    }
}

#[test]
fn no_damaged_frame_is_accepted() {
    let (mut caller, callee) = connect(&cluster());
    let (frame, callee) = (caller.send(b"a message").unwrap().remove(0), RefCell::new(callee));
    fuzz::survives(&frame, |bytes| {
        assert!(bytes == frame || callee.borrow_mut().receive(bytes, NO_LIMIT).is_err());
    });
}
