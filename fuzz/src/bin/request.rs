//! A client's request, as a server decodes it, describes it to the policy and answers it.
#![no_main]

use keymoot::Result;
use keymoot::codec::Versioned;
use keymoot::request::Request;
use keymoot::testing::rng;
use keymoot_fuzz::exchanges::{SESSION, Sample, samples};
use keymoot_fuzz::{Target, fuzz, tagged, untag};

struct Server(Vec<Sample>);

impl Target for Server {
    fn new() -> Self {
        Self(samples())
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(self.0.iter().map(|sample| sample.request.clone()))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, bytes) = untag(input, self.0.len())?;
        let Sample { key, voucher, .. } = &self.0[which];
        let request = Request::receive(bytes, SESSION, voucher)?;
        assert_eq!(request.to_bytes(), bytes, "a request has two encodings");
        let access = request.access();
        request.evaluate(&key.shares[0], &mut rng())?;
        assert_eq!(access.kind, key.shares[0].key().info().kind, "a key answers for another kind");
        assert!(access.refusal.is_none());
        Ok(())
    }
}

fuzz!(Server);
