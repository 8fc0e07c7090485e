//! The outputs that a stored response is owed.
//!
//! The provider keeps the calls that the gateway removed, and refuses to go on from that response until each has an
//! output. The client never saw them, so the gateway answers them, with the reason why they did not run.

use bytes::Bytes;
use onus_instance::Instance;
use onus_json::Digest;
use onus_kernel::KernelError;
use onus_ledger::{Books, Committed, LedgerError, Shelf};
use serde_json::{Value, json};

use crate::{Refusal, object_ids::items, request::Request};

/// Each removed call's id and notice, by the response's owner and id together.
const OWED: Shelf<Vec<(String, String)>> = Shelf::new("owed tool outputs");

#[derive(Debug)]
pub(crate) struct Owed {
    key: String,
    outputs: Vec<(String, String)>,
}

impl Owed {
    pub(crate) fn new(account: &str, response: &str, outputs: Vec<(String, String)>) -> Option<Self> {
        (!outputs.is_empty()).then(|| Self { key: key(account, response), outputs })
    }

    /// Keeps them for as long as the call's `outcome` is kept.
    pub(crate) fn keep(&self, books: &Books<'_, '_>, outcome: Committed) -> Result<(), LedgerError> {
        OWED.put_with(books, outcome.seq(), &self.key, &self.outputs)
    }
}

/// Puts what the request's previous response is owed before its input.
pub(crate) async fn pay(request: &mut Request, account: &str, instance: &Instance) -> Result<(), Refusal> {
    let previous: Option<String> =
        request.members.get("previous_response_id").map_err(Refusal::bad_request)?;
    let Some(previous) = previous else { return Ok(()) };
    let owed = OWED.latest(instance.ledger(), &key(account, &previous)).await.map_err(KernelError::from)?;
    let Some(owed) = owed else { return Ok(()) };

    let output = |(id, notice)| json!({"type": "function_call_output", "call_id": id, "output": notice});
    let mut added: Vec<Value> = owed.into_iter().map(output).collect();
    let given = request.members.raw("input").cloned().unwrap_or_default();
    if !given.starts_with(b"[") {
        let text: Option<String> = request.members.get("input").map_err(Refusal::bad_request)?;
        added.extend(text.map(|text| json!({"role": "user", "content": text})));
    }
    let added: Vec<_> = added.iter().map(Value::to_string).collect();
    let all: Vec<_> = added.iter().map(String::as_bytes).chain(items(&given)).collect();
    let input = Bytes::from([b"[", &*all.join(&b','), b"]"].concat());
    request.bytes += input.len().saturating_sub(given.len());
    request.members.set_raw("input", input);
    Ok(())
}

fn key(account: &str, response: &str) -> String {
    Digest::of(format!("{account} {response}")).to_string()
}
