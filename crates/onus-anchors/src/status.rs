//! How far each publisher has come. This is kept in the ledger, so replicas and restarts share it.

use jiff::{SignedDuration, Timestamp};
use onus_ledger::{Ledger, LedgerError, Query, Record, Shelf, Snapshot, hold_on};
use onus_records::{RecordType, Seq};
use serde::{Deserialize, Serialize};

use crate::{
    Anchors,
    error::Failure,
    name::{Name, folder_of},
    publisher::Publisher,
};

/// By target, so that a publisher that is renamed goes on, and one that is moved starts again.
pub(crate) const PROGRESS: Shelf<Progress> = Shelf::new("anchor progress");

/// Where the anchors go since the last accepted fork.
pub(crate) const BRANCH: Shelf<String> = Shelf::new("anchor branch");

const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(5);

/// The state of an instance's anchors.
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// Why the chain takes no records, if it is held.
    pub hold: Option<String>,
    /// The folder, within each publisher, that anchors go to.
    pub folder: String,
    /// Each publisher.
    pub publishers: Vec<PublisherStatus>,
}

/// The state of one publisher.
#[derive(Clone, Debug, Serialize)]
pub struct PublisherStatus {
    /// Its name in the settings.
    pub name: String,
    /// `folder`, `s3`, `rfc3161` or `witness`.
    pub kind: &'static str,
    /// Where it is.
    pub target: String,
    /// The last checkpoint that it has. It has every earlier one, or a tree that holds them.
    pub published: Option<Seq>,
    /// The age in seconds of the oldest checkpoint that it lacks.
    pub lag_seconds: Option<u64>,
    /// Why the last attempt failed, if it did.
    pub error: Option<String>,
    /// How many attempts have ever failed.
    pub failures: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Progress {
    pub(crate) published: Option<Name>,
    /// Until then, either a retry is not due or another replica is publishing.
    pub(crate) not_before: Option<Timestamp>,
    pub(crate) error: Option<String>,
    /// The last checkpoint that has a receipt of failure, so that an outage leaves only one.
    pub(crate) failed: Option<Seq>,
    failures_in_a_row: u32,
    failures: u64,
}

impl Anchors {
    /// The state as the ledger knows it. No publisher is called.
    pub fn status(&self, ledger: &Ledger) -> Result<Status, LedgerError> {
        let view = &*ledger.snapshot()?;
        let of = |publisher: &Publisher| {
            let progress = Progress::of(view, &publisher.target)?;
            let since = progress.waiting(view)?.and_then(|checkpoint| checkpoint.ts.parse().ok());
            Ok(PublisherStatus {
                name: publisher.name.clone(),
                kind: publisher.kind(),
                target: publisher.target.clone(),
                published: progress.published.map(|name| name.seq),
                lag_seconds: since
                    .map(|since| ledger.now().duration_since(since).as_secs().max(0).unsigned_abs()),
                error: progress.error,
                failures: progress.failures,
            })
        };
        Ok(Status {
            hold: hold_on(view)?.or(ledger.doubt()),
            folder: folder_of(ledger.instance_id(), BRANCH.get(view, "")?.as_deref()),
            publishers: self.publishers.iter().map(of).collect::<Result<_, LedgerError>>()?,
        })
    }
}

impl Status {
    /// Whether the chain is not held, and no publisher's last attempt failed.
    pub fn is_ok(&self) -> bool {
        self.hold.is_none() && self.publishers.iter().all(|publisher| publisher.error.is_none())
    }
}

impl Progress {
    pub(crate) fn of(view: &dyn Snapshot, target: &str) -> Result<Self, LedgerError> {
        Ok(PROGRESS.get(view, target)?.unwrap_or_default())
    }

    /// The oldest checkpoint that is not published.
    pub(crate) fn waiting(&self, view: &dyn Snapshot) -> Result<Option<Record>, LedgerError> {
        let (kind, from) =
            (Some(RecordType::Checkpoint.to_string()), self.published.map(|it| Seq(it.seq.0 + 1)));
        view.first(&Query { kind, from, ..Query::default() })
    }

    /// A wait longer than any that is ever set means that the clock went back.
    pub(crate) fn may_start(&self, now: Timestamp) -> bool {
        self.not_before.is_none_or(|then| then <= now || then.duration_since(now) > LONGEST_WAIT)
    }

    pub(crate) fn fail(&mut self, error: String, now: Timestamp) {
        let wait = SignedDuration::from_secs(1 << self.failures_in_a_row.min(16)).min(LONGEST_WAIT);
        (self.error, self.not_before) = (Some(error), now.checked_add(wait).ok());
        self.failures_in_a_row += 1;
        self.failures += 1;
    }

    pub(crate) fn recover(&mut self) {
        (self.error, self.not_before, self.failures_in_a_row) = (None, None, 0);
    }
}

/// Ends an attempt that has no checkpoint to publish, and with it any lease.
pub(crate) fn settle(
    ledger: &Ledger,
    publisher: &Publisher,
    outcome: Result<(), Failure>,
) -> Result<(), LedgerError> {
    let target = publisher.target.clone();
    let settled = ledger.amend(move |books| {
        let mut progress = Progress::of(books.view(), &target)?;
        match outcome {
            Ok(()) => progress.recover(),
            Err(failure) => progress.fail(failure.to_string(), books.now()),
        }
        PROGRESS.put(books, &target, &progress)
    });
    settled.wait()
}
