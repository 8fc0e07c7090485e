//! What the publishers that speak HTTP share: their client, their URL and their credentials.

use std::{io::Read, sync::LazyLock, time::Duration};

use http::{Method, Response, Uri};
use onus_http::HttpError;
use onus_json::{Fault, Node};
use reqwest::blocking::{Client, ClientBuilder};

use crate::error::Failure;

/// How long one request may take, from the name's look-up to the reply's last byte.
const TIMEOUT: Duration = Duration::from_secs(10);

/// It follows no redirect, so only the host that the settings name is ever called.
static CLIENT: LazyLock<Result<Client, HttpError>> =
    LazyLock::new(|| Ok(ClientBuilder::from(onus_http::builder()?).build()?));

/// Sends a request, and reads a reply of at most `limit` bytes, whatever its status. It blocks, so an async
/// task must not call it.
pub(crate) fn send<'h>(
    method: Method,
    url: &str,
    headers: impl Iterator<Item = (&'h str, &'h str)>,
    body: &[u8],
    limit: usize,
) -> Result<Response<Vec<u8>>, Failure> {
    let request = CLIENT.as_ref().map_err(Failure::unsent)?.request(method, url).timeout(TIMEOUT);
    let request = headers.fold(request, |request, (name, value)| request.header(name, value));
    let answer = request.body(body.to_vec()).send().map_err(failure)?;
    let mut reply = Response::new(Vec::new());
    (*reply.status_mut(), *reply.headers_mut()) = (answer.status(), answer.headers().clone());
    let read = answer.take(limit as u64 + 1).read_to_end(reply.body_mut());
    let length = read.map_err(|error| error.downcast().map_or_else(Failure::unsent, failure))?;
    if length > limit { Err(Failure::TooLarge(limit)) } else { Ok(reply) }
}

fn failure(error: reqwest::Error) -> Failure {
    if error.is_timeout() { Failure::Silent(TIMEOUT) } else { Failure::Http(error.into()) }
}

/// Reads a URL that has no room for a credential, since receipts repeat it.
pub(crate) fn read_url(node: &Node<'_>) -> Result<Uri, Fault> {
    let text = node.string()?;
    if text.contains(['@', '?', '#']) {
        return Err(
            node.fault("receipts record this URL, so it may hold no user, password, query or fragment")
        );
    }
    let url = text.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    url.ok_or_else(|| node.fault("expected a URL that starts with https:// or http://"))
}
