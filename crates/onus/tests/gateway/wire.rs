//! What providers send, and what a client makes of a stream.

use serde_json::{Value, json};

use crate::{gateway::provider::Answer, support::Response};

pub(crate) const DONE: &str = "data: [DONE]\n\n";

/// OpenAI's whole reply, of 10 and 5 tokens.
pub(crate) fn completion(text: &str) -> Answer {
    Answer::json(200, &completion_of(json!({"role": "assistant", "content": text}), "stop"))
}

pub(crate) fn completion_of(message: Value, finish: &str) -> Value {
    json!({
        "id": "c1", "object": "chat.completion", "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    })
}

pub(crate) fn chunk(delta: Value, finish: Option<&str>) -> String {
    let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish}]);
    format!(
        "data: {}\n\n",
        json!({"id": "c1", "object": "chat.completion.chunk", "model": "m", "choices": choices})
    )
}

pub(crate) fn text_chunk(text: &str) -> String {
    chunk(json!({"content": text}), None)
}

/// The end of OpenAI's stream, of 10 and 5 tokens.
pub(crate) fn last_chunks(finish: &str) -> String {
    let usage = json!({"id": "c1", "choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}});
    format!("{}data: {usage}\n\n{DONE}", chunk(json!({}), Some(finish)))
}

/// Anthropic's whole reply, of 10 and 5 tokens.
pub(crate) fn message(text: &str) -> Answer {
    Answer::json(200, &message_of(json!([{"type": "text", "text": text}]), "end_turn"))
}

pub(crate) fn message_of(content: Value, stop_reason: &str) -> Value {
    json!({
        "id": "m1", "type": "message", "role": "assistant", "model": "m", "content": content,
        "stop_reason": stop_reason, "usage": {"input_tokens": 10, "output_tokens": 5},
    })
}

pub(crate) fn event(data: Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap())
}

pub(crate) fn message_start() -> String {
    let message =
        json!({"id": "m1", "model": "m", "content": [], "usage": {"input_tokens": 10, "output_tokens": 1}});
    event(json!({"type": "message_start", "message": message})) + &event(json!({"type": "ping"}))
}

pub(crate) fn block(index: usize, start: Value, deltas: &[Value]) -> String {
    let deltas =
        deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta}));
    let start = json!({"type": "content_block_start", "index": index, "content_block": start});
    [start]
        .into_iter()
        .chain(deltas)
        .chain([json!({"type": "content_block_stop", "index": index})])
        .map(event)
        .collect()
}

pub(crate) fn text_block(text: &str) -> String {
    block(0, json!({"type": "text", "text": ""}), &[json!({"type": "text_delta", "text": text})])
}

/// The end of Anthropic's stream, of 5 tokens.
pub(crate) fn message_end(stop_reason: &str) -> String {
    let delta = json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 5}});
    event(delta) + &event(json!({"type": "message_stop"}))
}

pub(crate) fn error(status: u16, kind: &str, message: &str) -> Answer {
    Answer::json(status, &json!({"type": "error", "error": {"type": kind, "message": message}}))
}

pub(crate) fn overloaded_event() -> String {
    event(json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}))
}

/// A stream in either dialect, added up as a strict client would.
#[derive(Debug, Default)]
pub(crate) struct Streamed {
    pub(crate) events: Vec<Value>,
    pub(crate) text: String,
    /// The id, name and arguments of each tool call.
    pub(crate) calls: Vec<[String; 3]>,
    pub(crate) finish: Option<String>,
    pub(crate) error: Option<Value>,
    /// It ended with `[DONE]` or `message_stop`.
    pub(crate) is_done: bool,
    blocks: usize,
    is_in_block: bool,
}

impl Streamed {
    #[track_caller]
    pub(crate) fn of(response: &Response) -> Self {
        let text = response.text();
        assert_eq!((response.status, response.header("content-type")), (200, "text/event-stream"), "{text}");
        let mut stream = Self::default();
        for frame in text.strip_suffix("\n\n").unwrap().split("\n\n") {
            assert!(!stream.is_done && stream.error.is_none(), "{frame} follows the end of {text}");
            let (name, data) = frame.split_once("data: ").unwrap();
            if data == "[DONE]" {
                stream.is_done = true;
                continue;
            }
            let data: Value = serde_json::from_str(data).unwrap();
            assert_eq!(
                name,
                data["type"].as_str().map(|kind| format!("event: {kind}\n")).unwrap_or_default()
            );
            stream.error = data.get("error").cloned();
            if name.is_empty() {
                stream.add_chunk(&data["choices"][0])
            } else {
                stream.add_event(&data)
            }
            stream.events.push(data);
        }
        stream
    }

    pub(crate) fn x_router(&self) -> &Value {
        &self.events.last().unwrap()["x_router"]
    }

    fn add_chunk(&mut self, choice: &Value) {
        self.text += string(&choice["delta"]["content"]);
        self.finish = choice["finish_reason"].as_str().map(str::to_owned).or(self.finish.take());
        for part in choice["delta"]["tool_calls"].as_array().into_iter().flatten() {
            let index = part["index"].as_u64().unwrap() as usize;
            if index == self.calls.len() {
                self.calls.push(Default::default());
            }
            let parts = [&part["id"], &part["function"]["name"], &part["function"]["arguments"]];
            self.calls[index].iter_mut().zip(parts).for_each(|(whole, part)| *whole += string(part));
        }
    }

    fn add_event(&mut self, event: &Value) {
        let (kind, block, delta) = (string(&event["type"]), &event["content_block"], &event["delta"]);
        if let Some(stage) = kind.strip_prefix("content_block_") {
            assert_eq!(self.events[0]["type"], "message_start");
            assert_eq!(
                (&event["index"], self.is_in_block),
                (&json!(self.blocks), stage != "start"),
                "{event}"
            );
            self.is_in_block = stage != "stop";
            self.blocks += usize::from(stage == "stop");
        }
        if block["type"] == "tool_use" {
            self.calls.push([string(&block["id"]), string(&block["name"]), ""].map(str::to_owned));
        }
        if let Some(json) = delta["partial_json"].as_str() {
            self.calls.last_mut().unwrap()[2] += json;
        }
        self.text += string(&delta["text"]);
        self.finish = delta["stop_reason"].as_str().map(str::to_owned).or(self.finish.take());
        self.is_done = kind == "message_stop" && !self.is_in_block;
    }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
