//! The sieve for OpenAI's Responses, whose last event repeats the whole output.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Object, kind, take_list};
use crate::{
    reply::{
        proposal::{Delivery, Proposal},
        read_responses::PASSIVE,
    },
    translate::Dropped,
};

pub(super) const ITEM_DONE: &str = "response.output_item.done";
const ITEM_ADDED: &str = "response.output_item.added";
/// How the events begin that belong to a message or to reasoning.
const PARTS: [&str; 4] =
    ["response.content_part.", "response.output_text.", "response.refusal.", "response.reasoning"];
const MAX_ITEMS: usize = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct ResponsesSieve {
    /// How many events the client has been sent.
    sent: usize,
    /// The client's index for each item, by the provider's.
    indices: BTreeMap<u64, usize>,
    /// The finished items, which some servers leave out of their last event.
    done: Vec<Value>,
    last: Object,
}

impl ResponsesSieve {
    pub(super) fn sift(&mut self, mut event: Object, dropped: &mut Dropped) -> Option<Object> {
        let name = event.get("type")?.as_str()?.to_owned();
        match &*name {
            "response.completed" | "response.incomplete" => {
                self.last = event;
                return None;
            }
            "response.created" | "response.in_progress" | "response.queued" => {
                event.get_mut("response")?.as_object_mut()?.insert("output".to_owned(), json!([]));
            }
            ITEM_ADDED | ITEM_DONE => {
                let item = event.get("item").filter(|item| PASSIVE.contains(&kind(item)))?;
                self.done.extend((name == ITEM_DONE).then(|| item.clone()));
            }
            "keepalive" => event.retain(|name, _| name == "type"),
            part if PARTS.iter().any(|start| part.starts_with(start)) => {}
            other => {
                if !other.starts_with("response.function_call_arguments.") {
                    dropped.add("reply.", other);
                }
                return None;
            }
        }
        if let Some(index) = event.get_mut("output_index") {
            let next = Some(self.indices.len()).filter(|next| *next < MAX_ITEMS)?;
            *index = (*self.indices.entry(index.as_u64()?).or_insert(next)).into();
        }
        Some(self.numbered(event))
    }

    pub(super) fn close(mut self, mut delivery: Delivery) -> Vec<Value> {
        let mut last = std::mem::take(&mut self.last);
        let mut response = match last.get_mut("response").map(Value::take) {
            Some(Value::Object(response)) => response,
            _ => Object::new(),
        };
        sift(&mut response);
        let mut output = take_list(&mut response, "output");
        if output.is_empty() {
            output = std::mem::take(&mut self.done);
        }
        let mut events = Vec::new();
        for (index, item) in (self.indices.len().max(output.len())..).zip(items(&mut delivery)) {
            events.extend(events_of(&item, index).map(|event| self.numbered(event).into()));
            output.push(item);
        }
        response.insert("output".to_owned(), output.into());
        last.insert("response".to_owned(), response.into());
        events.push(self.numbered(last).into());
        events
    }

    /// A gap would show where a call was.
    fn numbered(&mut self, mut event: Object) -> Object {
        event.insert("sequence_number".to_owned(), self.sent.into());
        self.sent += 1;
        event
    }
}

pub(super) fn sift(response: &mut Object) {
    let items = take_list(response, "output").into_iter().filter(|item| PASSIVE.contains(&kind(item)));
    // A client that ignores case would take `Output` for the output.
    response.retain(|name, _| name == "output" || !name.eq_ignore_ascii_case("output"));
    response.insert("output".to_owned(), items.collect());
}

pub(super) fn deliver(response: &mut Object, mut delivery: Delivery) {
    let output = take_list(response, "output").into_iter().chain(items(&mut delivery));
    response.insert("output".to_owned(), output.collect());
}

fn items(delivery: &mut Delivery) -> impl Iterator<Item = Value> + use<> {
    let (notice, calls) = delivery.take(0);
    let notice = notice.map(|notice| {
        let id = format!("msg_{}", onus_ledger::random_id().unwrap_or_default());
        json!({"id": id, "type": "message", "role": "assistant", "status": "completed", "content": [text(notice.into())]})
    });
    let call = |Proposal { id, name, body, .. }| {
        let own = [
            ("type", "function_call".to_owned()),
            ("status", "completed".to_owned()),
            ("call_id", id),
            ("name", name),
            ("arguments", body.arguments),
        ];
        body.carried.into_iter().chain(own.map(|(name, text)| (name.to_owned(), text.into()))).collect()
    };
    notice.into_iter().chain(calls.into_iter().map(call))
}

fn text(text: Value) -> Value {
    json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []})
}

/// The events in which a provider would stream an item of our own.
fn events_of(item: &Value, index: usize) -> impl Iterator<Item = Object> {
    let member = |pointer| item.pointer(pointer).cloned().unwrap_or_default();
    let (growing, empty, steps) = if kind(item) == "message" {
        let said = member("/content/0/text");
        let steps = vec![
            json!({"type": "response.content_part.added", "content_index": 0, "part": text("".into())}),
            json!({"type": "response.output_text.delta", "content_index": 0, "delta": said, "logprobs": []}),
            json!({"type": "response.output_text.done", "content_index": 0, "text": said, "logprobs": []}),
            json!({"type": "response.content_part.done", "content_index": 0, "part": text(said)}),
        ];
        ("content", json!([]), steps)
    } else {
        let (name, arguments) = (member("/name"), member("/arguments"));
        let steps = vec![
            json!({"type": "response.function_call_arguments.delta", "delta": arguments}),
            json!({"type": "response.function_call_arguments.done", "name": name, "arguments": arguments}),
        ];
        ("arguments", json!(""), steps)
    };
    let (id, begun) =
        (member("/id"), with(with(item.clone(), growing, empty), "status", "in_progress".into()));
    let steps = steps.into_iter().map(move |step| with(step, "item_id", id.clone()));
    let (added, done) =
        (json!({"type": ITEM_ADDED, "item": begun}), json!({"type": ITEM_DONE, "item": item}));
    let events = [added].into_iter().chain(steps).chain([done]);
    events.filter_map(move |event| {
        with(event, "output_index", index.into()).as_object_mut().map(std::mem::take)
    })
}

fn with(mut object: Value, name: &str, value: Value) -> Value {
    object.as_object_mut().map(|members| members.insert(name.to_owned(), value));
    object
}
