//! A writer and a reader of records files.

use keymoot::Result;
use keymoot::keys::Kind;
use keymoot::records::atse::{GroupDraft, open_leaves};
use keymoot::records::{
    Batcher, Draft, File, FileOptions, Location, Open, Scheme, SealedBatch, Selection, SignManifest,
    head_len, tail_len,
};
use keymoot::testing::{TestCluster, TestKey, rng, server, text};

pub const SCHEMES: [Scheme; 3] = [Scheme::Keytree, Scheme::Hise, Scheme::Atse];

pub struct Files {
    pub cluster: TestCluster,
    pub records: TestKey,
    pub atse: TestKey,
}

impl Default for Files {
    fn default() -> Self {
        let rng = &mut rng();
        let cluster = TestCluster::new(2, 2, rng);
        Self {
            records: cluster.create_key(Kind::Records, rng),
            atse: cluster.create_key(Kind::Atse, rng),
            cluster,
        }
    }
}

impl Files {
    pub fn key(&self, scheme: Scheme) -> &TestKey {
        if scheme == Scheme::Atse { &self.atse } else { &self.records }
    }

    pub fn open(&self, head: &[u8]) -> Result<File> {
        File::new(&self.cluster.keyring, head)
    }

    /// A head and its batches before encryption: the preamble's, and one with two levels of tree.
    pub fn cut(&self, scheme: Scheme) -> (Vec<u8>, Vec<Vec<u8>>) {
        let options = FileOptions {
            scheme: Some(scheme),
            writer: text("writer"),
            dataset: text("dataset"),
            labels: serde_json::from_str(r#"{"a":"1","b":"2"}"#).unwrap(),
            timed: true,
            grain: None,
        };
        let certificate = self.key(scheme).certificate.clone();
        let mut batcher =
            Batcher::new(&self.cluster.keyring, certificate, options, b"head", &mut rng()).unwrap();
        (0..5).for_each(|second| batcher.push(b"record", Some(1000 * second)).unwrap());
        batcher.flush().unwrap();
        (batcher.head().to_vec(), batcher.take().into_iter().map(|batch| batch.bytes).collect())
    }

    pub fn seal(&self, head: &[u8], plain: &[u8]) -> Result<SealedBatch> {
        let file = self.open(head)?;
        match file.header().scheme {
            Scheme::Atse => self.atse.run(GroupDraft::new(file, plain, &mut rng())?),
            _ => self.records.run(Draft::new(file, plain, &mut rng())?),
        }
    }

    pub fn finish(&self, head: &[u8], batches: &[&SealedBatch]) -> Result<Vec<u8>> {
        let (file, entries) =
            (self.open(head)?, Vec::from_iter(batches.iter().map(|batch| batch.entry.clone())));
        let tail = self.key(file.header().scheme).run(SignManifest::new(file, &entries)?)?;
        let body = Vec::from_iter(batches.iter().flat_map(|batch| batch.bytes.clone()));
        Ok([head, &body, &tail].concat())
    }

    pub fn write(&self, scheme: Scheme) -> Vec<u8> {
        let (head, plain) = self.cut(scheme);
        let batches = Vec::from_iter(plain.iter().map(|plain| self.seal(&head, plain).unwrap()));
        self.finish(&head, &Vec::from_iter(&batches)).unwrap()
    }

    pub fn locate(&self, bytes: &[u8], selection: Selection) -> Result<(File, Vec<Location>)> {
        let (head, tail) = ends(bytes)?;
        let file = self.open(head)?;
        let locations = file.locate(tail, bytes.len() as u64, selection)?;
        Ok((file, locations))
    }

    pub fn ticket(&self, head: &[u8], cover: Vec<u8>) -> Result<Vec<u8>> {
        let (file, covers) = (self.open(head)?, [cover]);
        let tickets = match file.header().scheme {
            Scheme::Atse => self.atse.run(open_leaves(file, vec![server(1), server(2)], &covers)?),
            _ => self.records.run(Open::new(file, &covers)?),
        };
        Ok(tickets?.remove(0))
    }

    /// The selected records, end to end.
    pub fn read(&self, bytes: &[u8], selection: Selection) -> Result<Vec<u8>> {
        let (file, locations) = self.locate(bytes, selection)?;
        let mut records = Vec::new();
        for at in &locations {
            let batch = batch_at(bytes, at);
            let plan = file.plan(&at.entry, &batch[..at.front_len], selection, None)?;
            if plan.nodes == 0 {
                continue;
            }
            records.extend(file.decrypt(&self.ticket(bytes, plan.cover)?, batch)?.data.iter());
        }
        Ok(records)
    }
}

/// A file's head and tail.
pub fn ends(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    let size = bytes.len() as u64;
    Ok((&bytes[..head_len(bytes, size)?], &bytes[bytes.len() - tail_len(bytes, size)?..]))
}

pub fn batch_at<'a>(file: &'a [u8], at: &Location) -> &'a [u8] {
    &file[at.offset as usize..][..at.len as usize]
}
