//! What a tool call says, beyond its name.

use serde_json::{Map, Value};

pub(super) const CUT_SHORT: &str = "its arguments were cut short";

/// What is kept of a call only under a tool policy.
#[derive(Debug, Default)]
pub(super) struct Body {
    pub(super) arguments: String,
    /// Why it cannot be allowed, whatever the policy says.
    pub(super) flaw: Option<String>,
    pub(super) form: Form,
    /// Members that the provider wants back with the call, and that say nothing of what it does.
    pub(super) carried: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Form {
    #[default]
    Function,
    /// OpenAI's `function_call`, which came before `tool_calls`.
    Legacy,
    /// A kind of block or item that might make a client act.
    Unknown,
}

impl Body {
    pub(super) fn unknown(kind: &str) -> Self {
        let flaw = format!("the gateway cannot check a call of the kind \"{kind:.64}\"");
        Self { flaw: Some(flaw), form: Form::Unknown, ..Self::default() }
    }

    /// The arguments as the kernel read them. `serde_json` reads some objects otherwise.
    pub(super) fn input(&self) -> Value {
        onus_json::parse_rounding(&self.arguments).unwrap_or_default()
    }
}
