//! Reading the replies that are only passed through, for their failures and their usage.

use bytes::Bytes;
use onus_records::FailureReason;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{Finish, Passed, Reading, read_chat::Counts};
use crate::{Api, failure::Failure};

/// The tools that OpenAI runs itself, and charges for by the call.
const CHARGED: [&str; 4] =
    ["web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"];

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
    response: Option<Response>,
}

#[derive(Default, Deserialize)]
struct Response {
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
    end(reading, "completed", response)
}

pub(super) fn event(reading: &mut Reading, data: Bytes) -> Result<Passed, Failure> {
    let event: Event<'_> = serde_json::from_slice(&data).map_err(Failure::unreadable)?;
    match &*event.kind {
        "error" | "response.failed" => return Err(Failure::of_event(&data)),
        kind @ ("response.completed" | "response.incomplete") => {
            end(reading, kind.trim_start_matches("response."), event.response.unwrap_or_default())?
        }
        kind => {
            reading.has_begun |= event.delta.is_some() || kind == "response.output_item.done";
            reading.said_bytes += event.delta.map_or(0, |delta| delta.get().len());
        }
    }
    Ok(Passed { name: Some(event.kind), data: data.clone(), is_closing: reading.has_ended, has_usage: false })
}

/// `status` is the one that the response has unless it states another.
fn end(reading: &mut Reading, status: &str, response: Response) -> Result<(), Failure> {
    response.usage.into_iter().for_each(|counts| counts.record(reading));
    let mut kinds = response.output.iter().flatten().filter_map(|item| item.kind.as_deref());
    reading.has_other_charges = kinds.any(|kind| CHARGED.contains(&kind));
    let reason = response.incomplete_details.and_then(|it| it.reason);
    reading.finish = Some(match (response.status.as_deref().unwrap_or(status), reason.as_deref()) {
        (_, Some("content_filter")) => Finish::Filtered,
        ("completed", _) => Finish::Stop,
        ("incomplete", Some("max_output_tokens" | "max_tokens")) => Finish::Length,
        (status, reason) => return Err(Failure::unknown_ending(reason.unwrap_or(status))),
    });
    (reading.has_ended, reading.is_opaque) = (true, true);
    Ok(())
}
