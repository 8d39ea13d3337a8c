//! Sparing a client the interpolation of many elements.

use std::rc::Rc;

use ff::Field;

use crate::algebra::{Exponent, Group, Secret};
use crate::codec::{Encode, decode_via};
use crate::exchange::Answers;
use crate::keys::Key;
use crate::shamir::{Lagrange, ServerId, Sharing};
use crate::sort::sorted_by_key;
use crate::{Error, Result};

/// The servers that a client expects to hear from, in rising order.
///
/// They fold their Lagrange coefficients into their shares, which leaves the client only products.
/// Any other server can still stand in, at the price of real interpolation.
#[derive(Clone, Default, Encode)]
pub struct Committee(Vec<ServerId>);

impl TryFrom<Vec<ServerId>> for Committee {
    type Error = Error;

    fn try_from(servers: Vec<ServerId>) -> Result<Self> {
        let distinct = servers.is_sorted_by(|a, b| a < b);
        distinct
            .then_some(Self(servers))
            .ok_or_else(|| Error::invalid("a committee's servers must be in rising order"))
    }
}
decode_via!(Committee, Vec<ServerId>);

impl Committee {
    /// The exponent that `server` uses in place of its share.
    pub(crate) fn weigh<S: Exponent>(&self, server: ServerId, share: &S) -> Secret<S> {
        Secret::new(*share * self.weight::<S>(server))
    }

    /// `g` to that exponent.
    pub(crate) fn public_share<G: Group>(&self, server: ServerId, sharing: &Sharing<G>) -> G {
        sharing.public_share(server).pow(&self.weight(server))
    }

    /// `X_j^K` for each `j`, from answers that each hold as many powers.
    pub(crate) fn combine<A, G: Group>(&self, answers: &Answers<A>, powers: impl Fn(&A) -> &[G]) -> Vec<G> {
        let left_to_do = |((server, _), lambda): ((ServerId, _), &G::Scalar)| {
            *lambda * Field::invert(&self.weight::<G::Scalar>(server)).expect("a weight is never zero")
        };
        let exponents: Vec<G::Scalar> =
            answers.iter().zip(answers.lagrange().coefficients()).map(left_to_do).collect();
        let as_expected = exponents.iter().all(|exponent| *exponent == G::Scalar::ONE);
        let combine = |j: usize| {
            let shares = answers.values().map(|answer| powers(answer)[j]);
            if as_expected {
                G::product(shares)
            } else {
                G::vartime_product(&Vec::from_iter(shares), &exponents)
            }
        };
        (0..answers.values().next().map_or(0, |answer| powers(answer).len())).map(combine).collect()
    }

    fn weight<S: Exponent>(&self, server: ServerId) -> S {
        let place = self.0.iter().position(|&member| member == server);
        place.map_or(S::ONE, |place| Lagrange::at_zero(self.0.iter().copied()).coefficients()[place])
    }
}

/// What a request for many powers starts from.
pub struct Setting {
    pub(crate) key: Rc<Key>,
    pub(crate) committee: Committee,
}

impl Setting {
    /// `likely` are the `t` servers that will be asked first. Any `t` will do in the end.
    pub fn new(key: Rc<Key>, likely: Vec<ServerId>) -> Result<Self> {
        let likely = sorted_by_key(likely, |&server| server);
        Ok(Self { key, committee: likely.try_into()? })
    }
}
