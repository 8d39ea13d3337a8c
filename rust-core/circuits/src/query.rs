//! An outside client's input and output, which the paper leaves out. It takes one call to each member.
//!
//! The client draws a mask `r` for the output and 64 bits of `pad`, and XOR-shares `x = (input, r, pad)`
//! among the members. It also picks a random matrix `A` of 64 rows, by a hidden seed, and tells them all
//! `v = A·(input, r) ⊕ pad`. The members then:
//!
//! 1. enter their shares as authenticated bits, and so can no longer change them;
//! 2. send each other their pieces of the seed, and get [`Query::columns`];
//! 3. open that linear function of `x`, with MACs, and answer with nothing unless it is [`Query::check`];
//! 4. run the program, open `output ⊕ r` with MACs, and each answer with it.
//!
//! A member that enters a false share passes step 3 with probability 2⁻⁶⁴, whatever the input is, and
//! `pad` hides all else that `v` would tell. One honest member keeps the input and output secret and right.
//! A client can make steps 2 and 3 fail too, so their failure is no evidence against a server.

use keymoot::codec::{Decode, Encode, decode, encode};
use keymoot::keys::Kind;
use keymoot::random::Rng;
use keymoot::request::Usage;
use keymoot::{Error, Result};
use rand_core::Rng as _;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::job::Job;
use crate::seed::{HiddenSeed, Piece};
use crate::wire::bits;

const PAD_BYTES: usize = 8;

/// What the client sends to every member alike.
#[derive(Debug, Clone, Encode, Decode)]
pub struct Query {
    pub job: Job,
    seed: HiddenSeed,
    /// `v`.
    pub check: u64,
}

/// What the client sends to one member alone.
#[derive(Encode, Decode, ZeroizeOnDrop)]
pub struct Entry {
    /// Of `x`: [`Job::input_bytes`] of input, [`Job::output_bytes`] of mask, and 8 of pad.
    pub share: Vec<u8>,
    /// To be kept secret until every member's share has been entered.
    pub piece: Piece,
}

impl Query {
    pub fn usage(&self, kind: Kind) -> Result<Usage> {
        self.job.usage(kind)
    }

    /// Decodes the private part of the member at `position`, from 0, among so many `members`.
    pub fn entry(&self, private: &[u8], position: usize, members: usize) -> Result<Entry> {
        let entry: Entry = decode("the request", private)?;
        if entry.share.len() != shared_bytes(&self.job) || !self.seed.has(members, position, &entry.piece) {
            return Err(Error::invalid("this server's part of the request does not fit the rest"));
        }
        Ok(entry)
    }

    /// Stands in for a private part that does not fit, so that the member keeps in step until all refuse.
    pub fn blank_entry(&self) -> Entry {
        Entry { share: vec![0; shared_bytes(&self.job)], piece: Piece([0; 32]) }
    }

    /// A column for each bit of `x`, from all the members' pieces in order. The XOR of the columns whose
    /// bit is set must be [`Self::check`].
    pub fn columns(&self, pieces: &[Piece]) -> Result<Vec<u64>> {
        let mut rng = self.seed.open(pieces)?;
        let a = (0..8 * (shared_bytes(&self.job) - PAD_BYTES)).map(|_| rng.next_u64());
        Ok(a.chain((0..64).map(|row| 1 << row)).collect())
    }
}

fn shared_bytes(job: &Job) -> usize {
    job.input_bytes() + job.output_bytes() + PAD_BYTES
}

/// The client's side of one request. A retry makes a new one, since the seed is spent.
pub struct Call {
    pub query: Query,
    /// An encoded [`Entry`] for each member, in rising order of server.
    pub entries: Vec<Zeroizing<Vec<u8>>>,
    mask: Zeroizing<Vec<u8>>,
}

impl Call {
    pub fn new(job: Job, input: &[u8], members: usize, rng: &mut Rng) -> Result<Self> {
        if input.len() != job.input_bytes() || members < 2 {
            return Err(Error::invalid("the input does not fit the request, or there are too few members"));
        }
        let mut x = Zeroizing::new(vec![0; shared_bytes(&job)]);
        x[..input.len()].copy_from_slice(input);
        rng.fill_bytes(&mut x[input.len()..]);
        let mask = Zeroizing::new(x[input.len()..][..job.output_bytes()].to_vec());

        let (seed, pieces) = HiddenSeed::draw(members, rng);
        let mut query = Query { job, seed, check: 0 };
        let terms = query.columns(&pieces)?.into_iter().zip(bits(&x));
        query.check = terms.fold(0, |v, (column, bit)| v ^ (column & u64::from(bit).wrapping_neg()));

        let entry = |(position, piece): (usize, Piece)| {
            let mut share = x.to_vec();
            if position + 1 < members {
                rng.fill_bytes(&mut share);
                xor_into(&mut x, &share);
            }
            Zeroizing::new(encode(&Entry { share, piece }))
        };
        Ok(Self { query, entries: pieces.into_iter().enumerate().map(entry).collect(), mask })
    }

    /// The output, if every member has answered alike. Which of them lied cannot be told.
    pub fn finish(self, answers: &[impl AsRef<[u8]>]) -> Result<Zeroizing<Vec<u8>>> {
        let first = answers.first().map_or(&[][..], AsRef::as_ref);
        let agree =
            answers.len() == self.entries.len() && answers.iter().all(|answer| answer.as_ref() == first);
        if agree && first.is_empty() {
            return Err(Error::Aborted(
                "the servers' shares of the input are not those of the client".into(),
            ));
        }
        if !agree || first.len() != self.mask.len() {
            return Err(Error::Aborted("the servers' answers differ, so one of them is false".into()));
        }
        let mut output = self.mask;
        xor_into(&mut output, first);
        Ok(output)
    }
}

fn xor_into(sum: &mut [u8], term: &[u8]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum ^= term);
}
