//! What is asked for.

use onus_json::Node;
use serde_json::Value;

use crate::Totals;

/// An action that someone wants to take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Proposal<'a> {
    /// The action's name.
    pub action: &'a str,
    /// Who takes it, as the caller asserts.
    pub actor: Option<&'a str>,
    /// The object whose members computed facts read.
    pub facts_input: Option<&'a Value>,
    /// What its totals already hold. A total that is not here is UNCERTAIN.
    pub totals: Option<&'a Totals>,
}

impl<'a> Proposal<'a> {
    pub(crate) fn facts(&self) -> Node<'a> {
        Node::at(self.facts_input.unwrap_or(&Value::Null), ["facts_input"].into_iter().collect())
    }
}
