//! Reading OpenAI's chat replies, and those of the servers that copy them loosely.

use std::borrow::Cow;

use bytes::Bytes;
use onus_records::{FailureReason, Usage};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json};

use super::{
    Finish, Passed, Reading, Slot, ToolCall,
    call_body::{Body, Form},
};
use crate::{failure::Failure, opaque::CHAT_MEMBERS};

/// OpenAI's own, and what other servers call the same.
const GOOD_ENDINGS: [&str; 8] =
    ["stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", "tool_use"];
const MAX_CHOICES: usize = 1024;

/// A whole reply, or one chunk.
#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    id: Option<Cow<'a, str>>,
    #[serde(borrow)]
    model: Option<Cow<'a, str>>,
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    index: Option<u32>,
    delta: Option<Message>,
    message: Option<Message>,
    finish_reason: Option<String>,
    logprobs: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Message {
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    tool_calls: Option<Vec<CallPart>>,
    #[serde(rename = "role")]
    _role: Option<IgnoredAny>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
struct CallPart {
    index: Option<u32>,
    id: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    function: Option<Function>,
    custom: Option<Value>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

/// A usage in OpenAI's words, for chat, Responses or embeddings.
#[derive(Deserialize)]
pub(super) struct Counts {
    prompt_tokens: Option<u32>,
    input_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    output_tokens: Option<u32>,
    total_tokens: Option<u32>,
    prompt_tokens_details: Option<Cached>,
    input_tokens_details: Option<Cached>,
}

#[derive(Default, Deserialize)]
struct Cached {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
}

/// What a chunk needs before a client can add its tool calls up.
#[derive(Default)]
struct Repairs {
    /// The right `index` of each of its parts of a call, in order.
    indices: Vec<usize>,
    is_misnumbered: bool,
    /// The calls that end with no arguments, by choice and index.
    empty: Vec<(u32, usize)>,
}

pub(super) fn whole(reading: &mut Reading, body: &[u8]) -> Result<(), Failure> {
    let (choices, _) = open(reading, body)?;
    if choices.is_empty() || choices.iter().any(|choice| choice.message.is_none()) {
        return Err(Failure::new(FailureReason::BadResponse, "the reply has no message"));
    }
    choices.into_iter().try_for_each(|choice| read_choice(reading, choice, true, &mut Repairs::default()))
}

pub(super) fn event(reading: &mut Reading, data: Bytes) -> Result<Option<Passed>, Failure> {
    if data.trim_ascii() == b"[DONE]" {
        reading.has_ended = true;
        return Ok(None);
    }
    // Some servers count in every chunk, and a count before the finish is not the last.
    let (choices, has_usage) = open(reading, &data)?;
    let finishes =
        choices.iter().any(|choice| choice.finish_reason.as_ref().is_some_and(|it| !it.is_empty()));
    let (is_last, mut repairs) = (finishes || choices.is_empty(), Repairs::default());
    choices.into_iter().try_for_each(|choice| read_choice(reading, choice, false, &mut repairs))?;
    if has_usage {
        reading.is_counted = is_last || reading.finish.is_some();
    }
    let is_closing = finishes || reading.finish.is_some() && reading.deltas.is_empty();
    let data =
        if repairs.is_misnumbered || !repairs.empty.is_empty() { repaired(&data, repairs)? } else { data };
    Ok(Some(Passed { name: None, data, is_closing, has_usage }))
}

/// Reads all but the choices, and says whether there was a usage.
fn open(reading: &mut Reading, json: &[u8]) -> Result<(Vec<Choice>, bool), Failure> {
    let chunk: Chunk<'_> = serde_json::from_slice(json).map_err(Failure::unreadable)?;
    if chunk.error.is_some() {
        return Err(Failure::of_event(json));
    }
    reading.name(chunk.id.as_deref(), chunk.model.as_deref());
    let has_usage = chunk.usage.is_some();
    chunk.usage.into_iter().for_each(|counts| counts.record(reading));
    Ok((chunk.choices.unwrap_or_default(), has_usage))
}

fn read_choice(
    reading: &mut Reading,
    choice: Choice,
    is_whole: bool,
    repairs: &mut Repairs,
) -> Result<(), Failure> {
    let number = choice.index.unwrap_or_default();
    let mut message = if is_whole { choice.message } else { choice.delta }.unwrap_or_default();
    reading.say(Slot::Reasoning(number), message.reasoning_content.or(message.reasoning));
    match message.content {
        Some(Value::String(text)) => reading.say(Slot::Text(number), Some(text)),
        Some(Value::Array(parts)) => {
            parts.iter().for_each(|part| read_part(reading, Slot::Text(number), number, part))
        }
        Some(_) => reading.drop_content("content"),
        None => {}
    }
    reading.say(Slot::Text(number), message.refusal);
    for part in message.tool_calls.into_iter().flatten() {
        let given = part.index;
        let call = read_call(reading, number, part, is_whole)?;
        let index = index_in_choice(reading, number, call);
        repairs.is_misnumbered |= given != Some(index as u32);
        repairs.indices.push(index);
    }
    if reading.is_gated
        && let Some(function) = message.other.remove("function_call").filter(|it| !it.is_null())
    {
        read_legacy_call(reading, number, Function::deserialize(function).map_err(Failure::unreadable)?)?;
    }
    for (name, value) in message.other.into_iter().filter(|(_, value)| holds_text(value)) {
        if CHAT_MEMBERS.contains(&name.as_str()) {
            carry(reading, name, value)
        } else {
            reading.drop_content(&name)
        }
    }
    choice.logprobs.into_iter().for_each(|_| reading.drop_part("logprobs"));

    if reading.choices.len() == MAX_CHOICES {
        return Err(Failure::new(FailureReason::BadResponse, "the reply has too many choices"));
    }
    let reason = choice.finish_reason.unwrap_or_default().to_lowercase();
    reading.choices.entry(number).or_default();
    let finish = match reason.as_str() {
        "" => return Ok(()),
        "error" => return Err(Failure::new(FailureReason::ServerError, "the provider gave up")),
        "length" | "max_tokens" | "model_length" => Finish::Length,
        "content_filter" => Finish::Filtered,
        good if !GOOD_ENDINGS.contains(&good) => return Err(Failure::unknown_ending(good)),
        _ if reading.calls.is_empty() => Finish::Stop,
        _ => Finish::ToolCalls,
    };
    reading.finish = Some(finish);
    reading.choices.insert(number, Some(finish));
    // A call that is to be decided must still show that it had no arguments.
    if reading.is_gated {
        return Ok(());
    }
    for call in 0..reading.calls.len() {
        if reading.calls.get(call).is_some_and(|call| call.choice == number && !call.has_arguments) {
            reading.say(Slot::Arguments(call), Some("{}".to_owned()));
            repairs.empty.push((number, index_in_choice(reading, number, call)));
        }
    }
    Ok(())
}

/// A list comes in parts, which add up.
fn carry(reading: &mut Reading, name: String, value: Value) {
    let Some(carrier) = &mut reading.carrier else { return };
    reading.said_bytes += value.to_string().len();
    match (carrier.message.entry(name).or_insert(Value::Null), value) {
        (Value::Array(known), Value::Array(more)) => known.extend(more),
        (known, value) => *known = value,
    }
}

/// Some servers give content as a list of parts, with reasoning in a list of its own.
fn read_part(reading: &mut Reading, slot: Slot, choice: u32, part: &Value) {
    let kind = part.get("type").and_then(Value::as_str).unwrap_or("text");
    let member = if kind == "output_text" { "text" } else { kind };
    match (member, part.get(member).unwrap_or(part)) {
        ("text" | "refusal", Value::String(text)) => reading.say(slot, Some(text.clone())),
        ("thinking", Value::String(text)) => reading.say(Slot::Reasoning(choice), Some(text.clone())),
        ("thinking", Value::Array(parts)) => {
            parts.iter().for_each(|part| read_part(reading, Slot::Reasoning(choice), choice, part))
        }
        _ => reading.drop_content("content[]"),
    }
}

/// Gives the call that `part` belongs to. Servers leave the index out, or give every call the same one.
fn read_call(reading: &mut Reading, choice: u32, part: CallPart, is_whole: bool) -> Result<usize, Failure> {
    let Function { name, arguments } = part.function.unwrap_or_default();
    let (id, name) = (part.id.unwrap_or_default(), name.unwrap_or_default());
    let continues = |call: &ToolCall| match (part.index, id.is_empty(), name.is_empty()) {
        (Some(_), false, false) => call.index == part.index && call.id == id,
        (Some(_), ..) => call.index == part.index,
        (None, false, _) => call.id == id,
        (None, true, is_nameless) => is_nameless,
    };
    let is_open = |call: &ToolCall| !is_whole && call.choice == choice && call.body.form != Form::Legacy;
    let known = reading.calls.iter().rposition(|call| is_open(call) && continues(call));
    let kind = part.custom.as_ref().map(|_| "custom").or(part.kind.as_deref());
    let begun = ToolCall { choice, index: part.index, id, ..ToolCall::default() };
    let call = match (known, kind.filter(|kind| reading.is_gated && !matches!(*kind, "function" | ""))) {
        (Some(call), _) => extend_name(reading, call, &name),
        (None, Some(kind)) => {
            let name =
                part.custom.as_ref().and_then(|it| it.get("name")?.as_str()).map_or(name, str::to_owned);
            reading.begin_unknown(ToolCall { name, ..begun }, kind)?
        }
        (None, None) => reading.begin_call(ToolCall { name, ..begun })?,
    };
    reading.say(Slot::Arguments(call), arguments.map(text));
    part.custom.into_iter().for_each(|_| reading.drop_content("tool_calls[].custom"));
    if let Some(extra) = part.extra_content {
        // Gemini's signature of its reasoning, without which it refuses the next turn.
        if let Some(call) = reading.calls.get_mut(call) {
            reading.said_bytes += extra.to_string().len();
            reading.carrier.iter_mut().for_each(|it| _ = it.calls.insert(call.id.clone(), extra.clone()));
            call.body.carried.insert("extra_content".to_owned(), extra);
        }
    }
    Ok(call)
}

/// A completion makes at most one call in this form.
fn read_legacy_call(reading: &mut Reading, choice: u32, function: Function) -> Result<(), Failure> {
    let (name, arguments) =
        (function.name.unwrap_or_default(), function.arguments.map(text).unwrap_or_default());
    if name.is_empty() && arguments.is_empty() {
        return Ok(());
    }
    let body = Body { form: Form::Legacy, ..Body::default() };
    let call =
        match reading.calls.iter().position(|call| call.choice == choice && call.body.form == Form::Legacy) {
            Some(call) => extend_name(reading, call, &name),
            None => reading.begin_call(ToolCall { choice, name, body, ..ToolCall::default() })?,
        };
    reading.say(Slot::Arguments(call), Some(arguments));
    Ok(())
}

/// Some servers send a name in pieces, and some repeat it with each piece of the arguments.
fn extend_name(reading: &mut Reading, call: usize, piece: &str) -> usize {
    if let Some(known) = reading.calls.get_mut(call).filter(|known| reading.is_gated && known.name != piece) {
        known.name.push_str(piece);
        reading.said_bytes += piece.len();
    }
    call
}

fn text(arguments: Value) -> String {
    if let Value::String(text) = arguments { text } else { arguments.to_string() }
}

fn index_in_choice(reading: &Reading, choice: u32, call: usize) -> usize {
    reading.calls.iter().take(call).filter(|earlier| earlier.choice == choice).count()
}

fn holds_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => items.iter().any(holds_text),
        Value::Object(members) => members.values().any(holds_text),
        _ => false,
    }
}

