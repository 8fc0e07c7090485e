//! All that a response of OpenAI's says, for a guard.
//!
//! A stream gives each text in pieces, and then whole in several events. A client may show any of these, and nothing
//! makes them agree. So each is heard, and the guard is given every text that differs.

use serde_json::Value;

use super::{Reading, Slot};

/// Items whose members, by these names, are all that they say.
const READABLE: [&str; 7] = [
    "message",
    "reasoning",
    "compaction",
    "function_call",
    "custom_tool_call",
    "web_search_call",
    "file_search_call",
];
const TEXTS: [&str; 4] = ["text", "refusal", "arguments", "input"];
const PARTS: [&str; 4] = ["output_text", "refusal", "summary_text", "reasoning_text"];
/// The members that lead from an event to its texts.
const HOLDERS: [&str; 6] = ["response", "output", "item", "content", "summary", "part"];

/// Takes in a whole response, or one event.
pub(super) fn hear(reading: &mut Reading, json: &Value) {
    let (name, is_reasoning) = (kind(json), kind(json).contains("reasoning"));
    match json.get("delta").and_then(Value::as_str) {
        _ if name.contains("audio") || name.contains("image") => reading.drop_content(name),
        Some(piece) => {
            let indices = ["output_index", "content_index", "summary_index"].map(|it| json.get(it)?.as_u64());
            say(reading, Some(format!("{name:.64} {indices:?}")), is_reasoning, piece);
        }
        None => hear_whole(reading, json, is_reasoning),
    }
}

fn hear_whole(reading: &mut Reading, json: &Value, is_reasoning: bool) {
    for text in TEXTS.iter().filter_map(|name| json.get(name)?.as_str()) {
        say(reading, None, is_reasoning, text);
    }
    for (name, held) in HOLDERS.iter().filter_map(|name| Some((*name, json.get(name)?))) {
        for one in held
            .as_array()
            .map_or(std::slice::from_ref(held), Vec::as_slice)
            .iter()
            .filter(|it| !it.is_null())
        {
            let known: &[_] = if ["output", "item"].contains(&name) { &READABLE } else { &PARTS };
            if name != "response" && !known.contains(&kind(one)) {
                reading.drop_content(kind(one));
            }
            hear_whole(reading, one, is_reasoning || kind(one) == "reasoning");
        }
    }
}

/// Pieces with one `place` add up to one text.
fn say(reading: &mut Reading, place: Option<String>, is_reasoning: bool, text: &str) {
    if text.is_empty() {
        return;
    }
    let next = reading.places.len() as u32;
    let number = *reading.places.entry(place.unwrap_or_else(|| next.to_string())).or_insert(next);
    reading
        .say(if is_reasoning { Slot::Reasoning(number) } else { Slot::Text(number) }, Some(text.to_owned()));
}

fn kind(json: &Value) -> &str {
    json.get("type").and_then(Value::as_str).unwrap_or_default()
}
