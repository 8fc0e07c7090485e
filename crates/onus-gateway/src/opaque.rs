//! A provider's opaque state: the signatures and sealed reasoning that it wants back, and that no other may be sent.
//!
//! In the client's own dialect, state is passed on as it came, and its digest is noted as that provider's. In the other
//! it travels in a [`Carrier`], which names the provider itself.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use onus_instance::Instance;
use onus_json::Digest;
use onus_kernel::KernelError;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Refusal,
    members::{Members, Untranslatable},
    object_ids::MAX_OBJECTS,
};

const PREFIX: &str = "onus:";
/// The members of a chat message, or of its tool calls, that hold state.
pub(crate) const CHAT_MEMBERS: [&str; 2] = ["extra_content", "reasoning_details"];
const SEALED: [&str; 4] = ["signature", "thought_signature", "encrypted_content", "encrypted_index"];
/// Blocks and items that hold only reasoning, which an answer can do without.
const REASONING: [&str; 3] = ["thinking", "redacted_thinking", "reasoning"];
/// JSON that has none of these holds no state, and is not parsed.
const HINTS: [&str; 5] =
    ["signature\"", "encrypted", "redacted_thinking", "extra_content", "reasoning_details"];
const HISTORIES: [&str; 2] = ["messages", "input"];

/// One reply's state, for a client of the other dialect to send back with that turn.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Carrier {
    pub(crate) provider: String,
    /// Anthropic's thinking, whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) blocks: Vec<Map<String, Value>>,
    /// Members of a chat message.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(crate) message: Map<String, Value>,
    /// The `extra_content` of each tool call, by its id.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(crate) calls: Map<String, Value>,
}

/// Whose the state in a request is.
#[derive(Debug, Default)]
pub(crate) struct Origins {
    has_state: bool,
    /// State that is not here came by another way, or has outlived its records. It is left as it is.
    providers: BTreeMap<Digest, String>,
}

impl Carrier {
    /// What goes to an OpenAI client, as its message's `extra_content`.
    pub(crate) fn as_member(&self) -> Option<Value> {
        self.packed().map(|packed| json!({"onus": packed}))
    }

    /// What goes to an Anthropic client, as its message's last block.
    pub(crate) fn as_block(&self) -> Option<Value> {
        self.packed().map(|packed| json!({"type": "redacted_thinking", "data": packed}))
    }

    /// The one in a block or an `extra_content`.
    pub(crate) fn within(holder: &Value) -> Option<Self> {
        let packed = holder.get("onus").or(holder.get("data"))?.as_str()?.strip_prefix(PREFIX)?;
        // One that is damaged is nobody's, and so goes to no provider.
        Some(
            BASE64_STANDARD
                .decode(packed)
                .ok()
                .and_then(|it| serde_json::from_slice(&it).ok())
                .unwrap_or_default(),
        )
    }

    fn packed(&self) -> Option<String> {
        let is_empty = self.blocks.is_empty() && self.message.is_empty() && self.calls.is_empty();
        let json = serde_json::to_vec(self).ok().filter(|_| !is_empty)?;
        Some(format!("{PREFIX}{}", BASE64_STANDARD.encode(json)))
    }
}

impl Origins {
    pub(crate) async fn of(request: &Members, instance: &Instance) -> Result<Self, Refusal> {
        let (mut digests, mut origins) = (BTreeSet::new(), Self::default());
        for name in HISTORIES.into_iter().filter(|name| request.raw(name).is_some_and(|raw| is_hinted(raw))) {
            let history = request.tree(name).map_err(|cause| Refusal::bad_request(cause.0))?;
            gather(&history.unwrap_or_default(), &mut digests);
            origins.has_state = true;
        }
        if digests.len() > MAX_OBJECTS {
            return Err(Refusal::bad_request(format!("a request holds at most {MAX_OBJECTS} signatures")));
        }
        for digest in digests {
            let provider = instance.maker_of_state(digest).await.map_err(KernelError::from)?;
            origins.providers.extend(provider.map(|provider| (digest, provider)));
        }
        Ok(origins)
    }