fn repaired(data: &[u8], Repairs { indices, empty, .. }: Repairs) -> Result<Bytes, Failure> {
    let mut chunk: Value = serde_json::from_slice(data).map_err(Failure::unreadable)?;
    let mut indices = indices.into_iter();
    for choice in chunk.get_mut("choices").and_then(Value::as_array_mut).into_iter().flatten() {
        let number = choice.get("index").and_then(Value::as_u64).unwrap_or_default();
        let Some(delta) = member(choice, "delta", json!({})) else { continue };
        let Some(Value::Array(parts)) = member(delta, "tool_calls", json!([])) else { continue };
        for (part, index) in parts.iter_mut().filter_map(Value::as_object_mut).zip(&mut indices) {
            part.insert("index".to_owned(), index.into());
        }
        for &(_, index) in empty.iter().filter(|&&(choice, _)| u64::from(choice) == number) {
            let own = parts.iter_mut().rfind(|part| part.get("index") == Some(&json!(index)));
            match own.and_then(|part| member(member(part, "function", json!({}))?, "arguments", json!(""))) {
                Some(arguments) => *arguments = json!("{}"),
                None => parts.push(json!({"index": index, "function": {"arguments": "{}"}})),
            }
        }
    }
    Ok(chunk.to_string().into())
}

/// The member `name` of `object`, which is given the value `empty` if it has none.
fn member<'a>(object: &'a mut Value, name: &str, empty: Value) -> Option<&'a mut Value> {
    let value = object.as_object_mut()?.entry(name).or_insert(Value::Null);
    if value.is_null() {
        *value = empty;
    }
    Some(value)
}

impl Counts {
    /// OpenAI counts cached tokens within the input. Some others leave reasoning out of the output, but
    /// not out of the total.
    pub(super) fn record(self, reading: &mut Reading) {
        let Some(all) = self.prompt_tokens.or(self.input_tokens) else { return };
        let cached = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let cache_read = cached.cached_tokens.unwrap_or_default().min(all);
        let cache_write = cached.cache_write_tokens.unwrap_or_default().min(all - cache_read);
        let output = self.completion_tokens.or(self.output_tokens).unwrap_or_default();
        let output = output.max(self.total_tokens.unwrap_or_default().saturating_sub(all));
        let input = all - cache_read - cache_write;
        reading.usage = Some(Usage { input, cache_read, cache_write, output, ..Usage::default() });
        reading.is_counted = true;
    }
}
