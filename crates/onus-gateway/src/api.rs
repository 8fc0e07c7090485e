use onus_records::Endpoint;
use onus_routing::Dialect;

/// The largest request, and the largest reply that is held in memory.
pub const MAX_BODY_BYTES: usize = 32 << 20;

/// A wire format, as a client or a provider speaks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's `/v1/chat/completions`.
    Chat,
    /// Anthropic's `/v1/messages`.
    Messages,
    /// OpenAI's `/v1/responses`.
    Responses,
    /// OpenAI's `/v1/embeddings`.
    Embeddings,
}

impl Api {
    /// Whose format it is.
    pub fn dialect(self) -> Dialect {
        if self == Self::Messages { Dialect::Anthropic } else { Dialect::OpenAi }
    }

    pub(crate) fn endpoint(self) -> Endpoint {
        match self {
            Self::Chat | Self::Messages => Endpoint::Chat,
            Self::Responses => Endpoint::Responses,
            Self::Embeddings => Endpoint::Embeddings,
        }
    }

    /// The format in which a provider of `dialect` takes this call.
    pub(crate) fn toward(self, dialect: Dialect) -> Self {
        match (self, dialect) {
            (Self::Chat, Dialect::Anthropic) => Self::Messages,
            (Self::Messages, Dialect::OpenAi) => Self::Chat,
            _ => self,
        }
    }

    /// The members that limit a reply's tokens.
    pub(crate) fn limit_members(self) -> &'static [&'static str] {
        match self {
            Self::Chat => &["max_completion_tokens", "max_tokens"],
            Self::Messages => &["max_tokens"],
            Self::Responses => &["max_output_tokens"],
            Self::Embeddings => &[],
        }
    }
}
