//! Reading, cancelling and deleting a response that a provider has stored. Nothing is decided, so nothing is recorded.

use std::time::Duration;

use axum::body::Body;
use http::{Method, Response, StatusCode};
use onus_instance::Token;
use onus_kernel::KernelError;
use onus_providers::Operation;
use onus_records::FailureReason;
use onus_routing::Dialect;
use reqwest::Request;

use crate::{
    Gateway, MAX_BODY_BYTES, Refusal,
    failure::Failure,
    head::{JSON, response},
    objects,
};

const TIMEOUT: Duration = Duration::from_secs(60);
const PARAMETERS: [&str; 7] =
    ["include", "include[]", "after", "before", "limit", "order", "include_obfuscation"];

/// What a caller asks about one of its responses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    /// For the response.
    Retrieve,
    /// For its input.
    InputItems,
    /// That it be cancelled.
    Cancel,
    /// That it be deleted.
    Delete,
}

impl Gateway {
    /// Passes `asked` on to the provider that holds the response `id`, if that is `caller`'s.
    pub async fn stored(
        &self,
        caller: &Token,
        asked: Stored,
        id: &str,
        query: &[(String, String)],
    ) -> Response<Body> {
        let _in_flight = self.in_flight.subscribe();
        self.pass_on(caller, asked, id, query).await.unwrap_or_else(|refusal| refusal.reply(Dialect::OpenAi))
    }

    async fn pass_on(
        &self,
        caller: &Token,
        asked: Stored,
        id: &str,
        query: &[(String, String)],
    ) -> Result<Response<Body>, Refusal> {
        let routes = self.instance.routes();
        let holder = self.instance.holder(&caller.id, id).await.map_err(KernelError::from)?;
        let provider = holder.and_then(|name| routes.providers.get(&name)).ok_or_else(objects::unknown)?;
        if caller.grant.tools.is_some() && asked != Stored::Delete {
            let cause =
                "this token has a tool policy, and the provider's copy holds the calls that were removed";
            return Err(Refusal::new(StatusCode::FORBIDDEN, "tool_not_checkable", cause));
        }
        let (method, path): (_, &[_]) = match asked {
            Stored::Retrieve => (Method::GET, &[id]),
            Stored::InputItems => (Method::GET, &[id, "input_items"]),
            Stored::Cancel => (Method::POST, &[id, "cancel"]),
            Stored::Delete => (Method::DELETE, &[id]),
        };
        let mut url = provider.url(Operation::Stored(path)).ok_or_else(objects::unknown)?;
        for (name, value) in query.iter().filter(|(name, value)| !(name == "stream" && value == "false")) {
            if !PARAMETERS.contains(&name.as_str()) {
                return Err(Refusal::bad_request(format!(
                    "{name:.80}: the gateway does not pass this parameter on"
                )));
            }
            url.query_pairs_mut().append_pair(name, value);
        }
        let mut status = None;
        let fetch = async {
            let answer = self.upstream.send(provider, Request::new(method, url)).await?;
            status = Some(answer.status);
            answer.accepted().await?.whole(MAX_BODY_BYTES).await
        };
        let late = || Err(Failure::new(FailureReason::Timeout, "the reply was late"));
        match tokio::time::timeout(TIMEOUT, fetch).await.unwrap_or_else(|_| late()) {
            Ok(body) => Ok(response(JSON, body.into())),
            Err(_) if status == Some(404) => Err(objects::unknown()),
            Err(failure) => {
                let message = failure.scrubbed(provider, &self.instance.settings().masker);
                Err(Refusal::of_failure(failure.reason, message).retry_after(failure.wait))
            }
        }
    }
}
