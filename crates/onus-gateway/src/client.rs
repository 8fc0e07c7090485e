//! The caller's end of a call.

use std::convert::Infallible;

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderValue, Response};
use onus_json::Digest;
use onus_records::Salt;
use sha2::{Digest as _, Sha256};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};

use crate::{
    Api, Refusal,
    head::{EVENTS, response},
};

/// Where a call sends its reply.
#[derive(Debug)]
pub(crate) struct Client {
    api: Api,
    /// Until anything has been sent.
    head: Option<oneshot::Sender<Response<Body>>>,
    stream: Option<Stream>,
    sent: Sha256,
    salt: Option<HeaderValue>,
}

#[derive(Debug)]
struct Stream {
    frames: mpsc::Sender<Bytes>,
    /// A place for the last frame, so that however slow the client, its stream cannot end without one.
    last: mpsc::OwnedPermit<Bytes>,
}

impl Client {
    pub(crate) fn new(api: Api) -> (Self, oneshot::Receiver<Response<Body>>) {
        let (head, reply) = oneshot::channel();
        (Self { api, head: Some(head), stream: None, sent: Sha256::new(), salt: None }, reply)
    }

    /// Commits to the reply under `salt`, which the client is given.
    pub(crate) fn salt_with(&mut self, salt: &Salt) {
        self.sent.update(salt.as_str());
        self.salt = HeaderValue::from_str(salt.as_str()).ok();
    }

    /// Whether it has been sent part of a reply.
    pub(crate) fn has_begun(&self) -> bool {
        self.head.is_none()
    }

    pub(crate) fn has_left(&self) -> bool {
        match (&self.head, &self.stream) {
            (Some(head), _) => head.is_closed(),
            (_, stream) => stream.as_ref().is_none_or(|stream| stream.frames.is_closed()),
        }
    }

    pub(crate) async fn left(&mut self) {
        match (&mut self.head, &self.stream) {
            (Some(head), _) => head.closed().await,
            (_, Some(stream)) => stream.frames.closed().await,
            (None, None) => {}
        }
    }

    /// Sends frames once the client has taken the last ones, and says whether it is still there.
    pub(crate) async fn send(&mut self, frames: Vec<u8>) -> bool {
        if let Some(head) = self.head.take() {
            // Dropping the body closes the channel, which is how the call learns that the client has left.
            let (frames, receiver) = mpsc::channel(2);
            self.stream = frames.clone().try_reserve_owned().ok().map(|last| Stream { frames, last });
            _ = head.send(salted(
                response(EVENTS, Body::from_stream(ReceiverStream::new(receiver).map(Ok::<_, Infallible>))),
                self.salt.take(),
            ));
        }
        let Some(stream) = &self.stream else { return false };
        let Ok(permit) = stream.frames.reserve().await else { return false };
        self.sent.update(&frames);
        permit.send(frames.into());
        true
    }

    /// `refusal` as the rest of the reply.
    pub(crate) fn refused(&self, refusal: &Refusal) -> Response<Vec<u8>> {
        if self.has_begun() {
            Response::new(refusal.frame(self.api))
        } else {
            refusal.whole(self.api.dialect())
        }
    }

    /// The commitment that the whole body will have once `rest` has been sent.
    pub(crate) fn digest_with(&self, rest: &[u8]) -> Digest {
        self.sent.clone().chain_update(rest).finalize().0.into()
    }

    /// Ends the reply. If it has begun, only the body of `rest` is used.
    pub(crate) fn finish(self, rest: Response<Vec<u8>>) {
        match (self.head, self.stream) {
            (Some(head), _) => _ = head.send(salted(rest.map(Body::from), self.salt)),
            (_, Some(stream)) => _ = stream.last.send(rest.into_body().into()),
            (None, None) => {}
        }
    }
}

fn salted(mut response: Response<Body>, salt: Option<HeaderValue>) -> Response<Body> {
    salt.map(|salt| response.headers_mut().insert("x-onus-salt", salt));
    response
}
