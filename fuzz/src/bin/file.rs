//! A records file, under each scheme: its head, manifest and batches.
#![no_main]

use keymoot::Result;
use keymoot::records::{Head, Selection};
use keymoot_fuzz::files::{Files, SCHEMES, batch_at, ends};
use keymoot_fuzz::{Target, fuzz};

struct Reader {
    files: Files,
    written: Vec<Vec<u8>>,
}

impl Target for Reader {
    fn new() -> Self {
        let files = Files::default();
        Self { written: SCHEMES.map(|scheme| files.write(scheme)).into(), files }
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        self.written.clone()
    }

    fn run(&self, bytes: &[u8]) -> Result<()> {
        let (head, tail) = ends(bytes)?;
        Head::from_bytes(head)?.describe(tail, bytes.len() as u64)?;
        // A range read does not look at every byte, so it may pass where the whole file fails.
        if let Ok(record) = self.files.read(bytes, Selection::Records { start: 4, end: 5 }) {
            assert_eq!(record, b"record");
        }
        let (file, locations) = self.files.locate(bytes, Selection::All)?;
        locations.iter().try_for_each(|at| file.verify_batch(&at.entry, batch_at(bytes, at)))?;
        assert!(self.written.iter().any(|file| file == bytes), "a changed file verifies");
        Ok(())
    }
}

fuzz!(Reader);
