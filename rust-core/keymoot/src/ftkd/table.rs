//! Tables (§2.4): a cell's key is the whole key of its row and column, so a left key opens one row
//! and a right key one column. Whoever can open a cell can also rewrite it.

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit};
use zeroize::Zeroizing;

use crate::codec::{Decode, Encode, Versioned};
use crate::hash::Domain;
use crate::random::{self, Rng};
use crate::{Error, Result};

const CELL_KEY: Domain = Domain("ftkd/v1/cell-key");

/// A cell keeps its key when it is rewritten, so the nonce is random.
#[derive(Encode, Decode)]
struct Cell {
    nonce: [u8; 24],
    sealed: Vec<u8>,
}

impl Versioned for Cell {
    const NAME: &'static str = "the cell";
    const VERSION: u16 = 1;
}

pub fn seal_cell(whole_key: &[u8], value: &[u8], rng: &mut Rng) -> Vec<u8> {
    let nonce: [u8; 24] = random::bytes(rng);
    Cell { nonce, sealed: cipher(whole_key).encrypt(&nonce.into(), value).expect("a cell fits in memory") }
        .to_bytes()
}

pub fn open_cell(whole_key: &[u8], cell: &[u8]) -> Result<Vec<u8>> {
    let Cell { nonce, sealed } = Cell::from_bytes(cell)?;
    let value = cipher(whole_key).decrypt(&nonce.into(), sealed.as_slice());
    value.map_err(|_| Error::damaged("the cell is damaged, or belongs to another row, column or table"))
}

fn cipher(whole_key: &[u8]) -> XChaCha20Poly1305 {
    XChaCha20Poly1305::new((&*Zeroizing::new(CELL_KEY.hash(whole_key).0)).into())
}
