//! Taking every tool call out of a reply, and writing the released ones at its end.
//!
//! No byte of a provider's call is passed on. A sieve keeps only what it knows to be no call, and writes each released
//! call whole, from the name and the arguments that were decided. So there is nothing for a client to add up otherwise.

mod chat;
mod messages;
mod responses;

use serde_json::{Map, Value};

use self::{chat::ChatSieve, messages::MessagesSieve, responses::ResponsesSieve};
use super::{Passed, proposal::Delivery};
use crate::{Api, failure::Failure, translate::Dropped};

pub(super) type Object = Map<String, Value>;

#[derive(Debug)]
pub(super) struct Sieve {
    mesh: Mesh,
    /// What it took out besides calls.
    pub(super) dropped: Dropped,
    /// No less than it is holding back.
    pub(super) held_bytes: usize,
}

#[derive(Debug)]
enum Mesh {
    Chat(ChatSieve),
    Messages(MessagesSieve),
    Responses(ResponsesSieve),
}

impl Sieve {
    /// For a client that speaks `api`.
    pub(super) fn new(api: Api) -> Self {
        let mesh = match api {
            Api::Chat => Mesh::Chat(ChatSieve::default()),
            Api::Messages => Mesh::Messages(MessagesSieve::default()),
            Api::Responses | Api::Embeddings => Mesh::Responses(ResponsesSieve::default()),
        };
        Self { mesh, dropped: Dropped::default(), held_bytes: 0 }
    }

    /// Takes the calls out of a reply that is not streamed.
    pub(super) fn sift_whole(&mut self, mut reply: Object) -> Object {
        match self.mesh {
            Mesh::Chat(_) => chat::sift(&mut reply, "message", &mut self.dropped),
            Mesh::Messages(_) => messages::sift(&mut reply, &mut self.dropped),
            Mesh::Responses(_) => responses::sift(&mut reply),
        }
        reply
    }

    pub(super) fn close_whole(&self, reply: &mut Object, delivery: Delivery) {
        match self.mesh {
            Mesh::Chat(_) => chat::deliver(reply, delivery),
            Mesh::Messages(_) => messages::deliver(reply, delivery),
            Mesh::Responses(_) => responses::deliver(reply, delivery),
        }
    }

    /// Gives what may be sent of an event now.
    pub(super) fn sift(&mut self, passed: Passed) -> Result<Option<Passed>, Failure> {
        let event: Object = serde_json::from_slice(&passed.data).map_err(Failure::unreadable)?;
        if passed.is_closing || passed.name.as_deref() == Some(responses::ITEM_DONE) {
            self.held_bytes += passed.data.len();
        }
        let sifted = match &mut self.mesh {
            Mesh::Chat(sieve) => sieve.sift(event, &mut self.dropped),
            Mesh::Messages(sieve) => sieve.sift(event, passed.is_closing, &mut self.dropped),
            Mesh::Responses(sieve) => sieve.sift(event, &mut self.dropped),
        };
        Ok(sifted.map(|event| Passed { has_usage: passed.has_usage, ..written(event.into(), false) }))
    }

    /// The events that end the stream.
    pub(super) fn close(self, delivery: Delivery) -> impl Iterator<Item = Passed> {
        let events = match self.mesh {
            Mesh::Chat(sieve) => sieve.close(delivery),
            Mesh::Messages(sieve) => sieve.close(delivery),
            Mesh::Responses(sieve) => sieve.close(delivery),
        };
        events.into_iter().map(|event| written(event, true))
    }
}

fn written(event: Value, is_closing: bool) -> Passed {
    let name = event.get("type").and_then(Value::as_str).map(str::to_owned);
    Passed { name, data: event.to_string().into(), is_closing, has_usage: false }
}

fn kind(value: &Value) -> &str {
    value.get("type").and_then(Value::as_str).unwrap_or_default()
}

/// Leaves `object` only its `known` members.
fn keep(object: &mut Object, known: &[&str], dropped: &mut Dropped) {
    object.retain(|name, value| {
        let is_known = known.contains(&name.as_str());
        if !is_known && !value.is_null() {
            dropped.add("reply.", name);
        }
        is_known
    });
}

/// Takes the items of a list out of `object`, which keeps the member in its place.
fn take_list(object: &mut Object, name: &str) -> Vec<Value> {
    match object.get_mut(name).map(Value::take) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    }
}
