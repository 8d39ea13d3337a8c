//! The client's side, Fig. 7, steps 6 to 9, for any group and either check.

use super::key::Pinned;
use super::query::{Elements, Query};
use crate::Result;
use crate::algebra::Tabulate;
use crate::committee::Setting;
use crate::exchange::{Answers, Protocol};
use crate::hash::Hasher;
use crate::keys::Key;
use crate::request::{self, Request};
use crate::shamir::ServerId;

/// A way to blind `X_1 ..= X_m`, together with the check that is sound for it. The two cannot be
/// had apart: MSEP's check on UMSEP's blinding could be fooled every time.
pub(super) trait Blinding<G: Tabulate> {
    /// If `y` is `L_0 ..= L_m` to the power `E`, where `g_e` is `g^E`, gives what [`Self::unblind`] needs.
    fn check(&self, y: Vec<G>, g_e: G) -> Option<Vec<G>>;

    /// `X_j^K` for each `j`.
    fn unblind(&self, checked: Vec<G>, key: &Pinned<G>) -> Vec<G>;
}

/// One request for `X_j^K`, whose result is turned into a `T`.
pub struct Evaluation<G: Tabulate, T> {
    pub(super) setting: Setting,
    pub(super) pinned: fn(&Key) -> Result<&Pinned<G>>,
    pub(super) blinding: Box<dyn Blinding<G>>,
    pub(super) elements: Elements,
    pub(super) finalize: Box<dyn FnOnce(Vec<G>) -> T>,
}

impl<G: Tabulate, T> Evaluation<G, T> {
    fn query(&self) -> Query {
        Query { committee: self.setting.committee.clone(), elements: self.elements.clone() }
    }

    fn key(&self) -> &Pinned<G> {
        (self.pinned)(&self.setting.key).expect("blinding has used this key")
    }
}

impl<G: Tabulate, T> Protocol for Evaluation<G, T> {
    type Answer = Vec<G>;
    type Combined = Vec<G>;
    type Output = T;

    fn request(&self) -> Request {
        Request::new(&self.setting.key, request::Query::Oblivious(self.query()))
    }

    /// An answer has no proof. Its elements are checked together with the others'.
    fn check(&self, _: ServerId, answer: &Vec<G>, _: Hasher) -> bool {
        answer.len() == self.elements.len()
    }

    fn combine(&self, answers: &Answers<Vec<G>>) -> Result<Vec<G>, Vec<ServerId>> {
        let (sharing, committee) = (&self.key().sharing, &self.setting.committee);
        // Step 8, optimistically: check the combination. Step 9, if that fails: check each server.
        self.blinding.check(committee.combine(answers, |answer| answer), sharing.public_key()).ok_or_else(
            || {
                let cheated = |&(server, answer): &(ServerId, &Vec<G>)| {
                    self.blinding.check(answer.clone(), committee.public_share(server, sharing)).is_none()
                };
                answers.iter().filter(cheated).map(|(server, _)| server).collect()
            },
        )
    }

    fn finish(self, checked: Vec<G>) -> Result<T> {
        let powers = self.blinding.unblind(checked, self.key());
        Ok((self.finalize)(powers))
    }
}
