//! All that a model said in one reply.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Delta, Slot};

#[derive(Debug, Default)]
pub(crate) struct Completion(BTreeMap<Slot, String>);

impl Completion {
    pub(super) fn extend(&mut self, deltas: impl Iterator<Item = Delta>) {
        for delta in deltas {
            if let Delta::Said(slot, text) = delta {
                self.0.entry(slot).or_default().push_str(&text);
            }
        }
    }

    pub(super) fn get(&self, slot: Slot) -> Option<&str> {
        self.0.get(&slot).map(String::as_str)
    }

    /// The text for a guard. Reasoning and a tool's arguments reach the caller as the answer does, so
    /// they are in it: reasoning between the tags that mark it, and JSON as a paragraph for each value. A text that is repeated is in it once.
    pub(super) fn prose(&self) -> String {
        let mut paragraphs = Vec::new();
        let mut seen = BTreeSet::new();
        let is_reasoning = |slot: &Slot| matches!(slot, Slot::Reasoning(_));
        for (slot, text) in self.0.iter().filter(|(slot, text)| seen.insert((is_reasoning(slot), *text))) {
            // The strict parser, since a second member of one name could hide the first.
            match onus_json::parse_rounding(text) {
                _ if is_reasoning(slot) => paragraphs.push(format!("<think>{text}</think>")),
                Ok(json @ (Value::Array(_) | Value::Object(_))) => values("", &json, &mut paragraphs),
                _ => paragraphs.push(text.clone()),
            }
        }
        paragraphs.join("\n\n")
    }
}

fn values(name: &str, json: &Value, paragraphs: &mut Vec<String>) {
    match json {
        Value::Array(items) => items.iter().for_each(|item| values(name, item, paragraphs)),
        Value::Object(members) => {
            for (name, member) in members {
                // A name of several words can itself be a claim.
                paragraphs.extend(name.contains(char::is_whitespace).then(|| name.clone()));
                values(name, member, paragraphs);
            }
        }
        Value::String(text) => paragraphs.push(text.clone()),
        Value::Null => {}
        scalar => paragraphs.push(format!("{name:.64}: {scalar}")),
    }
}
