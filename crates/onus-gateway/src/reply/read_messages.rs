//! Reading Anthropic's replies.

use bytes::Bytes;
use onus_records::{FailureReason, Usage};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use super::{
    Finish, Passed, Reading, Slot, ToolCall,
    call_body::{Body, CUT_SHORT},
};
use crate::{failure::Failure, opaque::Carrier};

/// The blocks that cannot make a client act.
pub(super) const PASSIVE: [&str; 4] = ["text", "thinking", "redacted_thinking", "compaction"];

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: String,
    index: Option<u32>,
    incomplete: Option<bool>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(borrow)]
    content_block: Option<Block<'a>>,
    #[serde(borrow)]
    delta: Option<Block<'a>>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    model: Option<String>,
    #[serde(borrow)]
    content: Option<Vec<Block<'a>>>,
    stop_reason: Option<String>,
    usage: Option<Counts>,
    error: Option<IgnoredAny>,
}

/// A block, or a delta of a block or of the message.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    data: Option<String>,
    citations: Option<Vec<IgnoredAny>>,
    id: Option<String>,
    name: Option<String>,
    toolset_name: Option<IgnoredAny>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    partial_json: Option<String>,
    stop_reason: Option<String>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_creation: Option<CacheWrites>,
    output_tokens: Option<u32>,
    /// Each run of a model. A compaction or an advisor's is counted nowhere else.
    iterations: Option<Vec<Counts>>,
    #[serde(rename = "type")]
    kind: Option<String>,
    server_tool_use: Option<ToolUses>,
}

#[derive(Deserialize)]
struct CacheWrites {
    ephemeral_1h_input_tokens: Option<u32>,
}

#[derive(Deserialize)]
struct ToolUses {
    web_search_requests: Option<u32>,
}

pub(super) fn whole(reading: &mut Reading, body: &[u8]) -> Result<(), Failure> {
    let message: Message<'_> = serde_json::from_slice(body).map_err(Failure::unreadable)?;
    if message.error.is_some() {
        return Err(Failure::of_event(body));
    }
    if message.content.is_none() {
        return Err(Failure::new(FailureReason::BadResponse, "the reply has no content"));
    }
    reading.is_counted = message.usage.is_some();
    read_message(reading, message)
}

pub(super) fn event(reading: &mut Reading, data: Bytes) -> Result<Passed, Failure> {
    let event: Event<'_> = serde_json::from_slice(&data).map_err(Failure::unreadable)?;
    match &*event.kind {
        "error" => return Err(Failure::of_event(&data)),
        "message_start" => {
            event.message.into_iter().try_for_each(|message| read_message(reading, message))?
        }
        "content_block_start" => begin_block(reading, event.index, event.content_block.unwrap_or_default())?,
        "content_block_delta" => read_block(reading, event.index, event.delta.unwrap_or_default())?,
        "content_block_stop" => {
            let cut = call_at(reading, event.index).filter(|_| event.incomplete == Some(true));
            if let Some(call) = cut.and_then(|call| reading.calls.get_mut(call)) {
                call.body.flaw = Some(CUT_SHORT.to_owned());
            }
            end_block(reading, event.index);
        }
        "message_delta" => {
            reading.is_counted |= event.usage.is_some();
            event.usage.into_iter().for_each(|counts| counts.record(reading));
            finish(reading, event.delta.and_then(|delta| delta.stop_reason))?;
        }
        "message_stop" => reading.has_ended = true,
        _ => {}
    }
    let is_closing = reading.has_ended || reading.finish.is_some();
    Ok(Passed { name: Some(event.kind), data: data.clone(), is_closing, has_usage: false })
}

fn read_message(reading: &mut Reading, message: Message<'_>) -> Result<(), Failure> {
    reading.name(message.id.as_deref(), message.model.as_deref());
    message.usage.into_iter().for_each(|counts| counts.record(reading));
    for (index, block) in (0..).zip(message.content.into_iter().flatten()) {
        begin_block(reading, Some(index), block)?;
        end_block(reading, Some(index));
    }
    finish(reading, message.stop_reason)
}

fn begin_block(reading: &mut Reading, index: Option<u32>, block: Block<'_>) -> Result<(), Failure> {
    if reading.is_gated && block.kind != "tool_use" && !PASSIVE.contains(&&*block.kind) {
        let name = block.name.clone().unwrap_or_default();
        reading.begin_unknown(ToolCall { index, name, ..ToolCall::default() }, &block.kind)?;
    }
    read_block(reading, index, block)
}

