//! The paper's `DistDec`, for many leaves at once: a whole key for each, and one proof from each server.

use super::super::file::File;
use super::super::header::FileHeader;
use super::super::open::{Keys, Ticket, wanted_by};
use super::super::plan::Cover;
use super::super::query::{Query, Step, Wanted};
use super::super::seal::mask;
use super::super::seed::Seed;
use super::{left, right};
use crate::Result;
use crate::algebra::{G1, Gt};
use crate::codec::encode;
use crate::committee::{Committee, Setting};
use crate::dprf::{Derivation, Seat};
use crate::ftkd::{Pairs, key};
use crate::hash::Hasher;
use crate::keys::KeyShare;
use crate::random::Rng;
use crate::request;
use crate::shamir::ServerId;

/// In place of [`super::super::Open`]: gives a ticket for each cover.
pub fn open_leaves(
    file: File,
    likely: Vec<ServerId>,
    covers: &[Vec<u8>],
) -> Result<Derivation<Gt, G1, Vec<Vec<u8>>>> {
    let (covers, wanted) = wanted_by(covers)?;
    masks(Setting::new(file.key.clone(), likely)?, file.header().clone(), wanted, |masks| {
        let mut masks = masks.into_iter();
        let ticket = |cover: Cover| Ticket {
            keys: Keys::Masks(masks.by_ref().take(cover.nodes.len()).collect()),
            cover,
        };
        covers.into_iter().map(ticket).map(|ticket| encode(&ticket)).collect()
    })
}

/// A request for the masks on the seeds of some leaves.
pub(super) fn masks<T>(
    setting: Setting,
    file: FileHeader,
    wanted: Wanted,
    finalize: impl FnOnce(Vec<Seed>) -> T + 'static,
) -> Result<Derivation<Gt, G1, T>> {
    key::sharing(&setting.key)?;
    let places: Vec<_> = wanted
        .by_batch(&file)
        .flat_map(|(id, leaves)| leaves.iter().map(move |leaf| (id, leaf.position)))
        .collect();
    let to_masks = move |keys: Vec<Gt>| {
        finalize(keys.iter().zip(places).map(|(key, (id, position))| mask(key, id, position)).collect())
    };
    Ok(Derivation {
        sharing: key::sharing,
        holder: None,
        bases: Box::new(bases(&file, &wanted)),
        query: request::Query::Records(Query {
            file,
            step: Step::OpenLeaves(setting.committee.clone(), wanted),
        }),
        setting,
        finalize: Box::new(to_masks),
    })
}

/// The server's side.
pub fn answer(
    file: &FileHeader,
    committee: &Committee,
    wanted: &Wanted,
    share: &KeyShare,
    context: Hasher,
    rng: &mut Rng,
) -> Result<Vec<u8>> {
    let seat = Seat { sharing: key::sharing(&share.key)?, committee, server: share.server, context };
    Ok(encode(&seat.answer(&bases(file, wanted), key::share(share)?, rng)))
}

pub(super) fn bases(file: &FileHeader, wanted: &Wanted) -> Pairs {
    Pairs(
        wanted
            .by_batch(file)
            .map(|(id, leaves)| (left(id), leaves.iter().map(|leaf| right(id, leaf)).collect()))
            .collect(),
    )
}
