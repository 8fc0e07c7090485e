//! The URL of each thing that a provider can be asked.

use std::fmt;

use onus_json::{Fault, Node};
use onus_records::Endpoint;
use onus_routing::{Dialect, ProviderKind};
use reqwest::Url;

use crate::{Provider, plain};

const GEMINI: &str = "https://generativelanguage.googleapis.com/v1beta/openai";
/// What Azure's portal and SDKs put after a resource's own address.
const AZURE_PATHS: [&str; 4] = ["/openai/v1", "/openai", "/anthropic/v1", "/anthropic"];

/// What a provider is asked.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the members are a route's own")]
pub enum Operation<'a> {
    /// For a reply.
    Create { endpoint: Endpoint, model: &'a str, stream: bool },
    /// For the number of tokens in a request.
    Count { endpoint: Endpoint, model: &'a str },
    /// About a response that it has stored: its id, and any segment after that.
    Stored(&'a [&'a str]),
}

pub(crate) struct Address {
    /// What every path follows.
    base: Url,
    /// Azure's dated API, which has the model in its path.
    api_version: Option<String>,
}

impl Provider {
    /// Where it is asked for `operation`, unless it has no such thing.
    pub fn url(&self, operation: Operation<'_>) -> Option<Url> {
        use {Dialect::*, Operation::*, ProviderKind as Kind};

        let Address { base, api_version } = &self.address;
        let (mut url, verb);
        let path = match (operation, self.kind, self.dialect) {
            (Create { model, stream, .. }, Kind::Bedrock, Anthropic) => {
                vec!["model", model, if stream { "invoke-with-response-stream" } else { "invoke" }]
            }
            (Count { model, .. }, Kind::Bedrock, Anthropic) => vec!["model", model, "count-tokens"],
            (Create { model, stream, .. }, Kind::Vertex, Anthropic) => {
                verb = format!("{model}:{}", if stream { "streamRawPredict" } else { "rawPredict" });
                vec![verb.as_str()]
            }
            (Count { .. }, Kind::Vertex, Anthropic) => vec!["count-tokens:rawPredict"],
            (Create { endpoint, model, .. }, ..) => {
                let is_deployed = api_version.is_some() && endpoint != Endpoint::Responses;
                let deployment = ["deployments", model].into_iter().filter(|_| is_deployed);
                deployment.chain(self.dialect.path(endpoint)?.split('/')).collect()
            }
            (Count { .. }, _, Anthropic) => vec!["messages", "count_tokens"],
            (Count { endpoint: Endpoint::Responses, .. }, _, OpenAi) => vec!["responses", "input_tokens"],
            (Stored(rest), _, OpenAi) => [&["responses"], rest].concat(),
            (Count { .. }, _, OpenAi) | (Stored(_), _, Anthropic) => return None,
        };
        url = base.clone();
        url.path_segments_mut().ok()?.pop_if_empty().extend(path);
        if let Some(version) = api_version {
            url.query_pairs_mut().append_pair("api-version", version);
        }
        Some(url)
    }

    /// The name of its machine.
    pub fn host(&self) -> &str {
        self.address.host()
    }
}

impl Address {
    pub(crate) fn read(table: &Node<'_>, kind: ProviderKind, dialect: Dialect) -> Result<Self, Fault> {
        let word = |key| plain(&table.required(key)?);
        let base_or = |usual: &str| match table.optional("base_url") {
            Some(given) => url(&given),
            None => Url::parse(usual).map_err(|_| table.fault("its region cannot be part of a host's name")),
        };
        let version = table.optional("api_version");
        let api_version = version.as_ref().map(plain).transpose()?.map(str::to_owned);
        let (mut base, path) = match (kind, dialect) {
            (ProviderKind::OpenAi | ProviderKind::Anthropic, _) => {
                (url(&table.required("base_url")?)?, String::new())
            }
            (ProviderKind::Gemini, _) => (base_or(GEMINI)?, String::new()),
            (ProviderKind::Azure, _) => {
                let path = match (dialect, version) {
                    (Dialect::Anthropic, Some(version)) => {
                        return Err(version.fault("only OpenAI's dialect has one"));
                    }
                    (Dialect::Anthropic, None) => "/anthropic/v1",
                    (Dialect::OpenAi, Some(_)) => "/openai",
                    (Dialect::OpenAi, None) => "/openai/v1",
                };
                (azure_resource(&table.required("base_url")?)?, path.to_owned())
            }
            (ProviderKind::Bedrock, _) => {
                let base = base_or(&format!("https://bedrock-runtime.{}.amazonaws.com", word("region")?))?;
                (base, if dialect == Dialect::OpenAi { "/openai/v1" } else { "" }.to_owned())
            }
            (ProviderKind::Vertex, _) => {
                let (project, region) = (word("project")?, word("region")?);
                let host = match region {
                    "global" => "aiplatform".to_owned(),
                    "us" | "eu" => format!("aiplatform.{region}.rep"),
                    _ => format!("{region}-aiplatform"),
                };
                let models = if dialect == Dialect::OpenAi {
                    "endpoints/openapi"
                } else {
                    "publishers/anthropic/models"
                };
                let path = format!("/v1/projects/{project}/locations/{region}/{models}");
                (base_or(&format!("https://{host}.googleapis.com"))?, path)
            }
        };
        base.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
        Ok(Self { base, api_version })
    }

    pub(crate) fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    /// The values in the query of its URL, as they were written.
    pub(crate) fn query_values(&self) -> impl Iterator<Item = &str> {
        self.base.query().unwrap_or_default().split('&').filter_map(|pair| Some(pair.split_once('=')?.1))
    }
}

fn url(node: &Node<'_>) -> Result<Url, Fault> {
    let url = Url::parse(node.string()?).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.fragment().is_none());
    let url = url.ok_or_else(|| node.fault("expected a URL that starts with http:// or https://"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(node.fault("a URL cannot hold a user or password; use api_key_env"));
    }
    Ok(url)
}

fn azure_resource(node: &Node<'_>) -> Result<Url, Fault> {
    let mut url = url(node)?;
    let path = url.path().trim_end_matches('/').to_owned();
    if path.contains("/openai/deployments") {
        return Err(node.fault("give the resource's own address; a deployment is a route's model"));
    }
    url.set_path(AZURE_PATHS.iter().find_map(|known| path.strip_suffix(known)).unwrap_or(&path));
    Ok(url)
}

/// A URL's query may hold a secret.
impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.host())
    }
}
