//! A provider's reply: read into one form whatever its dialect, and written in the caller's.

mod call_body;
mod completion;
mod forward;
mod hearing;
mod proposal;
mod read_chat;
mod read_messages;
mod read_responses;
mod reading;
mod sieve;
mod stops;
mod write_chat;
mod write_messages;

use std::collections::BTreeSet;

use bytes::Bytes;
use onus_json::Digest;
use onus_records::{FailureReason, Uncounted, Usage};
use onus_routing::Route;
use serde_json::{Value, json, value::RawValue};

pub(crate) use self::{
    completion::Completion,
    proposal::{Delivery, Proposal},
};
use self::{
    forward::Forward,
    reading::{Delta, Finish, Reading, Slot, ToolCall},
    sieve::{Object, Sieve},
    stops::Stops,
    write_chat::ChatWriter,
    write_messages::MessagesWriter,
};
use crate::{
    Api, MAX_BODY_BYTES,
    failure::Failure,
    members::Members,
    object_ids::{MAX_OBJECTS, made_in},
    opaque::{self, Carrier},
    outbound::Outbound,
    request::Request,
    sse,
    translate::Dropped,
};

/// One reply, on its way from a provider's format into the caller's.
#[derive(Debug)]
pub(crate) struct Reply {
    from: Api,
    reading: Reading,
    writer: Writer,
    /// Under a tool policy, what keeps the calls from the client.
    sieve: Option<Sieve>,
    /// All that the model said, if a guard or a translation needs it whole.
    completion: Option<Completion>,
    /// Frames that are ready for the client.
    frames: Vec<u8>,
    made: Made,
    /// It is written anew from its reading, and not passed on as it came.
    is_rewritten: bool,
}

/// What a later request may bring back to a reply's provider.
#[derive(Debug, Default)]
pub(crate) struct Made {
    /// The ids of what it has stored.
    pub(crate) objects: BTreeSet<String>,
    /// The digests of its opaque state.
    pub(crate) state: BTreeSet<Digest>,
}

#[derive(Debug)]
enum Writer {
    Forward(Forward),
    Chat(ChatWriter),
    Messages(MessagesWriter),
    /// A reply that is not streamed, and lacks only `x_router`.
    Whole(Members),
    /// The same, and its tool calls.
    Sifted(Object),
}

/// An event that has been read, for a client of the same dialect.
#[derive(Debug)]
struct Passed {
    name: Option<String>,
    data: Bytes,
    /// It belongs to the end of the reply, which waits for the outcome's record.
    is_closing: bool,
    /// It is an OpenAI chunk with a usage.
    has_usage: bool,
}

impl Reply {
    /// The reply to `request`, which was `sent` to `route`.
    pub(crate) fn new(sent: &Outbound, request: &Request, route: &Route, is_guarded: bool) -> Self {
        let (from, to) = (sent.api, request.api);
        let is_rewritten = from != to || !sent.stops.is_empty();
        let writer = match to {
            _ if !is_rewritten => Writer::Forward(Forward::new(to, request.wants_usage)),
            Api::Chat => Writer::Chat(ChatWriter::new(request.wants_usage)),
            _ => Writer::Messages(MessagesWriter::default()),
        };
        let carrier =
            (from != to).then(|| Carrier { provider: route.provider().to_owned(), ..Carrier::default() });
        Self {
            from,
            reading: Reading {
                is_guarded,
                carrier,
                stops: Stops::new(sent.stops.clone()),
                ..Reading::default()
            },
            writer,
            sieve: None,
            completion: is_guarded.then(Completion::default),
            frames: Vec::new(),
            made: Made::default(),
            is_rewritten,
        }
    }

    /// Keeps every tool call from a client that speaks `to`, but for those that [`Self::close`] is given.
    pub(crate) fn gate(&mut self, to: Api) {
        (self.reading.is_gated, self.sieve) = (true, Some(Sieve::new(to)));
    }

