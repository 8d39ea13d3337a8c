//! AES, HMAC and KMAC keys.

use js_sys::Uint8Array;
use keymoot::keys::Kind;
use keymoot::order::KeyOrder;
use keymoot::{Error, random};
use keymoot_bridge::convert::{Packed, Result, from_js, servers, to_js};
use keymoot_circuits::import::Import;
use keymoot_circuits::{Function, Job, Messages, Task};
use serde::{Deserialize, Serialize};
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;
use zeroize::Zeroizing;

use crate::call::{Call, Target};

/// What fixes a key's circuits.
#[derive(Deserialize, Tsify)]
pub struct Variant {
    kind: Kind,
    #[tsify(optional)]
    parameters: Option<String>,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct DealtState {
    public_key: String,
    /// One for each server, in the cluster's order. They are secret.
    #[serde(with = "serde_wasm_bindgen::preserve")]
    #[tsify(type = "Uint8Array[]")]
    dealings: js_sys::Array,
}

/// The parameters as a certificate will have them, or why no key can.
#[wasm_bindgen(js_name = circuitParameters)]
pub fn circuit_parameters(variant: Ts<Variant>) -> Result<String> {
    Ok(function_of(&variant)?.parameters())
}

/// `importer` is the text of the caller's identity.
#[wasm_bindgen(js_name = dealState)]
pub fn deal_state(
    order: Ts<KeyOrder>,
    key: Vec<u8>,
    ids: &[u16],
    threshold: usize,
    importer: Vec<u8>,
) -> Result<Ts<DealtState>> {
    let (key, importer) = (Zeroizing::new(key), Zeroizing::new(importer));
    let order = from_js("the order", &order)?;
    let Import { identifier, dealings } =
        Import::deal(&order, &key, (&servers(ids)?, threshold), &importer, &mut random::system())?;
    let dealings = dealings.iter().map(|dealing| Uint8Array::from(dealing.as_slice())).collect();
    Ok(to_js(&DealtState { public_key: identifier.to_string(), dealings }))
}

/// Cuts a list of messages, by their lengths, into requests. It gives the place where each ends.
#[wasm_bindgen(js_name = requestEnds)]
pub fn request_ends(variant: Ts<Variant>, lengths: &[u32], tag: u32) -> Result<Vec<u32>> {
    let function = function_of(&variant)?;
    let (mut ends, mut room) = (Vec::new(), 0);
    for (end, &length) in (1..).zip(lengths) {
        let calls = function.calls(length as usize, tag as usize);
        if calls > room {
            room = function.max_calls();
        } else {
            ends.pop();
        }
        room = room.saturating_sub(calls);
        ends.push(end);
    }
    Ok(ends)
}

/// Finishes as the blocks.
#[wasm_bindgen(js_name = cipherBlocks)]
pub fn cipher_blocks(target: Ts<Target>, blocks: Vec<u8>, inverse: bool) -> Result<Call> {
    let task = if inverse { Task::DecryptBlocks } else { Task::EncryptBlocks };
    begin(&target, task(blocks.len() as u32 / 16), blocks, |_| {})
}

/// Finishes as `data` XOR the key stream that starts `skip` blocks after `counter`. The whole block counts,
/// as a big-endian number.
#[wasm_bindgen(js_name = counterMode)]
pub fn counter_mode(target: Ts<Target>, counter: &[u8], skip: u32, data: Vec<u8>) -> Result<Call> {
    let counter = counter.try_into().map_err(|_| Error::invalid("a counter has 16 bytes"))?;
    let first = u128::from_be_bytes(counter).wrapping_add(skip.into());
    let (blocks, data) = (data.len().div_ceil(16) as u32, Zeroizing::new(data));
    let counters = (0..blocks).flat_map(|i| first.wrapping_add(i.into()).to_be_bytes()).collect();
    begin(&target, Task::Ctr(blocks), counters, move |stream| {
        stream.truncate(data.len());
        stream.iter_mut().zip(&*data).for_each(|(stream, data)| *stream ^= data);
    })
}

/// Finishes as the tags, end to end. Given `tags`, it finishes as a byte for each: 1 if it is right.
#[wasm_bindgen(js_name = authenticate)]
pub fn authenticate(target: Ts<Target>, messages: &Packed, tag: u32, tags: Option<Vec<u8>>) -> Result<Call> {
    let mut parts = Zeroizing::new(messages.unpack());
    let messages = Messages { lengths: parts.iter().map(|message| message.len() as u32).collect(), tag };
    let task = if tags.is_some() { Task::Verify(messages) } else { Task::Mac(messages) };
    parts.extend(tags);
    begin(&target, task, parts.concat(), |_| {})
}

fn function_of(variant: &Ts<Variant>) -> Result<Function> {
    let Variant { kind, parameters } = from_js("the key", variant)?;
    Ok(Function::new(kind, parameters.as_deref())?)
}

fn begin(
    target: &Ts<Target>,
    task: Task,
    input: Vec<u8>,
    then: impl FnOnce(&mut Vec<u8>) + 'static,
) -> Result<Call> {
    let (target, input): (Target, _) = (from_js("the key", target)?, Zeroizing::new(input));
    let job = Job::try_from((Function::new(target.kind, target.parameters.as_deref())?, task))?;
    let call = keymoot_circuits::Call::new(job, &input, target.members.len(), &mut random::system())?;
    let (query, entries) = (call.query.clone(), call.entries.iter().map(|entry| entry.to_vec()).collect());
    Ok(Call::new(&target, &query, entries, move |answers| {
        let mut output = call.finish(&answers)?;
        then(&mut output);
        Ok(Uint8Array::from(output.as_slice()).into())
    }))
}
