//! Holding each gateway call's outcome to its verdict.

use std::collections::BTreeMap;

use onus_json::{Node, Path, deserialize};
use onus_records::{
    CallFacts, CallOutcome, CallSemantics, Ending, Endpoint, ExecutionResult, Narrowing, Seq, Skip, Versioned,
};
use onus_routing::{Course, Failover, Next};
use serde_json::{Value, json};

use crate::{
    Failure, Obstacle,
    difference::{compare, diverged, path, same_payload},
    failure::{parsed, unknown_semantics},
};

/// What a verdict leaves for an outcome to answer.
pub(crate) enum Opened {
    Call(OpenCall),
    /// A guard's evaluation: its decision, its package and its mode.
    Evaluation(Value),
    Tool(OpenTool),
}

/// A tool call in the reply of a gateway call.
pub(crate) struct OpenTool {
    pub(crate) call: Seq,
    /// A later call may then be released on its approval, and name it too.
    pub(crate) is_reviewed: bool,
}

pub(crate) struct OpenCall {
    course: Course,
    facts: CallFacts,
    budgeted: bool,
}

/// The verdicts that no outcome has named yet.
#[derive(Default)]
pub(crate) struct Calls {
    calls: BTreeMap<u64, OpenCall>,
    evaluations: BTreeMap<u64, Value>,
    tools: BTreeMap<u64, OpenTool>,
}

impl Opened {
    pub(crate) fn call(course: Course, facts: CallFacts, narrowing: &Narrowing) -> Result<Self, Failure> {
        let host =
            course.router.catalog.guard.as_ref().filter(|_| narrowing.endpoint != Some(Endpoint::Embeddings));
        if let Some(guard) = host.filter(|guard| !facts.guards.contains(guard)) {
            return Err(diverged(
                &path("request.call.guards"),
                Some(&json!(facts.guards)),
                Some(&json!([guard])),
            ));
        }
        Ok(Self::Call(OpenCall { course, facts, budgeted: narrowing.budgeted }))
    }
}

impl Calls {
    pub(crate) fn open(&mut self, seq: u64, opened: Opened) {
        match opened {
            Opened::Call(call) => _ = self.calls.insert(seq, call),
            Opened::Evaluation(result) => _ = self.evaluations.insert(seq, result),
            Opened::Tool(tool) => _ = self.tools.insert(seq, tool),
        }
    }

    /// Checks an `execution_result`, and says whether it could: the report already holds the failure
    /// of a verdict that `is_reported`.
    pub(crate) fn close(
        &mut self,
        at: u64,
        payload: Option<&str>,
        is_reported: impl Fn(u64) -> bool,
    ) -> Result<bool, Failure> {
        let payload = parsed(payload)?;
        let Versioned::<CallSemantics> { semantics } = deserialize(&Node::root(&payload))?;
        let version =
            Failover::named(&semantics.failover).ok_or_else(|| unknown_semantics(&semantics.failover))?;
        let ExecutionResult { outcome, call: Seq(seq), .. } = deserialize(&Node::root(&payload))?;
        let Some(call) = (seq < at).then(|| self.calls.remove(&seq)).flatten() else {
            let cause = format!("record {seq} is not a call that awaits its outcome");
            return if is_reported(seq) { Ok(false) } else { Err(Obstacle::Unreadable.because(cause)) };
        };
        call.check_attempts(&outcome)?;
        for (index, result) in outcome.guards.iter().enumerate() {
            let evaluated =
                result.record.filter(|seq| seq.0 < at).and_then(|seq| self.evaluations.remove(&seq.0));
            if evaluated.is_none() && result.record.is_some_and(|seq| is_reported(seq.0)) {
                continue;
            }
            let claimed = result.decision.map(|it| json!([it, result.package_id, result.guard.mode]));
            if claimed != evaluated {
                return Err(diverged(&path("guards").join(index), claimed.as_ref(), evaluated.as_ref()));
            }
        }
        for (index, &Seq(verdict)) in outcome.tool_verdicts.iter().enumerate() {
            let is_its_own = verdict < at && (self.take_tool(verdict, Seq(seq)) || is_reported(verdict));
            if !is_its_own || call.facts.tools.is_none() {
                return Err(diverged(&path("tool_verdicts").join(index), Some(&json!(verdict)), None));
            }
        }
        same_payload(&payload, &call.course.conclude(Seq(seq), call.facts.request_sha256, outcome, version))?;
        Ok(true)
    }

    /// Whether `verdict` is on a tool call that the outcome of `call` can name.
    fn take_tool(&mut self, verdict: u64, call: Seq) -> bool {
        match self.tools.get(&verdict) {
            Some(tool) if tool.is_reviewed => true,
            Some(tool) if tool.call == call => self.tools.remove(&verdict).is_some(),
            _ => false,
        }
    }

    /// The verdicts of the calls that have no outcome.
    pub(crate) fn unanswered(self) -> Vec<u64> {
        self.calls.into_keys().collect()
    }
}

impl OpenCall {
    /// Each attempt must be the one that the FailPlan gives after those before it, and none is left out.
    fn check_attempts(&self, CallOutcome { attempts, guards, .. }: &CallOutcome) -> Result<(), Failure> {
        let is_held = self.facts.guards.iter().any(|guard| guard.is_enforced());
        for index in 0..=attempts.len() {
            let (before, rest) = attempts.split_at(index);
            let at = path("attempts").join(index);
            let due = match self.course.next_step(before).next {
                Next::Try { position, backoff_ms } => {
                    json!({"route": self.course.route(position).map(|it| it.name()), "backoff_ms": backoff_ms})
                }
                Next::Stop(_) => Value::Null,
            };
            let made = rest.first().map(|it| json!({"route": it.route, "backoff_ms": it.backoff_ms}));
            compare(&at, &made.unwrap_or_default(), &due, &[])?;
            match rest.first().map(|attempt| attempt.ending) {
                Some(Ending::Skipped(Skip::Budget)) if !self.budgeted => {
                    return Err(diverged(&at.join("reason"), Some(&json!(Skip::Budget)), None));
                }
                // The client would have seen part of a reply that no guard had passed.
                Some(Ending::Interrupted(_)) if is_held => {
                    return Err(diverged(
                        &at.join("ending"),
                        Some(&json!("interrupted")),
                        Some(&json!("failed")),
                    ));
                }
                _ => {}
            }
        }
        let is_served = attempts.last().is_some_and(|last| last.ending == Ending::Served);
        let due = if is_served { &self.facts.guards[..] } else { &[] };
        let applied: Vec<_> = guards.iter().map(|result| &result.guard).collect();
        compare(&Path::default().join("guards"), &json!(applied), &json!(due), &[])
    }
}
