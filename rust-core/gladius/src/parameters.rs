//! The parameter sets.

use std::ops::Deref;
use std::str::FromStr;
use std::sync::OnceLock;

use keymoot::codec::{Decode, Encode};
use keymoot::{Error, Result};

use crate::field::Field;
use crate::rescue::Rescue;

/// Each is named for its variant and its `N`. Their order is part of the stored formats.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Encode, Decode)]
pub enum ParameterSet {
    #[default]
    Pompeii1024,
    Pompeii2304,
    Fulham1024,
    Fulham2304,
    Hispaniensis1024,
    Hispaniensis2048,
    /// Far too small to be secure. It lets a fuzzer take every step of the servers' protocols quickly.
    #[cfg(feature = "toy")]
    Toy32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hybrid {
    /// Figure 4.
    One,
    /// Figure 5, which has a proof in the quantum random oracle model.
    Two,
}

pub struct Parameters {
    pub name: &'static str,
    pub hybrid: Hybrid,
    /// Matrices are `rank` by `rank`, over polynomials of `degree` coefficients.
    pub rank: usize,
    pub degree: usize,
    pub field: Field,
    /// `p = 2^pi`.
    pub pi: u32,
    /// Rescue's exponent: the least from 3 up that is coprime to `q - 1`.
    pub alpha: u32,
    /// The least primitive root of `q`.
    pub generator: u32,
    /// `X^4 - X - e` is irreducible.
    pub e: u32,
    /// The size of Rescue's capacity, and of `c_3`.
    capacity_bits: usize,
}

/// Table 1, second row.
const HISPANIENSIS_1024: Parameters = Parameters {
    name: "hispaniensis-1024",
    hybrid: Hybrid::One,
    rank: 1024,
    degree: 1,
    field: Field::new((1 << 21) - 9),
    pi: 9,
    alpha: 3,
    generator: 5,
    e: 3,
    capacity_bits: 256,
};

/// Table 1, fourth row.
const HISPANIENSIS_2048: Parameters = Parameters {
    name: "hispaniensis-2048",
    hybrid: Hybrid::One,
    rank: 2048,
    degree: 1,
    field: Field::new((1 << 23) - 15),
    pi: 10,
    alpha: 3,
    generator: 3,
    e: 1,
    capacity_bits: 256,
};

// The module sets are from the paper's full version, at second hand: see docs/gladius.md.

const POMPEII_1024: Parameters = Parameters {
    name: "pompeii-1024",
    hybrid: Hybrid::One,
    rank: 4,
    degree: 256,
    field: Field::new(4_188_161),
    pi: 10,
    alpha: 3,
    generator: 3,
    e: 3,
    capacity_bits: 256,
};

const POMPEII_2304: Parameters = Parameters {
    name: "pompeii-2304",
    hybrid: Hybrid::One,
    rank: 9,
    degree: 256,
    field: Field::new(33_550_849),
    pi: 11,
    alpha: 5,
    generator: 13,
    e: 5,
    capacity_bits: 256,
};

impl ParameterSet {
    pub const ALL: &[Self] = &[
        Self::Pompeii1024,
        Self::Pompeii2304,
        Self::Fulham1024,
        Self::Fulham2304,
        Self::Hispaniensis1024,
        Self::Hispaniensis2048,
        #[cfg(feature = "toy")]
        Self::Toy32,
    ];

    pub(crate) fn rescue(self) -> &'static Rescue {
        static MADE: [OnceLock<Rescue>; ParameterSet::ALL.len()] = [const { OnceLock::new() }; _];
        MADE[self as usize].get_or_init(|| Rescue::new(&self, self.rate()))
    }
}

impl Deref for ParameterSet {
    type Target = Parameters;

    fn deref(&self) -> &Parameters {
        match self {
            Self::Pompeii1024 => &POMPEII_1024,
            Self::Pompeii2304 => &POMPEII_2304,
            Self::Fulham1024 => &Parameters { name: "fulham-1024", hybrid: Hybrid::Two, ..POMPEII_1024 },
            Self::Fulham2304 => &Parameters { name: "fulham-2304", hybrid: Hybrid::Two, ..POMPEII_2304 },
            Self::Hispaniensis1024 => &HISPANIENSIS_1024,
            Self::Hispaniensis2048 => &HISPANIENSIS_2048,
            #[cfg(feature = "toy")]
            Self::Toy32 => {
                &Parameters { name: "toy-32", rank: 2, degree: 16, capacity_bits: 42, ..POMPEII_1024 }
            }
        }
    }
}

impl FromStr for ParameterSet {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|set| set.name == name).ok_or_else(|| {
            let names = Vec::from_iter(Self::ALL.iter().map(|set| set.name)).join(", ");
            Error::invalid(format!("the parameters of a gladius key are one of {names}"))
        })
    }
}

impl Parameters {
    /// `N`: the length of `k`, of `u_1` and of `u_2`.
    pub fn dimension(&self) -> usize {
        self.rank * self.degree
    }

    /// How many coefficients a matrix has.
    pub fn matrix_len(&self) -> usize {
        self.rank * self.dimension()
    }

    /// `ℓ`, which is about `q / 4` in every set.
    pub fn ell(&self) -> u32 {
        1 << (self.field.bits - 2)
    }

    /// `μ = 2^nu`, the nearest integer to `pℓ / q`.
    pub fn nu(&self) -> u32 {
        self.pi - 2
    }

    /// How many bits always fit in a field element.
    pub fn cell_bits(&self) -> u32 {
        self.field.bits - 1
    }

    /// Rescue's rate: wide enough to take all of `k` in one permutation, where the paper needs four.
    pub fn rate(&self) -> usize {
        self.dimension().div_ceil(self.cell_bits() as usize)
    }

    /// Rescue's capacity, and the length of `c_3`.
    pub fn capacity(&self) -> usize {
        self.capacity_bits.div_ceil(self.cell_bits() as usize)
    }

    /// How many field elements `c_3` and `c_4` have together.
    pub fn tags_len(&self) -> usize {
        self.capacity() + if self.hybrid == Hybrid::Two { self.rate() } else { 0 }
    }
}
