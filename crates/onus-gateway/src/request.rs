//! Reading what routing needs from a request. Everything else stays as the caller wrote it.

use std::num::NonZeroU32;

use bytes::Bytes;
use onus_routing::RouteRequest;
use onus_sigma::Requirements;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    Api, Refusal,
    members::Members,
    object_ids::{Named, folded},
    opaque::Origins,
};

/// Members for the gateway, which are never sent on.
const OURS: [&str; 4] = ["policy_ir", "requirements", "timeout_ms", "first_token_timeout_ms"];
/// Members by which a provider that is itself a gateway would take another address, key or model.
const STEERING: [&str; 7] =
    ["api_base", "base_url", "api_key", "extra_headers", "extra_body", "models", "fallbacks"];
/// Members that the gateway acts on. Some servers match names in any letter case, and it does not.
const READ: [&str; 12] = [
    "model",
    "messages",
    "system",
    "input",
    "stream",
    "stream_options",
    "n",
    "tools",
    "background",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
];

#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) api: Api,
    /// What is for the provider.
    pub(crate) members: Members,
    pub(crate) bytes: usize,
    pub(crate) choice: Choice,
    pub(crate) stream: bool,
    /// An OpenAI client asked for a stream's usage.
    pub(crate) wants_usage: bool,
    /// How many completions it asks for.
    pub(crate) completions: u32,
    pub(crate) timeouts: Timeouts,
    pub(crate) objects: Named,
    pub(crate) origins: Origins,
    /// It asks only how many tokens it has.
    pub(crate) is_count: bool,
    /// Whether the provider adds to the prompt what its bytes only point to: an image, a file, an earlier response.
    pub(crate) points_outside: bool,
}

/// What a request says of its route.
#[derive(Debug, Default)]
pub(crate) struct Choice {
    pub(crate) model: String,
    pub(crate) policy_ir: Option<String>,
    pub(crate) requirements: Requirements,
    pub(crate) scope: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Timeouts {
    pub(crate) total_ms: Option<NonZeroU32>,
    pub(crate) first_token_ms: Option<NonZeroU32>,
}

impl Request {
    pub(crate) fn read(api: Api, body: &Bytes) -> Result<Self, Refusal> {
        let members = object(body)?;
        if api == Api::Messages
            && members.iter().any(|(name, json)| folded(name) == "thread" && json != b"null")
        {
            return Err(no_threads());
        }
        Self::of_members(api, members, body.len()).map_err(Refusal::bad_request)
    }

    /// The text of the last message in which the user wrote something, and did not only pass on a tool's result.
    pub(crate) fn last_user_turn(&self) -> Option<String> {
        let history = if self.api == Api::Responses { "input" } else { "messages" };
        let Ok(messages) = self.members.get::<Vec<&RawValue>>(history) else {
            return self.members.get(history).ok()?;
        };
        let messages = messages?;
        messages.into_iter().rev().find_map(|message| {
            let message: Value = serde_json::from_str(message.get()).ok()?;
            let content =
                message.get("content").filter(|_| message.get("role").is_some_and(|role| role == "user"))?;
            let parts = content.as_array().into_iter().flatten().filter_map(|part| part.get("text"));
            parts.chain([content]).filter_map(Value::as_str).next_back().map(str::to_owned)
        })
    }

    fn of_members(api: Api, mut members: Members, bytes: usize) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct StreamOptions {
            include_usage: Option<bool>,
        }

        members.names().try_for_each(check_name)?;
        api.limit_members().iter().try_for_each(|name| members.get::<u32>(name).map(drop))?;
        if members.get("background")? == Some(true) {
            return Err("background: the gateway cannot record a response that is made later".to_owned());
        }
        let mut choice = Choice::of_members(&members)?;
        let implied =
            needs(api, &members)?.filter(|need| !choice.requirements.needs.iter().any(|it| it == need));
        choice.requirements.needs.extend(implied.map(str::to_owned).collect::<Vec<_>>());
        let options: Option<StreamOptions> = members.get("stream_options")?;
        let timeouts = Timeouts {
            total_ms: members.get("timeout_ms")?,
            first_token_ms: members.get("first_token_timeout_ms")?,
        };
        OURS.into_iter().for_each(|name| members.remove(name));
        let objects = Named::read(api, &members);
        Ok(Self {
            points_outside: !objects.is_empty()
                || choice.requirements.needs.iter().any(|need| need == "vision"),
            objects,
            origins: Origins::default(),
            is_count: false,
            stream: members.get("stream")? == Some(true) && api != Api::Embeddings,
            wants_usage: options.is_some_and(|options| options.include_usage == Some(true)),
            completions: members.get("n")?.map_or(1, NonZeroU32::get),
            api,
            members,
            bytes,
            choice,
            timeouts,
        })
    }
}

