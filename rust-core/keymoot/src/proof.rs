//! One Chaum-Pedersen proof for every key kind: knowledge of exponents that satisfy a set of
//! equations `image = ∏ base^exponent`, in any groups of the same order.
//!
//! This is the sigma protocol of HiSE, Appendix E, over Feldman commitments. The appendix hashes
//! only the prover's first message, which lets a prover choose its statement afterwards. Here the
//! challenge hashes the context and the whole statement too.

use crate::algebra::{Exponent, Group, Secret};
use crate::codec::{Decode, Encode};
use crate::hash::Hasher;
use crate::random::Rng;

/// `image = ∏ bases[j]^(x_j)`, over the witnesses `x_j` that have a base.
pub struct Equation<G: Group, const N: usize> {
    image: G,
    bases: [Option<G>; N],
    /// How to raise a base: the generator has a table.
    pow: fn(&G, &G::Scalar) -> G,
}

impl<G: Group, const N: usize> Equation<G, N> {
    pub fn new(image: G, bases: [Option<G>; N]) -> Self {
        Self { image, bases, pow: G::pow }
    }

    /// `image = base^(x_witness)`.
    pub fn power(image: G, base: G, witness: usize) -> Self {
        Self::new(image, std::array::from_fn(|j| (j == witness).then_some(base)))
    }

    /// `image = g^(x_witness)`.
    pub fn public_share(image: G, witness: usize) -> Self {
        Self { pow: |_, x| G::generator_pow(x), ..Self::power(image, G::generator(), witness) }
    }

    fn evaluate(&self, exponents: &[Secret<G::Scalar>; N]) -> G {
        G::product(
            self.bases.iter().zip(exponents).filter_map(|(base, x)| Some((self.pow)(base.as_ref()?, x))),
        )
    }
}

/// Equations in the same `N` witnesses.
pub type Statement<'a, S, const N: usize> = &'a [&'a dyn Relation<S, N>];

/// An [`Equation`] with its group hidden, so that one statement can mix groups.
pub trait Relation<S: Exponent, const N: usize> {
    /// Absorbs the equation, and the prover's first message for it.
    fn commit(&self, transcript: &mut Hasher, nonces: &[Secret<S>; N]);
    /// Absorbs the equation, and the only first message that `proof` can answer.
    fn recommit(&self, transcript: &mut Hasher, proof: &Proof<S, N>);
}

impl<G: Group, const N: usize> Relation<G::Scalar, N> for Equation<G, N> {
    fn commit(&self, transcript: &mut Hasher, nonces: &[Secret<G::Scalar>; N]) {
        transcript.absorb(&(self.image, self.bases, self.evaluate(nonces)));
    }

    fn recommit(&self, transcript: &mut Hasher, proof: &Proof<G::Scalar, N>) {
        let first = self.evaluate(&proof.responses) * self.image.pow(&proof.challenge).invert();
        transcript.absorb(&(self.image, self.bases, first));
    }
}

#[derive(Encode, Decode)]
pub struct Proof<S: Exponent, const N: usize> {
    #[borsh(bound(serialize = "", deserialize = ""))]
    challenge: Secret<S>,
    #[borsh(bound(serialize = "", deserialize = ""))]
    responses: [Secret<S>; N],
}

impl<S: Exponent, const N: usize> Proof<S, N> {
    pub fn prove(mut context: Hasher, statement: Statement<S, N>, x: [&S; N], rng: &mut Rng) -> Self {
        let nonces = std::array::from_fn(|_| Secret::random(rng));
        statement.iter().for_each(|equation| equation.commit(&mut context, &nonces));
        let c = S::short(context);
        Self {
            challenge: Secret::new(c),
            responses: std::array::from_fn(|j| Secret::new(*nonces[j] + c * x[j])),
        }
    }

    #[must_use]
    pub fn verifies(&self, mut context: Hasher, statement: Statement<S, N>) -> bool {
        statement.iter().for_each(|equation| equation.recommit(&mut context, self));
        S::short(context) == *self.challenge
    }
}

#[cfg(test)]
mod tests {
    use ff::Field;

    use super::*;
    use crate::algebra::{G1, G2, Scalar};
    use crate::hash::Domain;
    use crate::testing::rng;

    const TEST: Domain = Domain("test/proof");

    #[test]
    fn a_proof_holds_for_its_statement_and_context_only() {
        let rng = &mut rng();
        let (x, h) = (Scalar::random(&mut *rng), G1::hash(TEST, &0u8));
        let key = Equation::power(G2::generator_pow(&x), G2::generator(), 0);
        let (right, wrong) = (Equation::power(h.pow(&x), h, 0), Equation::power(h, h, 0));

        let proof = Proof::prove(TEST.hasher(), &[&key, &right], [&x], rng);
        assert!(proof.verifies(TEST.hasher(), &[&key, &right]));
        assert!(!proof.verifies(TEST.hasher().and("elsewhere"), &[&key, &right]));
        assert!(
            !Proof::prove(TEST.hasher(), &[&key, &wrong], [&x], rng).verifies(TEST.hasher(), &[&key, &wrong])
        );
    }

    /// Departure 3. With a challenge that leaves out the share, a server commits to unrelated
    /// nonces, learns the challenge, and solves for a false share that passes.
    #[test]
    fn a_server_cannot_choose_its_share_after_the_challenge() {
        let rng = &mut rng();
        let [x, u, v] = std::array::from_fn(|_| Scalar::random(&mut *rng));
        let (g, h) = (G1::generator(), G1::hash(TEST, &0u8));
        let key = Equation::power(g.pow(&x), g, 0);

        // Whatever the challenge hashes, the attacker has to fix it before it has a share.
        let mut transcript = TEST.hasher();
        key.commit(&mut transcript, &[Secret::new(u)]);
        Equation::power(h.pow(&x), h, 0).commit(&mut transcript, &[Secret::new(v)]);
        let c = Scalar::short(transcript);
        let s = u + c * x;
        let forged = h.pow(&((s - v) * Field::invert(&c).unwrap()));

        // The verifier recovers the very first message that was hashed: the appendix would accept.
        assert_ne!(forged, h.pow(&x));
        assert_eq!(h.pow(&s) * forged.pow(&c).invert(), h.pow(&v));
        let proof = Proof { challenge: Secret::new(c), responses: [Secret::new(s)] };
        assert!(!proof.verifies(TEST.hasher(), &[&key, &Equation::power(forged, h, 0)]));
    }
}
