//! Passing a stream on in its own dialect, each event as the provider wrote it.

use bytes::Bytes;
use serde_json::{Value, json, value::RawValue};

use super::{Passed, Reading, write_chat::ChatWriter};
use crate::{Api, members::Members, sse};

#[derive(Debug)]
pub(super) struct Forward {
    api: Api,
    wants_usage: bool,
    /// The events that end the reply, and their size.
    closing: Vec<Passed>,
    closing_bytes: usize,
    /// The latest OpenAI chunk with a usage, without its choices.
    usage: Option<Members>,
}

impl Forward {
    pub(super) fn new(api: Api, wants_usage: bool) -> Self {
        Self { api, wants_usage, closing: Vec::new(), closing_bytes: 0, usage: None }
    }

    /// Gives how many bytes it is holding back.
    pub(super) fn push(&mut self, event: Option<Passed>, frames: &mut Vec<u8>) -> usize {
        match event.and_then(|event| self.without_usage(event)) {
            Some(event) if event.is_closing => {
                self.closing_bytes += event.data.len();
                self.closing.push(event);
            }
            // One of several completions had finished, and another goes on.
            Some(event) => {
                self.closing.drain(..).chain([event]).for_each(|event| write(&event, frames));
                self.closing_bytes = 0;
            }
            None => {}
        }
        self.closing_bytes
    }

    pub(super) fn close(mut self, reading: &Reading, x_router: &RawValue, frames: &mut Vec<u8>) {
        let made = |name: Option<&str>, data: Bytes| Passed {
            name: name.map(str::to_owned),
            data,
            is_closing: true,
            has_usage: false,
        };
        match (self.api, self.usage.filter(|_| self.wants_usage)) {
            (Api::Chat, Some(usage)) => self.closing.push(made(None, usage.to_json().into())),
            (Api::Chat, None) if self.closing.is_empty() => {
                let chunk = ChatWriter::new(false).chunk(reading, json!({}), None);
                self.closing.push(made(None, Value::from(chunk).to_string().into()));
            }
            (Api::Messages, _) if !reading.has_ended => {
                self.closing.push(made(Some("message_stop"), r#"{"type":"message_stop"}"#.into()));
            }
            _ => {}
        }
        if let Some(last) = self.closing.last_mut()
            && let Ok(mut members) = Members::parse(&last.data)
        {
            members.set("x_router", x_router);
            last.data = members.to_json().into();
        }
        self.closing.iter().for_each(|event| write(event, frames));
        if self.api == Api::Chat {
            sse::write(frames, None, b"[DONE]");
        }
    }

    /// The gateway always asks for the usage, and servers put it in different chunks. The client gets
    /// it once, at the end, and only if it asked too.
    fn without_usage(&mut self, event: Passed) -> Option<Passed> {
        let Some(mut members) = event.has_usage.then(|| Members::parse(&event.data).ok()).flatten() else {
            return Some(event);
        };
        self.usage.insert(members.clone()).set("choices", &json!([]));
        members.remove("usage");
        let has_choice = members.raw("choices").is_some_and(|choices| choices.contains(&b'{'));
        has_choice.then(|| Passed { data: members.to_json().into(), ..event })
    }
}

fn write(event: &Passed, frames: &mut Vec<u8>) {
    sse::write(frames, event.name.as_deref(), &event.data);
}
