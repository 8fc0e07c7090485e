//! Finding the ids of stored objects in a request and in a reply.
//!
//! Every member is read, in any letter case and however often it is given, since providers differ in which they take.

use std::{collections::BTreeSet, fmt, sync::LazyLock};

use regex::bytes::Regex;
use serde::{
    Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{Api, members::Members};

/// Members whose string, or list of strings, is an id wherever they stand.
const REFERENCES: [&str; 13] = [
    "previous_response_id",
    "conversation",
    "conversation_id",
    "file_id",
    "file_ids",
    "file_uri",
    "vector_store_id",
    "vector_store_ids",
    "container",
    "container_id",
    "skill_id",
    "cached_content",
    "cachedcontent",
];
/// Members whose object has an id in `id`.
const HOLDING: [&str; 4] = ["conversation", "container", "prompt", "audio"];
/// Members that hold a user's own JSON, which no provider takes for a reference.
const DATA: [&str; 10] = [
    "attributes",
    "input",
    "arguments",
    "parameters",
    "input_schema",
    "input_examples",
    "schema",
    "metadata",
    "headers",
    "value",
];
/// The items of a Responses request that carry their own content.
const WHOLE_ITEMS: [&str; 5] =
    ["message", "function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output"];
/// The members of a reply that only its provider writes. Others echo the request, or are the model's words.
const WRITTEN: [&str; 16] = [
    "response",
    "output",
    "item",
    "content",
    "content_block",
    "part",
    "annotation",
    "annotations",
    "container",
    "conversation",
    "message",
    "choices",
    "delta",
    "audio",
    "outputs",
    "results",
];
/// Twice as deep as any provider puts a reference.
const DEPTH: u8 = 20;

/// The ids in a request.
#[derive(Debug, Default)]
pub(crate) struct Named {
    /// The provider would look these up.
    pub(crate) needed: BTreeSet<String>,
    /// These only label an item whose content is there.
    pub(crate) labels: BTreeSet<String>,
    /// These label content that only its own provider can decrypt.
    pub(crate) sealed: BTreeSet<String>,
}

impl Named {
    pub(crate) fn read(api: Api, members: &Members) -> Self {
        let mut named = Self::default();
        for (name, json) in members.iter() {
            match folded(name).as_str() {
                "input" if api == Api::Responses => items(json).into_iter().for_each(|item| named.item(item)),
                name => named.member(name, json, DEPTH),
            }
        }
        named
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.needed.is_empty()
    }

    fn item(&mut self, json: &[u8]) {
        let members = members(json);
        let kinds = strings_of(&members, "type");
        let is_whole = kinds.iter().all(|kind| WHOLE_ITEMS.contains(&kind.as_str()))
            && members.iter().any(|(name, json)| {
                ["content", "arguments", "input", "output"].contains(&name.as_str()) && *json != b"null"
            });
        let is_sealed = kinds == ["reasoning"]
            && strings_of(&members, "encrypted_content").iter().any(|it| !it.is_empty());
        let ids = match is_whole {
            true => &mut self.labels,
            false if is_sealed => &mut self.sealed,
            false => &mut self.needed,
        };
        ids.extend(strings_of(&members, "id"));
        members.iter().for_each(|(name, json)| self.member(name, json, DEPTH));
    }

    fn member(&mut self, name: &str, json: &[u8], depth: u8) {
        if REFERENCES.contains(&name) {
            self.needed.extend(strings(json));
        }
        if DATA.contains(&name) || depth == 0 || json.starts_with(b"\"") || !may_name_one(json) {
            return;
        }
        items(json).into_iter().for_each(|item| self.member("", item, depth - 1));
        let members = members(json);
        if HOLDING.contains(&name) {
            self.needed.extend(strings_of(&members, "id"));
        }
        // The caller names a prompt's variables, and each may hold a file.
        if name == "variables" {
            return members.iter().for_each(|(_, json)| self.member("", json, depth - 1));
        }
        // Anthropic's own skills are everyone's.
        let is_public = |name: &str| name == "skill_id" && strings_of(&members, "type") == ["anthropic"];
        members
            .iter()
            .filter(|(name, _)| !is_public(name))
            .for_each(|(name, json)| self.member(name, json, depth - 1));
    }
}

/// Adds the ids of what a reply, or one event of it, says that its provider has stored.
pub(crate) fn made_in(api: Api, json: &[u8], made: &mut BTreeSet<String>) {
    fn gather(name: &str, json: &[u8], depth: u8, made: &mut BTreeSet<String>) {
        let has_id = ["response", "output", "item", "container", "conversation", "audio"].contains(&name);
        items(json).into_iter().filter(|_| depth > 0).for_each(|item| gather(name, item, depth - 1, made));
        for (name, json) in members(json) {
            match name.as_str() {
                "id" if has_id => made.extend(strings(json)),
                "file_id" | "container_id" => made.extend(strings(json)),
                name if WRITTEN.contains(&name) && depth > 0 => gather(name, json, depth - 1, made),
                _ => {}
            }
        }
    }

    let has = |word: &str| memchr::memmem::find(json, word.as_bytes()).is_some();
    match api {
        Api::Responses if has("\"id\"") || has("file_id") => gather("response", json, DEPTH, made),
        Api::Chat | Api::Messages if ["\"audio\"", "\"container\"", "file_id"].into_iter().any(has) => {
            gather("", json, DEPTH, made)
        }
        _ => {}
    }
}

/// Through upper case, so that the long s folds as it does in Go.
pub(crate) fn folded(name: &str) -> String {
    name.to_uppercase().to_lowercase()
}

/// Spares most prompts a second reading.
fn may_name_one(json: &[u8]) -> bool {
    #[expect(clippy::expect_used, reason = "the pattern is a constant, and every call compiles it")]
    static HINT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)(?:ids?|uri|container|conversation|cached_?content)"\s*\z"#)
            .expect("a valid pattern")
    });
    // Prose is full of these letters, so the pattern is tried only backwards from each colon.
    memchr::memmem::find(json, br"\u").is_some()
        || memchr::memchr_iter(b':', json)
            .filter_map(|colon| json.get(..colon))
            .any(|name| HINT.is_match(name))
}

