//! The stdio transport's framing: one message a line.

use std::io;

use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
};

use crate::MAX_MESSAGE_BYTES;

#[derive(Debug)]
pub(crate) enum Line {
    Whole(Vec<u8>),
    /// It was read to its end, and not kept.
    TooLong,
}

/// The next line that is not blank, or `None` at the end of the input.
pub(crate) async fn read(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Line>> {
    let mut is_too_long = false;
    loop {
        let mut line = Vec::new();
        let length = input.take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line).await?;
        if length > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
            is_too_long = true;
        } else if is_too_long {
            return Ok(Some(Line::TooLong));
        } else if length == 0 {
            return Ok(None);
        } else if !line.trim_ascii().is_empty() {
            return Ok(Some(Line::Whole(line)));
        }
    }
}

/// Writes each message of `queue` as a line, until nobody can add to it.
pub(crate) async fn write<T>(
    mut output: impl AsyncWrite + Unpin,
    mut queue: mpsc::Receiver<T>,
    text: impl Fn(T) -> String,
) -> io::Result<()> {
    while let Some(message) = queue.recv().await {
        output.write_all((text(message) + "\n").as_bytes()).await?;
        output.flush().await?;
    }
    Ok(())
}
