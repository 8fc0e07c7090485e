//! What an audit found, for people and for programs.

use std::fmt;

use onus_json::Digest;
use onus_records::{InputKind, Link};
use serde::Serialize;
use serde_json::Value;

use crate::{
    ActionCounts, Allowance, AuditHead, Breach, Extent, Failure, Obstacle, ReviewerUse, Scope, Tally,
    TimeStamps,
};

/// How many findings of each kind the human report lists.
const LISTED: usize = 20;

const NOT_PROVED: [&str; 5] = [
    "Requests, observed route state, seeds and providers' replies are the operator's word.",
    "A decision that was never recorded cannot be seen.",
    "A decision made faithfully under the wrong policy or sources replays cleanly: check the inputs.",
    "What a tool really did, and whether anything reached it without passing Onus, cannot be seen.",
    "An approval shows who held a key. Unless the auditor pinned that key, whose it is is the operator's word.",
];

/// The outcome of an audit. It displays as the human report.
#[derive(Clone, Debug, Default, Serialize)]
pub struct AuditReport {
    /// The chain is complete, every decision replays or is excused, and every input is expected.
    pub ok: bool,
    /// The verifier's report.
    pub chain: onus_verify::Report,
    /// How far the audit reaches.
    pub scope: Scope,
    /// Its last record.
    pub last: Option<Link>,
    /// What the next audit can start from.
    #[serde(skip)]
    pub head: Option<AuditHead>,
    /// How many decisions were made again with the same result.
    pub replayed: u64,
    /// Those that came out differently, each with its first difference.
    pub diverged: Vec<Divergence>,
    /// Those that could not be made again in full.
    pub not_replayed: Vec<NotReplayed>,
    /// The records of actions and reviews that break a rule.
    pub violations: Vec<Violation>,
    /// What became of the actions and their reviews.
    pub actions: ActionCounts,
    /// Each key that a reviewer was enrolled with.
    pub reviewers: Vec<ReviewerUse>,
    /// How many gateway calls made the attempts that their FailPlan gives, at the recorded cost.
    pub outcomes_checked: u64,
    /// The verdicts of calls that were in flight at the export, or when the gateway stopped.
    pub calls_without_outcome: Vec<u64>,
    /// The shared inputs that decisions read, in order of first use.
    pub inputs: Vec<InputUse>,
    /// What the time-stamps show.
    pub time_stamps: TimeStamps,
    /// What the records say happened.
    #[serde(flatten)]
    pub tally: Tally,
    /// What no audit can show.
    pub not_proved: [&'static str; 5],
}

/// A decision that came out differently.
#[derive(Clone, Debug, Serialize)]
pub struct Divergence {
    /// Its record.
    pub seq: u64,
    /// Where in the payload, or under `package` in its evidence package.
    pub field: String,
    /// What is there.
    pub recorded: Box<Value>,
    /// What should be.
    pub replayed: Box<Value>,
}

/// A decision that could not be made again in full.
#[derive(Clone, Debug, Serialize)]
pub struct NotReplayed {
    /// Its record.
    pub seq: u64,
    /// Why not.
    pub reason: Obstacle,
    /// What exactly stood in the way.
    pub detail: String,
    /// Whether the auditor accepts that reason.
    pub allowed: bool,
}

/// A step that an action or its review may not take.
#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    /// Its record.
    pub seq: u64,
    /// Which rule it breaks.
    pub breach: Breach,
    /// How.
    pub detail: String,
}

/// A shared input, and the decisions that read it.
#[derive(Clone, Debug, Serialize)]
pub struct InputUse {
    /// What it is.
    pub kind: InputKind,
    /// What records call it.
    pub digest: Digest,
    /// A policy's name, or a substrate's scope.
    pub name: Option<String>,
    /// The first record that read it.
    pub first_seq: u64,
    /// The last.
    pub last_seq: u64,
    /// How many did.
    pub decisions: u64,
    /// Whether the auditor expected it; `None` if they named no digest.
    pub expected: Option<bool>,
}

impl AuditReport {
    pub(crate) fn add(&mut self, seq: u64, failure: Failure) {
        match failure {
            Failure::Diverged { field, values } => {
                let [recorded, replayed] = values.map(Box::new);
                self.diverged.push(Divergence { seq, field, recorded, replayed });
            }
            Failure::Blocked(reason, detail) => {
                self.not_replayed.push(NotReplayed { seq, reason, detail, allowed: false });
            }
            Failure::Violated(breach, detail) => self.violations.push(Violation { seq, breach, detail }),
        }
    }

    /// Settles what only the whole chain, or the auditor, can say.
    pub(crate) fn concluded(mut self, allow: &[Allowance], expect: &[Digest]) -> Self {
        for skipped in &mut self.not_replayed {
            if skipped.reason == Obstacle::PayloadRemoved && self.chain.purge_accounts_for(skipped.seq) {
                (skipped.reason, skipped.detail) =
                    (Obstacle::Purged, "a recorded purge removed it".to_owned());
            }
            // A receipt claims no more than that its record is in the chain.
            let is_beyond = matches!(skipped.reason, Obstacle::InputsWithheld | Obstacle::BeforePeriod);
            skipped.allowed =
                allow.contains(&Allowance(skipped.reason)) || is_beyond && self.scope.kind == Extent::Receipt;
        }
        for input in &mut self.inputs {
            input.expected = expect.first().map(|_| expect.contains(&input.digest));
        }
        self.inputs.sort_by_key(|input| (input.first_seq, input.kind));
        self.diverged.sort_by_key(|divergence| divergence.seq);
        self.not_replayed.sort_by_key(|skipped| skipped.seq);
        self.not_proved = NOT_PROVED;
        self.ok = self.failures().is_empty();
        self
    }