pub(crate) fn strings_of(members: &[(String, &[u8])], wanted: &str) -> Vec<String> {
    members.iter().filter(|(name, _)| name == wanted).flat_map(|(_, json)| strings(json)).collect()
}

/// A string, or those of a list. One that cannot be decoded stays as it was written, and so is nobody's.
fn strings(json: &[u8]) -> Vec<String> {
    let texts = items(json).into_iter().chain([json]).filter(|json| json.starts_with(b"\""));
    texts
        .map(|json| serde_json::from_slice(json).unwrap_or_else(|_| String::from_utf8_lossy(json).into()))
        .collect()
}

pub(crate) fn items(json: &[u8]) -> Vec<&[u8]> {
    let list: Option<Vec<&RawValue>> =
        json.starts_with(b"[").then(|| serde_json::from_slice(json).ok()).flatten();
    list.into_iter().flatten().map(|item| item.get().as_bytes()).collect()
}

/// Each member of an object, under its folded name.
pub(crate) fn members(json: &[u8]) -> Vec<(String, &[u8])> {
    struct Each;

    impl<'a> Visitor<'a> for Each {
        type Value = Vec<(String, &'a [u8])>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            let mut members = Vec::new();
            // A name that cannot be decoded must not hide the members after it.
            while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                members.push((folded(&strings(name.get().as_bytes()).concat()), value.get().as_bytes()));
            }
            Ok(members)
        }
    }

    let read = || serde_json::Deserializer::from_slice(json).deserialize_map(Each).ok();
    json.trim_ascii_start().starts_with(b"{").then(read).flatten().unwrap_or_default()
}

pub(crate) const MAX_OBJECTS: usize = 10_000;
