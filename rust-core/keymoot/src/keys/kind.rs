//! The kinds of key. A new protocol adds its variants here and in [`crate::request`].
//!
//! The order of the variants is part of the stored formats.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::{Host, Rounds};
use crate::codec::{Decode, Encode, encode};
use crate::random::Rng;
use crate::{Result, records};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Records,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Records => "records",
        }
    }

    pub(super) async fn generate(
        self,
        rounds: &mut Rounds<'_, impl Host>,
        rng: &mut Rng,
    ) -> Result<(PublicPart, SecretPart)> {
        Ok(match self {
            Self::Records => {
                let (public, secret) = records::key::generate(rounds, rng).await?;
                (PublicPart::Records(public), SecretPart::Records(secret))
            }
        })
    }
}

/// What everyone may know of a key in one epoch.
#[derive(Encode, Decode)]
pub(crate) enum PublicPart {
    Records(records::key::PublicKey),
}

/// What one server knows of a key in one epoch.
#[derive(Encode, Decode)]
pub(crate) enum SecretPart {
    Records(records::key::SecretShare),
}

impl PublicPart {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Records(_) => Kind::Records,
        }
    }

    pub(crate) fn threshold(&self) -> usize {
        match self {
            Self::Records(key) => key.threshold(),
        }
    }

    /// The part that stays the same from one epoch to the next.
    pub(crate) fn public_key(&self) -> Vec<u8> {
        match self {
            Self::Records(key) => encode(&key.constant_terms()),
        }
    }
}
