//! The provider's end of a call. No redirect is followed, and nothing of the caller's is sent but the body.

use std::{io, time::Duration};

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use onus_http::HttpError;
use onus_providers::Provider;
use onus_records::FailureReason;
use reqwest::{Client, Request, Response};

use crate::failure::Failure;

pub(crate) const ANTHROPIC_BETA: &str = "anthropic-beta";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than the five seconds after which common model servers close an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
/// How much of an error's body is read.
const MAX_ERROR_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub(crate) struct Upstream(Client);

/// A provider's reply, whose body is still to be read. Dropping it cancels the request.
pub(crate) struct Answer {
    pub(crate) status: u16,
    reply: Response,
}

impl Upstream {
    pub(crate) fn new() -> io::Result<Self> {
        let client = onus_http::builder()
            .map_err(io::Error::other)?
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            // Only the FailPlan tries again, so the client need keep no copy of a request.
            .retry(reqwest::retry::never().max_retries_per_request(0))
            // Some providers compress a reply although they were asked not to.
            .gzip(true)
            .deflate(true);
        // A busy provider may leave a long request unread, and the route's own limit says for how long.
        #[cfg(target_os = "linux")]
        let client = client.tcp_user_timeout(None);
        client.build().map(Self).map_err(io::Error::other)
    }

    pub(crate) async fn send(&self, provider: &Provider, mut request: Request) -> Result<Answer, Failure> {
        provider.authorise(&mut request).await.map_err(Failure::of_credentials)?;
        let sent = self.0.execute(request).await;
        let reply = sent.map_err(HttpError::from).map_err(|cause| {
            Failure::new(FailureReason::NetworkError, format!("the provider could not be reached: {cause}"))
        })?;
        Ok(Answer { status: reply.status().as_u16(), reply })
    }
}

impl Answer {
    /// The answer if it is a success, ready to be read; or else its failure.
    pub(crate) async fn accepted(mut self) -> Result<Self, Failure> {
        if !(200..300).contains(&self.status) {
            let body = self.whole(MAX_ERROR_BYTES).await.unwrap_or_default();
            return Err(Failure::of_reply(self.status, self.reply.headers(), &body));
        }
        // The client takes this header away when it decompresses.
        match self.reply.headers().get(CONTENT_ENCODING) {
            Some(name) if !name.as_bytes().eq_ignore_ascii_case(b"identity") => {
                Err(Failure::new(FailureReason::BadResponse, "the reply has an unknown content-encoding"))
            }
            _ => Ok(self),
        }
    }

    pub(crate) fn is_of(&self, media_type: &str) -> bool {
        self.reply
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(media_type.as_bytes()))
    }

    /// The next part of the body. A compressed one comes out a few kilobytes at a time.
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        self.reply.chunk().await.map_err(|error| {
            if onus_http::causes(&error).any(|cause| cause.is::<hyper::Error>()) {
                Failure::new(FailureReason::NetworkError, "the connection broke")
            } else {
                Failure::new(FailureReason::BadResponse, "the reply does not decompress")
            }
        })
    }

    pub(crate) async fn whole(&mut self, limit: usize) -> Result<Bytes, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > limit {
                return Err(Failure::too_large());
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body.into())
    }

    /// Reads what follows a stream's last event, so that its connection can be used again.
    pub(crate) fn release(mut self) {
        tokio::spawn(async move {
            tokio::time::timeout(Duration::from_millis(250), self.whole(1024)).await.is_ok()
        });
    }
}
