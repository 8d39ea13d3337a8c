//! A batch that a dishonest writer has had sealed. This reaches what lies behind the receipts.
#![no_main]

use keymoot::Result;
use keymoot::records::{SealedBatch, Selection, Span};
use keymoot_fuzz::files::{Files, SCHEMES};
use keymoot_fuzz::{Target, fuzz, tagged, untag};

struct Writer {
    files: Files,
    /// Under each scheme: a head, the preamble's batch, and the next before encryption.
    starts: Vec<(Vec<u8>, SealedBatch, Vec<u8>)>,
}

impl Target for Writer {
    fn new() -> Self {
        let files = Files::default();
        let start = |scheme| {
            let (head, plain) = files.cut(scheme);
            let first = files.seal(&head, &plain[0]).unwrap();
            (head, first, plain[1].clone())
        };
        Self { starts: SCHEMES.map(start).into(), files }
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(self.starts.iter().map(|(.., plain)| plain.clone()))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (scheme, plain) = untag(input, SCHEMES.len())?;
        let (head, first, _) = &self.starts[scheme];
        let bytes = self.files.finish(head, &[first, &self.files.seal(head, plain)?])?;
        self.files.read(&bytes, Selection::Times(Span::new(1000, i64::from(i32::MAX))?)).map(drop)
    }
}

fuzz!(Writer);
