//! The check of all logged products, with traffic that is logarithmic in their number
//! (Boneh, Boyle, Corrigan-Gibbs, Gilboa and Ishai, 2019; Goyal and Song, 2020).
//!
//! Each level cuts its two vectors into pieces, and reads them as the values at `0..PIECES` of polynomials
//! `F` and `G`. The members compute shares of `h = ⟨F, G⟩` at enough further points to fix it, and only then
//! toss a point `r`. If anything was wrong, so is `⟨F(r), G(r)⟩ = h(r)`, but for a chance of `14 / q^4`.

use std::array::from_fn;
use std::iter::zip;

use keymoot::Result;

use super::extension::{Element, Extension};
use super::{Engine, Prf, cheated};
use crate::field::Field;
use crate::shamir::Interpolation;
use crate::vector::Vector;

const PIECES: usize = 8;
/// How many values fix `h`.
const POINTS: usize = 2 * PIECES - 1;

/// That `⟨x, y⟩ = z` in `E`. A vector is held coordinate by coordinate.
struct Claim {
    x: [Vector; 4],
    y: [Vector; 4],
    z: Element,
}

impl Engine<'_, '_> {
    /// Aborts unless every product since the last call is right. Two rounds for each factor of eight.
    pub async fn verify(&mut self) -> Result<()> {
        let mut claim = self.weigh_the_log().await?;
        while claim.x[0].len() >= PIECES {
            claim = self.shrink(claim, PIECES).await?;
        }
        // A last piece that is random, and no part of the claim, hides what is about to be opened.
        for coordinate in claim.x.iter_mut().chain(&mut claim.y) {
            coordinate.append(&Vector::zeros(PIECES - 1 - coordinate.len()));
            coordinate.append(&self.random(1));
        }
        let Claim { x, y, z } = self.shrink(claim, PIECES - 1).await?;
        let opened = self.open(&Vector::concat(&[&Vector::concat(&x)[..], &Vector::concat(&y), &z])).await?;
        match opened.as_chunks().0 {
            &[x, y, z] if self.extension().mul(x, y) == z => Ok(()),
            _ => Err(cheated("a product is wrong")),
        }
    }

    /// The first level, which is the largest, and stays in `F_q` for as long as it can. With random weights
    /// `β` it takes `h = Σ β_i F_i G_i`, whose value at each piece the logged `z` already claim.
    async fn weigh_the_log(&mut self) -> Result<Claim> {
        let (field, extension) = (self.field, self.extension());
        let [x, y, z] = std::mem::take(&mut self.log).map(|values| Pieces::cut(field, [values]));
        let mut coin = Prf::new(self.committee.coins.toss(self.peers).await?.0);
        let beta: [_; 4] = from_fn(|_| coin.elements(field, x.len));
        let weigh = |values: &[u32]| beta.each_ref().map(|beta| field.dot(beta, values));

        let mut h = Vec::from_iter((0..PIECES).map(|point| weigh(z.piece(point)[0])));
        let further = (PIECES..POINTS).map(|point| weigh(&field.products(&x.at(point)[0], &y.at(point)[0])));
        h.extend(self.reduce_degree(further.collect()).await?);

        let mut claim = self.at_a_random_point(&x, &y, &h).await?;
        for i in 0..x.len {
            let weighed = extension.mul(from_fn(|c| beta[c][i]), from_fn(|c| claim.x[c][i]));
            zip(&mut claim.x, weighed).for_each(|(coordinate, value)| coordinate[i] = value);
        }
        Ok(claim)
    }

    /// A claim about vectors an eighth as long. Only the first `claimed` pieces count towards `z`.
    async fn shrink(&mut self, Claim { x, y, z }: Claim, claimed: usize) -> Result<Claim> {
        let (field, extension) = (self.field, self.extension());
        let (x, y) = (Pieces::cut(field, x), Pieces::cut(field, y));
        let inner_product = |point| {
            let (f, g) = (x.at(point), y.at(point));
            extension.bilinear(|i, j| field.dot(&f[i], &g[j]).into())
        };
        let mut h = self.reduce_degree((1..POINTS).map(inner_product).collect()).await?;
        h.insert(0, h[..claimed - 1].iter().fold(z, |rest, &part| extension.sub(rest, part)));
        self.at_a_random_point(&x, &y, &h).await
    }

    async fn at_a_random_point<const C: usize>(
        &mut self,
        f: &Pieces<C>,
        g: &Pieces<C>,
        h: &[Element],
    ) -> Result<Claim> {
        let (extension, coin) = (self.extension(), self.committee.coins.toss(self.peers).await?);
        let r = Prf::new(coin.0).elements(self.field, 4).as_chunks().0[0];
        let weights = extension.weights(PIECES, r);
        let at_r = |pieces: &Pieces<C>| {
            extension
                .combine(&weights, &Vec::from_iter((0..PIECES).map(|point| pieces.piece(point).to_vec())))
        };
        Ok(Claim { x: at_r(f), y: at_r(g), z: extension.dot(&extension.weights(POINTS, r), h) })
    }

    async fn reduce_degree(&mut self, products: Vec<Element>) -> Result<Vec<Element>> {
        let reduced = self.committee.reduce_degree(self.peers, Vector::concat(&products)).await?;
        Ok(reduced.as_chunks().0.to_vec())
    }

    fn extension(&self) -> Extension {
        Extension { field: self.field, e: self.committee.set.e }
    }
}

/// A vector with `C` coordinates, as a polynomial whose values are its pieces.
struct Pieces<const C: usize> {
    coordinates: [Vector; C],
    len: usize,
    polynomial: Interpolation,
}

impl<const C: usize> Pieces<C> {
    fn cut(field: Field, mut coordinates: [Vector; C]) -> Self {
        let len = coordinates[0].len().div_ceil(PIECES);
        coordinates.iter_mut().for_each(|values| values.append(&Vector::zeros(PIECES * len - values.len())));
        Self { coordinates, len, polynomial: Interpolation::through(field, 0..PIECES as u32) }
    }

    fn piece(&self, point: usize) -> [&[u32]; C] {
        self.coordinates.each_ref().map(|values| &values[point * self.len..][..self.len])
    }

    fn at(&self, point: usize) -> [Vector; C] {
        if point < PIECES {
            return self.piece(point).map(Vector::from);
        }
        from_fn(|c| {
            self.polynomial.evaluate(&from_fn::<_, PIECES, _>(|piece| self.piece(piece)[c]), point as u32)
        })
    }
}
