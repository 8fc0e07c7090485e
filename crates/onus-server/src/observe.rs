//! What every request gets on its way in and out: an id, limits on its body, a line in the log, a span, a count,
//! and errors of one shape.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use axum::{
    body::{HttpBody, to_bytes},
    extract::{MatchedPath, Request, State},
    http::{HeaderName, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use onus_gateway::take_turns;
use onus_ledger::random_id;
use onus_masking::Masker;
use tracing::{Instrument, field};

use crate::{
    body::{BodyLimits, BodyRead},
    gateway,
    metrics::Metrics,
    problem::Problem,
    traces::{Traces, note_status},
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const METHODS: [Method; 5] = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::DELETE];

/// Logs the route's pattern and never its path, query or body, which are the client's text.
pub(crate) async fn observe(
    State((metrics, traces, limits)): State<(Arc<Metrics>, Option<Traces>, BodyLimits)>,
    mut request: Request,
    next: Next,
) -> Response {
    let (started, under_way) = (Instant::now(), metrics.begin_request());
    take_turns(under_way.all()).await;
    let read = BodyRead(Arc::new(request.body().is_end_stream().into()));
    request.extensions_mut().insert(read.clone());
    request.extensions_mut().insert(limits);
    let id = request_id(&request);
    let route = request.extensions().get().map_or("unmatched", MatchedPath::as_str).to_owned();
    let method =
        if METHODS.contains(request.method()) { request.method().as_str() } else { "other" }.to_owned();
    let span = tracing::error_span!("request", request_id = id, token_id = field::Empty);
    let traced = traces.and_then(|it| it.begin(&method, &route, request.headers(), &id));
    traced.clone().map(|it| request.extensions_mut().insert(it));
    let dialect = gateway::dialect(request.uri().path(), request.headers());
    let response = as_problem(next.run(request).instrument(span.clone()).await).await;
    let mut response = gateway::in_dialect(dialect, response).await;

    let (status, took) = (response.status().as_u16(), started.elapsed());
    span.in_scope(|| tracing::info!(method, route, status, micros = took.as_micros() as u64, "answered"));
    traced.inspect(|it| note_status(it, status));
    metrics.count_request(method, route, status, took);
    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(id).ok().map(|id| (REQUEST_ID, id)));
    // The connection may close on a body that nobody read, and a client must not count on it.
    if !read.0.load(Ordering::Relaxed) {
        headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    take_turns(under_way.all()).await;
    response
}

/// The client's own, if it is plainly an id, so that its logs and ours can be joined.
fn request_id(request: &Request) -> String {
    let is_plain = |id: &&str| {
        (1..=64).contains(&id.len())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            && *Masker::default().text(id) == *id
    };
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    given.map_or_else(|| random_id().unwrap_or_default(), str::to_owned)
}

/// axum's own refusals, of a route, a method, a path or a query, are plain text or empty.
async fn as_problem(response: Response) -> Response {
    let is_json = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/"));
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let (head, body) = response.into_parts();
    let detail = match head.status {
        StatusCode::NOT_FOUND => "there is no such route".into(),
        StatusCode::METHOD_NOT_ALLOWED => "this route does not take that method".into(),
        _ => to_bytes(body, usize::MAX).await.unwrap_or_default(),
    };
    let allow = head.headers.get(header::ALLOW).map(|methods| [(header::ALLOW, methods.clone())]);
    (allow, Problem::new(head.status, String::from_utf8_lossy(&detail))).into_response()
}
