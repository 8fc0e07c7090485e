//! Where a model provider is, and how the gateway proves itself there. None of this is recorded.
//!
//! Start at [`Provider`], which is a `[providers.NAME]` table. [`litellm`] writes such tables from another gateway's.

mod access;
mod address;
pub mod litellm;

use onus_json::{Fault, Node};
use onus_routing::{Dialect, INHERITED, ProviderKind};

pub use self::address::Operation;
use self::{access::Access, address::Address};

/// A `[providers.NAME]` table.
#[derive(Debug)]
pub struct Provider {
    /// Whose it is.
    pub kind: ProviderKind,
    /// What it speaks.
    pub dialect: Dialect,
    /// The member in which it takes a chat's limit on output tokens, if it is known to take only one.
    pub limit_member: Option<&'static str>,
    /// Whether OpenAI's own limits hold there. Others that speak its dialect take more.
    pub is_openais: bool,
    address: Address,
    access: Access,
}

impl Provider {
    /// Reads `table`. No variable is read, and nothing is called.
    pub fn read(table: &Node<'_>) -> Result<Self, Fault> {
        let (kind, dialect) = (ProviderKind::of(table)?, Dialect::of(table)?);
        let common = ["kind", "base_url", "api_key_env", "headers_env", "query_env", "limit_member"];
        let own: &[_] = match kind {
            ProviderKind::Azure => &["dialect", "api_version", "entra_scope"],
            ProviderKind::Bedrock => &["dialect", "region", "profile"],
            ProviderKind::Vertex => &["dialect", "region", "project"],
            ProviderKind::OpenAi | ProviderKind::Anthropic | ProviderKind::Gemini => &[],
        };
        table.only_keys(&[&common[..], own, &INHERITED].concat())?;
        let (address, access) = (Address::read(table, kind, dialect)?, Access::read(table, kind, dialect)?);
        let limits: &[_] = match dialect {
            Dialect::OpenAi => &["max_tokens", "max_completion_tokens"],
            Dialect::Anthropic => &["max_tokens"],
        };
        let limits: Vec<_> = limits.iter().map(|&name| (name, name)).collect();
        let named = table.optional("limit_member").map(|name| name.choice("member", &limits)).transpose()?;
        let is_openais = kind == ProviderKind::Azure || address.host().ends_with("api.openai.com");
        let usual = (is_openais && dialect == Dialect::OpenAi).then_some("max_completion_tokens");
        Ok(Self { kind, dialect, limit_member: named.or(usual), is_openais, address, access })
    }
}

/// The text of a key that goes into a host's name or a path.
fn plain<'a>(node: &Node<'a>) -> Result<&'a str, Fault> {
    let text = node.string()?;
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
    is_plain.then_some(text).ok_or_else(|| node.fault("expected only letters, digits and any of -_.:"))
}
