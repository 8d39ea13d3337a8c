//! A writer and a reader as small as can be, on a cluster in memory. Each file beside this tests one job.

mod answers;
mod cover;
mod damage;
mod decoders;
mod departures;
mod false_writer;
mod ranges;
mod round_trip;
mod salvage;
mod scope;

use std::cell::RefCell;
use std::num::NonZeroU32;

use rand_core::SeedableRng;

use super::batch::Entry;
use super::header::{BatchHeader, FileHeader};
use super::key::SecretShare;
use super::open::OpenAnswer;
use super::query::Step;
use super::tree::Node;
use super::*;
use crate::Result;
use crate::algebra::{G1, Scalar};
use crate::codec::{Versioned, decode};
use crate::exchange::Protocol;
use crate::keys::Kind;
use crate::random::{self, Rng};
use crate::request::{self, Part, Request};
use crate::shamir::Lagrange;
use crate::testing::{TestCluster, TestKey, rng, server, text};

const SCHEMES: [Scheme; 2] = [Scheme::Keytree, Scheme::Hise];

/// A record and its time.
type Row = (Vec<u8>, Option<i64>);

/// `count` different records, one in each second from 1970 on.
fn rows(count: usize) -> Vec<Row> {
    (0..count).map(|i| (format!("row {i}").into_bytes(), Some(i as i64 * 1000))).collect()
}

fn untimed(rows: Vec<Row>) -> Vec<Row> {
    rows.into_iter().map(|(record, _)| (record, None)).collect()
}

fn options(scheme: Scheme) -> FileOptions {
    FileOptions {
        scheme: Some(scheme),
        writer: text("writer"),
        dataset: text("dataset"),
        labels: Default::default(),
        timed: true,
        grain: None,
    }
}

fn span(from: i64, to: i64) -> Span {
    Span::new(from, to).unwrap()
}

fn nonzero(number: u32) -> NonZeroU32 {
    number.try_into().unwrap()
}

/// A file in its parts.
#[derive(Clone)]
struct Written {
    head: Vec<u8>,
    batches: Vec<Vec<u8>>,
    entries: Vec<Vec<u8>>,
    tail: Vec<u8>,
}

impl Written {
    fn bytes(&self) -> Vec<u8> {
        [&self.head[..], &self.batches.concat(), &self.tail].concat()
    }

    fn entry(&self, batch: usize) -> Entry {
        decode("", &self.entries[batch]).unwrap()
    }
}

#[derive(Debug, Default)]
struct Reading {
    preamble: Vec<u8>,
    rows: Vec<Row>,
    indexes: Vec<u64>,
    withheld: Vec<Part>,
    /// What the servers were asked for, as their policy sees it.
    asked: Vec<Part>,
    /// How many bytes of batches were looked at.
    fetched: usize,
}

impl Reading {
    fn add(&mut self, records: Records) {
        let mut start = 0;
        for (i, end) in records.ends.iter().map(|&end| end as usize).enumerate() {
            self.rows.push((records.data[start..end].to_vec(), records.times.get(i).copied()));
            start = end;
        }
        self.indexes.extend(records.indexes);
        self.preamble = records.preamble;
    }
}

/// A cluster with a records key.
struct World {
    cluster: TestCluster,
    key: TestKey,
    rng: RefCell<Rng>,
}

impl World {
    fn new() -> Self {
        Self::of(2, 3)
    }

    fn of(t: u8, n: u16) -> Self {
        let mut rng = rng();
        let cluster = TestCluster::new(t, n, &mut rng);
        Self { key: cluster.create_key(Kind::Records, &mut rng), cluster, rng: rng.into() }
    }

    fn rng(&self) -> Rng {
        Rng::from_seed(random::bytes(&mut self.rng.borrow_mut()))
    }

    fn file(&self, head: &[u8]) -> File {
        File::new(&self.cluster.keyring, head).unwrap()
    }

    fn batcher(&self, options: FileOptions, preamble: &[u8]) -> Result<Batcher> {
        Batcher::new(&self.cluster.keyring, self.key.certificate.clone(), options, preamble, &mut self.rng())
    }

    /// The head and the batches before encryption. Each of `groups` starts a new batch.
    fn cut(&self, options: FileOptions, preamble: &[u8], groups: &[&[Row]]) -> (Vec<u8>, Vec<Vec<u8>>) {
        let mut batcher = self.batcher(options, preamble).unwrap();
        for group in groups {
            group.iter().for_each(|(record, time)| batcher.push(record, *time).unwrap());
            batcher.flush().unwrap();
        }
        (batcher.head().to_vec(), batcher.take().into_iter().map(|batch| batch.bytes).collect())
    }

    fn draft(&self, head: &[u8], plain: &[u8]) -> Draft {
        Draft::new(self.file(head), plain, &mut self.rng()).unwrap()
    }