    /// Its scope in words, each under a label.
    pub fn scope(&self) -> Vec<(&'static str, String)> {
        self.scope.in_words()
    }

    /// Each reason that it is not `ok`, in a few words.
    pub fn failures(&self) -> Vec<String> {
        let unexcused = self.not_replayed.iter().filter(|skipped| !skipped.allowed).count();
        let unexpected = self.inputs.iter().filter(|input| input.expected == Some(false)).count();
        let counted = [
            (self.diverged.len(), "decision(s) diverged"),
            (self.violations.len(), "record(s) break a rule on actions"),
            (unexcused, "decision(s) could not be replayed"),
            (unexpected, "input(s) were not expected"),
        ];
        let counted = counted
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, what)| format!("{count} {what}"));
        (!self.chain.complete)
            .then(|| "the chain is not complete".to_owned())
            .into_iter()
            .chain(
                self.scope
                    .witnessed
                    .iter()
                    .filter(|it| !it.ok)
                    .map(|_| "too few witnesses have seen it".to_owned()),
            )
            .chain(self.time_stamps.failure())
            .chain(counted)
            .collect()
    }
}

impl fmt::Display for AuditReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.chain)?;
        self.scope().iter().try_for_each(|(label, words)| writeln!(f, "{label:10}: {words}"))?;
        self.time_stamps.fmt(f)?;
        writeln!(f, "replayed  : {} decision(s)", self.replayed)?;
        list(f, "diverged", &self.diverged, |Divergence { seq, field, recorded, replayed }| {
            format!(
                "seq {seq}: {field} is {:.200}, but replays as {:.200}",
                recorded.to_string(),
                replayed.to_string()
            )
        })?;
        let mut not_replayed: Vec<_> = self.not_replayed.iter().collect();
        not_replayed.sort_by_key(|skipped| skipped.allowed);
        list(f, "unreplayed", &not_replayed, |NotReplayed { seq, reason, detail, allowed }| {
            format!("seq {seq}: {reason}{}: {detail:.300}", if *allowed { " (allowed)" } else { "" })
        })?;
        if self.outcomes_checked > 0 || !self.calls_without_outcome.is_empty() {
            writeln!(f, "calls     : {} followed their FailPlan", self.outcomes_checked)?;
            list(f, "no outcome", &self.calls_without_outcome, |seq| format!("seq {seq}"))?;
        }
        if self.actions.reviews + self.actions.released > 0 || !self.violations.is_empty() {
            writeln!(f, "actions   : {}", self.actions)?;
            list(f, "violations", &self.violations, |it| {
                format!("seq {}: {}: {:.300}", it.seq, it.breach, it.detail)
            })?;
            list(f, "no result", &self.actions.without_result, |seq| format!("seq {seq}"))?;
            list(f, "reviewers", &self.reviewers, |it| {
                let name = format!("{:.80}", it.name);
                format!("{name:?} {}: {} opinion(s), {}", it.public_key, it.opinions, it.standing())
            })?;
        }
        writeln!(f, "inputs    : {}", self.inputs.len())?;
        for InputUse { kind, digest, name, first_seq, last_seq, decisions, expected } in &self.inputs {
            let name = name.as_ref().map(|name| format!(" {:?}", format!("{name:.80}"))).unwrap_or_default();
            let flag = if *expected == Some(false) { ", NOT EXPECTED" } else { "" };
            writeln!(
                f,
                "  - {kind:9} {digest}{name}: {decisions} decision(s), seq {first_seq}..{last_seq}{flag}"
            )?;
        }
        writeln!(f, "not proved:")?;
        self.not_proved.iter().try_for_each(|limit| writeln!(f, "  ! {limit}"))?;
        match (self.ok, self.not_replayed.len()) {
            (true, skipped) if self.scope.kind == Extent::Receipt => {
                let replay = if self.replayed > 0 && skipped == 0 { "replays" } else { "was not replayed" };
                write!(f, "audit     : PASSED -- the record is in this instance's chain, and {replay}")
            }
            (true, skipped) if self.scope.unwitnessed(self.last) > 0 => {
                let unseen = self.scope.unwitnessed(self.last);
                write!(
                    f,
                    "audit     : PASSED -- but its last {unseen} record(s) are not witnessed, and {skipped} were excused"
                )
            }
            (true, 0) if self.scope.kind == Extent::Period => {
                write!(f, "audit     : PASSED -- the period is whole and every decision replays")
            }
            (true, 0) => write!(f, "audit     : PASSED -- the chain is complete and every decision replays"),
            (true, skipped) => {
                write!(f, "audit     : PASSED -- but {skipped} decision(s) were excused from replay")
            }
            (false, _) => write!(f, "audit     : FAILED -- {}", self.failures().join("; ")),
        }
    }
}

fn list<T>(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    findings: &[T],
    line: impl Fn(&T) -> String,
) -> fmt::Result {
    writeln!(f, "{heading:10}: {}", findings.len())?;
    for finding in findings.iter().take(LISTED) {
        // The text is the operator's, and must not be able to start a line of the report.
        writeln!(f, "  - {}", line(finding).replace(char::is_control, " "))?;
    }
    match findings.len().saturating_sub(LISTED) {
        0 => Ok(()),
        more => writeln!(f, "  - and {more} more; --json lists them all"),
    }
}

impl InputUse {
    pub(crate) fn new(kind: InputKind, digest: Digest, name: Option<String>, seq: u64) -> Self {
        Self { kind, digest, name, first_seq: seq, last_seq: seq, decisions: 0, expected: None }
    }
}
