//! Making a request that one provider takes into one that the route's does, where it can keep its meaning.

use onus_json::Digest;
use onus_providers::Provider;
use onus_records::Adaptation;
use serde_json::Value;

use super::{Outbound, schema};
use crate::{Api, members::Untranslatable};

const OPENAI_STOPS: usize = 4;
const OPENAI_USER_CHARS: usize = 64;
const OPENAI_CALL_ID_BYTES: usize = 40;
const ANTHROPIC_USER_CHARS: usize = 256;
/// The gateway looks for each stop sequence in each piece of a reply.
const MAX_STOPS_APPLIED: usize = 64;
const MAX_STOP_BYTES: usize = 256;

impl Outbound {
    /// What a client wrote in the route's own dialect is refused only by the provider, who knows its models.
    pub(crate) fn adapt(&mut self, provider: &Provider) -> Result<(), Untranslatable> {
        match self.api {
            Api::Messages => self.for_anthropic(),
            Api::Chat => self.for_openai(provider),
            Api::Responses | Api::Embeddings => self.shorten_user(),
        }
    }

    fn shorten_user(&mut self) -> Result<(), Untranslatable> {
        self.rewrite("user", |user, this| {
            this.hash_if(user, |user| user.chars().count() > OPENAI_USER_CHARS);
            Ok(())
        })
    }

