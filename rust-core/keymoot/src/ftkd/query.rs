//! What a server does with an `atse` key, apart from files.

use super::{Pairs, Space, key};
use crate::algebra::{G1, G2, Group, Scalar};
use crate::codec::{Decode, Encode, encode};
use crate::committee::{Committee, Setting};
use crate::dprf::{Bases, Derivation, Seat};
use crate::envelope::Labels;
use crate::hash::Hasher;
use crate::holder::HolderKey;
use crate::keys::KeyShare;
use crate::random::Rng;
use crate::request::{self, Inputs, Operation, Usage};
use crate::text::Line;
use crate::{Error, Result};

const MAX_KEYS: usize = 1024;

#[derive(Clone, Encode, Decode)]
pub struct Query {
    committee: Committee,
    step: Step,
}

#[derive(Clone, Encode, Decode)]
pub(super) enum Step {
    Left {
        domain: Line,
        xs: Vec<Line>,
    },
    Right {
        domain: Line,
        ys: Vec<Line>,
    },
    Whole {
        domain: Line,
        pairs: Vec<(Line, Line)>,
    },
    /// Whole keys for messages to `recipient`.
    WriteTo {
        recipient: Line,
        labels: Labels,
    },
    /// The left key of an identity.
    ReadAs(Line),
}

/// The bases of a step, in whichever group its keys lie.
pub(super) enum AnyBases {
    Left(Vec<G2>),
    Right(Vec<G1>),
    Whole(Pairs),
}

impl Step {
    fn usage(&self) -> Usage {
        let derives = |operation, count, domain: &Line, left, right| Usage {
            inputs: Some(Inputs { domain: domain.clone(), left, right }),
            ..Usage::new(operation, count)
        };
        match self {
            Self::Left { domain, xs } => {
                derives(Operation::DeriveLeft, xs.len(), domain, xs.clone(), Vec::new())
            }
            Self::Right { domain, ys } => {
                derives(Operation::DeriveRight, ys.len(), domain, Vec::new(), ys.clone())
            }
            Self::Whole { domain, pairs } => {
                let (left, right) = pairs.iter().cloned().unzip();
                derives(Operation::DeriveWhole, pairs.len(), domain, left, right)
            }
            Self::WriteTo { recipient, labels } => {
                Usage { recipient: Some(recipient.clone()), ..labels.usage(Operation::IdentityWrite) }
            }
            Self::ReadAs(identity) => {
                Usage { caller: Some(identity.clone()), ..Usage::new(Operation::IdentityRead, 1) }
            }
        }
    }

    pub fn bases(&self) -> Result<AnyBases> {
        let count = self.usage().elements as usize;
        Error::check_limit("the number of keys in a request", count, MAX_KEYS)?;
        if count == 0 {
            return Err(Error::invalid("a request must ask for a key"));
        }
        Ok(match self {
            Self::Left { domain, xs } => {
                AnyBases::Left(xs.iter().map(|x| Space::Named(domain).left(x)).collect())
            }
            Self::Right { domain, ys } => {
                AnyBases::Right(ys.iter().map(|y| Space::Named(domain).right(y)).collect())
            }
            Self::Whole { domain, pairs } => {
                let space = Space::Named(domain);
                let run = |run: &[(Line, Line)]| {
                    (space.left(&run[0].0), run.iter().map(|(_, y)| space.right(y)).collect())
                };
                AnyBases::Whole(Pairs(pairs.chunk_by(|a, b| a.0 == b.0).map(run).collect()))
            }
            Self::WriteTo { recipient, labels } => {
                let rights = labels.iter().map(|label| Space::Identity.right(&label)).collect();
                AnyBases::Whole(Pairs(vec![(Space::Identity.left(recipient), rights)]))
            }
            Self::ReadAs(identity) => AnyBases::Left(vec![Space::Identity.left(identity)]),
        })
    }

    /// The client's side of this step. `pick` takes the step's bases out of their group's variant.
    pub fn derivation<G: Group<Scalar = Scalar>, B: Bases<G> + 'static, T>(
        self,
        setting: Setting,
        holder: Option<HolderKey>,
        pick: fn(AnyBases) -> Option<B>,
        finalize: impl FnOnce(Vec<G>) -> T + 'static,
    ) -> Result<Derivation<G, G1, T>> {
        key::sharing(&setting.key)?;
        let bases = Box::new(pick(self.bases()?).expect("the caller knows its step's group"));
        let query = request::Query::Ftkd(Query { committee: setting.committee.clone(), step: self });
        Ok(Derivation { setting, sharing: key::sharing, query, holder, bases, finalize: Box::new(finalize) })
    }
}

impl AnyBases {
    pub fn left(self) -> Option<Vec<G2>> {
        if let Self::Left(bases) = self { Some(bases) } else { None }
    }

    pub fn right(self) -> Option<Vec<G1>> {
        if let Self::Right(bases) = self { Some(bases) } else { None }
    }

    pub fn whole(self) -> Option<Pairs> {
        if let Self::Whole(bases) = self { Some(bases) } else { None }
    }
}

impl Query {
    pub fn usage(&self) -> Usage {
        self.step.usage()
    }

    pub fn evaluate(&self, share: &KeyShare, context: Hasher, rng: &mut Rng) -> Result<Vec<u8>> {
        let (sharing, s) = (key::sharing(&share.key)?, key::share(share)?);
        let seat = Seat { sharing, committee: &self.committee, server: share.server, context };
        Ok(match self.step.bases()? {
            AnyBases::Left(bases) => encode(&seat.answer(&bases, s, rng)),
            AnyBases::Right(bases) => encode(&seat.answer(&bases, s, rng)),
            AnyBases::Whole(bases) => encode(&seat.answer(&bases, s, rng)),
        })
    }
}
