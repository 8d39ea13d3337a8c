//! Decryption by one party that holds `R_1`, as Figures 4 to 6 have it, to compare the servers' with.

use super::*;
use crate::hybrid;
use crate::vector::unpack;

/// The representative in `(-modulus/2, modulus/2]`.
fn centred(x: i64, modulus: i64) -> i64 {
    modulus / 2 - (modulus / 2 - x).rem_euclid(modulus)
}

impl WholeKey {
    pub fn decrypt(&self, ciphertext: &[u8]) -> Option<Vec<u8>> {
        let (key, survey) = (self.public.certified, survey(ciphertext).ok()?);
        let (set, n) = (key.set, key.set.dimension());
        let (q, p, mu) = (i64::from(set.field.q), 1 << set.pi, 1 << set.nu());
        let u = unpack(&survey.capsule.u, set.pi, 2 * n);
        let u_1 = Vector::from_iter(u[..n].iter().map(|&c| centred(c.into(), p).rem_euclid(q) as u32));
        let bit = |(&u_2, &product): (&u32, &u32)| {
            let e = centred(centred(centred(u_2.into(), p) - i64::from(product), q), p);
            ((e - centred(e, mu)) / mu).rem_euclid(2) as u32
        };
        let k = Vector::from_iter(zip(&u[n..], &*Matrix::new(set, self.r_1.clone()).multiply(&u_1)).map(bit));

        let cells = hybrid::cells(&set, &k);
        let subject = hybrid::subject(&key, &survey.address, &survey.capsule.u, survey.capsule.c_2);
        let is_valid = self.public.encapsulate(&k) == u
            && hybrid::tags_in_the_clear(&key, subject, &cells) == survey.capsule.tags;
        is_valid.then(|| opened(Decryptor::new(&key, &cells), ciphertext).unwrap())
    }
}
