//! Each review: what was asked, who said what and why, and whether it was carried out.

use std::collections::BTreeMap;

use jiff::Timestamp;
use onus_records::{Position, RecordType, ReviewOutcome, ReviewState, ToolStatus};
use serde::{Deserialize, Serialize};

use super::{RecordTime, Request};
use crate::{
    Listed,
    listed::{ROWS, clipped},
};

/// How many opinions of one review are kept.
const OPINIONS: usize = 10;

/// A review, as its records tell it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Approval {
    /// Its verdict's record.
    pub seq: u64,
    /// When it was opened, unless that was before the first record.
    pub opened: Option<Timestamp>,
    /// What it is about, unless its verdict was purged or is before the first record.
    pub request: Option<Request>,
    /// What its last step left it in.
    pub state: Option<ReviewState>,
    /// The first ten opinions.
    pub opinions: Vec<SignedBy>,
    /// How many more there were.
    pub opinions_omitted: u64,
    /// The record that let the action through.
    pub executed: Option<RecordTime>,
    /// What the tool reported.
    pub result: Option<ToolStatus>,
    /// The first record that keeps the audit from confirming all this: one that failed, was purged or was not seen.
    pub unconfirmed: Option<u64>,
}

/// A reviewer's opinion.
#[derive(Clone, Debug, Serialize)]
pub struct SignedBy {
    /// Its record.
    #[serde(flatten)]
    pub at: RecordTime,
    /// Their name.
    pub reviewer: String,
    /// Their answer.
    pub outcome: ReviewOutcome,
    /// The start of their reason.
    pub reason: String,
}

/// The members of any record that follows a verdict.
#[derive(Deserialize)]
struct Step {
    verdict: Position,
    state: Option<ReviewState>,
    reviewer: Option<String>,
    outcome: Option<ReviewOutcome>,
    reason: Option<String>,
    status: Option<ToolStatus>,
}

#[derive(Default)]
pub(super) struct Reviews {
    /// By their verdicts.
    rows: BTreeMap<u64, Approval>,
    total: usize,
    /// The newest verdict, and whether it replays. Its review is opened before any other is recorded.
    newest: Option<(u64, Option<Box<Request>>, bool)>,
    /// The last step that could not be read, and so could be of any earlier review.
    last_gap: u64,
}

impl Reviews {
    pub(super) fn verdict(&mut self, at: RecordTime, request: Option<Box<Request>>, replays: bool) {
        self.newest = Some((at.seq, request, replays));
    }

    pub(super) fn step(&mut self, kind: RecordType, at: RecordTime, payload: Option<&str>, holds: bool) {
        let Some(step) = payload.and_then(|payload| serde_json::from_str::<Step>(payload).ok()) else {
            return self.last_gap = at.seq;
        };
        let seq = step.verdict.seq.0;
        let newest = self.newest.as_mut().filter(|(newest, ..)| *newest == seq);
        let has_room = self.rows.len() < ROWS;
        let is_first = match kind {
            RecordType::ApprovalRequested => true,
            RecordType::ExecutionResult => false,
            // A call that the policy allows is let through at once, and has no review.
            RecordType::Executed if newest.is_some() => false,
            // While there is room none was left out, so this one was opened before the first record.
            _ => has_room,
        };
        if is_first && !self.rows.contains_key(&seq) {
            self.total += 1;
            if has_room {
                let (request, replays) =
                    newest.map_or((None, true), |(_, request, replays)| (request.take(), *replays));
                let (request, unconfirmed) = (request.map(|it| *it), (!replays).then_some(seq));
                self.rows.insert(seq, Approval { seq, request, unconfirmed, ..Approval::default() });
            }
        }
        if let Some(row) = self.rows.get_mut(&seq) {
            row.unconfirmed = row.unconfirmed.or((!holds).then_some(at.seq));
            row.take(kind, at, step);
        }
    }

    /// No audit has seen the verdicts before `known_from`, so the steps of their reviews were not checked.
    pub(super) fn conclusion(mut self, known_from: u64) -> Listed<Approval> {
        self.rows.range_mut(..known_from).for_each(|(seq, row)| row.unconfirmed = Some(*seq));
        for (_, row) in self.rows.range_mut(..self.last_gap) {
            let is_over = row.executed.is_some()
                || matches!(row.state, Some(ReviewState::Rejected | ReviewState::Expired));
            row.unconfirmed = row.unconfirmed.or((!is_over).then_some(self.last_gap));
        }
        Listed { total: self.total, listed: self.rows.into_values().collect() }
    }
}

impl Approval {
    fn take(&mut self, kind: RecordType, at: RecordTime, step: Step) {
        self.state = step.state.or(self.state);
        match (kind, step.outcome) {
            (RecordType::ApprovalRequested, _) => self.opened = Some(at.time),
            (RecordType::ApprovalDecided, _) if self.opinions.len() == OPINIONS => self.opinions_omitted += 1,
            (RecordType::ApprovalDecided, Some(outcome)) => {
                let [reviewer, reason] =
                    [step.reviewer, step.reason].map(|it| clipped(&it.unwrap_or_default()));
                self.opinions.push(SignedBy { at, reviewer, outcome, reason });
            }
            (RecordType::Executed, _) => self.executed = self.executed.or(Some(at)),
            (RecordType::ExecutionResult, _) => self.result = step.status,
            _ => {}
        }
    }
}
