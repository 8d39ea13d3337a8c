//! Bringing in a key that exists already, in one call to each server.
//!
//! The importer runs setup in the clear, and deals Shamir shares `s_i` of the state and a blind `b_i`.
//! It picks weights `w` by a hidden seed, and tells all servers every `R_i = b_i + Σ w_a·s_(i,a)`. They:
//!
//! 1. [`Dealing::accept`] what they got, and compare their [`Dealing::claims`];
//! 2. authenticate their [`Dealing::shares`], the blind too, and so can no longer change them;
//! 3. send each other their pieces of the seed, and get [`Claims::weights`];
//! 4. open each `R_i` with MACs, abort unless it is the one in [`Claims::sums`], and discard the blind.
//!
//! That binds every server to the dealt values, even at `t = n`, where any shares lie on a polynomial.
//! The importer knows the weights, so it proves nothing about the importer: the degree test, with a coin
//! and a blind of the servers' own, must follow.

use keymoot::codec::{Decode, Encode, Versioned};
use keymoot::hash::{Digest, Domain};
use keymoot::order::KeyOrder;
use keymoot::random::{self, Rng};
use keymoot::shamir::ServerId;
use keymoot::{Error, Result};
use rand_core::SeedableRng;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::functions::Function;
use crate::gf128::{self, Gf128};
use crate::seed::{HiddenSeed, Piece};

const POLYNOMIALS: Domain = Domain("circuits/v1/import/polynomials");
const SHARES: Domain = Domain("circuits/v1/import/shares");
const IDENTIFIER: Domain = Domain("circuits/v1/import/identifier");

/// A key, split up for one cluster.
pub struct Import {
    /// For [`KeyOrder::imported`], in hexadecimal. It becomes the key's `public_key`.
    pub identifier: Digest,
    /// An encoded [`Dealing`] for each server.
    pub dealings: Vec<Zeroizing<Vec<u8>>>,
}

/// What one server gets.
#[derive(Encode, Decode, ZeroizeOnDrop)]
pub struct Dealing {
    /// Of the state's elements, and last the blind.
    pub shares: Vec<Gf128>,
    /// Never leaves this server.
    salt: [u8; 32],
    /// To be kept secret until every server's shares have been authenticated.
    pub piece: Piece,
    #[zeroize(skip)]
    pub claims: Claims,
}

impl Versioned for Dealing {
    const NAME: &'static str = "the dealing";
    const VERSION: u16 = 1;
}

/// What all servers get alike. Each list is in rising order of server.
#[derive(Clone, Encode, Decode)]
pub struct Claims {
    /// To each server's shares of the state, under its salt.
    commitments: Vec<Digest>,
    seed: HiddenSeed,
    /// `R_i`.
    pub sums: Vec<Gf128>,
}

impl Import {
    /// `servers` are in rising order. `importer` is a strong secret that the importer keeps, its identity.
    ///
    /// An order waits for signatures, so the importer must be able to deal the very shares that it names
    /// again. They come from a hash of the key and of `importer`. Without that secret, neither the
    /// identifier nor what fewer than `t` servers see can test a guess at a weak key.
    pub fn deal(
        order: &KeyOrder,
        key: &[u8],
        (servers, t): (&[ServerId], usize),
        importer: &[u8],
        rng: &mut Rng,
    ) -> Result<Self> {
        let function = Function::new(order.kind, order.parameters.as_deref())?;
        let state = function.expand(key)?;
        let context = (&order.name, order.version, order.epoch, &function, servers, t as u8);
        let repeatable = &mut Rng::from_seed(POLYNOMIALS.hash(&(context, importer, key)).0);
        let shares = gf128::share(&state, t, servers, repeatable);
        let salts = Zeroizing::new(Vec::from_iter(servers.iter().map(|_| random::bytes(repeatable))));
        let commitments = shares.iter().zip(&*salts).map(|(shares, salt)| commit(salt, shares)).collect();

        // The seed and the blind are spent by an attempt, so they are new each time.
        let (seed, pieces) = HiddenSeed::draw(servers.len(), rng);
        let mut claims = Claims { commitments, seed, sums: Vec::new() };
        let weights = claims.weights(&function, &pieces)?;
        let blinded =
            |shares: &Zeroizing<Vec<_>>| Zeroizing::new([&shares[..], &[Gf128::random(rng)]].concat());
        let shares: Vec<_> = shares.iter().map(blinded).collect();
        claims.sums = shares.iter().map(|shares| Gf128::dot(&weights, shares)).collect();

        let dealing = |(i, piece): (usize, Piece)| {
            let dealing =
                Dealing { shares: shares[i].to_vec(), salt: salts[i], piece, claims: claims.clone() };
            Zeroizing::new(dealing.to_bytes())
        };
        let dealings = pieces.into_iter().enumerate().map(dealing).collect();
        Ok(Self { identifier: claims.identifier(&function), dealings })
    }
}

impl Dealing {
    /// The dealing of the server at `position`, from 0, among so many `servers`, if the order names it.
    pub fn accept(order: &KeyOrder, dealing: &[u8], position: usize, servers: usize) -> Result<Self> {
        let function = Function::new(order.kind, order.parameters.as_deref())?;
        let dealing = Self::from_bytes(dealing)
            .map_err(|_| Error::invalid("this order imports a key, so it needs that key too"))?;
        let Self { shares, salt, piece, claims } = &dealing;
        let is_ordered = order.imported == Some(claims.identifier(&function).to_string())
            && shares.len() == function.elements() + 1
            && (claims.commitments.len(), claims.sums.len()) == (servers, servers)
            && claims.seed.has(servers, position, piece)
            && claims.commitments[position] == commit(salt, &shares[..function.elements()]);
        is_ordered.then_some(dealing).ok_or_else(|| {
            Error::invalid("this is not the key that the administrators ordered to be imported")
        })
    }
}

impl Claims {
    pub fn identifier(&self, function: &Function) -> Digest {
        IDENTIFIER.hash(&(function, &self.commitments))
    }

    /// A weight for each of [`Dealing::shares`], from all the servers' pieces in order. The blind's is 1.
    pub fn weights(&self, function: &Function, pieces: &[Piece]) -> Result<Vec<Gf128>> {
        let mut rng = self.seed.open(pieces)?;
        Ok((0..function.elements()).map(|_| Gf128::random(&mut rng)).chain([Gf128::ONE]).collect())
    }
}

fn commit(salt: &[u8; 32], shares: &[Gf128]) -> Digest {
    SHARES.hash(&(salt, shares))
}
