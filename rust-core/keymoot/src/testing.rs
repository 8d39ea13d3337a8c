//! A cluster in memory, for tests: real key generation and real requests, without sockets.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::io::Write as _;
use std::path::Path;
use std::task::Poll;
use std::{env, fs, io};

use futures::executor::block_on;
use futures::future::{join_all, poll_fn};
use rand_core::SeedableRng;

use crate::cluster::{Administrator, Administrators, Cluster, ClusterDescription, Member};
use crate::codec::{Hex, Versioned};
use crate::committee::Setting;
use crate::exchange::{Exchange, Protocol};
use crate::identity::Identity;
use crate::keys::{self, Certificate, Host, KeyInfo, KeyShare, Keyring, Kind};
use crate::order::{Action, KeyOrder, Order};
use crate::random::{self, Rng};
use crate::request::Request;
use crate::shamir::ServerId;
use crate::{Error, Result};

pub fn rng() -> Rng {
    Rng::seed_from_u64(1)
}

pub fn server(id: u16) -> ServerId {
    id.try_into().unwrap()
}

pub fn text<T: TryFrom<String, Error = Error>>(text: &str) -> T {
    text.to_owned().try_into().unwrap()
}

pub fn key_order(kind: Kind, parameters: Option<&str>) -> KeyOrder {
    let (name, parameters) = (text("key"), parameters.map(String::from));
    KeyOrder { name, kind, version: 1, epoch: 1, mode: None, imported: None, parameters }
}

pub struct TestCluster {
    pub description: ClusterDescription,
    pub keyring: Keyring,
    pub admin: Identity,
    pub servers: Vec<Identity>,
}

impl TestCluster {
    pub fn new(t: u8, n: u16, rng: &mut Rng) -> Self {
        let admin = Identity::generate(rng);
        let servers: Vec<_> = (0..n).map(|_| Identity::generate(rng)).collect();
        let member = |(id, identity): (u16, &Identity)| Member {
            id: server(id),
            url: String::new(),
            identity: *identity.public(),
        };
        let mut description = ClusterDescription {
            version: 1,
            id: Hex(random::bytes(rng)),
            number: 1,
            threshold: t,
            servers: (1..).zip(&servers).map(member).collect(),
            administrators: Administrators {
                threshold: 1,
                members: vec![Administrator { name: text("admin"), identity: *admin.public() }],
            },
            former: Vec::new(),
            signatures: Vec::new(),
        };
        description.sign(&admin).unwrap();
        Self { keyring: Keyring::new(description.clone().try_into().unwrap()), description, admin, servers }
    }

    pub fn cluster(&self) -> &Cluster {
        self.keyring.cluster()
    }

    /// The cluster that an edited description gives once the administrator has signed it again.
    pub fn edited(&self, edit: impl FnOnce(&mut ClusterDescription)) -> Result<Cluster> {
        let mut description = self.description.clone();
        edit(&mut description);
        description.sign(&self.admin)?;
        description.try_into()
    }

    /// A cluster with the same servers and administrator, and another id.
    pub fn twin(&self) -> Cluster {
        self.edited(|description| description.id.0[0] ^= 1).unwrap()
    }

    pub fn order(&self, kind: Kind, epoch: u32) -> Order {
        let key = KeyOrder { epoch, ..key_order(kind, None) };
        let mut order = Order::new(self.cluster(), Action::CreateKey(key));
        order.sign(self.cluster(), &self.admin).unwrap();
        order
    }

    /// Runs key generation on every server, and returns how it ended for each.
    pub fn generate(&self, network: &Network, order: &Order, rng: &mut Rng) -> Vec<Result<Certificate>> {
        block_on(join_all(self.servers.iter().map(|identity| {
            let mut rng = Rng::from_seed(random::bytes(rng));
            let mut host = network.host(self.cluster().id_of(identity).unwrap());
            async move { keys::create(&mut host, self.cluster(), identity, order, &[], &mut rng).await }
        })))
    }

    /// For a request that expects the first `t` servers.
    pub fn setting(&self, key: &TestKey) -> Setting {
        let likely = (1..=key.threshold as u16).map(server).collect();
        Setting::new(self.keyring.verify(&key.certificate).unwrap(), likely).unwrap()
    }

    pub fn create_key(&self, kind: Kind, rng: &mut Rng) -> TestKey {
        let network = Network::default();
        let certificate = self.generate(&network, &self.order(kind, 1), rng).remove(0).unwrap();
        let unlock =
            |(identity, stored): (_, Vec<u8>)| KeyShare::unlock(self.cluster(), identity, &stored).unwrap();
        let shares = self.servers.iter().zip(network.disks.take().into_values()).map(unlock).collect();
        TestKey { certificate, shares, threshold: self.cluster().threshold() }
    }
}

pub struct TestKey {
    pub certificate: Certificate,
    pub shares: Vec<KeyShare>,
    pub threshold: usize,
}

impl TestKey {
    pub fn answer(&self, id: u16, request: &[u8]) -> Result<Vec<u8>> {
        Request::from_bytes(request)?.evaluate(&self.shares[usize::from(id) - 1], &mut rng())
    }

