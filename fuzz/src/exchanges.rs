//! One exchange of each protocol between a client and two servers.

use keymoot::exchange::{Exchange, Protocol};
use keymoot::ftkd::{derive, identity};
use keymoot::keys::Kind;
use keymoot::oblivious::oprf::{self, Check};
use keymoot::oblivious::{bls, elgamal};
use keymoot::records::atse::{GroupDraft, open_leaves};
use keymoot::records::{Draft, Open, Scheme, Selection, SignManifest};
use keymoot::testing::{TestKey, rng, server, text};
use keymoot::{Result, dise};

use crate::files::{Files, batch_at};
use crate::refused;

/// A request, as it was sent and honestly answered.
pub struct Sample {
    pub key: &'static TestKey,
    pub request: Vec<u8>,
    /// On the session `SESSION`.
    pub voucher: Vec<u8>,
    pub answer: Vec<u8>,
    /// Runs the exchange again, with these bytes as server 1's answer.
    pub replay: Replay,
}

type Replay = Box<dyn Fn(&[u8]) -> Result<()>>;

pub const SESSION: &[u8] = b"session";

/// `begin` must give the same request each time.
fn sample<P: Protocol>(key: &'static TestKey, begin: impl Fn() -> Result<P> + 'static) -> Sample {
    let first = Exchange::new(begin().unwrap(), 2);
    let [answer, other] = [1, 2].map(|id| key.serve(id, &first).unwrap());
    let replay = move |answer: &[u8]| {
        let mut exchange = Exchange::new(begin()?, 2);
        let mut faults = exchange.offer(server(1), answer);
        if faults.is_empty() {
            faults = exchange.offer(server(2), &other);
        }
        assert!(faults.iter().all(|fault| fault.server == server(1)), "an honest server is blamed");
        if faults.is_empty() { exchange.finish().map(drop) } else { Err(refused()) }
    };
    let voucher = first.voucher(SESSION).unwrap_or_default();
    Sample { key, request: first.request().to_vec(), voucher, answer, replay: Box::new(replay) }
}

fn forever<T>(value: T) -> &'static T {
    Box::leak(value.into())
}

pub fn samples() -> Vec<Sample> {
    let files = forever(Files::default());
    let Files { cluster, records, atse } = files;
    let [secrets, oprf, bls, elgamal] = [Kind::Secrets, Kind::Oprf, Kind::Bls, Kind::Elgamal]
        .map(|kind| forever(cluster.create_key(kind, &mut rng())));
    let (setting, me) = (|key| cluster.setting(key), || text("me"));
    let item = |value: &[u8]| vec![(value.to_vec(), Vec::new())];
    let inputs = || vec![b"a".to_vec(), b"b".to_vec()];

    // A head, a batch before encryption, every batch's entry, and a cover of the last two records.
    let parts = |scheme| {
        let ((head, mut plain), bytes) = (files.cut(scheme), files.write(scheme));
        let (file, all) = files.locate(&bytes, Selection::All).unwrap();
        let selection = Selection::Records { start: 3, end: 5 };
        let last = all.last().unwrap();
        let plan = file.plan(&last.entry, batch_at(&bytes, last), selection, None).unwrap();
        let entries = Vec::from_iter(plain.iter().map(|plain| files.seal(&head, plain).unwrap().entry));
        forever((head, plain.remove(0), entries, [plan.cover]))
    };
    let (head, plain, entries, covers) = parts(Scheme::Keytree);
    let (atse_head, atse_plain, _, leaves) = parts(Scheme::Atse);
    let wrap = move || dise::wrap(setting(secrets), me(), item(b"a"), &mut rng());
    let wrapped = secrets.run(wrap().unwrap()).unwrap().remove(0);
    let public_key = hex::decode(elgamal.shares[0].key().info().public_key).unwrap();
    let encrypted = elgamal::encrypt(&public_key, b"a", b"", &mut rng()).unwrap();

    vec![
        sample(records, move || Draft::new(files.open(head)?, plain, &mut rng())),
        sample(records, move || SignManifest::new(files.open(head)?, entries)),
        sample(records, move || Open::new(files.open(head)?, covers)),
        sample(atse, move || GroupDraft::new(files.open(atse_head)?, atse_plain, &mut rng())),
        sample(atse, move || open_leaves(files.open(atse_head)?, vec![server(1), server(2)], leaves)),
        sample(atse, move || derive::left(setting(atse), me(), vec![me()])),
        sample(atse, move || derive::right(setting(atse), me(), vec![me()])),
        sample(atse, move || derive::whole(setting(atse), me(), vec![(me(), me())])),
        sample(atse, move || identity::write_to(setting(atse), me(), me(), item(b"a"), &mut rng())),
        sample(atse, move || identity::read_as(setting(atse), me())),
        sample(secrets, wrap),
        sample(secrets, move || dise::unwrap(setting(secrets), item(&wrapped))),
        sample(oprf, move || oprf::evaluate(setting(oprf), inputs(), Check::Umsep, &mut rng())),
        sample(oprf, move || oprf::evaluate(setting(oprf), inputs(), Check::Msep, &mut rng())),
        sample(bls, move || bls::sign(setting(bls), &inputs(), &mut rng())),
        sample(elgamal, move || elgamal::decrypt(setting(elgamal), item(&encrypted), &mut rng())),
    ]
}
