//! The sieve for Anthropic's replies.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Object, keep, kind, take_list};
use crate::{
    reply::{
        proposal::{Delivery, Proposal},
        read_messages::PASSIVE,
    },
    translate::Dropped,
};

const MESSAGE: [&str; 10] = [
    "id",
    "type",
    "role",
    "model",
    "content",
    "stop_reason",
    "stop_sequence",
    "stop_details",
    "usage",
    "context_management",
];
const DELTAS: [&str; 5] =
    ["text_delta", "citations_delta", "thinking_delta", "signature_delta", "compaction_delta"];
const MAX_OPEN_BLOCKS: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct MessagesSieve {
    has_begun: bool,
    /// How many blocks the client has been sent.
    blocks: usize,
    /// The client's index for each open block, by the provider's.
    open: BTreeMap<Option<u64>, usize>,
    closing: Vec<Object>,
}

impl MessagesSieve {
    pub(super) fn sift(
        &mut self,
        mut event: Object,
        is_closing: bool,
        dropped: &mut Dropped,
    ) -> Option<Object> {
        let name = event.get("type")?.as_str()?.to_owned();
        let given = event.get("index").and_then(Value::as_u64);
        let index = match &*name {
            "ping" => return Some(Object::from_iter([("type".to_owned(), name.into())])),
            "message_start" if !std::mem::replace(&mut self.has_begun, true) => {
                let message = event.get_mut("message")?.as_object_mut()?;
                sift(message, dropped);
                self.blocks += message.get("content").and_then(Value::as_array).map_or(0, Vec::len);
                return Some(event);
            }
            "message_delta" | "message_stop" => {
                if let Some(Value::Object(delta)) = event.get_mut("delta") {
                    keep(delta, &["stop_reason", "stop_sequence", "stop_details"], dropped);
                }
                if !is_closing {
                    return Some(event);
                }
                self.closing.push(event);
                return None;
            }
            "content_block_start" => {
                if !PASSIVE.contains(&kind(event.get("content_block")?)) || self.open.len() == MAX_OPEN_BLOCKS
                {
                    return None;
                }
                self.open.insert(given, self.blocks);
                self.blocks += 1;
                self.blocks - 1
            }
            "content_block_delta" => {
                let is_passive = DELTAS.contains(&kind(event.get("delta")?));
                *self.open.get(&given).filter(|_| is_passive)?
            }
            "content_block_stop" => self.open.remove(&given)?,
            other => {
                dropped.add("reply.", other);
                return None;
            }
        };
        event.insert("index".to_owned(), index.into());
        Some(event)
    }

    pub(super) fn close(mut self, mut delivery: Delivery) -> Vec<Value> {
        let stop = |index| json!({"type": "content_block_stop", "index": index});
        let mut events: Vec<_> = self.open.into_values().map(stop).collect();
        let (notice, calls) = delivery.take(0);
        let deltas = self.closing.iter_mut().filter_map(|event| event.get_mut("delta")?.as_object_mut());
        deltas.for_each(|delta| settle(delta, &calls));

        let notice = notice.map(|notice| (text(""), json!({"type": "text_delta", "text": notice})));
        let calls = calls.iter().map(|call| {
            (
                tool_use(call, json!({})),
                json!({"type": "input_json_delta", "partial_json": call.body.arguments}),
            )
        });
        for (index, (block, delta)) in (self.blocks..).zip(notice.into_iter().chain(calls)) {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            events.push(stop(index));
        }
        events.extend(self.closing.into_iter().map(Value::from));
        events
    }
}

pub(super) fn sift(message: &mut Object, dropped: &mut Dropped) {
    keep(message, &MESSAGE, dropped);
    let blocks = take_list(message, "content").into_iter().filter(|block| PASSIVE.contains(&kind(block)));
    message.insert("content".to_owned(), blocks.collect());
}

/// The calls come last, since their results must follow them.
pub(super) fn deliver(message: &mut Object, mut delivery: Delivery) {
    let (notice, calls) = delivery.take(0);
    settle(message, &calls);
    let mut blocks = take_list(message, "content");
    blocks.extend(notice.as_deref().map(text));
    blocks.extend(calls.iter().map(|call| tool_use(call, call.body.input())));
    message.insert("content".to_owned(), blocks.into());
}

fn settle(message: &mut Object, calls: &[Proposal]) {
    if let Some(reason) = message.get_mut("stop_reason").filter(|it| calls.is_empty() && **it == "tool_use") {
        *reason = "end_turn".into();
    }
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn tool_use(call: &Proposal, input: Value) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
}
