//! Record encryption: write a stream once, and read any range of it with one request.
//!
//! This is the strong variant of HiSE (§7 and Appendix D.1 of the paper) with `G1` and `G2`
//! swapped, so that the many points of a batch lie in the small group. `docs/security.md` lists
//! each departure from the paper, and `docs/formats.md` gives the bytes.
//!
//! To write, [`Batcher`] cuts records into batches, a [`Draft`] of each is sealed by the servers,
//! and [`SignManifest`] ends the file. To read, [`File::locate`] finds the batches that a
//! [`Selection`] touches, [`File::plan`] covers it with tree nodes, [`Open`] fetches their keys,
//! and [`File::decrypt`] checks and decrypts. The [`atse`] scheme shares all of that but the two requests.

pub mod atse;
mod batch;
mod batcher;
mod decrypt;
mod draft;
mod file;
mod header;
pub(crate) mod key;
mod leaf;
mod manifest;
mod open;
mod plan;
mod query;
mod receipt;
mod salvage;
mod seal;
mod seed;
mod span;
mod tree;
mod unsealed;

pub use batcher::{Batcher, FileOptions, MAX_RECORD_LEN, ReadyBatch};
pub use draft::Draft;
pub use file::{File, Head, head_len, tail_len};
pub use header::{FileHeader, Scheme};
pub use leaf::Records;
pub use manifest::{FileInfo, Location, MAX_BATCHES, SignManifest};
pub use open::Open;
pub use plan::{Plan, Selection};
pub(crate) use query::Query;
pub(crate) use receipt::ReceiptKey;
pub use salvage::{BATCH_START_LEN, Remains, Salvaged, find_batch};
pub use span::{Grain, Span};
pub use unsealed::SealedBatch;

#[cfg(test)]
mod tests;
