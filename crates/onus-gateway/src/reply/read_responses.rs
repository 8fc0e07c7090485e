//! Reading the replies that are never translated, for their failures, their usage, their tool calls and a guard.

use bytes::Bytes;
use onus_records::FailureReason;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use super::{
    Finish, Passed, Reading, ToolCall,
    call_body::{Body, CUT_SHORT},
    hearing::hear,
    read_chat::Counts,
};
use crate::{Api, failure::Failure};

/// The tools that OpenAI runs itself, and charges for by the call.
const CHARGED: [&str; 4] =
    ["web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"];
/// The items that cannot make a client act.
pub(super) const PASSIVE: [&str; 3] = ["message", "reasoning", "compaction"];

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
    response: Option<Response>,
    item: Option<Item>,
}

#[derive(Default, Deserialize)]
struct Response {
    id: Option<String>,
    model: Option<String>,
    status: Option<String>,
    output: Option<Vec<Item>>,
    data: Option<IgnoredAny>,
    incomplete_details: Option<Incomplete>,
    usage: Option<Counts>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(rename = "type")]
    kind: Option<String>,
    // Items of other kinds give these names to values of other types.
    id: Option<Value>,
    call_id: Option<Value>,
    name: Option<Value>,
    namespace: Option<IgnoredAny>,
    arguments: Option<Value>,
    status: Option<Value>,
}

#[derive(Deserialize)]
struct Incomplete {
    reason: Option<String>,
}

pub(super) fn whole(reading: &mut Reading, api: Api, body: &[u8]) -> Result<(), Failure> {
    let response: Response = serde_json::from_slice(body).map_err(Failure::unreadable)?;
    if response.error.is_some() {
        return Err(Failure::of_event(body));
    }
    if if api == Api::Embeddings { response.data.is_none() } else { response.output.is_none() } {
        return Err(Failure::new(FailureReason::BadResponse, "the reply has no output"));
    }
    if reading.is_guarded {
        hear(reading, &serde_json::from_slice(body).map_err(Failure::unreadable)?);
    }
    end(reading, "completed", response)
}

pub(super) fn event(reading: &mut Reading, data: Bytes) -> Result<Passed, Failure> {
    let event: Event<'_> = serde_json::from_slice(&data).map_err(Failure::unreadable)?;
    if reading.is_guarded {
        hear(reading, &serde_json::from_slice(&data).map_err(Failure::unreadable)?);
    }
    match &*event.kind {
        "error" | "response.failed" => return Err(Failure::of_event(&data)),
        kind @ ("response.completed" | "response.incomplete") => {
            end(reading, kind.trim_start_matches("response."), event.response.unwrap_or_default())?
        }
        kind => {
            reading.has_begun |= event.delta.is_some() || kind == "response.output_item.done";
            reading.said_bytes += event.delta.map_or(0, |delta| delta.get().len());
            read_calls(reading, event.item, kind == "response.output_item.done")?;
        }
    }
    Ok(Passed { name: Some(event.kind), data: data.clone(), is_closing: reading.has_ended, has_usage: false })
}

/// `status` is the one that the response has unless it states another.
fn end(reading: &mut Reading, status: &str, response: Response) -> Result<(), Failure> {
    response.usage.into_iter().for_each(|counts| counts.record(reading));
    let mut kinds = response.output.iter().flatten().filter_map(|item| item.kind.as_deref());
    reading.has_other_charges = kinds.any(|kind| CHARGED.contains(&kind));
    reading.name(response.id.as_deref(), response.model.as_deref());
    read_calls(reading, response.output.into_iter().flatten(), true)?;
    let reason = response.incomplete_details.and_then(|it| it.reason);
    reading.finish = Some(match (response.status.as_deref().unwrap_or(status), reason.as_deref()) {
        (_, Some("content_filter")) => Finish::Filtered,
        ("completed", _) => Finish::Stop,
        ("incomplete", Some("max_output_tokens" | "max_tokens")) => Finish::Length,
        (status, reason) => return Err(Failure::unknown_ending(reason.unwrap_or(status))),
    });
    reading.has_ended = true;
    Ok(())
}

/// A stream gives an item when it begins, when it is done and in its last event. The latest word counts.
fn read_calls(
    reading: &mut Reading,
    items: impl IntoIterator<Item = Item>,
    are_done: bool,
) -> Result<(), Failure> {
    let is_call =
        |item: &Item| reading.is_gated && item.kind.as_deref().is_none_or(|kind| !PASSIVE.contains(&kind));
    let calls: Vec<_> = items.into_iter().filter(is_call).map(|item| item.call(are_done)).collect();
    reading.calls.retain(|known| calls.iter().all(|call| call.id != known.id));
    for call in calls {
        reading.said_bytes += call.body.arguments.len()
            + call.body.carried.values().map(|id| text(Some(id)).len()).sum::<usize>();
        reading.begin_call(call)?;
    }
    Ok(())
}

impl Item {
    fn call(self, is_done: bool) -> ToolCall {
        let kind = self.kind.unwrap_or_default();
        let body = match (&*kind, self.namespace) {
            ("function_call", None) => {
                let is_whole = is_done && self.status.is_none_or(|status| status == "completed");
                Body {
                    arguments: text(self.arguments.as_ref()),
                    flaw: (!is_whole).then(|| CUT_SHORT.to_owned()),
                    carried: self.id.iter().map(|id| ("id".to_owned(), text(Some(id)).into())).collect(),
                    ..Body::default()
                }
            }
            ("function_call", Some(_)) => Body::unknown("namespace"),
            (other, _) => Body::unknown(other),
        };
        let name = self.name.map_or(kind, |name| text(Some(&name)));
        ToolCall { id: text(self.call_id.or(self.id).as_ref()), name, body, ..ToolCall::default() }
    }
}

fn text(value: Option<&Value>) -> String {
    value.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap_or_default()
}
