//! The tool calls of a reply under a tool policy: what is to be decided, and what is then delivered.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    Delta, Finish, Reading, Slot, ToolCall,
    call_body::{Body, CUT_SHORT, Form},
};
use crate::{failure::Failure, object_ids::folded};

/// A call that the model made, and the client has not seen.
#[derive(Debug)]
pub(crate) struct Proposal {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(super) choice: u32,
    pub(super) body: Body,
}

/// What is added to a reply once its calls are decided.
#[derive(Debug, Default)]
pub(crate) struct Delivery {
    pub(super) calls: Vec<Proposal>,
    /// For each completion, what became of the calls that it lost.
    pub(super) notices: BTreeMap<u32, String>,
}

impl Proposal {
    /// The very text that a client is given if the call is released, or why it cannot be.
    pub(crate) fn arguments(&self) -> Result<String, String> {
        self.body.flaw.clone().map_or_else(|| Ok(self.body.arguments.clone()), Err)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.name.len() + self.body.arguments.len()
    }

    /// The same call, in a reply that will not reach the client whole.
    pub(crate) fn abandoned(mut self) -> Self {
        self.body.flaw = Some("the reply that held it was cut short".to_owned());
        self
    }

    /// Whether a provider that stores it expects a function's output for it.
    pub(crate) fn awaits_output(&self) -> bool {
        self.body.form == Form::Function
    }
}

impl Delivery {
    pub(crate) fn release(&mut self, call: Proposal) {
        self.calls.push(call);
    }

    pub(crate) fn remove(&mut self, call: &Proposal, notice: &str) {
        let notices = self.notices.entry(call.choice).or_default();
        notices.extend((!notices.is_empty()).then_some('\n'));
        notices.push_str(notice);
    }

    /// Takes out the notice and the calls of one completion.
    pub(super) fn take(&mut self, choice: u32) -> (Option<String>, Vec<Proposal>) {
        (self.notices.remove(&choice), self.calls.extract_if(.., |call| call.choice == choice).collect())
    }
}

impl Reading {
    /// Notes a block or an item of an unknown `kind` as a call, so that its refusal is recorded.
    pub(super) fn begin_unknown(&mut self, mut call: ToolCall, kind: &str) -> Result<usize, Failure> {
        if call.name.is_empty() {
            kind.clone_into(&mut call.name);
        }
        self.begin_call(ToolCall { body: Body::unknown(kind), ..call })
    }

    pub(super) fn take_proposals(&mut self) -> Vec<Proposal> {
        let calls = std::mem::take(&mut self.calls);
        let last: BTreeMap<_, _> = calls.iter().enumerate().map(|(at, call)| (call.choice, at)).collect();
        let mut ids = BTreeSet::new();
        let proposal = |(at, ToolCall { choice, id, name, mut body, .. })| {
            // A server may close the JSON of a call that it cut off, so that it parses.
            let is_cut = match self.choices.get(&choice).copied().unwrap_or(self.finish) {
                Some(Finish::Stop | Finish::ToolCalls) => false,
                Some(Finish::Length | Finish::Filtered) if last.get(&choice) == Some(&at) => true,
                _ => body.arguments.is_empty(),
            };
            if body.arguments.trim().is_empty() {
                "{}".clone_into(&mut body.arguments);
            }
            let flaws = [
                (is_cut, CUT_SHORT),
                (!ids.insert((choice, id.clone())), "an earlier call in the reply has the same id"),
                (has_twins(&body.input()), "two members of its arguments differ only in letter case"),
            ];
            let found = flaws.into_iter().find(|(applies, _)| *applies);
            body.flaw = body.flaw.or(found.map(|(_, flaw)| flaw.to_owned()));
            Proposal { id, name, choice, body }
        };
        calls.into_iter().enumerate().map(proposal).collect()
    }

    /// Goes on as if the provider's last event had held `delivery`, for a translation to write.
    pub(super) fn resume(&mut self, mut delivery: Delivery) -> &mut Self {
        let (notice, calls) = delivery.take(0);
        if calls.is_empty() && self.finish == Some(Finish::ToolCalls) {
            self.finish = Some(Finish::Stop);
        }
        self.calls.clear();
        self.deltas = notice.map(|notice| Delta::Said(Slot::Text(0), notice)).into_iter().collect();
        for (index, Proposal { id, name, body, .. }) in calls.into_iter().enumerate() {
            self.calls.push(ToolCall { id, name, ..ToolCall::default() });
            self.deltas.extend([Delta::Call(index), Delta::Said(Slot::Arguments(index), body.arguments)]);
        }
        self
    }
}

/// A client that ignores case, as Go's do, would read `Amount` where the policy read `amount`.
fn has_twins(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_twins),
        Value::Object(members) => {
            let mut names = BTreeSet::new();
            members.iter().any(|(name, member)| !names.insert(folded(name)) || has_twins(member))
        }
        _ => false,
    }
}
