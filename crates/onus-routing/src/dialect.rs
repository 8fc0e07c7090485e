//! What a provider speaks, and so what its routes can serve.

use onus_json::{Fault, Node};
use onus_records::Endpoint;

/// A wire format for chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// OpenAI's, which most other providers copy.
    OpenAi,
    /// Anthropic's.
    Anthropic,
}

/// The capability of a route that has both its prices.
pub(crate) const PRICED: &str = "priced";

impl Dialect {
    /// Reads the `kind` of a `[providers.NAME]` table.
    pub fn of(provider: &Node<'_>) -> Result<Self, Fault> {
        provider.required("kind")?.choice("kind", &[("openai", Self::OpenAi), ("anthropic", Self::Anthropic)])
    }

    /// Each kind of call that it has, with its path.
    pub fn endpoints(self) -> &'static [(Endpoint, &'static str)] {
        match self {
            Self::OpenAi => &[
                (Endpoint::Chat, "chat/completions"),
                (Endpoint::Responses, "responses"),
                (Endpoint::Embeddings, "embeddings"),
            ],
            Self::Anthropic => &[(Endpoint::Chat, "messages")],
        }
    }
}

/// The capability of a route that serves `endpoint`.
pub(crate) fn serves(endpoint: Endpoint) -> &'static str {
    match endpoint {
        Endpoint::Chat => "serves_chat",
        Endpoint::Responses => "serves_responses",
        Endpoint::Embeddings => "serves_embeddings",
    }
}
