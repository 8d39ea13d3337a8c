//! The scheme, as the servers call it.

use keymoot::codec::{Hex, Versioned};
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::random::Rng;
use keymoot::request::Usage;
use keymoot::{Error, Result};
use keymoot_circuits::import::Dealing;
use keymoot_circuits::{Function, Query};
use keymoot_joint::{JointPublic, JointSecret, Old, Parts, Peers, Scheme};

use crate::engine::Engine;
use crate::extension::Keys;
use crate::matrix::subset_sums;
use crate::party::Check;
use crate::shares::Shares;
use crate::store::Store;
use crate::{bridge, setup};

/// One member's part in computing with one key, for as long as no check fails.
pub struct Session {
    function: Function,
    engine: Engine,
    state: Shares,
}

impl Scheme for Session {
    type Query = Query;

    fn usage(kind: Kind, query: &Query) -> Result<Usage> {
        query.usage(kind)
    }

    fn members(threshold: usize) -> usize {
        threshold
    }

    /// A symmetric key has no public half, so `public_key` only tells it from other keys.
    async fn generate(
        order: &KeyOrder,
        threshold: usize,
        dealing: &[u8],
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Parts> {
        let function = Function::new(order.kind, order.parameters.as_deref())?;
        let (Hex(identifier), store) = if order.imported.is_some() {
            let dealing = Dealing::accept(order, dealing, crate::position(peers), peers.members().len())?;
            (
                dealing.claims.identifier(&function),
                setup::import(&function, &dealing, threshold, peers, rng).await?,
            )
        } else {
            (peers.run(), setup::generate(&function, threshold, peers, rng).await?)
        };
        let public = JointPublic {
            kind: order.kind,
            threshold: threshold as u8,
            parameters: function.parameters(),
            public_key: identifier.to_vec(),
        };
        Ok((public, secret(&store)))
    }

    async fn reshare(old: Old<'_>, threshold: usize, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<Parts> {
        let store = old.secret.map(|secret| store(old.public, secret)).transpose()?;
        let from = (old.dealers, old.public.threshold.into(), store);
        let store = setup::reshare(&function(old.public)?, from, threshold, peers, rng).await?;
        Ok((JointPublic { threshold: threshold as u8, ..old.public.clone() }, secret(&store)))
    }

    async fn open(
        public: &JointPublic,
        secret: &JointSecret,
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Self> {
        let store = store(public, secret)?.among(peers.others())?;
        let (engine, state) = bridge::cross(&store, Keys::Stored, peers, rng).await?;
        Ok(Self { function: function(public)?, engine, state })
    }

    fn is_hungry(&self) -> bool {
        self.engine.is_hungry()
    }

    async fn fill(&mut self, peers: &mut Peers<'_>, rng: &mut Rng) -> Result<()> {
        self.engine.fill(peers, rng).await
    }

    /// The paper's Eval, with a client's input and output. [`Query`] gives the steps.
    async fn serve(
        &mut self,
        query: Query,
        private: &[u8],
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Vec<u8>> {
        let program = query.job.program(&self.function)?;
        let Some(x) = self.take_input(&query, private, peers, rng).await? else { return Ok(Vec::new()) };
        let mut output = self.engine.run(&program, [&self.state, &x], peers, rng).await?;
        output ^= &x.slice(program.input_bits()..program.input_bits() + output.len());
        self.engine.party.reveal(output, peers).await
    }
}

impl Session {
    /// The client's `x`, unless the members' shares of it are false. The client itself may have made them
    /// so, and no secret of the session is at stake, so that ends only the request.
    async fn take_input(
        &mut self,
        query: &Query,
        private: &[u8],
        peers: &mut Peers<'_>,
        rng: &mut Rng,
    ) -> Result<Option<Shares>> {
        let entry = query.entry(private, self.engine.party.position, peers.members().len());
        let entry = entry.unwrap_or_else(|_| query.blank_entry());
        let mut x = self.engine.random(8 * entry.share.len(), peers, rng).await?;
        self.engine.party.enter(&mut x, 0, &entry.share, peers).await?;

        let Ok(columns) = query.columns(&setup::pieces(&entry.piece, peers).await?) else { return Ok(None) };
        let check = x.map(|lane| subset_sums(lane, &columns).to_vec());
        let opened = self.engine.party.open(check, Check::Now, peers).await?;
        Ok((opened == query.check.to_le_bytes()).then_some(x))
    }
}

fn function(public: &JointPublic) -> Result<Function> {
    Function::new(public.kind, Some(&public.parameters))
}

fn store(public: &JointPublic, secret: &JointSecret) -> Result<Store> {
    let store = Store::from_bytes(&secret.share)?;
    if store.elements.len() != function(public)?.elements() {
        return Err(Error::damaged("the stored share is not of its key's size"));
    }
    Ok(store)
}

fn secret(store: &Store) -> JointSecret {
    JointSecret { share: store.to_bytes(), attachment: Vec::new() }
}
