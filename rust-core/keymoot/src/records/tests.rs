use super::*;
use crate::keys::Kind;
use crate::testing::{TestCluster, rng, text};

#[test]
fn records_round_trip() {
    let rng = &mut rng();
    let cluster = TestCluster::new(2, 3, rng);
    let key = cluster.create_key(Kind::Records, rng);
    for scheme in [Scheme::Keytree, Scheme::Hise] {
        let options = FileOptions {
            scheme: Some(scheme),
            writer: text("w"),
            dataset: text("d"),
            labels: Default::default(),
            timed: true,
            grain: None,
        };
        let mut batcher =
            Batcher::new(&cluster.keyring, key.certificate.clone(), options, b"head", rng).unwrap();
        (0..70).for_each(|i| batcher.push(&[i; 3], Some(i64::from(i) * 1000)).unwrap());
        batcher.flush().unwrap();
        let mut bytes = batcher.head().to_vec();
        let head = bytes.clone();
        let file = || File::new(&cluster.keyring, &head).unwrap();
        let mut entries = Vec::new();
        for plain in batcher.take() {
            let sealed = key.run(Draft::new(file(), &plain.bytes, rng).unwrap()).unwrap();
            bytes.extend(sealed.bytes);
            entries.push(sealed.entry);
        }
        let tail = key.run(SignManifest::new(file(), &entries).unwrap()).unwrap();
        bytes.extend(&tail);

        let selection = Selection::Times(Span::new(5000, 66_000).unwrap());
        let at = file().locate(&tail, bytes.len() as u64, selection).unwrap().remove(0);
        let batch = &bytes[at.offset as usize..][..at.len as usize];
        let plan = file().plan(&at.entry, &batch[..at.front_len], selection, None).unwrap();
        let tickets = key.run(Open::new(file(), &[plan.cover]).unwrap()).unwrap();
        let records = file().decrypt(&tickets[0], batch).unwrap();
        assert_eq!(records.data, (5..66).flat_map(|i| [i; 3]).collect::<Vec<u8>>());
        assert_eq!(records.preamble, b"head");
    }
}