    /// The same id always becomes the same, so a call keeps its result.
    fn shorten_call_ids(&mut self) -> Result<(), Untranslatable> {
        self.rewrite("messages", |messages, this| {
            for (name, member) in
                messages.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut).flatten()
            {
                let ids = match (name.as_str(), member) {
                    ("tool_call_id", id) => vec![id],
                    ("tool_calls", Value::Array(calls)) => {
                        calls.iter_mut().filter_map(|it| it.get_mut("id")).collect()
                    }
                    _ => continue,
                };
                for id in ids {
                    if let Some(long) = id.as_str().filter(|id| id.len() > OPENAI_CALL_ID_BYTES) {
                        *id = format!("{:.OPENAI_CALL_ID_BYTES$}", Digest::of(long)).into();
                        this.note(Adaptation::CallIdHashed);
                    }
                }
            }
            Ok(())
        })
    }

    /// Anthropic wants a turn of the user's, and no white space at the end of one of its own that it is to go on with.
    fn fit_turns(&mut self) -> Result<(), Untranslatable> {
        self.rewrite("messages", |messages, this| {
            let no_turn = || Untranslatable("the route needs a message besides the system's".to_owned());
            let last = messages.as_array_mut().and_then(|all| all.last_mut()).ok_or_else(no_turn)?;
            let is_prefill = last.get("role").is_some_and(|role| role == "assistant");
            let text = last.get_mut("content").and_then(|it| it.as_array_mut()?.last_mut()?.get_mut("text"));
            if let Some(Value::String(text)) = text.filter(|_| is_prefill)
                && text.ends_with(char::is_whitespace)
            {
                text.truncate(text.trim_end().len());
                this.note(Adaptation::PrefillTrimmed);
            }
            Ok(())
        })
    }

    fn for_anthropic(&mut self) -> Result<(), Untranslatable> {
        self.keep_one_sampler()?;
        if self.is_translated {
            self.fit_turns()?;
        }
        self.apply_stops("stop_sequences", |_, stop| stop.trim().is_empty())?;
        self.rewrite("metadata", |metadata, this| {
            // It refuses what looks like an e-mail address.
            let is_refused = |user: &str| user.chars().count() > ANTHROPIC_USER_CHARS || user.contains('@');
            metadata.get_mut("user_id").into_iter().for_each(|user| this.hash_if(user, is_refused));
            Ok(())
        })?;
        for (member, pointer) in [("output_config", "/format/schema"), ("output_format", "/schema")] {
            self.rewrite(member, |format, this| {
                format.pointer_mut(pointer).map_or(Ok(()), |it| this.narrow(it))
            })?;
        }
        if self.mentions("tools", "\"strict\"") {
            self.rewrite("tools", |tools, this| {
                for tool in strict(tools.as_array_mut().into_iter().flatten()) {
                    tool.get_mut("input_schema").map_or(Ok(()), |schema| this.narrow(schema))?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn for_openai(&mut self, provider: &Provider) -> Result<(), Untranslatable> {
        let is_other = |name: &&str| provider.limit_member.is_some_and(|own| own != *name);
        if Api::Chat.limit_members().iter().any(|name| is_other(name) && self.members.raw(name).is_some()) {
            let limit = self.limit();
            Api::Chat.limit_members().iter().for_each(|name| self.members.remove(name));
            self.limit_member = provider.limit_member.unwrap_or(self.limit_member);
            self.members.set(self.limit_member, &limit);
            self.note(Adaptation::LimitRenamed);
        }
        self.shorten_user()?;
        if provider.is_openais && self.mentions("messages", "\"tool_call_id\"") {
            self.shorten_call_ids()?;
        }
        if !self.is_translated {
            return Ok(());
        }
        self.apply_stops("stop", |index, _| index >= OPENAI_STOPS)?;
        self.rewrite("response_format", |format, this| {
            this.relax(format.get_mut("json_schema").into_iter(), "schema");
            Ok(())
        })?;
        self.rewrite("tools", |tools, this| {
            let tools = tools.as_array_mut().into_iter().flatten();
            this.relax(tools.filter_map(|tool| tool.get_mut("function")), "parameters");
            Ok(())
        })
    }

    /// Anthropic's models take `temperature` or `top_p`. At 1, either does nothing.
    fn keep_one_sampler(&mut self) -> Result<(), Untranslatable> {
        let number = |name| self.members.get::<f64>(name).ok().flatten();
        let neutral = match (number("temperature"), number("top_p")) {
            (Some(_), Some(1.0)) => "top_p",
            (Some(1.0), Some(_)) => "temperature",
            (Some(_), Some(_)) if self.is_translated => {
                return Err(Untranslatable("the route takes temperature or top_p, and not both".to_owned()));
            }
            _ => return Ok(()),
        };
        self.members.remove(neutral);
        self.note(Adaptation::NeutralSamplingOmitted);
        Ok(())
    }

    /// Takes the stop sequences that the provider would refuse out of `member`, for the gateway to apply.
    fn apply_stops(
        &mut self,
        member: &str,
        is_refused: fn(usize, &str) -> bool,
    ) -> Result<(), Untranslatable> {
        let Ok(Some(stops)) = self.members.get::<Vec<String>>(member) else { return Ok(()) };
        let (refused, taken): (Vec<_>, Vec<_>) =
            stops.into_iter().enumerate().partition(|(index, stop)| is_refused(*index, stop));
        if refused.is_empty() {
            return Ok(());
        }
        if refused.len() > MAX_STOPS_APPLIED || refused.iter().any(|(_, stop)| stop.len() > MAX_STOP_BYTES) {
            return Err(Untranslatable(
                "the route does not take so many stop sequences, or such long ones".to_owned(),
            ));
        }
        self.stops = refused.into_iter().map(|(_, stop)| stop).filter(|stop| !stop.is_empty()).collect();
        match taken.into_iter().map(|(_, stop)| stop).collect::<Vec<_>>() {
            none if none.is_empty() => self.members.remove(member),
            taken => self.members.set(member, &taken),
        }
        self.note(Adaptation::StopsApplied);
        Ok(())
    }

    /// The provider can still tell one user from another.
    fn hash_if(&mut self, user: &mut Value, is_refused: impl Fn(&str) -> bool) {
        if let Some(digest) = user.as_str().filter(|user| is_refused(user)).map(Digest::of) {
            *user = digest.to_string().into();
            self.note(Adaptation::UserHashed);
        }
    }

    fn narrow(&mut self, schema: &mut Value) -> Result<(), Untranslatable> {
        match schema::for_anthropic(schema) {
            Ok((narrowed, adaptations)) => {
                *schema = narrowed;
                adaptations.into_iter().for_each(|adaptation| self.note(adaptation));
                Ok(())
            }
            Err(cause) if self.is_translated => {
                Err(Untranslatable(format!("the route cannot hold a reply to {cause}")))
            }
            Err(_) => Ok(()),
        }
    }

    fn relax<'v>(&mut self, described: impl Iterator<Item = &'v mut Value>, member: &str) {
        for one in strict(described).filter(|it| !it.get(member).is_some_and(schema::is_strict_at_openai)) {
            one.as_object_mut().map(|members| members.insert("strict".to_owned(), false.into()));
            self.note(Adaptation::SchemaNotStrict);
        }
    }

    /// A member that `change` notes no adaptation of stays as it was written.
    fn rewrite(
        &mut self,
        member: &str,
        change: impl FnOnce(&mut Value, &mut Self) -> Result<(), Untranslatable>,
    ) -> Result<(), Untranslatable> {
        let Some(mut tree) = self.members.tree(member)? else { return Ok(()) };
        let before = std::mem::take(&mut self.adapted);
        change(&mut tree, self)?;
        if !self.adapted.is_empty() {
            self.members.set(member, &tree);
        }
        self.adapted.extend(before);
        Ok(())
    }

    fn note(&mut self, adaptation: Adaptation) {
        self.adapted.insert(adaptation);
    }

    fn mentions(&self, member: &str, text: &str) -> bool {
        self.members.raw(member).is_some_and(|raw| memchr::memmem::find(raw, text.as_bytes()).is_some())
    }
}

fn strict<'v>(described: impl Iterator<Item = &'v mut Value>) -> impl Iterator<Item = &'v mut Value> {
    described.filter(|it| it.get("strict").is_some_and(|strict| strict == true))
}
