//! The request as one route is sent it: translated if need be, named for its model, transformed and adapted.

mod adapt;
mod handover;
mod schema;
mod wire;

use std::{collections::BTreeSet, num::NonZeroU32};

use onus_kernel::Call;
use onus_masking::Masker;
use onus_providers::Provider;
use onus_records::Adaptation;
use onus_routing::{Route, SAMPLING_PARAMETERS, TextFilter};
use onus_sigma::Params;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use crate::{
    Api,
    members::{Members, Untranslatable},
    request::{Request, Timeouts},
    translate::{Dropped, translate},
};

/// The members that hold a prompt, and within them those that hold its text.
const PROMPTS: [&str; 4] = ["messages", "system", "input", "instructions"];
const TEXTS: [&str; 3] = ["content", "text", "output"];
/// The members that hold a tool call's arguments, as JSON or as its text.
const ARGUMENTS: [&str; 2] = ["input", "arguments"];

#[derive(Debug)]
pub(crate) struct Outbound {
    pub(crate) api: Api,
    pub(crate) members: Members,
    pub(crate) dropped: Dropped,
    pub(crate) adapted: BTreeSet<Adaptation>,
    /// The stop sequences that the gateway is to apply.
    pub(crate) stops: Vec<String>,
    pub(crate) is_streamed: bool,
    pub(crate) is_count: bool,
    is_translated: bool,
    /// For this attempt, as the Xform left them.
    pub(crate) timeouts: Timeouts,
    limit_member: &'static str,
}

impl Outbound {
    pub(crate) fn new(request: &Request, route: &Route, provider: &Provider) -> Result<Self, Untranslatable> {
        let (api, mut dropped) = (request.api.toward(provider.dialect), Dropped::default());
        let (mut members, is_translated) = (request.members.clone(), api != request.api);
        if request.is_count && is_translated {
            return Err(Untranslatable(
                "its provider counts no tokens of a request in this dialect".to_owned(),
            ));
        }
        let had_foreign_state = request.origins.keep_only(route.provider(), is_translated, &mut members)?;
        let mut adapted = BTreeSet::from_iter(had_foreign_state.then_some(Adaptation::ForeignStateOmitted));
        let usual_limit = provider.limit_member.unwrap_or("max_tokens");
        if is_translated {
            members = translate(&members, api, usual_limit, &mut dropped)?;
            adapted.append(&mut dropped.adapted);
        }
        members.set("model", route.model());
        if request.stream && api == Api::Chat {
            // The cost is recorded whether or not the client asks for the usage.
            let options = members.raw("stream_options").and_then(|raw| Members::parse(raw).ok());
            let mut options = options.unwrap_or_default();
            options.set("include_usage", &true);
            members.set_raw("stream_options", options.to_json().into());
        }
        let given = api.limit_members().iter().find(|name| members.raw(name).is_some());
        let usual = if api == Api::Responses { "max_output_tokens" } else { usual_limit };
        let mut outbound = Self {
            api,
            limit_member: given.unwrap_or(&usual),
            members,
            dropped,
            adapted,
            stops: Vec::new(),
            is_streamed: request.stream,
            is_count: request.is_count,
            is_translated,
            timeouts: request.timeouts,
        };
        outbound.hand_over(provider, route).map(|()| outbound)
    }

    /// Applies the policy's Xform for the route at `position`.
    pub(crate) fn transform(
        &mut self,
        call: &Call,
        position: usize,
        masker: &Masker,
    ) -> Result<(), Untranslatable> {
        let before = self.parameters();
        let mut after = before.clone();
        call.xform.apply(&call.course, position, &mut after);
        if after == before {
            return Ok(());
        }
        for name in SAMPLING_PARAMETERS {
            if let Some(value) = after.get(name).filter(|&value| Some(value) != before.get(name)) {
                self.set_parameter(name, value);
            }
        }
        let timeout = |name| NonZeroU32::new((after.get(name)?.as_f64()? as u32).max(1));
        self.timeouts =
            Timeouts { total_ms: timeout("timeout_ms"), first_token_ms: timeout("first_token_timeout_ms") };

        let recipe = TextFilter::take(&mut after);
        for name in PROMPTS.into_iter().filter(|_| !recipe.is_empty()) {
            let Some(mut prompt) = self.members.tree(name)? else { continue };
            filter_texts(&mut prompt, Within::Text, &|text| {
                recipe.iter().fold(text, |text, &step| apply(step, &text, masker))
            });
            self.members.set(name, &prompt);
        }
        Ok(())
    }

