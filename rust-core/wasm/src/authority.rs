//! What administrators and servers sign: the cluster description, orders, and audit heads.

use keymoot::audit::{self, AuditHead};
use keymoot::cluster::ClusterDescription;
use keymoot::keys::Import;
use keymoot::order::{Action, KeyOrder, Order};
use keymoot::random;
use keymoot::text::Name;
use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::Core;
use crate::convert::{Result, from_js, to_js};
use crate::identity::Identity;

#[wasm_bindgen(js_name = signCluster)]
pub fn sign_cluster(
    description: Ts<ClusterDescription>,
    administrator: &Identity,
) -> Result<Ts<ClusterDescription>> {
    let mut description = from_js("the cluster description", &description)?;
    description.sign(&administrator.0)?;
    Ok(to_js(&description))
}

#[wasm_bindgen(js_name = auditLink)]
pub fn audit_link(previous: &str, entry: &str) -> Result<String> {
    Ok(audit::link(&previous.parse()?, entry).to_string())
}

#[derive(Serialize, Tsify)]
pub struct OrderStatus {
    /// The order with nothing in it but what is signed.
    order: Order,
    digest: String,
    signers: Vec<Name>,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Dealt {
    public_key: String,
    /// One for each server, in the cluster's order. They are secret.
    #[serde(with = "serde_wasm_bindgen::preserve")]
    #[tsify(type = "Uint8Array[]")]
    dealings: js_sys::Array,
}

#[wasm_bindgen]
impl Core {
    #[wasm_bindgen(js_name = dealKey)]
    pub fn deal_key(&self, order: Ts<KeyOrder>, secret: &[u8]) -> Result<Ts<Dealt>> {
        let KeyOrder { kind, mode, .. } = from_js("the order", &order)?;
        let Import { public_key, dealings } =
            Import::deal(self.keyring.cluster(), kind, mode, secret, &mut random::system())?;
        let dealings = dealings.iter().map(|dealing| js_sys::Uint8Array::from(dealing.as_slice())).collect();
        Ok(to_js(&Dealt { public_key, dealings }))
    }

    #[wasm_bindgen(js_name = draftOrder)]
    pub fn draft_order(&self, action: Ts<Action>) -> Result<Ts<Order>> {
        Ok(to_js(&Order::new(self.keyring.cluster(), from_js("the order", &action)?)))
    }

    #[wasm_bindgen(js_name = signOrder)]
    pub fn sign_order(&self, order: Ts<Order>, administrator: &Identity) -> Result<Ts<Order>> {
        let mut order = from_js("the order", &order)?;
        order.sign(self.keyring.cluster(), &administrator.0)?;
        Ok(to_js(&order))
    }

    #[wasm_bindgen(js_name = examineOrder)]
    pub fn examine_order(&self, order: Ts<Order>) -> Result<Ts<OrderStatus>> {
        self.status_of(from_js("the order", &order)?)
    }

    /// Like `examineOrder`, but throws unless enough administrators have signed.
    #[wasm_bindgen(js_name = authorizeOrder)]
    pub fn authorize_order(&self, order: Ts<Order>) -> Result<Ts<OrderStatus>> {
        let order = from_js("the order", &order)?;
        order.authorize(self.keyring.cluster())?;
        self.status_of(order)
    }

    #[wasm_bindgen(js_name = auditStart)]
    pub fn audit_start(&self, server: u16) -> Result<String> {
        Ok(audit::start(self.keyring.cluster(), server.try_into()?).to_string())
    }

    #[wasm_bindgen(js_name = signAuditHead)]
    pub fn sign_audit_head(&self, server: &Identity, length: f64, hash: &str) -> Result<Ts<AuditHead>> {
        Ok(to_js(&AuditHead::sign(self.keyring.cluster(), &server.0, length as u64, hash.parse()?)?))
    }

    #[wasm_bindgen(js_name = verifyAuditHead)]
    pub fn verify_audit_head(&self, head: Ts<AuditHead>) -> Result<()> {
        Ok(from_js("the audit head", &head)?.verify(self.keyring.cluster())?)
    }
}

impl Core {
    fn status_of(&self, order: Order) -> Result<Ts<OrderStatus>> {
        let signers = order.signers(self.keyring.cluster())?;
        Ok(to_js(&OrderStatus { digest: order.digest().to_string(), signers, order }))
    }
}