fn read_block(reading: &mut Reading, index: Option<u32>, block: Block<'_>) -> Result<(), Failure> {
    if block.kind.contains("thinking") || block.kind == "signature_delta" {
        carry(reading, &block);
    }
    if block.citations.is_some_and(|citations| !citations.is_empty()) || block.kind == "citations_delta" {
        reading.drop_part("citations");
    }
    match &*block.kind {
        "text" | "text_delta" => reading.say(Slot::Text(0), block.text),
        "thinking" | "thinking_delta" => reading.say(Slot::Reasoning(0), block.thinking),
        "tool_use" => {
            let (id, name) = (block.id.unwrap_or_default(), block.name.unwrap_or_default());
            let body = block.toolset_name.map(|_| Body::unknown("toolset")).unwrap_or_default();
            let call = reading.begin_call(ToolCall { index, id, name, body, ..ToolCall::default() })?;
            // In a stream this is `{}` and the deltas follow, unless the whole call comes at once.
            let is_given = |input: &&str| input.contains('"') || reading.is_gated && !input.starts_with('{');
            let input = block.input.map(RawValue::get).filter(is_given);
            reading.say(Slot::Arguments(call), input.map(str::to_owned));
        }
        "input_json_delta" => {
            if let Some(call) = call_at(reading, index) {
                reading.say(Slot::Arguments(call), block.partial_json);
            }
        }
        "signature_delta" | "citations_delta" | "redacted_thinking" => {}
        other => reading.drop_content(other),
    }
    Ok(())
}

/// A signature is of the thinking before it, so the two go back together.
fn carry(reading: &mut Reading, block: &Block<'_>) {
    let Some(Carrier { blocks, .. }) = &mut reading.carrier else { return reading.drop_part("thinking") };
    if !block.kind.ends_with("_delta") {
        blocks.push([("type".to_owned(), block.kind.clone().into())].into_iter().collect());
        reading.said_bytes += block.kind.len();
    }
    let pieces = [("thinking", &block.thinking), ("signature", &block.signature), ("data", &block.data)];
    for (name, piece) in pieces.into_iter().filter_map(|(name, piece)| Some((name, piece.as_ref()?))) {
        if let Some(Value::String(known)) = blocks.last_mut().map(|it| it.entry(name).or_insert("".into())) {
            known.push_str(piece);
            reading.said_bytes += piece.len();
        }
    }
}

fn end_block(reading: &mut Reading, index: Option<u32>) {
    let is_empty = |&call: &usize| reading.calls.get(call).is_some_and(|call| !call.has_arguments);
    if let Some(call) = call_at(reading, index).filter(is_empty) {
        reading.say(Slot::Arguments(call), Some("{}".to_owned()));
    }
}

fn call_at(reading: &Reading, index: Option<u32>) -> Option<usize> {
    reading.calls.iter().rposition(|call| call.index == index)
}

fn finish(reading: &mut Reading, stop_reason: Option<String>) -> Result<(), Failure> {
    let Some(reason) = stop_reason else { return Ok(()) };
    reading.finish = Some(match &*reason {
        // After the last two, the client is to send the turn back for more.
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" | "compaction" => Finish::Length,
        "tool_use" => Finish::ToolCalls,
        "refusal" => Finish::Filtered,
        "end_turn" | "stop_sequence" => Finish::Stop,
        other => return Err(Failure::unknown_ending(other)),
    });
    Ok(())
}

impl Counts {
    fn record(self, reading: &mut Reading) {
        let iterations = || self.iterations.iter().flatten();
        let is_own_model =
            |it: &Self| it.kind.as_deref().is_none_or(|kind| ["message", "compaction"].contains(&kind));
        let searches = self.server_tool_use.as_ref().and_then(|uses| uses.web_search_requests);
        reading.has_other_charges |= searches > Some(0) || !iterations().all(is_own_model);

        let mut usage = self.over(reading.usage.unwrap_or_default());
        let runs: Vec<_> = iterations().map(|it| it.over(Usage::default())).collect();
        let counts: [fn(&mut Usage) -> &mut u32; 5] = [
            |it| &mut it.input,
            |it| &mut it.cache_read,
            |it| &mut it.cache_write,
            |it| &mut it.cache_write_1h,
            |it| &mut it.output,
        ];
        if !runs.is_empty() {
            for count in counts {
                let sum =
                    runs.iter().copied().fold(0_u32, |sum, mut run| sum.saturating_add(*count(&mut run)));
                *count(&mut usage) = sum.max(*count(&mut usage));
            }
        }
        reading.usage = Some(usage);
    }

    /// Each count is a total so far, and one that is left out keeps its value.
    fn over(&self, known: Usage) -> Usage {
        let written = self
            .cache_creation_input_tokens
            .unwrap_or(known.cache_write.saturating_add(known.cache_write_1h));
        let for_an_hour = self.cache_creation.as_ref().and_then(|writes| writes.ephemeral_1h_input_tokens);
        let cache_write_1h = for_an_hour.unwrap_or(known.cache_write_1h).min(written);
        Usage {
            input: self.input_tokens.unwrap_or(known.input),
            cache_read: self.cache_read_input_tokens.unwrap_or(known.cache_read),
            cache_write: written - cache_write_1h,
            cache_write_1h,
            output: self.output_tokens.unwrap_or(known.output),
            ..known
        }
    }
}