    /// As [`Self::answer`], on a session for which the exchange has vouched if it has to.
    pub fn serve<P: Protocol>(&self, id: u16, exchange: &Exchange<P>) -> Result<Vec<u8>> {
        let session = id.to_le_bytes();
        let request =
            Request::receive(exchange.request(), &session, &exchange.voucher(&session).unwrap_or_default())?;
        request.evaluate(&self.shares[usize::from(id) - 1], &mut rng())
    }

    /// Runs a request against the first `t` servers.
    pub fn run<P: Protocol>(&self, protocol: P) -> Result<P::Output> {
        let mut exchange = Exchange::new(protocol, self.threshold);
        for id in 1..=self.threshold as u16 {
            let answer = self.serve(id, &exchange)?;
            assert_eq!(exchange.offer(server(id), &answer), []);
        }
        exchange.finish()
    }
}

/// Changes a message in flight, given its sender, its receiver and how many went that way before.
pub type Tamper = Box<dyn Fn(ServerId, ServerId, usize, &mut Vec<u8>)>;

#[derive(Default)]
pub struct Network {
    pub tamper: Option<Tamper>,
    /// A server whose disk is full.
    pub failing_disk: Option<ServerId>,
    /// A server that stops for good, and how many sends, receipts and writes it gets through first.
    pub crash: Option<(ServerId, usize)>,
    pub disks: RefCell<BTreeMap<ServerId, Vec<u8>>>,
    links: RefCell<BTreeMap<(ServerId, ServerId), Link>>,
    stopped: RefCell<Vec<ServerId>>,
}

#[derive(Default)]
struct Link {
    sent: usize,
    queue: VecDeque<Vec<u8>>,
}

impl Network {
    pub fn tampering(tamper: Option<Tamper>) -> Self {
        Self { tamper, ..Self::default() }
    }

    /// For another run, with the same tampering.
    pub fn again(self) -> Self {
        Self::tampering(self.tamper)
    }

    pub fn host(&self, me: ServerId) -> MemoryHost<'_> {
        MemoryHost { network: self, me, steps: 0 }
    }
}

pub struct MemoryHost<'a> {
    network: &'a Network,
    me: ServerId,
    steps: usize,
}

impl MemoryHost<'_> {
    fn step(&mut self) -> Result<()> {
        self.steps += 1;
        let crashes = self.network.crash == Some((self.me, self.steps - 1));
        if crashes { Err(Error::Aborted("crashed".into())) } else { Ok(()) }
    }
}

impl Host for MemoryHost<'_> {
    async fn send(&mut self, to: ServerId, message: &[u8]) -> Result<()> {
        self.step()?;
        let (mut message, mut links) = (message.to_vec(), self.network.links.borrow_mut());
        let link = links.entry((self.me, to)).or_default();
        if let Some(tamper) = &self.network.tamper {
            tamper(self.me, to, link.sent, &mut message);
        }
        link.sent += 1;
        link.queue.push_back(message);
        Ok(())
    }

    async fn receive(&mut self, from: ServerId) -> Result<Vec<u8>> {
        self.step()?;
        poll_fn(|context| {
            match self.network.links.borrow_mut().entry((from, self.me)).or_default().queue.pop_front() {
                Some(message) => Poll::Ready(Ok(message)),
                None if self.network.stopped.borrow().contains(&from) => {
                    Poll::Ready(Err(Error::Aborted(format!("server {from} stopped"))))
                }
                None => {
                    context.waker().wake_by_ref();
                    Poll::Pending
                }
            }
        })
        .await
    }

    async fn persist(&mut self, _: &KeyInfo, stored_share: &[u8]) -> Result<()> {
        self.step()?;
        if self.network.failing_disk == Some(self.me) {
            return Err(Error::Aborted("the disk is full".into()));
        }
        self.network.disks.borrow_mut().insert(self.me, stored_share.to_vec());
        Ok(())
    }
}

impl Drop for MemoryHost<'_> {
    fn drop(&mut self) {
        self.network.stopped.borrow_mut().push(self.me);
    }
}

/// Asserts that `result` is an error whose message holds `words`, so that a test shows which check refused.
#[track_caller]
pub fn assert_refused<T>(result: Result<T>, words: &str) {
    let Err(error) = result else { panic!("accepted, but expected an error with {words:?}") };
    assert!(error.to_string().contains(words), "expected {words:?} in: {error}");
}

/// `bytes` with one bit of the byte at `offset` changed.
pub fn flipped(bytes: &[u8], offset: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[offset] ^= 1 << (offset % 8);
    bytes
}

/// A file of published test vectors from `shared/vectors`, which lies beside the repository if anywhere.
pub fn shared_vectors(name: &str) -> Option<serde_json::Value> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/vectors");
    if !folder.is_dir() {
        assert!(env::var_os("KEYMOOT_REQUIRE_SHARED").is_none(), "{} is missing", folder.display());
        #[allow(clippy::explicit_write, reason = "a test that passes has its `eprintln!` hidden")]
        writeln!(io::stderr(), "SKIPPED: the test of {name}, since {} is missing", folder.display()).unwrap();
        return None;
    }
    Some(serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap())
}