    /// The most tokens that the reply can have, once the request is given the route's limit if it had none.
    pub(crate) fn limit_output(&mut self, route: &Route) -> u32 {
        if self.api == Api::Embeddings {
            return 0;
        }
        self.limit().unwrap_or_else(|| {
            self.members.set(self.limit_member, &route.max_output());
            route.max_output()
        })
    }

    pub(crate) fn limit(&self) -> Option<u32> {
        self.api.limit_members().iter().filter_map(|name| self.members.get(name).ok()?).max()
    }

    fn parameters(&self) -> Params {
        let scalar = |name| {
            self.members
                .raw(name)
                .filter(|raw| raw.len() < 64)
                .and_then(|raw| serde_json::from_slice(raw).ok())
        };
        let sampling = SAMPLING_PARAMETERS.map(|name| (name, scalar(name)));
        let ours = [
            ("max_tokens", self.limit()),
            ("timeout_ms", self.timeouts.total_ms.map(NonZeroU32::get)),
            ("first_token_timeout_ms", self.timeouts.first_token_ms.map(NonZeroU32::get)),
        ];
        let all = sampling.into_iter().chain(ours.map(|(name, number)| (name, number.map(Value::from))));
        all.filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    fn set_parameter(&mut self, name: &str, value: &Value) {
        let is_taken = match self.api {
            _ if self.is_count => false,
            Api::Chat => true,
            Api::Messages => matches!(name, "temperature" | "top_p" | "top_k" | "max_tokens"),
            Api::Responses => matches!(name, "temperature" | "top_p" | "max_tokens"),
            Api::Embeddings => false,
        };
        match (name, value.as_f64()) {
            _ if !is_taken => self.dropped.add("", name),
            ("max_tokens", Some(tokens)) => {
                self.api.limit_members().iter().for_each(|name| self.members.remove(name));
                self.members.set(self.limit_member, &(tokens.round() as u32).max(1));
            }
            ("max_tokens", None) => self.dropped.add("", name),
            ("top_k" | "seed", Some(number)) if value.is_f64() => {
                self.members.set(name, &(number.round() as i64))
            }
            _ => self.members.set(name, value),
        }
    }
}

/// What the strings at some place in a prompt are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Text,
    Arguments,
    /// Ids, images and signatures, which must not change.
    Other,
}

fn filter_texts(value: &mut Value, within: Within, filter: &impl Fn(String) -> String) {
    match value {
        Value::String(text) if within != Within::Other => *text = filter(std::mem::take(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| filter_texts(item, within, filter)),
        Value::Object(members) => {
            let is_plain_document = members.get("type") == Some(&json!("text"));
            for (name, member) in members {
                if within == Within::Arguments || ARGUMENTS.contains(&&**name) {
                    filter_arguments(member, filter);
                } else {
                    let is_text = TEXTS.contains(&&**name) || is_plain_document && name == "data";
                    filter_texts(member, if is_text { Within::Text } else { Within::Other }, filter);
                }
            }
        }
        _ => {}
    }
}

/// Arguments that are the text of a JSON object must still be one afterwards.
fn filter_arguments(arguments: &mut Value, filter: &impl Fn(String) -> String) {
    match arguments.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object) {
        Some(mut parsed) => {
            filter_texts(&mut parsed, Within::Arguments, filter);
            *arguments = parsed.to_string().into();
        }
        None => filter_texts(arguments, Within::Arguments, filter),
    }
}

fn apply(step: TextFilter, text: &str, masker: &Masker) -> String {
    match step {
        TextFilter::Nfc => text.nfc().collect(),
        TextFilter::Nfd => text.nfd().collect(),
        TextFilter::Nfkc => text.nfkc().collect(),
        TextFilter::Nfkd => text.nfkd().collect(),
        TextFilter::Mask => masker.text(text).into_inner(),
    }
}