    /// Takes in a reply that is not streamed.
    pub(crate) fn read_whole(&mut self, body: &Bytes) -> Result<(), Failure> {
        let reading = &mut self.reading;
        match self.from {
            Api::Chat => read_chat::whole(reading, body),
            Api::Messages => read_messages::whole(reading, body),
            Api::Responses | Api::Embeddings => read_responses::whole(reading, self.from, body),
        }?;
        self.made.note(self.from, body);
        reading.apply_stops();
        let completion = self.completion.get_or_insert_default();
        completion.extend(reading.deltas.drain(..));
        let translated = match &self.writer {
            Writer::Chat(writer) => Some(writer.whole(reading, completion)),
            Writer::Messages(_) => Some(write_messages::whole(reading, completion)?),
            _ => None,
        };
        self.writer = match (&mut self.sieve, translated) {
            (Some(sieve), translated) => {
                let whole = translated.map_or_else(|| serde_json::from_slice(body), Ok);
                Writer::Sifted(sieve.sift_whole(whole.map_err(Failure::unreadable)?))
            }
            (None, Some(translated)) => Writer::Whole(translated.into()),
            (None, None) => Writer::Whole(Members::parse(body).map_err(Failure::unreadable)?),
        };
        Ok(())
    }

    /// Takes in a count of a request's tokens.
    pub(crate) fn read_count(&mut self, body: &Bytes) -> Result<(), Failure> {
        let mut count = Members::parse(body).map_err(Failure::unreadable)?;
        // Bedrock has its own name for it.
        let tokens =
            ["input_tokens", "inputTokens"].into_iter().find_map(|name| count.get::<u32>(name).ok()?);
        count.remove("inputTokens");
        count.set(
            "input_tokens",
            &tokens.ok_or(Failure::new(FailureReason::BadResponse, "the reply has no count"))?,
        );
        self.writer = Writer::Whole(count);
        Ok(())
    }

    /// Takes in one event of a stream.
    pub(crate) fn read_event(&mut self, event: sse::Event) -> Result<(), Failure> {
        if event.name.is_some_and(|name| name == "error") {
            return Err(Failure::of_event(&event.data));
        }
        self.made.note(self.from, &event.data);
        let reading = &mut self.reading;
        let passed = match self.from {
            Api::Chat => read_chat::event(reading, event.data),
            Api::Messages => read_messages::event(reading, event.data).map(Some),
            Api::Responses | Api::Embeddings => read_responses::event(reading, event.data).map(Some),
        }?;
        if reading.finish.is_some() || reading.has_ended {
            reading.apply_stops();
        }
        let of_calls: Vec<_> =
            reading.deltas.extract_if(.., |it| reading.is_gated && it.is_of_call()).collect();
        let held = match (&mut self.writer, &mut self.sieve) {
            (Writer::Forward(forward), Some(sieve)) => {
                let sifted = passed.map(|passed| sieve.sift(passed)).transpose()?;
                forward.push(sifted.flatten(), &mut self.frames) + sieve.held_bytes
            }
            (Writer::Forward(forward), None) => forward.push(passed, &mut self.frames),
            (Writer::Chat(writer), _) => writer.push(reading, &mut self.frames),
            (Writer::Messages(writer), _) => writer.push(reading, &mut self.frames),
            (Writer::Whole(_) | Writer::Sifted(_), _) => 0,
        };
        match &mut self.completion {
            Some(completion) => completion.extend(reading.deltas.drain(..).chain(of_calls)),
            None => reading.deltas.clear(),
        }
        if reading.said_bytes.max(held).max(self.frames.len()) > MAX_BODY_BYTES
            || self.made.objects.len().max(self.made.state.len()) > MAX_OBJECTS
        {
            return Err(Failure::too_large());
        }
        Ok(())
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.reading.has_begun
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.reading.has_ended
    }

    pub(crate) fn is_filtered(&self) -> bool {
        self.reading.finish == Some(Finish::Filtered)
    }

    /// Whether a stream that stops here is whole: each of its completions has given a good reason to end, or it
    /// has given content and its last event.
    pub(crate) fn check_whole(&self) -> Result<(), Failure> {
        match &self.reading {
            Reading { finish: Some(_), choices, .. } if choices.values().all(Option::is_some) => Ok(()),
            Reading { has_ended: true, has_begun: true, .. } => Ok(()),
            Reading { has_ended: true, .. } => {
                Err(Failure::new(FailureReason::BadResponse, "the stream was empty"))
            }
            _ => Err(Failure::new(FailureReason::StreamInterrupted, "the stream stopped before its end")),
        }
    }

