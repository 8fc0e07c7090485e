//! Writing a reply in OpenAI's chat format.

use jiff::Timestamp;
use serde_json::{Map, Value, json, value::RawValue};

use super::{Completion, Delta, Finish, Reading, Slot};
use crate::{opaque::Carrier, sse};

#[derive(Debug)]
pub(super) struct ChatWriter {
    wants_usage: bool,
    created: i64,
    has_begun: bool,
}

impl ChatWriter {
    pub(super) fn new(wants_usage: bool) -> Self {
        Self { wants_usage, created: Timestamp::now().as_second(), has_begun: false }
    }

    pub(super) fn whole(&self, reading: &Reading, said: &Completion) -> Map<String, Value> {
        let calls = reading.calls.iter().enumerate().map(|(index, call)| {
            let function = json!({"name": call.name, "arguments": said.get(Slot::Arguments(index))});
            json!({"id": call.id, "type": "function", "function": function})
        });
        let members = [
            ("role", Some(json!("assistant"))),
            ("content", Some(json!(said.get(Slot::Text(0))))),
            ("reasoning_content", said.get(Slot::Reasoning(0)).map(Value::from)),
            ("extra_content", reading.carrier.as_ref().and_then(Carrier::as_member)),
            ("tool_calls", (!reading.calls.is_empty()).then(|| calls.collect())),
        ];
        let message: Value = members.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let choices =
            json!([{"index": 0, "message": message, "finish_reason": reading.finish.map(finish_reason)}]);
        let mut reply = self.envelope(reading, "chat.completion", choices);
        reply.insert("usage".to_owned(), usage(reading));
        reply
    }

    /// Writes the latest event's deltas. It holds nothing back.
    pub(super) fn push(&mut self, reading: &Reading, frames: &mut Vec<u8>) -> usize {
        for delta in &reading.deltas {
            self.begin(reading, frames);
            let delta = match delta {
                Delta::Said(Slot::Text(_), text) => json!({"content": text}),
                Delta::Said(Slot::Reasoning(_), text) => json!({"reasoning_content": text}),
                Delta::Said(Slot::Arguments(index), json) => {
                    json!({"tool_calls": [{"index": index, "function": {"arguments": json}}]})
                }
                Delta::Call(index) => {
                    let (id, name) = reading.calls.get(*index).map(|call| (&call.id, &call.name)).unzip();
                    let function = json!({"name": name, "arguments": ""});
                    json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]})
                }
            };
            write(self.chunk(reading, delta, None), frames);
        }
        0
    }

    pub(super) fn close(mut self, reading: &Reading, x_router: &RawValue, frames: &mut Vec<u8>) {
        self.begin(reading, frames);
        if let Some(state) = reading.carrier.as_ref().and_then(Carrier::as_member) {
            write(self.chunk(reading, json!({"extra_content": state}), None), frames);
        }
        let mut last = self.chunk(reading, json!({}), reading.finish);
        if self.wants_usage {
            write(last, frames);
            last = self.envelope(reading, "chat.completion.chunk", json!([]));
            last.insert("usage".to_owned(), usage(reading));
        }
        last.insert("x_router".to_owned(), json!(x_router));
        write(last, frames);
        sse::write(frames, None, b"[DONE]");
    }

    pub(super) fn chunk(
        &self,
        reading: &Reading,
        delta: Value,
        finish: Option<Finish>,
    ) -> Map<String, Value> {
        let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish.map(finish_reason)}]);
        self.envelope(reading, "chat.completion.chunk", choices)
    }

    fn begin(&mut self, reading: &Reading, frames: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_begun, true) {
            write(self.chunk(reading, json!({"role": "assistant", "content": ""}), None), frames);
        }
    }

    fn envelope(&self, reading: &Reading, object: &str, choices: Value) -> Map<String, Value> {
        let members = [
            ("id", json!(reading.id)),
            ("object", json!(object)),
            ("created", json!(self.created)),
            ("model", json!(reading.model)),
            ("choices", choices),
        ];
        members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

fn write(chunk: Map<String, Value>, frames: &mut Vec<u8>) {
    sse::write(frames, None, Value::from(chunk).to_string().as_bytes());
}

pub(super) fn finish_reason(finish: Finish) -> &'static str {
    match finish {
        Finish::Stop => "stop",
        Finish::Length => "length",
        Finish::ToolCalls => "tool_calls",
        Finish::Filtered => "content_filter",
    }
}

fn usage(reading: &Reading) -> Value {
    let counts = reading.usage.map(|usage| {
        json!({
            "prompt_tokens": usage.total_input(),
            "completion_tokens": usage.output,
            "total_tokens": usage.total_input() + u64::from(usage.output),
            "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write.saturating_add(usage.cache_write_1h)},
        })
    });
    counts.into()
}