    fn seal(&self, head: Vec<u8>, plain: &[Vec<u8>]) -> Written {
        let sealed = plain.iter().map(|plain| self.key.run(self.draft(&head, plain)).unwrap());
        let (batches, entries) = sealed.map(|batch| (batch.bytes, batch.entry)).unzip();
        self.sign_manifest(Written { head, batches, entries, tail: Vec::new() })
    }

    fn sign_manifest(&self, written: Written) -> Written {
        let manifest = SignManifest::new(self.file(&written.head), &written.entries).unwrap();
        Written { tail: self.key.run(manifest).unwrap(), ..written }
    }

    fn write(&self, options: FileOptions, preamble: &[u8], groups: &[&[Row]]) -> Written {
        let (head, plain) = self.cut(options, preamble, groups);
        self.seal(head, &plain)
    }

    /// A timed file of one batch, with a leaf for each of `count` records.
    fn write_rows(&self, scheme: Scheme, count: usize) -> Written {
        self.write(options(scheme), b"", &[&rows(count)])
    }

    fn locate(&self, bytes: &[u8], selection: Selection) -> Result<(File, Vec<Location>)> {
        let (size, probe) = (bytes.len() as u64, bytes.len().min(64));
        let file = File::new(&self.cluster.keyring, &bytes[..head_len(&bytes[..probe], size)?])?;
        let tail = &bytes[bytes.len() - tail_len(&bytes[bytes.len() - probe..], size)?..];
        let locations = file.locate(tail, size, selection)?;
        Ok((file, locations))
    }

    fn verify(&self, bytes: &[u8]) -> Result<()> {
        let (file, locations) = self.locate(bytes, Selection::All)?;
        locations.iter().try_for_each(|at| file.verify_batch(&at.entry, batch_at(bytes, at)))
    }

    fn read(&self, bytes: &[u8], selection: Selection) -> Result<Reading> {
        self.read_within(bytes, selection, None)
    }

    /// Reads with one request for all batches, and with noise in every byte that a plan leaves out.
    fn read_within(&self, bytes: &[u8], selection: Selection, permitted: Option<Span>) -> Result<Reading> {
        let (file, locations) = self.locate(bytes, selection)?;
        let (mut reading, mut covers, mut batches) = (Reading::default(), Vec::new(), Vec::new());
        for at in &locations {
            let batch = batch_at(bytes, at);
            let front = if permitted.is_some() && at.front_len == 0 { batch } else { &batch[..at.front_len] };
            let plan = file.plan(&at.entry, front, selection, permitted)?;
            reading.withheld.extend(plan.withheld);
            if plan.nodes > 0 {
                let mut sparse = vec![0xaa; batch.len()];
                for range in plan.ranges {
                    reading.fetched += range.len();
                    sparse[range.clone()].copy_from_slice(&batch[range]);
                }
                covers.push(plan.cover);
                batches.push(sparse);
            }
        }
        if !covers.is_empty() {
            let open = Open::new(self.file(bytes), &covers)?;
            reading.asked = open.request().access().usage.file.unwrap().parts;
            for (ticket, batch) in self.key.run(open)?.iter().zip(batches) {
                reading.add(file.decrypt(ticket, &batch)?);
            }
        }
        Ok(reading)
    }

    /// The request for the keys of a selection in one batch.
    fn open(&self, written: &Written, batch: usize, selection: Selection) -> Open {
        let file = self.file(&written.head);
        let plan = file.plan(&written.entries[batch], &written.batches[batch], selection, None).unwrap();
        Open::new(file, &[plan.cover]).unwrap()
    }

    fn ticket(&self, written: &Written, batch: usize, selection: Selection) -> Vec<u8> {
        self.key.run(self.open(written, batch, selection)).unwrap().remove(0)
    }

    /// The answers of servers 1 and 2 to a request whose fields need not be true.
    fn ask(&self, file: &FileHeader, step: Step) -> Result<[Vec<u8>; 2]> {
        let query = request::Query::Records(Query { file: file.clone(), step });
        let request = Request::new(self.key.shares[0].key(), query).to_bytes();
        Ok([self.key.answer(1, &request)?, self.key.answer(2, &request)?])
    }

    /// The key that the servers give for a node, whether or not there is such a node.
    fn node_key(&self, file: &FileHeader, batch: BatchHeader, node: Node) -> G1 {
        let answers = self.ask(file, Step::Open(vec![(batch, vec![node])].try_into().unwrap())).unwrap();
        combine(answers.map(|answer| decode::<OpenAnswer>("", &answer).unwrap().node_keys[0]))
    }

    /// `[α_i, β_i, γ_i]`.
    fn exponents(&self, id: usize) -> [Scalar; 3] {
        let SecretShare { alpha, beta, gamma } = SecretShare::of(&self.key.shares[id - 1]).unwrap();
        [**alpha, **beta, **gamma]
    }
}

/// Combines the shares of servers 1 and 2.
fn combine(shares: [G1; 2]) -> G1 {
    Lagrange::at_zero([server(1), server(2)]).combine(shares)
}

fn batch_at<'a>(file: &'a [u8], at: &Location) -> &'a [u8] {
    &file[at.offset as usize..][..at.len as usize]
}