    pub(crate) fn take_made(&mut self) -> Made {
        std::mem::take(&mut self.made)
    }

    /// The calls that await a decision.
    pub(crate) fn take_proposals(&mut self) -> Vec<Proposal> {
        if self.reading.is_gated { self.reading.take_proposals() } else { Vec::new() }
    }

    /// The provider's id for the reply.
    pub(crate) fn id(&self) -> &str {
        &self.reading.id
    }

    /// Its name for the model.
    pub(crate) fn model(&self) -> &str {
        &self.reading.model
    }

    pub(crate) fn finish_reason(&self) -> Option<&'static str> {
        self.reading.finish.map(write_chat::finish_reason)
    }

    pub(crate) fn take_frames(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.frames)
    }

    /// What the provider has counted so far.
    pub(crate) fn usage(&self) -> Option<Usage> {
        self.reading.usage
    }

    /// What else it may charge for, if it worked on a request that can use no more than `ceiling`.
    pub(crate) fn uncounted(&self, ceiling: Uncounted) -> Option<Uncounted> {
        match (&self.reading, ceiling) {
            (Reading { has_other_charges: true, .. }, _) => Some(Uncounted::Unbounded),
            (Reading { is_counted: true, .. }, _) => None,
            (Reading { usage: Some(usage), .. }, Uncounted::AtMost { input, output })
                if usage.total_input() > 0 =>
            {
                Some(Uncounted::AtMost { input: usage.total_input().try_into().unwrap_or(input), output })
            }
            _ => Some(ceiling),
        }
    }

    /// All that the model said, unless some of it cannot be read as text.
    pub(crate) fn prose(&self) -> Option<String> {
        self.completion.as_ref().filter(|_| !self.reading.is_opaque).map(Completion::prose)
    }

    /// Names what the client will not get.
    pub(crate) fn name_dropped(&self, dropped: &mut Dropped) {
        self.reading
            .dropped
            .iter()
            .filter(|_| self.is_rewritten)
            .for_each(|name| dropped.add("reply.", name));
        self.sieve.iter().for_each(|sieve| dropped.add_all(&sieve.dropped));
    }

    /// The rest of the body.
    pub(crate) fn close(mut self, x_router: &RawValue, delivery: Delivery) -> Vec<u8> {
        if let Some(sieve) = self.sieve.take() {
            self.deliver(sieve, delivery);
        }
        let Self { reading, writer, mut frames, .. } = self;
        match writer {
            Writer::Forward(forward) => forward.close(&reading, x_router, &mut frames),
            Writer::Chat(writer) => writer.close(&reading, x_router, &mut frames),
            Writer::Messages(writer) => writer.close(&reading, x_router, &mut frames),
            Writer::Whole(mut members) => {
                members.set("x_router", x_router);
                return members.to_json();
            }
            Writer::Sifted(mut whole) => {
                whole.insert("x_router".to_owned(), json!(x_router));
                return Value::from(whole).to_string().into_bytes();
            }
        }
        frames
    }

    fn deliver(&mut self, sieve: Sieve, mut delivery: Delivery) {
        let (reading, frames) = (&mut self.reading, &mut self.frames);
        let after_text = delivery.notices.iter_mut().filter(|(choice, _)| reading.spoken.contains(choice));
        after_text.for_each(|(_, notice)| notice.insert_str(0, "\n\n"));
        match &mut self.writer {
            Writer::Forward(forward) => {
                sieve.close(delivery).for_each(|event| _ = forward.push(Some(event), frames))
            }
            Writer::Chat(writer) => _ = writer.push(reading.resume(delivery), frames),
            Writer::Messages(writer) => _ = writer.push(reading.resume(delivery), frames),
            Writer::Sifted(whole) => sieve.close_whole(whole, delivery),
            Writer::Whole(_) => {}
        }
    }
}

impl Made {
    fn note(&mut self, api: Api, json: &[u8]) {
        made_in(api, json, &mut self.objects);
        if api != Api::Embeddings {
            opaque::made_in(json, &mut self.state);
        }
    }
}
