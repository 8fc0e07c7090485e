//! What one record adds to the counts of its interval.

use std::collections::BTreeMap;

use onus_ledger::Record;
use onus_records::{CallOutcome, Ending, ExecutionResult, FailureReason, Money, RecordType, Seq};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::search::terms::Gist;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) outcomes: Outcomes,
    pub(super) routes: BTreeMap<String, RouteUse>,
}

/// How many decisions ended each way.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub(super) struct Outcomes {
    allow: u64,
    review: u64,
    deny: u64,
    /// Rankings of routes.
    routed: u64,
    /// Those whose payload was gone when they were counted.
    purged: u64,
}

/// What the gateway's calls made of one route.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub(super) struct RouteUse {
    /// The attempts that it served.
    served: u64,
    /// The time that those took together.
    served_ms: u64,
    /// The attempts that failed through a fault of its provider.
    failed: u64,
    /// The whole cost of the calls in which it was the last to charge.
    #[schema(value_type = u64)]
    cost_nanousd: Money,
    /// How many of those calls have no exact cost, and count at the least that they can have cost.
    unpriced: u64,
    /// The newest attempt that was served or failed.
    last: Option<LastAttempt>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
struct LastAttempt {
    /// The `execution_result` that holds it.
    seq: Seq,
    ts: String,
    /// None if it was served.
    #[schema(value_type = Option<String>)]
    failure: Option<FailureReason>,
}

pub(super) enum Event {
    Decision(fn(&mut Outcomes) -> &mut u64),
    Call(Vec<(String, RouteUse)>),
}

impl Event {
    pub(super) fn of(record: &Record, gist: &Gist<'_>) -> Option<Self> {
        match gist {
            Gist::Call(result) => Some(Self::of_call(record, result)),
            _ if record.is(RecordType::Verdict) && !gist.is_replay() => {
                Some(Self::Decision(match record.decision() {
                    Some("ALLOW") => |it| &mut it.allow,
                    Some("REVIEW") => |it| &mut it.review,
                    Some(_) => |it| &mut it.deny,
                    None if record.payload.is_some() => |it| &mut it.routed,
                    None => |it| &mut it.purged,
                }))
            }
            _ => None,
        }
    }

    fn of_call(record: &Record, result: &ExecutionResult) -> Self {
        let ExecutionResult {
            outcome: CallOutcome { attempts, .. }, cost_nanousd, cost_bounds_nanousd, ..
        } = result;
        let charged =
            attempts.iter().rposition(|attempt| attempt.usage.is_some() || attempt.uncounted.is_some());
        let least = cost_bounds_nanousd.map(|bounds| bounds.at_least).unwrap_or_default();
        let used = attempts.iter().enumerate().map(|(index, attempt)| {
            let mut used = RouteUse::default();
            let last = |failure| Some(LastAttempt { seq: record.seq, ts: record.ts.clone(), failure });
            match attempt.ending {
                Ending::Served => {
                    (used.served, used.served_ms, used.last) = (1, attempt.elapsed_ms.into(), last(None))
                }
                Ending::Failed(reason) | Ending::Interrupted(reason) if reason.counts_against_provider() => {
                    (used.failed, used.last) = (1, last(Some(reason)));
                }
                _ => {}
            }
            if charged == Some(index) {
                (used.cost_nanousd, used.unpriced) = cost_nanousd.map_or((least, 1), |cost| (cost, 0));
            }
            (attempt.route.clone(), used)
        });
        Self::Call(used.collect())
    }
}

impl Tally {
    pub(super) fn merge(&mut self, other: &Self) {
        let Outcomes { allow, review, deny, routed, purged } = other.outcomes;
        let own = &mut self.outcomes;
        (own.allow, own.review, own.deny) = (own.allow + allow, own.review + review, own.deny + deny);
        (own.routed, own.purged) = (own.routed + routed, own.purged + purged);
        other.routes.iter().for_each(|(route, used)| self.routes.entry(route.clone()).or_default().add(used));
    }

    pub(super) fn add(&mut self, event: &Event) {
        match event {
            Event::Decision(count) => *count(&mut self.outcomes) += 1,
            Event::Call(uses) => {
                uses.iter().for_each(|(route, used)| self.routes.entry(route.clone()).or_default().add(used));
            }
        }
    }
}

impl RouteUse {
    pub(super) fn add(&mut self, other: &Self) {
        self.served += other.served;
        self.served_ms += other.served_ms;
        self.failed += other.failed;
        self.cost_nanousd = self.cost_nanousd.plus(other.cost_nanousd);
        self.unpriced += other.unpriced;
        let seq = |it: &Self| it.last.as_ref().map(|last| last.seq);
        if seq(other) >= seq(self) {
            self.last.clone_from(&other.last);
        }
    }
}
