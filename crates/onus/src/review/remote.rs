//! Calling a server's API, for a reviewer who has no access to the instance's folder.

use std::{env, io::Read, time::Duration};

use anyhow::{Context, Result, ensure};
use onus_http::HttpError;
use reqwest::{
    Method, StatusCode, Url,
    blocking::{Client, ClientBuilder},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use zeroize::Zeroizing;

use super::quoting::escaped;
use crate::output::note;

const TOKEN: &str = "ONUS_TOKEN";
/// Longer than the longest wait that a server takes.
const TIMEOUT: Duration = Duration::from_secs(90);
const MAX_REPLY_BYTES: u64 = 256 << 20;

pub(super) struct Remote {
    client: Client,
    url: Url,
    token: Zeroizing<String>,
}

/// A server's answer that is no success.
#[derive(Debug, thiserror::Error)]
#[error("the server answered {status}: {detail}")]
pub(super) struct Refused {
    pub(super) status: StatusCode,
    pub(super) detail: String,
}

impl Remote {
    pub(super) fn new(url: Url) -> Result<Self> {
        ensure!(
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none(),
            "--url: expected https://HOST or http://HOST, with no user or password"
        );
        let token = Zeroizing::new(env::var(TOKEN).unwrap_or_default());
        ensure!(!token.trim().is_empty(), "--url needs a token in the environment variable {TOKEN}");
        if url.scheme() == "http" && !matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            note("warning: this URL is not https, so the token can be read in transit");
        }
        let client = ClientBuilder::from(onus_http::builder()?).timeout(TIMEOUT).build()?;
        Ok(Self { client, url, token })
    }

    /// Calls the route with these segments under `/api`. `query` needs no escaping.
    pub(super) fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &[&str],
        query: Option<String>,
        body: Option<Value>,
    ) -> Result<T> {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("api").extend(route);
        }
        url.set_query(query.as_deref());
        let mut request = self.client.request(method, url).bearer_auth(self.token.trim());
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let reply = request.send().map_err(HttpError::from).context("the server did not answer")?;
        let (status, mut bytes) = (reply.status(), Vec::new());
        reply.take(MAX_REPLY_BYTES).read_to_end(&mut bytes).context("the server's answer is cut short")?;
        if status.is_success() {
            return serde_json::from_slice(&bytes).ok().context("the answer is not one that Onus gives");
        }
        let problem: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let detail = problem.get("detail").and_then(Value::as_str).unwrap_or("it gave no reason");
        Err(Refused { status, detail: escaped(detail) }.into())
    }
}
