//! What a caller asks of routing.

use onus_json::{Fault, Node, deserialize};
use onus_records::Narrowing;
use onus_sigma::Requirements;

use crate::routes::CAPABILITIES;

/// The profile of a request that names none.
pub const DEFAULT_PROFILE: &str = "default";

/// What a caller asks of routing.
#[derive(Clone, Debug, Default)]
pub struct RouteRequest {
    /// The policy that ranks the routes, under the host's envelope.
    pub policy: PolicyChoice,
    /// What a route must offer. A caller's are read by [`require`](Self::require).
    pub requirements: Requirements,
    /// What a scoped route must equal.
    pub scope: Option<String>,
    /// Seeds a policy that samples. A fresh one is drawn, and recorded, by default.
    pub seed: Option<i64>,
    /// The envelope of the caller's token, as JSON text. It holds as well as the host's.
    pub envelope: Option<String>,
    /// A pin, or whatever else rules routes out.
    pub narrowing: Narrowing,
}

/// Whose policy ranks the routes.
#[derive(Clone, Debug, Default)]
pub enum PolicyChoice {
    /// The host's default profile.
    #[default]
    Default,
    /// One of the host's profiles.
    Profile(String),
    /// The caller's own term, as the catalog's schema admitted it.
    Term(Box<onus_sigma::Policy>),
    /// The caller's own term, as JSON text.
    Text(String),
}

impl RouteRequest {
    /// Reads a request's `requirements`, wherever it came from. Σ_pol ignores one that it does not know, so a
    /// misspelt one would go unmet in silence.
    pub fn require(&mut self, asked: &serde_json::Value) -> Result<(), Fault> {
        let asked = Node::at(asked, ["requirements"].into_iter().collect());
        asked.only_keys(&[
            "needs",
            "min_context",
            "model_family",
            "tier",
            "privacy",
            "min_tok_s",
            "scope",
        ])?;
        let need = |word: &Node<'_>| word.choice("need", &CAPABILITIES.map(|name| (name, ())));
        asked.optional("needs").map(|needs| needs.list(need)).transpose()?;
        let privacy = [("no_log", ()), ("tee_required", ())];
        asked.optional("privacy").map(|it| it.choice("privacy", &privacy)).transpose()?;
        self.requirements = deserialize(&asked)?;
        self.scope = asked.optional("scope").as_ref().map(deserialize).transpose()?.or(self.scope.take());
        Ok(())
    }
}

impl PolicyChoice {
    /// The host's profile that it names, if it names one.
    pub fn profile(&self) -> Option<&str> {
        match self {
            Self::Default => Some(DEFAULT_PROFILE),
            Self::Profile(name) => Some(name),
            Self::Term(_) | Self::Text(_) => None,
        }
    }
}