impl Choice {
    /// Reads the body of a dry run.
    pub(crate) fn read(body: &Bytes) -> Result<Self, Refusal> {
        Self::of_members(&object(body)?).map_err(Refusal::bad_request)
    }

    fn of_members(members: &Members) -> Result<Self, String> {
        let asked = members.tree("requirements").map_err(|it| it.0)?;
        let mut wanted = RouteRequest::default();
        asked.iter().try_for_each(|asked| wanted.require(asked)).map_err(|it| it.to_string())?;
        Ok(Self {
            model: members.get("model")?.unwrap_or_default(),
            policy_ir: members.get::<&RawValue>("policy_ir")?.map(|term| term.get().to_owned()),
            requirements: wanted.requirements,
            scope: wanted.scope,
        })
    }
}

fn object(body: &Bytes) -> Result<Members, Refusal> {
    let json = body.strip_prefix(b"\xEF\xBB\xBF").map_or_else(|| body.clone(), |rest| body.slice_ref(rest));
    Members::parse(&json)
        .map_err(|error| Refusal::bad_request(format!("the body is unreadable: {:.200}", error.to_string())))
}

/// A thread's history is at one provider, under no token's name, and holds any tool call that the gateway removed.
/// Anthropic's tool runner asks for one by default, and on this error sends its whole history instead.
fn no_threads() -> Refusal {
    Refusal::bad_request("thread: the gateway keeps no threads, so send the whole conversation without it")
        .detailed("thread_unsupported_request")
}

fn check_name(name: &str) -> Result<(), String> {
    let folded = folded(name);
    if STEERING.contains(&&*folded) {
        return Err(format!("{name}: only the host's catalog chooses addresses, keys and models"));
    }
    if folded != name && READ.contains(&&*folded) {
        return Err(format!("{name}: write it as {folded:?}"));
    }
    Ok(())
}

/// The capabilities that the request itself calls for.
fn needs(api: Api, members: &Members) -> Result<impl Iterator<Item = &'static str> + use<>, String> {
    let list = if matches!(api, Api::Chat | Api::Messages) { "messages" } else { "input" };
    let has_image = match api {
        Api::Chat | Api::Messages => {
            let messages: Vec<Part<'_>> = members.get(list)?.unwrap_or_default();
            if messages.is_empty() {
                return Err("messages: there must be at least one".to_owned());
            }
            messages.iter().any(|message| message.has_image(2))
        }
        Api::Responses => parts(members.get(list)?).iter().any(|item| item.has_image(1)),
        Api::Embeddings => members.raw(list).map(|_| false).ok_or("input: this is required")?,
    };
    let tools: Vec<serde::de::IgnoredAny> = members.get("tools")?.unwrap_or_default();
    let format = |name| members.get::<Format<'_>>(name).map(Option::unwrap_or_default);
    let kind = match api {
        Api::Chat | Api::Embeddings => format("response_format")?.kind,
        Api::Messages => {
            format("output_config")?.format.or(members.get("output_format")?).and_then(|it| it.kind)
        }
        Api::Responses => format("text")?.format.and_then(|it| it.kind),
    };
    let wants_json = matches!(kind.as_deref(), Some("json_object" | "json_schema"));
    let implied = [(has_image, "vision"), (!tools.is_empty(), "tools"), (wants_json, "json_mode")];
    Ok(implied.into_iter().filter_map(|(applies, need)| applies.then_some(need)))
}

#[derive(Default, Deserialize)]
#[serde(expecting = "an object")]
struct Format<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    format: Option<Part<'a>>,
}

/// A message, or a part of one.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Part<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

impl Part<'_> {
    fn has_image(&self, depth: u8) -> bool {
        matches!(self.kind.as_deref(), Some("image" | "image_url" | "input_image"))
            || depth > 0 && parts(self.content).iter().any(|part| part.has_image(depth - 1))
    }
}

/// Content that is not a list of parts is text, or is for the provider to refuse.
fn parts(content: Option<&RawValue>) -> Vec<Part<'_>> {
    let list = content.map(RawValue::get).filter(|content| content.starts_with('['));
    list.and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default()
}
