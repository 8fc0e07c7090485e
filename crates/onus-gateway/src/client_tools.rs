//! What a token with a tool policy may ask for: only tools that its client runs, whose calls pass through the gateway.
//!
//! Providers keep adding ways to have a tool run on their side, so each list here is of what is allowed.

use http::StatusCode;

use crate::{
    Api, Refusal,
    members::Members,
    object_ids::{items, members, strings_of},
};

const IN_EVERY_API: &str =
    "model stream stream_options tools tool_choice temperature top_p top_k metadata service_tier";
const IN_OPENAIS: &str = "parallel_tool_calls store user safety_identifier moderation top_logprobs \
    prompt_cache_key prompt_cache_options prompt_cache_retention reasoning";
const IN_CHAT: &str = "messages functions function_call n max_tokens max_completion_tokens stop seed \
    frequency_penalty presence_penalty repetition_penalty min_p logit_bias logprobs response_format reasoning_effort \
    verbosity prediction modalities audio thinking chat_template_kwargs";
const IN_RESPONSES: &str = "input instructions previous_response_id background include max_output_tokens \
    max_tool_calls text truncation context_management";
const IN_MESSAGES: &str = "messages system max_tokens stop_sequences thinking output_config output_format \
    cache_control context_management compaction inference_geo speed";

const TOOL_MEMBERS: &str = "type function name description parameters input_schema output_schema input_examples \
    strict cache_control defer_loading allowed_callers eager_input_streaming max_characters \
    display_width_px display_height_px display_number enable_zoom";
/// Anthropic defines these tools, with a date after the name, and the client runs them.
const ANTHROPICS_TOOLS: &str = "bash text_editor computer memory";
const TOOL_CHOICES: &str = "auto any none required tool function allowed_tools";
/// Other items and blocks can add a tool, or approve a provider's use of one.
const ITEMS: &str = "message function_call function_call_output reasoning item_reference compaction";
const BLOCKS: &str =
    "text image document search_result thinking redacted_thinking tool_use tool_result compaction";

pub(crate) fn check(api: Api, request: &Members) -> Result<(), Refusal> {
    find_other(api, request).map_err(|place| {
        let message = format!(
            "{place} is refused: this token has a tool policy, so it may ask only for what is known to run no tool \
             at the provider, and for tools whose calls have a name and JSON arguments"
        );
        Refusal::new(StatusCode::FORBIDDEN, "tool_not_checkable", message)
    })
}

fn find_other(api: Api, request: &Members) -> Result<(), String> {
    let known = match api {
        Api::Chat => [IN_EVERY_API, IN_OPENAIS, IN_CHAT],
        Api::Responses | Api::Embeddings => [IN_EVERY_API, IN_OPENAIS, IN_RESPONSES],
        Api::Messages => [IN_EVERY_API, IN_MESSAGES, ""],
    };
    for (name, json) in request.iter().filter(|(_, json)| !matches!(*json, b"null" | b"[]")) {
        match name {
            _ if !known.iter().any(|list| has(list, name)) => Err(format!("the member \"{name:.80}\"")),
            "tools" => each(name, json, |place, tool| check_tool(api, place, tool)),
            "tool_choice" => check_kind(name, json, |kind| has(TOOL_CHOICES, kind)),
            "input" | "instructions" => {
                each(name, json, |place, item| check_kind(place, item, |kind| has(ITEMS, kind)))
            }
            "messages" => each(name, json, |place, message| check_message(api, place, message)),
            "system" => check_blocks(name, json),
            _ => Ok(()),
        }?;
    }
    Ok(())
}

fn check_tool(api: Api, place: &str, tool: &[u8]) -> Result<(), String> {
    let is_anthropics =
        |kind: &str| kind.rsplit_once('_').is_some_and(|(name, _)| has(ANTHROPICS_TOOLS, name));
    check_kind(place, tool, |kind| match api {
        Api::Messages => kind == "custom" || is_anthropics(kind),
        _ => kind == "function",
    })?;
    if !tool.starts_with(b"{") {
        return Err(format!("{place}, which is not an object,"));
    }
    check_members(place, tool, |name| has(TOOL_MEMBERS, name))
}

fn check_message(api: Api, place: &str, message: &[u8]) -> Result<(), String> {
    check_members(place, message, |name| name != "tools")?;
    let mut contents =
        members(message).into_iter().filter(|(name, _)| api == Api::Messages && name == "content");
    contents.try_for_each(|(_, content)| check_blocks(&format!("{place}.content"), content))
}

fn check_blocks(place: &str, blocks: &[u8]) -> Result<(), String> {
    each(place, blocks, |place, block| check_kind(place, block, |kind| has(BLOCKS, kind)))
}

/// Every `type` counts, in any letter case, since providers differ in which they take.
fn check_kind(place: &str, object: &[u8], is_allowed: impl Fn(&str) -> bool) -> Result<(), String> {
    let other = strings_of(&members(object), "type").into_iter().find(|kind| !is_allowed(kind));
    other.map_or(Ok(()), |kind| Err(format!("{place}, of the type \"{kind:.80}\",")))
}

fn check_members(place: &str, object: &[u8], is_allowed: impl Fn(&str) -> bool) -> Result<(), String> {
    let other = members(object).into_iter().find(|(name, json)| !is_allowed(name) && *json != b"null");
    other.map_or(Ok(()), |(name, _)| Err(format!("the member \"{name:.80}\" of {place}")))
}

/// Checks each item of a list, or an object that stands for a list of one.
fn each(place: &str, json: &[u8], check: impl Fn(&str, &[u8]) -> Result<(), String>) -> Result<(), String> {
    if json.starts_with(b"{") {
        return check(place, json);
    }
    items(json)
        .into_iter()
        .enumerate()
        .try_for_each(|(index, item)| check(&format!("{place}[{index}]"), item))
}

fn has(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}
