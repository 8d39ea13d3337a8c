//! Making and resharing joint keys. Both resolve to the certificate.

use keymoot::codec::Versioned;
use keymoot::keys::{Certificate, Rounds, joint};
use keymoot::order::Order;
use keymoot::random::{self, Rng};
use keymoot_bridge::convert::{Result, from_js};
use keymoot_joint::{Peers, Scheme};
use tsify::Ts;
use wasm_bindgen::prelude::*;

use crate::Server;
use crate::host::{JointHost, JsJointHost};
use crate::schemes::with_scheme;

#[wasm_bindgen]
impl Server {
    #[wasm_bindgen(js_name = createKey)]
    pub async fn create_key(&self, order: Ts<Order>, dealing: Vec<u8>, host: JsJointHost) -> Result<Vec<u8>> {
        let (order, host, rng) = (from_js("the order", &order)?, &mut host.into(), &mut random::system());
        let run =
            joint::create(host, &self.cluster, &self.identity, &order, rng, async |key, rounds, rng| {
                let (threshold, mut peers) = (rounds.threshold, everyone(rounds, rng).await?);
                with_scheme!(key.kind, S => S::generate(key, threshold, &dealing, &mut peers, rng).await)
            });
        Ok(run.await?.to_bytes())
    }

    #[wasm_bindgen(js_name = refreshKey)]
    pub async fn refresh_key(
        &self,
        order: Ts<Order>,
        certificate: Vec<u8>,
        stored: Vec<u8>,
        host: JsJointHost,
    ) -> Result<Vec<u8>> {
        let (order, host, rng) = (from_js("the order", &order)?, &mut host.into(), &mut random::system());
        let old = (&Certificate::from_bytes(&certificate)?, stored.as_slice());
        let run = joint::refresh(
            host,
            &self.cluster,
            &self.identity,
            &order,
            old,
            rng,
            async |old, rounds, rng| {
                let (threshold, mut peers) = (rounds.threshold, everyone(rounds, rng).await?);
                with_scheme!(old.public.kind, S => S::reshare(old, threshold, &mut peers, rng).await)
            },
        );
        Ok(run.await?.to_bytes())
    }
}

async fn everyone<'a>(rounds: &'a mut Rounds<'_, JointHost>, rng: &mut Rng) -> keymoot::Result<Peers<'a>> {
    let order = rounds.transcript.clone().finish();
    Peers::join(&mut *rounds.host, rounds.me, rounds.servers.clone(), order, rng).await
}
