//! Letting a provider that checks its own signatures go on with a turn that another began.

use onus_providers::Provider;
use onus_records::Adaptation;
use onus_routing::{ProviderKind, Route};
use serde_json::{Value, json};

use super::Outbound;
use crate::{Api, members::Untranslatable};

/// What Google documents for a call that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

impl Outbound {
    pub(super) fn hand_over(&mut self, provider: &Provider, route: &Route) -> Result<(), Untranslatable> {
        let is_googles = matches!(provider.kind, ProviderKind::Gemini | ProviderKind::Vertex)
            || provider.host().ends_with(".googleapis.com");
        let may_lack_thinking = self.is_translated || self.adapted.contains(&Adaptation::ForeignStateOmitted);
        match self.api {
            Api::Chat if is_googles && route.model().contains("gemini") => self.waive_signatures(),
            Api::Messages if may_lack_thinking && self.members.raw("thinking").is_some() => {
                self.omit_thinking()
            }
            _ => Ok(()),
        }
    }

    /// Gemini wants a signature on the first call of each message.
    fn waive_signatures(&mut self) -> Result<(), Untranslatable> {
        let mut messages = self.members.tree("messages")?.unwrap_or_default();
        for message in messages.as_array_mut().into_iter().flatten() {
            let first = message.pointer_mut("/tool_calls/0").and_then(Value::as_object_mut);
            if let Some(call) = first.filter(|call| call.get("extra_content").is_none_or(Value::is_null)) {
                call.insert(
                    "extra_content".to_owned(),
                    json!({"google": {"thought_signature": NO_SIGNATURE}}),
                );
                self.adapted.insert(Adaptation::SignatureWaived);
            }
        }
        if self.adapted.contains(&Adaptation::SignatureWaived) {
            self.members.set("messages", &messages);
        }
        Ok(())
    }

    /// With thinking on, Anthropic wants a turn that is under way to have begun with some.
    fn omit_thinking(&mut self) -> Result<(), Untranslatable> {
        let messages = self.members.tree("messages")?.unwrap_or_default();
        let is_on =
            self.members.tree("thinking")?.is_some_and(|it| it.get("type") == Some(&json!("enabled")));
        let turn = messages.as_array().into_iter().flatten().rev().take_while(|message| {
            message.get("role") == Some(&json!("assistant")) || has_block(message, &["tool_result"])
        });
        if is_on && turn.last().is_some_and(|first| !has_block(first, &["thinking", "redacted_thinking"])) {
            self.members.remove("thinking");
            self.adapted.insert(Adaptation::ThinkingOmitted);
        }
        Ok(())
    }
}

fn has_block(message: &Value, kinds: &[&str]) -> bool {
    let mut blocks = message.get("content").and_then(Value::as_array).into_iter().flatten();
    blocks.any(|block| block.get("type").and_then(Value::as_str).is_some_and(|kind| kinds.contains(&kind)))
}
