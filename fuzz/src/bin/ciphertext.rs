//! Each ciphertext of a single value, and the keys and signatures that clients pass around.
#![no_main]

use keymoot::codec::Versioned;
use keymoot::ftkd::derive::{self, PartialKey};
use keymoot::ftkd::identity::{self, IdentityKey};
use keymoot::ftkd::table;
use keymoot::keys::Kind;
use keymoot::oblivious::{bls, elgamal};
use keymoot::records::atse::open_rows;
use keymoot::records::{Scheme, Selection};
use keymoot::testing::{TestKey, rng, text};
use keymoot::{Result, dise};
use keymoot_fuzz::files::{Files, batch_at};
use keymoot_fuzz::{Target, fuzz, refused, tagged, untag};

const VALUE: &[u8] = b"record";
const CELL_KEY: [u8; 32] = [7; 32];

struct Opener {
    files: Files,
    secrets: TestKey,
    elgamal: TestKey,
    bls: TestKey,
    samples: Vec<Vec<u8>>,
}

fn item(bytes: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
    vec![(bytes.to_vec(), b"context".to_vec())]
}

fn public_key(key: &TestKey) -> Vec<u8> {
    hex::decode(key.shares[0].key().info().public_key).unwrap()
}

impl Opener {
    fn make_samples(&self) -> Result<Vec<Vec<u8>>> {
        let (Files { cluster, atse, .. }, rng) = (&self.files, &mut rng());
        let (bytes, last) = (self.files.write(Scheme::Atse), Selection::Records { start: 4, end: 5 });
        let (file, at) = self.files.locate(&bytes, last)?;
        let batch = batch_at(&bytes, &at[0]);
        let (me, setting) = (|| text("me"), |key| cluster.setting(key));
        Ok(vec![
            file.extract(&file.plan(&at[0].entry, batch, last, None)?.cover, batch)?.remove(0),
            self.secrets.run(dise::wrap(setting(&self.secrets), me(), item(VALUE), rng)?)?.remove(0),
            elgamal::encrypt(&public_key(&self.elgamal), VALUE, b"context", rng)?,
            table::seal_cell(&CELL_KEY, VALUE, rng),
            atse.run(identity::write_to(setting(atse), me(), me(), item(VALUE), rng)?)?.remove(0),
            atse.run(identity::read_as(setting(atse), me())?)?,
            self.bls.run(bls::sign(setting(&self.bls), &[VALUE.into()], rng)?)?[0].to_vec(),
            public_key(&self.bls),
            public_key(&self.elgamal),
            atse.run(derive::left(setting(atse), me(), vec![me()])?)?.remove(0),
            atse.run(derive::right(setting(atse), me(), vec![me()])?)?.remove(0),
        ])
    }
}

impl Target for Opener {
    fn new() -> Self {
        let files = Files::default();
        let [secrets, elgamal, bls] =
            [Kind::Secrets, Kind::Elgamal, Kind::Bls].map(|kind| files.cluster.create_key(kind, &mut rng()));
        let opener = Self { files, secrets, elgamal, bls, samples: Vec::new() };
        Self { samples: opener.make_samples().unwrap(), ..opener }
    }

    fn seeds(&self) -> Vec<Vec<u8>> {
        tagged(self.samples.clone())
    }

    fn run(&self, input: &[u8]) -> Result<()> {
        let Self { files: Files { cluster, atse, .. }, secrets, elgamal, samples, .. } = self;
        let ((which, bytes), rng) = (untag(input, samples.len())?, &mut rng());
        let signed = |key: &[u8], signature: &[u8]| {
            let holds = bls::verify(key, &[VALUE.into()], &[signature.into()], &mut keymoot::testing::rng())?;
            holds.then(|| VALUE.to_vec()).ok_or_else(refused)
        };
        let value = match which {
            0 => atse.run(open_rows(cluster.setting(atse), &[bytes.into()])?)?.remove(0)?.data.to_vec(),
            1 => secrets.run(dise::unwrap(cluster.setting(secrets), item(bytes))?)?.remove(0)?,
            2 => elgamal.run(elgamal::decrypt(cluster.setting(elgamal), item(bytes), rng)?)?.remove(0)?,
            3 => table::open_cell(&CELL_KEY, bytes)?,
            4 => IdentityKey::from_bytes(&samples[5])?.open(&item(bytes)).remove(0)?,
            // A message names its key by only the start of the fingerprint, so the rest may differ.
            5 => return IdentityKey::from_bytes(bytes)?.open(&item(&samples[4])).remove(0).map(drop),
            6 => signed(&samples[7], bytes)?,
            7 => signed(bytes, &samples[6])?,
            // Any element of the group is a key, so there is nothing to assert of these.
            8 => return elgamal::encrypt(bytes, VALUE, b"", rng).map(drop),
            _ => return PartialKey::from_bytes(bytes).map(|key| drop(key.whole_keys(&[text("y")]))),
        };
        assert_eq!((bytes, &value[..]), (&samples[which][..], VALUE), "a changed ciphertext opens");
        Ok(())
    }
}

fuzz!(Opener);