    /// Takes all state but `provider`'s out of a request, and gives whether there was any. A carrier is of use only to
    /// a translation.
    pub(crate) fn keep_only(
        &self,
        provider: &str,
        is_translated: bool,
        request: &mut Members,
    ) -> Result<bool, Untranslatable> {
        let is_foreign = |holder: &Value| match Carrier::within(holder) {
            Some(carrier) => carrier.provider != provider || !is_translated,
            None => {
                let mut digests = BTreeSet::new();
                gather(holder, &mut digests);
                digests.iter().any(|digest| self.providers.get(digest).is_some_and(|maker| maker != provider))
            }
        };
        let mut has_changed = false;
        for name in HISTORIES.into_iter().filter(|_| self.has_state) {
            let Some(Value::Array(mut turns)) = request.tree(name)? else { continue };
            let mut removed = remove_reasoning(&mut turns, &is_foreign);
            turns.retain_mut(|turn| {
                let blocks = turn.get_mut("content").and_then(Value::as_array_mut);
                let (gone, left) = blocks.map_or((0, 1), |it| (remove_reasoning(it, &is_foreign), it.len()));
                removed += gone + remove_members(turn, &is_foreign);
                gone == 0 || left > 0
            });
            if turns.iter().any(is_foreign) {
                return Err(Untranslatable(
                    "the conversation holds content that only another provider can read".into(),
                ));
            }
            if removed > 0 {
                request.set(name, &turns);
                has_changed = true;
            }
        }
        Ok(has_changed)
    }
}

/// Adds the digests of the state in a reply, or in one event of it.
pub(crate) fn made_in(json: &[u8], made: &mut BTreeSet<Digest>) {
    if is_hinted(json) {
        gather(&serde_json::from_slice(json).unwrap_or_default(), made);
    }
}

fn is_hinted(json: &[u8]) -> bool {
    HINTS.iter().any(|hint| memchr::memmem::find(json, hint.as_bytes()).is_some())
}

fn gather(value: &Value, digests: &mut BTreeSet<Digest>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| gather(item, digests)),
        Value::Object(members) => {
            let is_sealed_whole = matches!(kind(value), "redacted_thinking" | "reasoning.encrypted");
            // A tool's arguments and a request that is echoed are the user's own.
            for (name, member) in
                members.iter().filter(|(name, _)| !["input", "tools", "metadata"].contains(&&***name))
            {
                match member.as_str().filter(|text| !text.is_empty()) {
                    Some(text) if SEALED.contains(&&**name) || is_sealed_whole && name == "data" => {
                        digests.insert(Digest::of(text));
                    }
                    _ => gather(member, digests),
                }
            }
        }
        _ => {}
    }
}

/// Gives how many it removed.
fn remove_reasoning(parts: &mut Vec<Value>, is_foreign: &impl Fn(&Value) -> bool) -> usize {
    parts.extract_if(.., |part| REASONING.contains(&kind(part)) && is_foreign(part)).count()
}

/// The same, of a chat message and its tool calls.
fn remove_members(holder: &mut Value, is_foreign: &impl Fn(&Value) -> bool) -> usize {
    let Value::Object(members) = holder else { return 0 };
    let before = members.len();
    members.retain(|name, member| !(CHAT_MEMBERS.contains(&&**name) && is_foreign(member)));
    let removed = before - members.len();
    if removed > 0 {
        // It is that provider's reasoning in the clear, and some others refuse the member.
        members.shift_remove("reasoning_content");
    }
    let calls = members.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
    removed + calls.map(|call| remove_members(call, is_foreign)).sum::<usize>()
}

fn kind(part: &Value) -> &str {
    part.get("type").and_then(Value::as_str).unwrap_or_default()
}
