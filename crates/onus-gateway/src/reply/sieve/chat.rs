//! The sieve for OpenAI's chat replies.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Object, keep, kind, take_list};
use crate::{
    reply::{
        call_body::Form,
        proposal::{Delivery, Proposal},
    },
    translate::Dropped,
};

const REPLY: [&str; 8] =
    ["id", "object", "created", "model", "choices", "usage", "system_fingerprint", "service_tier"];
const MESSAGE: [&str; 9] = [
    "role",
    "content",
    "refusal",
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "extra_content",
    "annotations",
    "audio",
];
const PARTS: [&str; 4] = ["text", "output_text", "refusal", "thinking"];
/// The finish reasons that promise a call.
const CALLING: [&str; 3] = ["tool_calls", "function_call", "tool_use"];

#[derive(Debug, Default)]
pub(super) struct ChatSieve {
    /// The latest chunk that had a choice, without its choices and its usage.
    envelope: Object,
    /// Each completion that has begun, with its finish reason or null.
    finishes: BTreeMap<u32, Value>,
}

impl ChatSieve {
    pub(super) fn sift(&mut self, mut chunk: Object, dropped: &mut Dropped) -> Option<Object> {
        sift(&mut chunk, "delta", dropped);
        let mut choices = take_list(&mut chunk, "choices");
        if !choices.is_empty() {
            self.envelope.clone_from(&chunk);
            self.envelope.shift_remove("usage");
        }
        choices.retain_mut(|choice| {
            let (number, reason) = (number(choice), choice.get_mut("finish_reason").map(Value::take));
            let is_new = !self.finishes.contains_key(&number);
            let finish = self.finishes.entry(number).or_default();
            reason.into_iter().filter(|it| it.as_str() > Some("")).for_each(|reason| *finish = reason);
            let Some(Value::Object(delta)) = choice.get_mut("delta") else { return false };
            if is_new {
                delta.insert("role".to_owned(), "assistant".into());
            }
            delta.values().any(|value| !value.is_null())
        });
        let is_empty = choices.is_empty() && chunk.get("usage").is_none_or(Value::is_null);
        chunk.insert("choices".to_owned(), choices.into());
        (!is_empty).then_some(chunk)
    }

    pub(super) fn close(self, mut delivery: Delivery) -> Vec<Value> {
        let mut choices = Vec::new();
        for (number, mut reason) in self.finishes {
            let (notice, calls) = delivery.take(number);
            settle(&mut reason, &calls);
            let notice = notice.map(|notice| json!({"content": notice}));
            let calls = Some(members(calls, true)).filter(|it| !it.is_empty()).map(Value::from);
            let deltas = notice.into_iter().chain(calls);
            choices
                .extend(deltas.map(|delta| json!({"index": number, "delta": delta, "finish_reason": null})));
            choices.push(json!({"index": number, "delta": {}, "finish_reason": reason}));
        }
        let chunk = |choice| {
            let mut chunk = self.envelope.clone();
            chunk.insert("choices".to_owned(), Value::Array(vec![choice]));
            chunk.into()
        };
        choices.into_iter().map(chunk).collect()
    }
}

/// `said` is the member of a choice that holds its message. A choice loses its `logprobs`, which can spell a call out.
pub(super) fn sift(reply: &mut Object, said: &str, dropped: &mut Dropped) {
    keep(reply, &REPLY, dropped);
    let mut choices = take_list(reply, "choices");
    choices.retain(Value::is_object);
    for choice in choices.iter_mut().filter_map(Value::as_object_mut) {
        keep(choice, &["index", said, "finish_reason"], dropped);
        let mut message = match choice.get_mut(said).map(Value::take) {
            Some(Value::Object(message)) => message,
            _ => Object::new(),
        };
        message.retain(|name, _| !matches!(name.as_str(), "tool_calls" | "function_call"));
        keep(&mut message, &MESSAGE, dropped);
        match message.get_mut("content") {
            Some(Value::Array(parts)) => {
                let unknown = parts.extract_if(.., |part| !part.is_string() && !PARTS.contains(&kind(part)));
                unknown.for_each(|_| dropped.add("reply.", "content[]"));
            }
            Some(content @ Value::Object(_)) => {
                dropped.add("reply.", "content");
                *content = Value::Null;
            }
            _ => {}
        }
        choice.insert(said.to_owned(), message.into());
    }
    reply.insert("choices".to_owned(), choices.into());
}

pub(super) fn deliver(reply: &mut Object, mut delivery: Delivery) {
    for choice in reply.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten() {
        let (notice, calls) = delivery.take(number(choice));
        choice.get_mut("finish_reason").into_iter().for_each(|reason| settle(reason, &calls));
        let Some(Value::Object(message)) = choice.get_mut("message") else { continue };
        match (notice, message.entry("content").or_insert(Value::Null)) {
            (Some(notice), Value::String(text)) => text.push_str(&notice),
            (Some(notice), Value::Array(parts)) => parts.push(json!({"type": "text", "text": notice})),
            (Some(notice), content) => *content = notice.into(),
            (None, _) => {}
        }
        message.extend(members(calls, false));
    }
}

fn number(choice: &Value) -> u32 {
    choice.get("index").and_then(Value::as_u64).and_then(|it| it.try_into().ok()).unwrap_or_default()
}

fn settle(reason: &mut Value, calls: &[Proposal]) {
    if calls.is_empty() && reason.as_str().is_some_and(|it| CALLING.contains(&&*it.to_lowercase())) {
        *reason = "stop".into();
    }
}

/// The members of a message that hold `calls`.
fn members(calls: Vec<Proposal>, is_streamed: bool) -> Object {
    let (mut members, mut list) = (Object::new(), Vec::<Value>::new());
    for Proposal { id, name, body, .. } in calls {
        let function = json!({"name": name, "arguments": body.arguments});
        if body.form == Form::Legacy {
            members.insert("function_call".to_owned(), function);
            continue;
        }
        let index = is_streamed.then(|| ("index", list.len().into()));
        let own =
            index.into_iter().chain([("id", id.into()), ("type", "function".into()), ("function", function)]);
        list.push(own.map(|(name, value)| (name.to_owned(), value)).chain(body.carried).collect());
    }
    members.extend((!list.is_empty()).then(|| ("tool_calls".to_owned(), list.into())));
    members
}
