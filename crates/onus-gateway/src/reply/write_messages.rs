//! Writing a reply in Anthropic's format.
//!
//! Another provider's reasoning is dropped: it has no signature, so Anthropic would refuse the next
//! turn of a conversation that held it.

use onus_records::FailureReason;
use serde_json::{Map, Value, json, value::RawValue};

use super::{Completion, Delta, Finish, Reading, Slot};
use crate::{failure::Failure, opaque::Carrier, sse};

/// Blocks come one after another, while the parts of OpenAI's tool calls may be interleaved. So the
/// first call stays open to the end, and whatever else comes after it waits.
#[derive(Debug, Default)]
pub(super) struct MessagesWriter {
    has_begun: bool,
    /// How many blocks are closed.
    closed: usize,
    open: Option<Slot>,
    waiting: Completion,
}

pub(super) fn whole(reading: &mut Reading, said: &Completion) -> Result<Map<String, Value>, Failure> {
    if said.get(Slot::Reasoning(0)).is_some() {
        reading.drop_part("reasoning_content");
    }
    let mut content: Vec<_> =
        said.get(Slot::Text(0)).map(|text| json!({"type": "text", "text": text})).into_iter().collect();
    for (index, call) in reading.calls.iter().enumerate().filter(|_| !reading.is_gated) {
        match serde_json::from_str::<Map<_, _>>(said.get(Slot::Arguments(index)).unwrap_or("{}")) {
            Ok(input) => {
                content.push(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input}))
            }
            // Half a call cannot be an object, and the stop reason says why it is missing.
            Err(_) if reading.finish == Some(Finish::Length) => {
                reading.dropped.push("tool_calls[]".to_owned())
            }
            Err(_) => {
                return Err(Failure::new(
                    FailureReason::BadResponse,
                    "a tool's arguments are not a JSON object",
                ));
            }
        }
    }
    content.extend(reading.carrier.as_ref().and_then(Carrier::as_block));
    Ok(message(reading, content, reading.finish))
}

impl MessagesWriter {
    /// Writes the latest event's deltas. What it holds back is part of what the reading counts.
    pub(super) fn push(&mut self, reading: &mut Reading, frames: &mut Vec<u8>) -> usize {
        if reading.deltas.iter().any(|delta| matches!(delta, Delta::Said(Slot::Reasoning(_), _))) {
            reading.drop_part("reasoning_content");
        }
        for delta in &reading.deltas {
            self.begin(reading, frames);
            let (slot, text) = match delta {
                Delta::Call(call) => (Slot::Arguments(*call), ""),
                Delta::Said(Slot::Reasoning(_), _) => continue,
                Delta::Said(slot, text) => (*slot, text.as_str()),
            };
            if matches!(self.open, Some(Slot::Arguments(_))) && self.open != Some(slot) {
                self.waiting.extend([Delta::Said(slot, text.to_owned())].into_iter());
            } else {
                self.say(reading, slot, text, frames);
            }
        }
        0
    }

    pub(super) fn close(mut self, reading: &Reading, x_router: &RawValue, frames: &mut Vec<u8>) {
        self.begin(reading, frames);
        let waiting = std::mem::take(&mut self.waiting);
        for slot in (0..reading.calls.len()).map(Slot::Arguments).chain([Slot::Text(0)]) {
            waiting.get(slot).into_iter().for_each(|text| self.say(reading, slot, text, frames));
        }
        self.close_block(frames);
        if let Some(state) = reading.carrier.as_ref().and_then(Carrier::as_block) {
            write(
                json!({"type": "content_block_start", "index": self.closed, "content_block": state}),
                frames,
            );
            write(json!({"type": "content_block_stop", "index": self.closed}), frames);
        }
        let (reason, sequence) = ending(reading, reading.finish);
        let delta = json!({"stop_reason": reason, "stop_sequence": sequence});
        write(json!({"type": "message_delta", "delta": delta, "usage": usage(reading)}), frames);
        write(json!({"type": "message_stop", "x_router": x_router}), frames);
    }

    fn begin(&mut self, reading: &Reading, frames: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_begun, true) {
            write(json!({"type": "message_start", "message": message(reading, Vec::new(), None)}), frames);
        }
    }

    fn say(&mut self, reading: &Reading, slot: Slot, text: &str, frames: &mut Vec<u8>) {
        let call = if let Slot::Arguments(call) = slot { reading.calls.get(call) } else { None };
        if self.open != Some(slot) {
            self.close_block(frames);
            self.open = Some(slot);
            let block = match call {
                Some(call) => json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}),
                None => json!({"type": "text", "text": ""}),
            };
            write(
                json!({"type": "content_block_start", "index": self.closed, "content_block": block}),
                frames,
            );
        }
        let delta = match call {
            _ if text.is_empty() => return,
            Some(_) => json!({"type": "input_json_delta", "partial_json": text}),
            None => json!({"type": "text_delta", "text": text}),
        };
        write(json!({"type": "content_block_delta", "index": self.closed, "delta": delta}), frames);
    }

    fn close_block(&mut self, frames: &mut Vec<u8>) {
        if self.open.take().is_some() {
            write(json!({"type": "content_block_stop", "index": self.closed}), frames);
            self.closed += 1;
        }
    }
}

fn message(reading: &Reading, content: Vec<Value>, finish: Option<Finish>) -> Map<String, Value> {
    let (reason, sequence) = ending(reading, finish);
    let members = [
        ("id", json!(reading.id)),
        ("type", json!("message")),
        ("role", json!("assistant")),
        ("model", json!(reading.model)),
        ("content", content.into()),
        ("stop_reason", json!(reason)),
        ("stop_sequence", json!(sequence)),
        ("usage", usage(reading)),
    ];
    members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Anthropic's SDK skips an event that has no name.
fn write(event: Value, frames: &mut Vec<u8>) {
    sse::write(frames, event.get("type").and_then(Value::as_str), event.to_string().as_bytes());
}

/// `stop_reason` and `stop_sequence`.
fn ending(reading: &Reading, finish: Option<Finish>) -> (Option<&'static str>, Option<&String>) {
    match (finish, &reading.stops.reached) {
        (Some(Finish::Stop), Some(sequence)) => (Some("stop_sequence"), Some(sequence)),
        _ => (finish.map(stop_reason), None),
    }
}

fn stop_reason(finish: Finish) -> &'static str {
    match finish {
        Finish::Stop => "end_turn",
        Finish::Length => "max_tokens",
        Finish::ToolCalls => "tool_use",
        Finish::Filtered => "refusal",
    }
}

fn usage(reading: &Reading) -> Value {
    let usage = reading.usage.unwrap_or_default();
    json!({
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write.saturating_add(usage.cache_write_1h),
        "output_tokens": usage.output,
    })
}
