//! Downloads that are written as fast as their client reads, and no faster.

use std::{
    io::{self, BufWriter, Write},
    sync::Arc,
};

use axum::{
    body::{Body, Bytes},
    http::header,
    response::{IntoResponse, Response},
};
use onus_history::HistoryError;
use onus_ledger::Snapshot;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::{problem::Problem, service::Service};

const CHUNK_BYTES: usize = 64 << 10;

/// Streams what `write` writes. If it fails the connection is broken, so that a part never passes for the whole.
pub(super) fn download(
    service: &Service,
    file_name: &str,
    media_type: &str,
    write: impl FnOnce(&dyn Snapshot, &mut dyn Write) -> Result<(), HistoryError> + Send + 'static,
) -> Result<Response, Problem> {
    let (place, instance) = (service.exports.enter()?, Arc::clone(&service.instance));
    let (send, chunks) = mpsc::channel(4);
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, Chunks(&send));
        let written =
            instance.ledger().snapshot().map_err(Into::into).and_then(|chain| write(&*chain, &mut out));
        let written = written.map_err(io::Error::other).and_then(|()| out.flush());
        if let Err(error) = written {
            tracing::warn!(%error, "a download was cut off");
            _ = send.blocking_send(Err(error));
        }
        drop(place);
    });
    let saved_as = format!("attachment; filename=\"{file_name}\"");
    let headers = [(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, &saved_as)];
    Ok((headers, Body::from_stream(ReceiverStream::new(chunks))).into_response())
}

struct Chunks<'s>(&'s mpsc::Sender<io::Result<Bytes>>);

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = bytes.get(..CHUNK_BYTES).unwrap_or(bytes);
        let sent = self.0.blocking_send(Ok(Bytes::copy_from_slice(chunk)));
        sent.map(|()| chunk.len()).map_err(|_| io::Error::other("the client left"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
