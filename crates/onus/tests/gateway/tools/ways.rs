//! Each way in which a reply can come: what the provider sends, and what a client makes of it.

use serde_json::{Value, json};

use super::Call;
use crate::{
    gateway::{
        provider::Answer,
        rig::{CHAT, MESSAGES, Rig, ask},
        wire::*,
    },
    support::{Client, Response},
};

pub(super) const RESPONSES: &str = "/v1/responses";
pub(super) const TEXT: &str = "Let me see.";

#[derive(Clone, Copy, Debug)]
pub(super) struct Way {
    pub(super) path: &'static str,
    pub(super) provider: &'static str,
    pub(super) stream: bool,
}

#[derive(Debug, Default)]
pub(super) struct Got {
    pub(super) text: String,
    /// The id, name and arguments of each call.
    pub(super) calls: Vec<[String; 3]>,
    pub(super) finish: String,
    pub(super) x_router: Value,
}

impl Way {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let pairs =
            [(CHAT, "alpha"), (CHAT, "beta"), (MESSAGES, "alpha"), (MESSAGES, "beta"), (RESPONSES, "alpha")];
        pairs
            .into_iter()
            .flat_map(|(path, provider)| [false, true].map(|stream| Self { path, provider, stream }))
    }

    pub(super) fn request(self) -> Value {
        let members = json!({"model": format!("pin:{}/small", self.provider), "stream": self.stream});
        if self.path == RESPONSES { json!({"input": "Hello", "stream": self.stream}) } else { ask(members) }
    }

    pub(super) fn send(self, rig: &Rig, client: &Client, answer: Answer) -> Response {
        rig.providers.script(self.provider, [answer]);
        client.post(self.path, &self.request())
    }

    pub(super) fn call(self, rig: &Rig, client: &Client, calls: &[Call<'_>]) -> Got {
        self.read(&self.send(rig, client, self.answer(calls, false)))
    }

    /// [`TEXT`] and then `calls`, whose ids are `c0`, `c1` and so on.
    pub(super) fn answer(self, calls: &[Call<'_>], is_cut: bool) -> Answer {
        if self.stream {
            return Answer::stream(self.frames(calls) + &self.ending(calls, is_cut));
        }
        let calls = calls.iter().enumerate();
        let whole = match (self.path, self.provider) {
            (RESPONSES, _) => response(calls.map(|(at, call)| item(at, *call)), is_cut),
            (_, "alpha") => {
                let calls = calls.map(|(at, (name, arguments))| {
                    json!({"id": format!("c{at}"), "type": "function", "function": {"name": name, "arguments": arguments}})
                });
                let message =
                    json!({"role": "assistant", "content": TEXT, "tool_calls": calls.collect::<Value>()});
                completion_of(message, if is_cut { "length" } else { "tool_calls" })
            }
            _ => {
                // As text, so that the arguments stay as they are written.
                let blocks = calls.map(|(at, (name, input))| {
                    format!(r#",{{"type":"tool_use","id":"c{at}","name":"{name}","input":{input}}}"#)
                });
                let content =
                    format!("[{}{}]", json!({"type": "text", "text": TEXT}), blocks.collect::<String>());
                let whole =
                    message_of(json!("?"), if is_cut { "max_tokens" } else { "tool_use" }).to_string();
                return Answer::new(200, "application/json").then(whole.replace("\"?\"", &content));
            }
        };
        Answer::json(200, &whole)
    }

    /// A stream up to its ending, with each call's arguments in two pieces.
    pub(super) fn frames(self, calls: &[Call<'_>]) -> String {
        let calls = calls.iter().enumerate().map(|(at, &(name, arguments))| {
            let (id, (head, tail)) = (format!("c{at}"), arguments.split_at(arguments.len() / 2));
            match (self.path, self.provider) {
                (RESPONSES, _) => {
                    let delta =
                        |delta| json!({"type": "response.function_call_arguments.delta", "delta": delta});
                    let done =
                        json!({"type": "response.function_call_arguments.done", "arguments": arguments});
                    item_events(
                        at + 1,
                        item(at, (name, "")),
                        &[delta(head), delta(tail), done],
                        item(at, (name, arguments)),
                    )
                }
                (_, "alpha") => {
                    let first = json!({"index": at, "id": id, "function": {"name": name, "arguments": head}});
                    let second = json!({"index": at, "function": {"arguments": tail}});
                    [first, second].map(|part| chunk(json!({"tool_calls": [part]}), None)).concat()
                }
                _ => {
                    let deltas =
                        [head, tail].map(|json| json!({"type": "input_json_delta", "partial_json": json}));
                    block(at + 1, json!({"type": "tool_use", "id": id, "name": name, "input": {}}), &deltas)
                }
            }
        });
        let text = match (self.path, self.provider) {
            (RESPONSES, _) => created() + &said_events(0),
            (_, "alpha") => text_chunk(TEXT),
            _ => message_start() + &text_block(TEXT),
        };
        text + &calls.collect::<String>()
    }

    pub(super) fn ending(self, calls: &[Call<'_>], is_cut: bool) -> String {
        match (self.path, self.provider) {
            (RESPONSES, _) => {
                ended(response(calls.iter().enumerate().map(|(at, call)| item(at, *call)), is_cut))
            }
            (_, "alpha") => last_chunks(if is_cut { "length" } else { "tool_calls" }),
            _ => message_end(if is_cut { "max_tokens" } else { "tool_use" }),
        }
    }

    /// The finish reason of a reply that was not cut.
    pub(super) fn finish(self, has_calls: bool) -> &'static str {
        match (self.path, has_calls) {
            (CHAT, true) => "tool_calls",
            (CHAT, false) => "stop",
            (MESSAGES, true) => "tool_use",
            (MESSAGES, false) => "end_turn",
            _ => "completed",
        }
    }

    #[track_caller]
    pub(super) fn read(self, response: &Response) -> Got {
        if !self.stream {
            return whole(&response.json(200));
        }
        let stream = Streamed::of(response);
        assert_eq!(stream.error, None, "{self:?}");
        let x_router = stream.x_router().clone();
        if self.path != RESPONSES {
            assert!(stream.is_done, "{}", response.text());
            return Got { text: stream.text, calls: stream.calls, finish: stream.finish.unwrap(), x_router };
        }
        let last = &stream.events.last().unwrap()["response"];
        assert_eq!(added_up(&stream.events), last["output"]);
        Got { x_router, ..whole(last) }
    }
}

pub(super) fn item(at: usize, (name, arguments): Call<'_>) -> Value {
    json!({"type": "function_call", "id": format!("fc_{at}"), "call_id": format!("c{at}"), "name": name, "arguments": arguments})
}

pub(super) fn said() -> Value {
    json!({"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": TEXT}]})
}

pub(super) fn response(items: impl IntoIterator<Item = Value>, is_cut: bool) -> Value {
    json!({
        "id": "resp_1", "status": if is_cut { "incomplete" } else { "completed" },
        "incomplete_details": is_cut.then(|| json!({"reason": "max_output_tokens"})),
        "output": ([said()].into_iter().chain(items).collect::<Value>()),
        "usage": {"input_tokens": 10, "output_tokens": 5},
    })
}

pub(super) fn created() -> String {
    event(json!({"type": "response.created", "response": {"id": "resp_1", "output": []}}))
}

pub(super) fn ended(response: Value) -> String {
    event(json!({"type": format!("response.{}", response["status"].as_str().unwrap()), "response": response}))
}

pub(super) fn said_events(index: usize) -> String {
    item_events(index, said(), &[json!({"type": "response.output_text.delta", "delta": TEXT})], said())
}

pub(super) fn item_events(index: usize, added: Value, steps: &[Value], done: Value) -> String {
    let added = json!({"type": "response.output_item.added", "item": added});
    let done = json!({"type": "response.output_item.done", "item": done});
    let placed = |mut step: Value| {
        step["output_index"] = index.into();
        event(step)
    };
    [added].into_iter().chain(steps.to_vec()).chain([done]).map(placed).collect()
}

/// The items of a stream, whose indices and numbers have no gaps and whose pieces agree with the wholes.
#[track_caller]
fn added_up(events: &[Value]) -> Value {
    let (mut items, mut arguments) = (Vec::new(), String::new());
    for (number, event) in events.iter().enumerate() {
        assert_eq!(event["sequence_number"], number);
        assert!(event["output_index"].is_null() || event["output_index"] == items.len(), "{event}");
        match string(&event["type"]).as_str() {
            "response.output_item.added" => arguments = string(&event["item"]["arguments"]),
            "response.function_call_arguments.delta" => arguments += &string(&event["delta"]),
            "response.function_call_arguments.done" => assert_eq!(event["arguments"], arguments),
            "response.output_item.done" => {
                assert_eq!(string(&event["item"]["arguments"]), arguments);
                items.push(event["item"].clone());
            }
            _ => {}
        }
    }
    items.into()
}

fn whole(reply: &Value) -> Got {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let choice = &reply["choices"][0];
    let finish = [&choice["finish_reason"], &reply["stop_reason"], &reply["status"]].map(string).concat();
    let mut got = Got { finish, x_router: reply["x_router"].clone(), ..Got::default() };
    got.text = string(&choice["message"]["content"]);
    for it in
        [&choice["message"]["tool_calls"], &reply["content"], &reply["output"]].into_iter().flat_map(list)
    {
        match it["type"].as_str().unwrap() {
            "function" => {
                got.calls.push([&it["id"], &it["function"]["name"], &it["function"]["arguments"]].map(string))
            }
            "function_call" => got.calls.push([&it["call_id"], &it["name"], &it["arguments"]].map(string)),
            "tool_use" => got.calls.push([string(&it["id"]), string(&it["name"]), it["input"].to_string()]),
            "text" => got.text += &string(&it["text"]),
            "message" => got.text += &string(&it["content"][0]["text"]),
            other => panic!("the client was sent a {other}"),
        }
    }
    got
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Got {
    /// Such as `c0 refund {"amount":40}`.
    pub(super) fn brief(&self) -> Vec<String> {
        self.calls
            .iter()
            .map(|[id, name, arguments]| format!("{id} {name} {}", arguments.replace(' ', "")))
            .collect()
    }
}
