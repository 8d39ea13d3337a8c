//! What a key is for. Setup does the work that depends on the key alone, once, and the servers store
//! shares of its result, the *state* (the paper's section 5).

pub(crate) mod aes;
pub(crate) mod hmac;
pub(crate) mod kmac;
mod sbox;

use keymoot::codec::{Decode, Encode};
use keymoot::keys::Kind;
use keymoot::text::Line;
use keymoot::{Error, Result};
use zeroize::Zeroizing;

use crate::gf128::Gf128;
use crate::program::Program;
use crate::wire::Wire;

/// The longest HMAC or KMAC key that can be imported, in bytes.
const MAX_KEY: usize = 1 << 16;

#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub enum Function {
    Aes(AesSize, AesMode),
    HmacSha256,
    /// With its customization string, if it has one.
    Kmac128(Option<Line>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub enum AesSize {
    Aes128,
    Aes192,
    Aes256,
}

/// An AES key has one mode for life. Under one key, the right to encrypt blocks or to use CTR would be
/// enough to compute any CMAC tag, and the right to decrypt blocks enough to check one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub enum AesMode {
    Cmac,
    Ctr,
    Blocks,
}

impl Function {
    /// From a key's kind, and the `parameters` of its order or certificate. None means the default.
    pub fn new(kind: Kind, parameters: Option<&str>) -> Result<Self> {
        match (kind, parameters) {
            (Kind::Aes, None) => Ok(Self::Aes(AesSize::Aes256, AesMode::Cmac)),
            (Kind::Aes, Some(name)) => [AesSize::Aes128, AesSize::Aes192, AesSize::Aes256]
                .into_iter()
                .flat_map(|size| {
                    [AesMode::Cmac, AesMode::Ctr, AesMode::Blocks].map(|mode| Self::Aes(size, mode))
                })
                .find(|function| function.parameters() == name)
                .ok_or_else(|| {
                    Error::invalid("an AES key has 128, 192 or 256 bits, and the mode cmac, ctr or blocks")
                }),
            (Kind::Hmac, None | Some("sha256")) => Ok(Self::HmacSha256),
            (Kind::Kmac, None | Some("128")) => Ok(Self::Kmac128(None)),
            (Kind::Kmac, Some(name)) if name.starts_with("128:") => {
                let customization = name["128:".len()..].to_owned().try_into().map_err(|_| {
                    Error::invalid("a customization string has 1 to 256 bytes and no control characters")
                })?;
                Ok(Self::Kmac128(Some(customization)))
            }
            _ => Err(Error::invalid(format!("no circuit has these parameters for kind {}", kind.name()))),
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Aes(..) => Kind::Aes,
            Self::HmacSha256 => Kind::Hmac,
            Self::Kmac128(_) => Kind::Kmac,
        }
    }

    /// For the certificate: `256-cmac`, `sha256`, `128` or `128:CUSTOMIZATION`.
    pub fn parameters(&self) -> String {
        match self {
            Self::Aes(size, mode) => format!("{}-{}", 8 * size.key_bytes(), mode.name()),
            Self::HmacSha256 => "sha256".into(),
            Self::Kmac128(None) => "128".into(),
            Self::Kmac128(Some(customization)) => format!("128:{customization}"),
        }
    }

    /// How many elements of 128 bits the state has.
    pub fn elements(&self) -> usize {
        match self {
            Self::Aes(size, AesMode::Cmac) => size.round_keys() + 2,
            Self::Aes(size, _) => size.round_keys(),
            Self::HmacSha256 => 4,
            Self::Kmac128(_) => kmac::WIDTH.div_ceil(128),
        }
    }

    /// Takes a random key of [`Program::key_bits`], and no input, to the state: `128 * elements()` bits.
    pub fn setup(&self) -> Program {
        self.setup_from(if let Self::Aes(size, _) = self { size.key_bytes() } else { 32 })
    }

    /// The state of a key that is known: setup, in the clear.
    pub fn expand(&self, key: &[u8]) -> Result<Zeroizing<Vec<Gf128>>> {
        match self {
            Self::Aes(size, _) if key.len() != size.key_bytes() => {
                let (expected, found) = (size.key_bytes(), key.len());
                let bits = 8 * expected;
                return Err(Error::invalid(format!(
                    "an AES-{bits} key has {expected} bytes, and this has {found}"
                )));
            }
            _ if key.is_empty() => return Err(Error::invalid("the key is empty")),
            _ => Error::check_limit("the key's length in bytes", key.len(), MAX_KEY)?,
        }
        let state = self.setup_from(key.len()).evaluate(key, &[]);
        Ok(Zeroizing::new(
            state.as_chunks().0.iter().map(|bytes| Gf128(u128::from_le_bytes(*bytes))).collect(),
        ))
    }

    fn setup_from(&self, key_bytes: usize) -> Program {
        Program::new(key_bytes, 0, |p, key, _| {
            let mut state = match self {
                Self::Aes(size, mode) => aes::setup(p, *size, *mode, key),
                Self::HmacSha256 => hmac::setup(p, key),
                Self::Kmac128(customization) => kmac::setup(
                    p,
                    customization.as_ref().map(Line::to_string).unwrap_or_default().as_bytes(),
                    key,
                ),
            };
            state.resize(128 * self.elements(), Wire::ZERO);
            state
        })
    }
}

impl AesSize {
    pub fn key_bytes(self) -> usize {
        16 + 8 * self as usize
    }
}

impl AesMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cmac => "cmac",
            Self::Ctr => "ctr",
            Self::Blocks => "blocks",
        }
    }
}

/// Between big-endian bytes and a number with its least significant bit first.
fn reverse_bytes(bits: &[Wire]) -> Vec<Wire> {
    bits.rchunks(8).flatten().copied().collect()
}
