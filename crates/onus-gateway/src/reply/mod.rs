//! A provider's reply: read into one form whatever its dialect, and written in the caller's.

mod completion;
mod forward;
mod proposal;
mod read_chat;
mod read_messages;
mod read_responses;
mod sieve;
mod write_chat;
mod write_messages;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use onus_records::{FailureReason, Uncounted, Usage};
use serde_json::Value;

pub(crate) use self::{
    completion::Completion,
    proposal::{Delivery, Proposal},
};
use self::{
    forward::Forward,
    proposal::Body,
    sieve::{Object, Sieve},
    write_chat::ChatWriter,
    write_messages::MessagesWriter,
};
use crate::{
    Api, MAX_BODY_BYTES,
    failure::Failure,
    members::Members,
    object_ids::{MAX_OBJECTS, made_in},
    sse,
    translate::Dropped,
};

const MAX_TOOL_CALLS: usize = 1024;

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
    /// The ids of what the provider has stored.
    made: BTreeSet<String>,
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

/// What is known of a reply so far.
#[derive(Debug, Default)]
struct Reading {
    /// Its calls are to be decided, so each is kept whole.
    is_gated: bool,
    id: String,
    model: String,
    calls: Vec<ToolCall>,
    finish: Option<Finish>,
    /// How each of several completions has ended.
    choices: BTreeMap<u32, Option<Finish>>,
    /// Under a tool policy, the completions that hold text.
    spoken: BTreeSet<u32>,
    usage: Option<Usage>,
    /// The usage is the provider's last word.
    is_counted: bool,
    /// The provider ran a tool or another model, which it charges for at prices of their own.
    has_other_charges: bool,
    /// The last event has come.
    has_ended: bool,
    /// Something has come that a client would show.
    has_begun: bool,
    said_bytes: usize,
    /// What no translation carries.
    dropped: Vec<String>,
    /// Some of that could say something to the client, and cannot be read as text.
    is_opaque: bool,
    /// What the latest event added.
    deltas: Vec<Delta>,
}

#[derive(Debug, Default)]
struct ToolCall {
    /// Which of several completions makes it.
    choice: u32,
    /// The provider's index for it, or for its block.
    index: Option<u32>,
    id: String,
    name: String,
    has_arguments: bool,
    body: Body,
}

#[derive(Debug)]
enum Delta {
    /// The tool call at this index begins.
    Call(usize),
    Said(Slot, String),
}

/// Where a piece of text belongs: to a completion by its choice, or to a tool call by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Reasoning(u32),
    Text(u32),
    Arguments(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Finish {
    Stop,
    Length,
    ToolCalls,
    Filtered,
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
    pub(crate) fn new(from: Api, to: Api, wants_usage: bool, is_guarded: bool) -> Self {
        let writer = match to {
            _ if to == from => Writer::Forward(Forward::new(to, wants_usage)),
            Api::Chat => Writer::Chat(ChatWriter::new(wants_usage)),
            _ => Writer::Messages(MessagesWriter::default()),
        };
        let completion = is_guarded.then(Completion::default);
        Self {
            from,
            reading: Reading::default(),
            writer,
            sieve: None,
            completion,
            frames: Vec::new(),
            made: BTreeSet::new(),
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
        made_in(self.from, body, &mut self.made);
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

    /// Takes in one event of a stream.
    pub(crate) fn read_event(&mut self, event: sse::Event) -> Result<(), Failure> {
        if event.name.is_some_and(|name| name == "error") {
            return Err(Failure::of_event(&event.data));
        }
        made_in(self.from, &event.data, &mut self.made);
        let reading = &mut self.reading;
        let passed = match self.from {
            Api::Chat => read_chat::event(reading, event.data),
            Api::Messages => read_messages::event(reading, event.data).map(Some),
            Api::Responses | Api::Embeddings => read_responses::event(reading, event.data).map(Some),
        }?;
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
            || self.made.len() > MAX_OBJECTS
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

    pub(crate) fn take_made(&mut self) -> BTreeSet<String> {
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
    pub(crate) fn name_dropped(&self, to: Api, dropped: &mut Dropped) {
        self.reading.dropped.iter().filter(|_| to != self.from).for_each(|name| dropped.add("reply.", name));
        self.sieve.iter().for_each(|sieve| dropped.add_all(&sieve.dropped));
    }

    /// The rest of the body.
    pub(crate) fn close(mut self, x_router: &Value, delivery: Delivery) -> Vec<u8> {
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
                whole.insert("x_router".to_owned(), x_router.clone());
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

impl Delta {
    fn is_of_call(&self) -> bool {
        matches!(self, Self::Call(_) | Self::Said(Slot::Arguments(_), _))
    }
}

impl Reading {
    fn name(&mut self, id: Option<&str>, model: Option<&str>) {
        for (known, given) in [(&mut self.id, id), (&mut self.model, model)] {
            if known.is_empty() {
                given.unwrap_or_default().clone_into(known);
            }
        }
    }

    fn say(&mut self, slot: Slot, text: Option<String>) {
        let Some(text) = text.filter(|text| !text.is_empty()) else { return };
        if let Slot::Arguments(call) = slot
            && let Some(call) = self.calls.get_mut(call)
        {
            call.has_arguments = true;
            call.body.arguments.extend(self.is_gated.then_some(&*text));
        }
        if let (Slot::Text(choice), true) = (slot, self.is_gated) {
            self.spoken.insert(choice);
        }
        (self.has_begun, self.said_bytes) = (true, self.said_bytes + text.len());
        self.deltas.push(Delta::Said(slot, text));
    }

    /// Gives the new call's index.
    fn begin_call(&mut self, mut call: ToolCall) -> Result<usize, Failure> {
        let index = self.calls.len();
        if index == MAX_TOOL_CALLS {
            return Err(Failure::new(FailureReason::BadResponse, "the reply has too many tool calls"));
        }
        if call.id.is_empty() {
            call.id = format!("call_{}", onus_ledger::random_id().unwrap_or_else(|_| index.to_string()));
        }
        (self.has_begun, self.said_bytes) = (true, self.said_bytes + call.name.len() + call.id.len());
        self.calls.push(call);
        self.deltas.push(Delta::Call(index));
        Ok(index)
    }

    /// Notes something that no translation carries, and that says nothing to a reader.
    fn drop_part(&mut self, name: &str) {
        if self.dropped.len() < 32 && !self.dropped.iter().any(|known| known == name) {
            self.dropped.push(name.to_owned());
        }
    }

    /// Notes content that is not text.
    fn drop_content(&mut self, name: &str) {
        (self.has_begun, self.is_opaque) = (true, true);
        self.drop_part(name);
    }
}
