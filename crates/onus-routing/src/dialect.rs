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

/// Whose way of addressing and authorising a provider follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named for its maker")]
pub enum ProviderKind {
    OpenAi,
    Anthropic,
    Azure,
    Bedrock,
    Vertex,
    Gemini,
}

/// The capability of a route that has both its prices.
pub(crate) const PRICED: &str = "priced";

impl ProviderKind {
    /// Reads the `kind` of a `[providers.NAME]` table.
    pub fn of(provider: &Node<'_>) -> Result<Self, Fault> {
        let kinds = [
            ("openai", Self::OpenAi),
            ("anthropic", Self::Anthropic),
            ("azure", Self::Azure),
            ("bedrock", Self::Bedrock),
            ("vertex", Self::Vertex),
            ("gemini", Self::Gemini),
        ];
        provider.required("kind")?.choice("kind", &kinds)
    }
}

impl Dialect {
    /// That of a `[providers.NAME]` table. A cloud serves both, at different addresses.
    pub fn of(provider: &Node<'_>) -> Result<Self, Fault> {
        let dialects = [("openai", Self::OpenAi), ("anthropic", Self::Anthropic)];
        match ProviderKind::of(provider)? {
            ProviderKind::Anthropic => Ok(Self::Anthropic),
            ProviderKind::OpenAi | ProviderKind::Gemini => Ok(Self::OpenAi),
            ProviderKind::Azure if provider.optional("dialect").is_none() => Ok(Self::OpenAi),
            _ => provider.required("dialect")?.choice("dialect", &dialects),
        }
    }

    /// The path of a kind of call, if it has that.
    pub fn path(self, endpoint: Endpoint) -> Option<&'static str> {
        match (self, endpoint) {
            (Self::OpenAi, Endpoint::Chat) => Some("chat/completions"),
            (Self::OpenAi, Endpoint::Responses) => Some("responses"),
            (Self::OpenAi, Endpoint::Embeddings) => Some("embeddings"),
            (Self::Anthropic, Endpoint::Chat) => Some("messages"),
            (Self::Anthropic, _) => None,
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
