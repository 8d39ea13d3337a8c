//! What one step of reading a file hands to the next, as bytes that cross between threads: a batch's entry,
//! a cover and a ticket.
#![no_main]

use keymoot::Result;
use keymoot::records::{File, Scheme, Selection};
use keymoot_fuzz::files::{Files, SCHEMES, batch_at};
use keymoot_fuzz::{Target, fuzz, tagged, untag};

const RANGE: Selection = Selection::Records { start: 0, end: 4 };

#[derive(Clone, Copy)]
enum Step {
    Plan,
    Extract,
    Decrypt,
}

/// A step, the file and batch that it reads, and its honest input.
struct Reader(Vec<(Step, File, Vec<u8>, Vec<u8>)>);

impl Target for Reader {
    fn new() -> Self {
        let (files, mut steps) = (Files::default(), Vec::new());
        for scheme in SCHEMES {
            let bytes = files.write(scheme);
            let (file, locations) = files.locate(&bytes, RANGE).unwrap();
            let (entry, batch) = (&locations[0].entry, batch_at(&bytes, &locations[0]));
            let cover = file.plan(entry, batch, RANGE, None).unwrap().cover;
            let mut add =
                |step, input| steps.push((step, files.open(&bytes).unwrap(), batch.to_vec(), input));
            add(Step::Plan, entry.clone());
            add(Step::Decrypt, files.ticket(&bytes, cover.clone()).unwrap());
            if scheme == Scheme::Atse {
                add(Step::Extract, cover);
            }
        }
        Self(steps)
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(self.0.iter().map(|(.., input)| input.clone()))
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let (which, bytes) = untag(input, self.0.len())?;
        let (step, file, batch, _) = &self.0[which];
        match step {
            Step::Plan => file.plan(bytes, batch, RANGE, None).map(drop),
            Step::Extract => file.extract(bytes, batch).map(drop),
            Step::Decrypt => file.decrypt(bytes, batch).map(|records| {
                assert_eq!(records.data, b"record".repeat(records.ends.len()), "a record is made up");
            }),
        }
    }
}

fuzz!(Reader);
