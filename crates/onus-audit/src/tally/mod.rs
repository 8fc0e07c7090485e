//! What the audited records say happened, summed for people. Its size does not grow with the chain.
//!
//! It counts what was recorded. Whether that holds is in the audit's findings.

mod approvals;
mod decided;
mod decisions;
mod policies;

use jiff::Timestamp;
use onus_json::Digest;
use onus_records::{AdminAction, InputKind, RecordType};
use serde::Serialize;

pub use approvals::{Approval, SignedBy};
pub(crate) use decided::Decided;
pub use decided::{DecisionKind, Outcome, Request};
pub use decisions::{Decisions, Outcomes};
pub use policies::{InForce, Policies};

use crate::{Listed, listed::clipped};

/// What the records say happened.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    /// How the decisions came out.
    pub decisions: Decisions,
    /// Which policies they were made under, and when.
    pub policies: Policies,
    /// The reviews, and what came of each.
    pub approvals: Listed<Approval>,
    /// The recorded purges.
    pub purges: Listed<Purge>,
}

/// A record, and the time that it states.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RecordTime {
    /// Its place.
    pub seq: u64,
    /// Its time.
    pub time: Timestamp,
}

/// A recorded purge.
#[derive(Clone, Debug, Serialize)]
pub struct Purge {
    /// Its record.
    #[serde(flatten)]
    pub at: RecordTime,
    /// How many payloads it removed.
    pub purged: usize,
    /// How many of each type, in words.
    pub types: String,
    /// The first record that lost its payload.
    pub from_seq: u64,
    /// The last.
    pub to_seq: u64,
    /// The time of the oldest.
    pub oldest: Option<Timestamp>,
    /// That of the newest.
    pub newest: Option<Timestamp>,
}

/// Takes in the audited records, in order.
#[derive(Default)]
pub(crate) struct Tallying {
    decisions: Decisions,
    policies: policies::Tracks,
    approvals: approvals::Reviews,
    purges: Listed<Purge>,
}

impl Tallying {
    /// Takes in a verdict. Nothing is `decided` where its payload is gone or is no verdict.
    pub(crate) fn verdict(
        &mut self,
        at: RecordTime,
        decided: Option<Decided>,
        read: &[(InputKind, Digest)],
        replays: bool,
    ) {
        let Decided { kind, outcome, place, request } = decided.unwrap_or_default();
        self.decisions.count(at, kind, outcome);
        self.approvals.verdict(at, request, replays);
        self.policies.count(at, place, read);
    }

    /// Takes in a record that follows a verdict, and whether the audit found that it `holds`.
    pub(crate) fn step(&mut self, kind: RecordType, at: RecordTime, payload: Option<&str>, holds: bool) {
        self.approvals.step(kind, at, payload, holds);
    }

    /// Takes in an `admin_action`.
    pub(crate) fn administer(&mut self, at: RecordTime, payload: Option<&str>) {
        let Some(AdminAction::RetentionPurge {
            by_type, purged, from_seq, to_seq, oldest_ts, newest_ts, ..
        }) = payload.and_then(|payload| serde_json::from_str(payload).ok())
        else {
            return;
        };
        let types: Vec<_> = by_type.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        let [oldest, newest] = [oldest_ts, newest_ts].map(|time| time?.parse().ok());
        let (types, from_seq, to_seq) = (clipped(&types.join(", ")), from_seq.0, to_seq.0);
        self.purges.push(Purge { at, purged, types, from_seq, to_seq, oldest, newest });
    }

    pub(crate) fn conclusion(self, known_from: u64) -> Tally {
        let Self { decisions, policies, approvals, purges } = self;
        Tally {
            decisions,
            policies: policies.conclusion(),
            approvals: approvals.conclusion(known_from),
            purges,
        }
    }
}
