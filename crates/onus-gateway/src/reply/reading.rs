//! A reply in one form, whatever its dialect.

use std::collections::{BTreeMap, BTreeSet};

use onus_records::{FailureReason, Usage};

use super::{call_body::Body, stops::Stops};
use crate::{failure::Failure, opaque::Carrier};

const MAX_TOOL_CALLS: usize = 1024;

/// What is known of a reply so far.
#[derive(Debug, Default)]
pub(super) struct Reading {
    /// Its calls are to be decided, so each is kept whole.
    pub(super) is_gated: bool,
    /// A guard will read all that it says.
    pub(super) is_guarded: bool,
    /// Its opaque state, if the client's dialect has no place for that.
    pub(super) carrier: Option<Carrier>,
    pub(super) stops: Stops,
    /// Under a guard, the number of each text that a response streams, by its place.
    pub(super) places: BTreeMap<String, u32>,
    pub(super) id: String,
    pub(super) model: String,
    pub(super) calls: Vec<ToolCall>,
    pub(super) finish: Option<Finish>,
    /// How each of several completions has ended.
    pub(super) choices: BTreeMap<u32, Option<Finish>>,
    /// Under a tool policy, the completions that hold text.
    pub(super) spoken: BTreeSet<u32>,
    pub(super) usage: Option<Usage>,
    /// The usage is the provider's last word.
    pub(super) is_counted: bool,
    /// The provider ran a tool or another model, which it charges for at prices of their own.
    pub(super) has_other_charges: bool,
    /// The last event has come.
    pub(super) has_ended: bool,
    /// Something has come that a client would show.
    pub(super) has_begun: bool,
    pub(super) said_bytes: usize,
    /// What no translation carries.
    pub(super) dropped: Vec<String>,
    /// Some of that could say something to the client, and cannot be read as text.
    pub(super) is_opaque: bool,
    /// What the latest event added.
    pub(super) deltas: Vec<Delta>,
}

#[derive(Debug, Default)]
pub(super) struct ToolCall {
    /// Which of several completions makes it.
    pub(super) choice: u32,
    /// The provider's index for it, or for its block.
    pub(super) index: Option<u32>,
    pub(super) id: String,
    pub(super) name: String,
    pub(super) has_arguments: bool,
    pub(super) body: Body,
}

#[derive(Debug)]
pub(super) enum Delta {
    /// The tool call at this index begins.
    Call(usize),
    Said(Slot, String),
}

/// Where a piece of text belongs: to a completion by its choice, or to a tool call by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Slot {
    Reasoning(u32),
    Text(u32),
    Arguments(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Finish {
    Stop,
    Length,
    ToolCalls,
    Filtered,
}

impl Delta {
    pub(super) fn is_of_call(&self) -> bool {
        matches!(self, Self::Call(_) | Self::Said(Slot::Arguments(_), _))
    }
}

impl Reading {
    pub(super) fn name(&mut self, id: Option<&str>, model: Option<&str>) {
        for (known, given) in [(&mut self.id, id), (&mut self.model, model)] {
            if known.is_empty() {
                given.unwrap_or_default().clone_into(known);
            }
        }
    }

    pub(super) fn say(&mut self, slot: Slot, text: Option<String>) {
        let Some(text) = text.filter(|text| !text.is_empty() && self.stops.reached.is_none()) else { return };
        let text = if slot == Slot::Text(0) { self.stops.pass(text) } else { text };
        self.has_begun = true;
        self.add(slot, text);
    }

    /// Ends the text. Whatever the provider went on to after a stop sequence is not part of the reply.
    pub(super) fn apply_stops(&mut self) {
        let held = self.stops.release();
        self.add(Slot::Text(0), held);
        if self.stops.reached.is_some() && self.finish.is_some_and(|finish| finish != Finish::Filtered) {
            self.finish = Some(if self.calls.is_empty() { Finish::Stop } else { Finish::ToolCalls });
        }
    }

    fn add(&mut self, slot: Slot, text: String) {
        if text.is_empty() {
            return;
        }
        if let Slot::Arguments(call) = slot
            && let Some(call) = self.calls.get_mut(call)
        {
            call.has_arguments = true;
            call.body.arguments.extend(self.is_gated.then_some(&*text));
        }
        if let (Slot::Text(choice), true) = (slot, self.is_gated) {
            self.spoken.insert(choice);
        }
        self.said_bytes += text.len();
        self.deltas.push(Delta::Said(slot, text));
    }

    /// Gives the new call's index. One that comes after a stop sequence gets an index at which there is none.
    pub(super) fn begin_call(&mut self, mut call: ToolCall) -> Result<usize, Failure> {
        let index = self.calls.len();
        if self.stops.reached.is_some() {
            return Ok(index);
        }
        let held = self.stops.release();
        self.add(Slot::Text(0), held);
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
    pub(super) fn drop_part(&mut self, name: &str) {
        if self.dropped.len() < 32 && !self.dropped.iter().any(|known| known == name) {
            self.dropped.push(name.to_owned());
        }
    }

    /// Notes content that is not text.
    pub(super) fn drop_content(&mut self, name: &str) {
        (self.has_begun, self.is_opaque) = (true, true);
        self.drop_part(name);
    }
}
