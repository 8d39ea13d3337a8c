//! The batches of a file that has lost its manifest, so that nothing vouches for their lengths.
#![no_main]

use keymoot::Result;
use keymoot::records::{File, Selection, find_batch};
use keymoot_fuzz::files::{Files, SCHEMES, ends};
use keymoot_fuzz::{Target, fuzz, refused, tagged, untag};

/// Under each scheme, a head and the batches that follow it.
struct Salvager(Vec<(File, Vec<u8>)>);

impl Target for Salvager {
    fn new() -> Self {
        let files = Files::default();
        let split = |scheme| {
            let bytes = files.write(scheme);
            let (head, tail) = ends(&bytes).unwrap();
            (files.open(head).unwrap(), bytes[head.len()..bytes.len() - tail.len()].to_vec())
        };
        Self(SCHEMES.map(split).into())
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(self.0.iter().map(|(_, body)| body.clone()))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (scheme, bytes) = untag(input, SCHEMES.len())?;
        let (file, mut found, mut from) = (&self.0[scheme].0, Vec::new(), 0);
        while let Some((skipped, length)) = find_batch(&bytes[from..]) {
            let at = from + skipped;
            let batch = &bytes[at..bytes.len().min(at + length as usize)];
            found.extend(file.salvage_batch(batch).ok().map(|entry| (at as u64, entry)));
            from = at + 1;
        }
        let end = file.locate_salvaged(&found, Selection::All)?.remains.end;
        assert!(end == 0 || end == 5, "records that were never written are found");
        (end == 5).then_some(()).ok_or_else(refused)
    }
}

fuzz!(Salvager);
