//! A first policy for a list of tools.

mod arguments;
mod tools;

use std::collections::BTreeMap;

use onus_json::{Fault, Node};
use serde_json::{Map, Value, json};

use self::arguments::{Argument, Kind};

/// A policy under which nothing runs without a person, except a read-only tool within the policy's lists.
#[derive(Debug)]
pub struct Draft {
    /// The policy.
    pub policy: Value,
    /// What was assumed, and what its author must still do.
    pub notes: Vec<String>,
}

impl Draft {
    /// Drafts one for a `tools/list` result, or an OpenAI or Anthropic array of tools. Unless it `trusts_hints`, no
    /// tool counts as read-only.
    pub fn of(list: &Node<'_>, trusts_hints: bool) -> Result<Self, Fault> {
        let mut notes = Vec::new();
        let (mut rules, mut allowed) = (Vec::new(), Vec::new());
        let mut uses = BTreeMap::<Argument, Vec<&str>>::new();
        for tool in tools::read(list, &mut notes)? {
            let found = arguments::find(tool.name, tool.schema);
            if !found.is_whole {
                notes.push(format!(
                    "Not every argument of {:?} could be looked at, so it needs a review.",
                    tool.name
                ));
            }
            if trusts_hints && tool.is_read_only && found.is_whole {
                allowed.push(tool.name);
                rules.push(json!({"id": tool.name, "action": tool.name}));
            } else {
                rules.push(json!({"id": tool.name, "action": tool.name, "always": "review"}));
            }
            found
                .arguments
                .into_iter()
                .for_each(|argument| uses.entry(argument).or_default().push(tool.name));
        }

        if !allowed.is_empty() {
            let list = allowed.join(", ");
            notes.push(format!(
                "Allowed as read-only, which is the server's own word and is not checked: {list}."
            ));
        }
        if allowed.len() < rules.len() {
            notes.push(format!(
                "{} of {} tools always need a review. Remove \"always\" to leave one to the computed facts.",
                rules.len() - allowed.len(),
                rules.len()
            ));
        }
        let mut data = Map::new();
        let mut facts = Vec::new();
        for (Argument { kind, input, is_optional }, actions) in uses {
            let (function, name, empty, what) = check(kind);
            if data.insert(name.to_owned(), empty).is_none() {
                notes.push(format!("Set data.{name} to {what}. A call outside that needs a review."));
            }
            let id = format!("{}{input} within {name}", if is_optional { "any " } else { "" });
            let mut fact = json!({
                "id": id,
                "function": function,
                "input": input,
                "data": [name],
                "actions": actions,
                "otherwise": "review",
            });
            if let Some(fact) = fact.as_object_mut().filter(|_| is_optional) {
                fact.insert("optional".to_owned(), true.into());
            }
            facts.push(fact);
        }
        if !facts.is_empty() {
            notes.push(
                "The computed facts are guesses from the arguments' names. Check that none is missing."
                    .into(),
            );
        }
        let policy = json!({
            "format": "earl-domain-policy/1",
            "name": "tools",
            "authority": {"default": "review", "actions": rules},
            "data": data,
            "computed_facts": facts,
        });
        Ok(Self { policy, notes })
    }
}

/// The function that checks an argument, its data's name, data that lets nothing through, and what belongs there.
fn check(kind: Kind) -> (&'static str, &'static str, Value, &'static str) {
    match kind {
        Kind::Path => ("path.inside", "folders", json!([]), "the folders that tools may use"),
        Kind::Url => ("url.host_in", "hosts", json!([]), "the hosts that tools may call"),
        Kind::Address => ("email.domain_in", "mail_domains", json!([]), "the domains that mail may go to"),
        Kind::Amount => {
            ("num.between", "amounts", json!([0, 0]), "the least and the most that one call may spend")
        }
    }
}
