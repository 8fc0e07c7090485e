//! A request as it goes out. The clouds take Anthropic's with some of its members in other places.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{
    HeaderValue, Method,
    header::{ACCEPT_ENCODING, CONTENT_TYPE},
};
use onus_providers::{Operation, Provider};
use onus_routing::{ProviderKind, Route};
use reqwest::Request;
use serde_json::json;

use super::Outbound;
use crate::{Api, head::JSON, members::Untranslatable, upstream::ANTHROPIC_BETA};

/// The last version that takes `temperature`, `top_p` and `top_k`.
const ANTHROPIC_VERSION: &str = "2023-06-01";

impl Outbound {
    /// The request, which lacks only its credentials. `beta` is the caller's header of that name.
    pub(crate) fn request(
        &self,
        (provider, route): (&Provider, &Route),
        beta: Option<&HeaderValue>,
    ) -> Result<Request, Untranslatable> {
        let (endpoint, model) = (self.api.endpoint(), route.model());
        let operation = match self.is_count {
            true => Operation::Count { endpoint, model },
            false => Operation::Create { endpoint, model, stream: self.is_streamed },
        };
        let lacking = if self.is_count { "its provider counts no tokens" } else { "it has no such endpoint" };
        let mut request =
            Request::new(Method::POST, provider.url(operation).ok_or(Untranslatable(lacking.to_owned()))?);
        let headers = request.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let body = match (self.api, provider.kind) {
            (Api::Messages, ProviderKind::Bedrock) => self.for_bedrock(beta),
            (Api::Messages, kind) => {
                headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
                beta.map(|beta| headers.insert(ANTHROPIC_BETA, beta.clone()));
                if kind == ProviderKind::Vertex { self.for_vertex() } else { self.members.to_json() }
            }
            _ => self.members.to_json(),
        };
        *request.body_mut() = Some(body.into());
        Ok(request)
    }

    fn for_bedrock(&self, beta: Option<&HeaderValue>) -> Vec<u8> {
        let mut members = self.members.clone();
        ["model", "stream"].into_iter().for_each(|name| members.remove(name));
        members.set("anthropic_version", "bedrock-2023-05-31");
        if let Some(beta) = beta.and_then(|beta| beta.to_str().ok()) {
            members.set("anthropic_beta", &beta.split(',').map(str::trim).collect::<Vec<_>>());
        }
        if !self.is_count {
            return members.to_json();
        }
        // It counts only a request that it would also serve.
        let budget = members.tree("thinking").ok().flatten().and_then(|it| it.get("budget_tokens")?.as_u64());
        members.set("max_tokens", &budget.unwrap_or_default().saturating_add(1));
        json!({"input": {"invokeModel": {"body": BASE64_STANDARD.encode(members.to_json())}}})
            .to_string()
            .into()
    }

    fn for_vertex(&self) -> Vec<u8> {
        let mut members = self.members.clone();
        if !self.is_count {
            members.remove("model");
        }
        members.set("anthropic_version", "vertex-2023-10-16");
        members.to_json()
    }
}
