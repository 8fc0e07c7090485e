//! Bedrock's streams, in which each of Anthropic's events is wrapped in a binary frame.

use aws_smithy_eventstream::frame::read_message_from;
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::{Buf, BytesMut};
use onus_records::FailureReason;
use serde::Deserialize;

use crate::{MAX_BODY_BYTES, failure::Failure, sse::Event};

pub(crate) const MEDIA_TYPE: &str = "application/vnd.amazon.eventstream";

/// Turns chunks into events.
#[derive(Debug, Default)]
pub(crate) struct Decoder(BytesMut);

#[derive(Deserialize)]
struct Chunk {
    bytes: String,
}

impl Decoder {
    pub(crate) fn push(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        if self.0.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(Failure::too_large());
        }
        self.0.extend_from_slice(chunk);
        Ok(())
    }

    pub(crate) fn next_event(&mut self) -> Result<Option<Event>, Failure> {
        let damaged = || Failure::new(FailureReason::BadResponse, "a frame of the stream is damaged");
        loop {
            let length = (&self.0[..]).try_get_u32().map(|length| length as usize);
            let Some(length) = length.ok().filter(|length| *length <= self.0.len()) else { return Ok(None) };
            let frame = read_message_from(self.0.split_to(length)).map_err(|_| damaged())?;
            let header = |name| {
                let header = frame.headers().iter().find(|header| header.name().as_str() == name);
                header.and_then(|it| it.value().as_string().ok()).map_or("", |it| it.as_str())
            };
            if header(":message-type") != "event" {
                return Err(Failure::of_exception(header(":exception-type"), frame.payload()));
            }
            if header(":event-type") == "chunk" {
                let Chunk { bytes } = serde_json::from_slice(frame.payload()).map_err(Failure::unreadable)?;
                let data = BASE64_STANDARD.decode(bytes).map_err(|_| damaged())?;
                return Ok(Some(Event { name: None, data: data.into() }));
            }
        }
    }
}
