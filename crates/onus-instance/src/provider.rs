//! Where a provider is and what it speaks. None of this is recorded.

use std::{collections::BTreeMap, fmt, sync::Arc};

use http::Uri;
use onus_json::{Fault, Node};
use onus_masking::Masker;
use onus_records::Endpoint;
use onus_routing::{Dialect, INHERITED, Routing};

/// A host's routes, with the providers behind them. A call keeps those that it began with.
#[derive(Debug)]
pub struct Routes {
    /// What ranks them.
    pub routing: Arc<Routing>,
    /// By name.
    pub providers: BTreeMap<String, Provider>,
}

impl Routes {
    pub(crate) fn read(root: &Node<'_>, masker: &Masker) -> Result<Self, Fault> {
        let mut providers = BTreeMap::new();
        for (name, table) in
            root.optional("providers").as_ref().map(Node::members).transpose()?.into_iter().flatten()
        {
            providers.insert(name.to_owned(), Provider::read(&table)?);
        }
        Ok(Self { routing: Arc::new(Routing::read(root, masker)?), providers })
    }
}

/// A `[providers.NAME]` table.
#[derive(Clone)]
pub struct Provider {
    /// What it speaks.
    pub dialect: Dialect,
    /// The environment variable that holds its key.
    pub key_variable: Option<String>,
    /// The member in which it takes a chat's limit on output tokens.
    pub limit_member: &'static str,
    urls: Vec<(Endpoint, Uri)>,
}

impl Provider {
    const KEYS: [&str; 4] = ["kind", "base_url", "api_key_env", "limit_member"];

    /// Where it serves `endpoint`, if its dialect has one.
    pub fn url(&self, endpoint: Endpoint) -> Option<&Uri> {
        self.urls.iter().find(|(served, _)| *served == endpoint).map(|(_, url)| url)
    }

    fn read(table: &Node<'_>) -> Result<Self, Fault> {
        table.only_keys(&[&Self::KEYS[..], &INHERITED].concat())?;
        let dialect = Dialect::of(table)?;
        let limits: &[_] = match dialect {
            Dialect::OpenAi => &["max_tokens", "max_completion_tokens"],
            Dialect::Anthropic => &["max_tokens"],
        };
        let limits: Vec<_> = limits.iter().map(|&name| (name, name)).collect();
        let limit_member = table.optional("limit_member").map(|name| name.choice("member", &limits));
        let base = table.required("base_url")?;
        let urls = dialect.endpoints().iter().map(|&(endpoint, path)| Ok((endpoint, joined(&base, path)?)));
        Ok(Self {
            dialect,
            key_variable: table.optional("api_key_env").as_ref().map(variable).transpose()?,
            limit_member: limit_member.transpose()?.unwrap_or("max_tokens"),
            urls: urls.collect::<Result<_, Fault>>()?,
        })
    }
}

fn joined(base: &Node<'_>, path: &str) -> Result<Uri, Fault> {
    let text = base.string()?;
    let (front, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let url = format!("{}/{path}{query}", front.trim_end_matches('/')).parse::<Uri>().ok();
    let url = url.filter(|url| matches!(url.scheme_str(), Some("http" | "https")) && !text.contains('#'));
    let url = url.ok_or_else(|| base.fault("expected a URL that starts with http:// or https://"))?;
    if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
        return Err(base.fault("a URL cannot hold a user or password; use api_key_env"));
    }
    Ok(url)
}

/// Messages name the variable, so a key that was pasted in its place must not get that far.
fn variable(node: &Node<'_>) -> Result<String, Fault> {
    let name = node.string()?;
    if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Ok(name.to_owned());
    }
    Err(node.fault("expected the name of an environment variable, not the key itself"))
}

/// A URL's query may hold a secret.
impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider").field("dialect", &self.dialect).finish_non_exhaustive()
    }
}
