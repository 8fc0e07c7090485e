//! The body of a server's reply: one JSON text, or a stream of events. Each is held to the limit.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use futures_util::{Stream, StreamExt, stream};
use reqwest::{Response, header::CONTENT_TYPE};
use rmcp::transport::common::http_header::EVENT_STREAM_MIME_TYPE;
use sse_stream::{Sse, SseStream};

use crate::{MAX_MESSAGE_BYTES, McpError};

pub(super) fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    response.status().is_success()
        && kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM_MIME_TYPE))
}

pub(super) async fn whole(mut response: Response) -> Result<Vec<u8>, McpError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_MESSAGE_BYTES {
            return Err(McpError::TooLong);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The events, until the stream ends or breaks.
pub(super) fn events(response: Response) -> impl Stream<Item = Result<Sse, McpError>> {
    let since_event = Arc::new(AtomicUsize::new(0));
    let chunks = stream::unfold((response, Arc::clone(&since_event)), async |(mut response, count)| {
        let chunk = response.chunk().await.ok()??;
        let is_over = count.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > MAX_MESSAGE_BYTES;
        Some((if is_over { Err(McpError::TooLong) } else { Ok(chunk) }, (response, count)))
    });
    SseStream::from_bytes_stream(chunks).map(move |event| {
        since_event.store(0, Ordering::Relaxed);
        event.map_err(|error| match error {
            sse_stream::Error::Body(_) => McpError::TooLong,
            _ => McpError::Reply("the server's stream of events is malformed".to_owned()),
        })
    })
}
