//! Holding each gateway call's outcome to its verdict.

use std::collections::BTreeMap;

use onus_json::{Node, Path};
use onus_ledger::Seq;
use serde_json::{Value, json};

use super::{
    Obstacle,
    difference::{compare, diverged},
    replay::{Failure, path, same_verdict, unknown_semantics},
};
use crate::{
    deserialize,
    routing::{CallFacts, Course, Ending, Endpoint, Narrowing, Next, Outcome, Skip},
};

/// What a verdict leaves for an outcome to answer.
pub(super) enum Opened {
    Call(OpenCall),
    /// A guard's evaluation: its decision, its package and its mode.
    Evaluation(Value),
}

pub(super) struct OpenCall {
    course: Course,
    facts: CallFacts,
    budgeted: bool,
}

/// The verdicts that no outcome has named yet.
#[derive(Default)]
pub(super) struct Calls {
    calls: BTreeMap<u64, OpenCall>,
    evaluations: BTreeMap<u64, Value>,
}

impl Opened {
    pub(super) fn call(course: Course, facts: CallFacts, narrowing: &Narrowing) -> Result<Self, Failure> {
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

    /// Only the guard acts on an evaluation itself.
    pub(super) fn by_guard(verdict: &Value) -> Option<Self> {
        let members = ["/result/decision", "/package/id", "/_mode"];
        let is_guard = verdict.get("_enforcement")? == "enforcing";
        is_guard.then(|| Self::Evaluation(json!(members.map(|member| verdict.pointer(member)))))
    }
}

impl Calls {
    pub(super) fn open(&mut self, seq: u64, opened: Opened) {
        match opened {
            Opened::Call(call) => _ = self.calls.insert(seq, call),
            Opened::Evaluation(result) => _ = self.evaluations.insert(seq, result),
        }
    }

    /// Checks an `execution_result`, and says whether it could: the report already holds the failure
    /// of a verdict that `is_reported`.
    pub(super) fn close(
        &mut self,
        at: u64,
        payload: Option<&str>,
        is_reported: impl Fn(u64) -> bool,
    ) -> Result<bool, Failure> {
        let payload =
            payload.ok_or_else(|| Obstacle::PayloadRemoved.because("no recorded purge accounts for it"))?;
        let payload = onus_json::parse(payload).map_err(|error| Obstacle::Unreadable.because(error))?;
        let record = Node::root(&payload);
        let seq = deserialize(&record.required("call")?)?;
        let Some(call) = (seq < at).then(|| self.calls.remove(&seq)).flatten() else {
            let cause = format!("record {seq} is not a call that awaits its outcome");
            return if is_reported(seq) { Ok(false) } else { Err(Obstacle::Unreadable.because(cause)) };
        };
        let named = record.required("semantics")?.required("failover")?;
        let version =
            deserialize(&named).map_err(|_| unknown_semantics(named.string().unwrap_or_default()))?;
        let outcome: Outcome = deserialize(&record)?;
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
        same_verdict(&record, &call.course.conclude(Seq(seq), call.facts.request_sha256, &outcome, version))?;
        Ok(true)
    }

    /// The verdicts of the calls that have no outcome.
    pub(super) fn unanswered(self) -> Vec<u64> {
        self.calls.into_keys().collect()
    }
}

impl OpenCall {
    /// Each attempt must be the one that the FailPlan gives after those before it, and none is left out.
    fn check_attempts(&self, Outcome { attempts, guards, .. }: &Outcome) -> Result<(), Failure> {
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
