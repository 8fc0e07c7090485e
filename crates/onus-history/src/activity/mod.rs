//! What the chain has recorded lately. The counts are kept beside it, name nobody, and outlast a purge.

mod tally;

use std::{
    collections::BTreeMap,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use onus_ledger::{Books, LedgerError, Query, Record, Shelf, Snapshot};
use onus_records::Seq;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::tally::{Event, Outcomes, RouteUse, Tally};
use crate::search::terms::Gist;

/// By the seconds in an interval, and then the second at which it starts.
const TALLIES: Shelf<Tally> = Shelf::new("activity");
/// The position after the last record that they hold.
const COUNTED: Shelf<u64> = Shelf::new("activity counted");

/// The counts of some records that follow those whose counts are kept.
#[derive(Debug)]
pub(crate) struct Counts {
    kept_to: u64,
    next: u64,
    now: i64,
    tallies: BTreeMap<(Span, i64), Tally>,
}

/// How far back to look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Span {
    /// 60 intervals of a minute.
    Hour,
    /// 24 of an hour.
    #[default]
    Day,
    /// 28 of six hours.
    Week,
    /// 30 of a day.
    Month,
}

/// The decisions and calls of a span, which ends with the interval that holds the present.
#[derive(Debug, Serialize, ToSchema)]
pub struct Activity {
    interval_seconds: i64,
    /// Oldest first.
    intervals: Vec<Interval>,
    /// By `PROVIDER/FAMILY`.
    routes: BTreeMap<String, RouteUse>,
    /// How many records the span has.
    records: u64,
    /// How many of them are not in the figures yet. A server goes on counting them.
    uncounted: u64,
}

#[derive(Debug, Serialize, ToSchema)]
struct Interval {
    /// In seconds since 1970.
    start: i64,
    #[serde(flatten)]
    outcomes: Outcomes,
}

impl Activity {
    /// Adds the newest records to the counts that are kept, for about `patience`, and gives the figures so far.
    pub fn of(
        chain: &dyn Snapshot,
        now: Timestamp,
        span: Span,
        patience: Duration,
    ) -> Result<Self, LedgerError> {
        let (end, mut counts) = (end_of(chain)?, Counts::after_those_kept(chain, now)?);
        counts.read_on(chain, Some(Instant::now() + patience))?;
        let kept: BTreeMap<_, _> = TALLIES.list(chain, &span.prefix())?.into_iter().collect();
        let (mut intervals, mut routes) = (Vec::new(), Tally::default());
        for start in (span.start(counts.now)..=counts.now).step_by(span.interval() as usize) {
            let mut tally = Tally::default();
            let parts = kept.get(&span.key(start)).into_iter().chain(counts.tallies.get(&(span, start)));
            parts.for_each(|part| tally.merge(part));
            routes.merge(&tally);
            intervals.push(Interval { start, outcomes: tally.outcomes });
        }
        let first = first_dated(chain, span.start(counts.now), end)?;
        Ok(Self {
            interval_seconds: span.interval(),
            intervals,
            routes: routes.routes,
            records: end - first,
            uncounted: end.saturating_sub(counts.next.max(first)),
        })
    }
}

impl Counts {
    pub(crate) fn after_those_kept(chain: &dyn Snapshot, now: Timestamp) -> Result<Self, LedgerError> {
        let kept_to = COUNTED.get(chain, "")?.unwrap_or(0);
        Ok(Self { kept_to, next: kept_to, now: now.as_second(), tallies: BTreeMap::new() })
    }

    /// Counts `record`, if it is the next.
    pub(crate) fn add(&mut self, record: &Record, gist: &Gist<'_>) {
        if record.seq.0 != self.next {
            return;
        }
        self.next += 1;
        let Some((event, time)) = Event::of(record, gist).zip(second_of(record)) else { return };
        for span in Span::ALL.into_iter().filter(|span| time >= span.start(self.now)) {
            self.tallies.entry((span, span.floor(time))).or_default().add(&event);
        }
    }

    /// Counts to the chain's end, or until `deadline`. It passes over what is older than every span.
    pub(crate) fn read_on(
        &mut self,
        chain: &dyn Snapshot,
        deadline: Option<Instant>,
    ) -> Result<(), LedgerError> {
        self.next = self.next.max(first_dated(chain, Span::Month.start(self.now), end_of(chain)?)?);
        chain.scan(&Query { from: Some(Seq(self.next)), ..Query::default() }, &mut |record| {
            self.add(&record, &Gist::of(&record));
            let is_late = deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if is_late { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    /// Adds them to those that are kept, and gives true, unless another process has got there first.
    pub(crate) fn keep(&self, books: &Books<'_, '_>) -> Result<bool, LedgerError> {
        if COUNTED.get(books.view(), "")?.unwrap_or(0) != self.kept_to {
            return Ok(false);
        }
        for (&(span, start), tally) in &self.tallies {
            let kept = TALLIES.get(books.view(), &span.key(start))?;
            if kept.is_none() {
                let oldest = span.key(span.start(self.now));
                let all = TALLIES.list(books.view(), &span.prefix())?;
                all.iter()
                    .filter(|(key, _)| *key < oldest)
                    .try_for_each(|(key, _)| TALLIES.remove(books, key))?;
            }
            let mut kept = kept.unwrap_or_default();
            kept.merge(tally);
            TALLIES.put(books, &span.key(start), &kept)?;
        }
        COUNTED.put(books, "", &self.next).map(|()| true)
    }
}

impl Span {
    const ALL: [Self; 4] = [Self::Hour, Self::Day, Self::Week, Self::Month];

    /// The seconds in an interval, and the intervals in the span.
    fn shape(self) -> (i64, i64) {
        match self {
            Self::Hour => (60, 60),
            Self::Day => (3600, 24),
            Self::Week => (6 * 3600, 28),
            Self::Month => (24 * 3600, 30),
        }
    }

    fn interval(self) -> i64 {
        self.shape().0
    }

    fn prefix(self) -> String {
        format!("{}/", self.interval())
    }

    fn key(self, start: i64) -> String {
        format!("{}{start:012}", self.prefix())
    }

    fn floor(self, second: i64) -> i64 {
        second - second.rem_euclid(self.interval())
    }

    fn start(self, now: i64) -> i64 {
        let (interval, intervals) = self.shape();
        self.floor(now) - interval * (intervals - 1)
    }
}

fn end_of(chain: &dyn Snapshot) -> Result<u64, LedgerError> {
    Ok(chain.head()?.map_or(0, |head| head.seq.0 + 1))
}

/// The first record dated at or after `second`, by bisection, since no index orders records by time.
fn first_dated(chain: &dyn Snapshot, second: i64, end: u64) -> Result<u64, LedgerError> {
    let mut range = 0..end;
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        let is_earlier =
            chain.record(Seq(middle))?.as_ref().and_then(second_of).is_some_and(|it| it < second);
        range = if is_earlier { middle + 1..range.end } else { range.start..middle };
    }
    Ok(range.start)
}

fn second_of(record: &Record) -> Option<i64> {
    record.ts.parse().ok().map(Timestamp::as_second)
}
