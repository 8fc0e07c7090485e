//! Reading a request's body: within a size, within a time, and as strict JSON.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    body::{Bytes, HttpBody},
    extract::{FromRequest, Request},
    http::StatusCode,
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use onus_json::{Node, deserialize};
use serde::de::DeserializeOwned;

use crate::problem::Problem;

/// Past this, parsing would hold up the other requests on its thread.
const PARSED_IN_PLACE: usize = 64 << 10;

/// What a route lets a body take. Every route has one among its request's extensions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BodyLimits {
    pub(crate) bytes: usize,
    pub(crate) time: Duration,
}

/// Set once a request's body has been read to its end.
#[derive(Clone, Default)]
pub(crate) struct BodyRead(pub(crate) Arc<AtomicBool>);

/// A whole body.
pub(crate) struct Raw(pub(crate) Bytes);

/// A body of strict JSON in the shape of `T`.
pub(crate) struct Body<T>(pub(crate) T);

impl<S: Sync> FromRequest<S> for Raw {
    type Rejection = Problem;

    async fn from_request(mut request: Request, _: &S) -> Result<Self, Problem> {
        let read = request.extensions_mut().remove::<BodyRead>();
        let none = BodyLimits { bytes: 0, time: Duration::ZERO };
        let BodyLimits { bytes, time } = request.extensions().get().copied().unwrap_or(none);
        let too_large = || {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is larger than the limit of {bytes} bytes"),
            )
        };
        if request.body().size_hint().lower() > bytes as u64 {
            return Err(too_large());
        }
        match tokio::time::timeout(time, Limited::new(request.into_body(), bytes).collect()).await {
            Ok(Ok(body)) => {
                read.inspect(|read| read.0.store(true, Ordering::Relaxed));
                Ok(Self(body.to_bytes()))
            }
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(error)) => {
                Err(Problem::new(StatusCode::BAD_REQUEST, format!("the body is cut short: {error}")))
            }
            Err(_) => Err(Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                format!("the body did not arrive within {time:?}"),
            )),
        }
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        Raw::from_request(request, state).await?.parse().map(Self)
    }
}

impl Raw {
    /// An empty body is an empty object.
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        let parse = || {
            let malformed = |cause| {
                Problem::new(StatusCode::BAD_REQUEST, format!("the body is not usable JSON: {cause}"))
            };
            let text = str::from_utf8(&self.0).map_err(|error| malformed(error.to_string()))?;
            let value = onus_json::parse(if text.is_empty() { "{}" } else { text });
            let value = value.map_err(|error| malformed(error.to_string()))?;
            // serde would also take a struct's members from an array, by position.
            Node::root(&value).members().map(drop)?;
            Ok(deserialize(&Node::root(&value))?)
        };
        if self.0.len() <= PARSED_IN_PLACE { parse() } else { tokio::task::block_in_place(parse) }
    }
}
