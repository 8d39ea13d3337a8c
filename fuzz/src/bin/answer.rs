//! A server's answer, as a client decodes, checks and combines it.
#![no_main]

use keymoot::Result;
use keymoot_fuzz::exchanges::{Sample, samples};
use keymoot_fuzz::{Target, fuzz, tagged, untag};

struct Client(Vec<Sample>);

impl Target for Client {
    fn new() -> Self {
        Self(samples())
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(self.0.iter().map(|sample| sample.answer.clone()))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, bytes) = untag(input, self.0.len())?;
        (self.0[which].replay)(bytes)?;
        assert_eq!(bytes, self.0[which].answer, "a changed answer is accepted");
        Ok(())
    }
}

fuzz!(Client);
