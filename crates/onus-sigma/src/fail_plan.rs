//! What a policy does after each kind of failure.

use std::collections::BTreeMap;

use onus_json::{Fault, Node};
use serde::Serialize;
use serde_json::{Value, json};

use crate::encoding::{Syntax, Written};

/// The reason under which a plan's base action stands.
pub(crate) const UNKNOWN: &str = "unknown";

/// An admitted action record: a verb, and numeric settings for the host.
#[derive(Clone, Debug, Serialize)]
pub struct Action(Value);

impl Action {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Fault> {
        const VERBS: [&str; 5] =
            ["retry_same", "next_candidate", "next_provider_same_model", "disable_provider", "abort"];

        node.required("action")?;
        for (key, value) in node.members()? {
            match key {
                "action" | "then_action" => value.choice("action", &VERBS.map(|verb| (verb, ())))?,
                "backoff_ms" if value.value().is_array() => drop(value.list(Node::number)?),
                _ => drop(value.number()?),
            }
        }
        Ok(Self(node.value().clone()))
    }

    fn syntax(&self) -> Syntax {
        Syntax::Param(self.0.clone())
    }
}

/// In normal form: one base, and the overrides that differ from it.
#[derive(Clone, Debug)]
pub(crate) struct FailPlan {
    base: Action,
    overrides: BTreeMap<String, Action>,
}

impl FailPlan {
    pub(crate) fn always(base: Action) -> Self {
        Self { base, overrides: BTreeMap::new() }
    }

    pub(crate) fn action(&self, reason: &str) -> &Action {
        self.overrides.get(reason).or_else(|| self.overrides.get(UNKNOWN)).unwrap_or(&self.base)
    }

    pub(crate) fn overridden(mut self, reason: String, action: Action) -> Self {
        if action.syntax().encoded() == self.base.syntax().encoded() {
            self.overrides.remove(&reason);
        } else {
            self.overrides.insert(reason, action);
        }
        self
    }
}

impl Default for FailPlan {
    fn default() -> Self {
        Self::always(Action(json!({"action": "next_candidate"})))
    }
}

impl Written for FailPlan {
    fn syntax(&self) -> Syntax {
        self.overrides.iter().fold(
            Syntax::Op("always", vec![self.base.syntax()]),
            |inner, (reason, action)| {
                Syntax::Op("override", vec![inner, Syntax::Param(json!(reason)), action.syntax()])
            },
        )
    }
}
