//! The client's requests that have no reply yet.

use std::collections::{HashMap, VecDeque};

use rmcp::model::{ErrorData, RequestId};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{
    MAX_REQUESTS,
    message::{Message, Object, PROGRESS},
    screen::Rejected,
};

/// How many cancelled ids, and how many shifted tokens, are remembered.
const REMEMBERED: usize = 4 * MAX_REQUESTS;

#[derive(Debug, Default)]
pub(crate) struct Flights {
    /// By the id's text, since some servers take `1` and `"1"` for the same.
    open: HashMap<String, Flight>,
    /// The server may still answer these, and that must not pass for the reply to a later request.
    cancelled: VecDeque<String>,
    /// How far Onus's own progress went, by token. It outlives the call, as a task's progress does.
    shifts: VecDeque<(Value, f64)>,
}

#[derive(Debug)]
enum Flight {
    Passed { id: RequestId, is_endless: bool },
    Call { cancel: Option<oneshot::Sender<Message>>, reply: Option<oneshot::Sender<Message>> },
}

impl Flights {
    pub(crate) fn have_room_for(&self, id: &RequestId) -> Result<(), Rejected> {
        let key = id.to_string();
        if self.open.contains_key(&key) || self.cancelled.contains(&key) {
            // A reply under this id would be taken for the earlier request's.
            let cause = "Onus: this id belongs to an earlier request";
            return Err(Rejected::new(None, ErrorData::invalid_request(cause, Some(json!({"id": id})))));
        }
        if self.open.len() >= MAX_REQUESTS {
            let cause = format!("Onus: {MAX_REQUESTS} requests are unanswered, which is the limit");
            return Err(Rejected::new(Some(id.clone()), ErrorData::internal_error(cause, None)));
        }
        Ok(())
    }

    pub(crate) fn pass(&mut self, id: &RequestId, request: &Message) {
        let is_endless = request.is("subscriptions/listen");
        self.begin(id, request, Flight::Passed { id: id.clone(), is_endless });
    }

    /// Gives the client's cancellation of the call, if one comes.
    pub(crate) fn call(&mut self, id: &RequestId, request: &Message) -> oneshot::Receiver<Message> {
        let (cancel, cancellation) = oneshot::channel();
        self.begin(id, request, Flight::Call { cancel: Some(cancel), reply: None });
        cancellation
    }

    fn begin(&mut self, id: &RequestId, request: &Message, flight: Flight) {
        let token = request.progress_token();
        self.shifts.retain(|(shifted, _)| Some(shifted) != token.as_ref());
        self.open.insert(id.to_string(), flight);
    }

    /// Gives the server's reply to the call. Until this is asked for, the server cannot answer it.
    pub(crate) fn expect_reply(&mut self, id: &RequestId) -> oneshot::Receiver<Message> {
        let (sender, receiver) = oneshot::channel();
        if let Some(Flight::Call { reply, .. }) = self.open.get_mut(&id.to_string()) {
            *reply = Some(sender);
        }
        receiver
    }

    pub(crate) fn end_call(&mut self, id: &RequestId) {
        if let Some(Flight::Call { reply: Some(_), .. }) = self.open.remove(&id.to_string()) {
            remember(&mut self.cancelled, id.to_string());
        }
    }

    /// Takes the client's cancellation of `id`, and gives it back if it is for the server now.
    pub(crate) fn cancel(&mut self, id: &RequestId, notice: Message) -> Option<Message> {
        let key = id.to_string();
        if let Some(Flight::Call { cancel, .. }) = self.open.get_mut(&key) {
            _ = cancel.take()?.send(notice);
            return None;
        }
        if self.open.remove(&key).is_some() {
            remember(&mut self.cancelled, key);
        }
        Some(notice)
    }

    /// Takes a message from the server, and gives its text if it is for the client now.
    pub(crate) fn hear(&mut self, message: Message) -> Option<String> {
        if message.is(PROGRESS) {
            return Some(self.shifted(&message).unwrap_or(message.text));
        }
        let Some(key) = message.answers().map(ToString::to_string) else { return Some(message.text) };
        self.cancelled.retain(|cancelled| *cancelled != key);
        if let Flight::Call { reply, .. } = self.open.get_mut(&key)? {
            _ = reply.take()?.send(message);
            return None;
        }
        self.open.remove(&key);
        Some(message.text)
    }

    /// From now on, `by` is added to the server's progress under `token`, so that it goes on from Onus's.
    pub(crate) fn shift(&mut self, token: Value, by: f64) {
        remember(&mut self.shifts, (token, by));
    }

    fn shifted(&self, progress: &Message) -> Option<String> {
        let token: Value = progress.params.get("progressToken")?;
        let (_, by) = self.shifts.iter().find(|(shifted, _)| *shifted == token)?;
        let raise = |params: Object, name| match params.get::<f64>(name) {
            Some(amount) => params.with(name, json!(amount + by)),
            None => params,
        };
        let params = ["progress", "total"].into_iter().fold(progress.params.clone(), raise);
        Some(progress.members.clone().with("params", params).to_string())
    }

    /// Whether every request that a server would answer soon has been answered.
    pub(crate) fn are_settled(&self) -> bool {
        self.open.values().all(|flight| matches!(flight, Flight::Passed { is_endless: true, .. }))
    }

    /// Forgets every request, and gives those that were passed on. A call answers for itself.
    pub(crate) fn abandon(&mut self) -> Vec<RequestId> {
        let passed = |(_, flight)| if let Flight::Passed { id, .. } = flight { Some(id) } else { None };
        self.open.drain().filter_map(passed).collect()
    }
}

fn remember<T>(latest: &mut VecDeque<T>, item: T) {
    if latest.len() == REMEMBERED {
        latest.pop_front();
    }
    latest.push_back(item);
}
