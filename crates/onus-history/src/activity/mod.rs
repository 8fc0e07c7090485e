//! What the chain has recorded lately, counted when someone asks, so that an append pays nothing for it.

mod tally;

use std::{
    collections::BTreeMap,
    ops::{ControlFlow, Range},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use onus_ledger::{LedgerError, Query, Record, Snapshot};
use onus_records::Seq;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::tally::{Event, Outcomes, RouteUse, Tally};

/// Running counts over the chain. Each record is read at most once, and only if a span reaches it.
#[derive(Debug, Default)]
pub struct Counter {
    /// The position after the last record that it knows of.
    end: u64,
    /// The records before `end` that are not counted, in order.
    gaps: Vec<Range<u64>>,
    /// By the second at which each interval starts.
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
    /// How many of them are not in the figures yet. Ask again until there are none.
    uncounted: u64,
}

#[derive(Debug, Serialize, ToSchema)]
struct Interval {
    /// In seconds since 1970.
    start: i64,
    #[serde(flatten)]
    outcomes: Outcomes,
}

impl Counter {
    /// Counts what `span` still lacks, newest first and for about `patience`, and gives the figures so far.
    pub fn read(
        &mut self,
        chain: &dyn Snapshot,
        now: Timestamp,
        span: Span,
        patience: Duration,
    ) -> Result<Activity, LedgerError> {
        let (now, deadline) = (now.as_second(), Instant::now() + patience);
        self.extend_to(chain.head()?.map_or(0, |head| head.seq.0 + 1));
        self.tallies.retain(|&(span, start), _| start >= span.start(now));
        let first = first_dated(chain, span.start(now), self.end)?;
        self.count(chain, first, now, deadline)?;

        let (mut intervals, mut routes) = (Vec::new(), BTreeMap::<_, RouteUse>::new());
        for start in (span.start(now)..=now).step_by(span.interval() as usize) {
            let tally = self.tallies.get(&(span, start));
            intervals.push(Interval { start, outcomes: tally.map(|it| it.outcomes).unwrap_or_default() });
            for (route, used) in tally.iter().flat_map(|tally| &tally.routes) {
                routes.entry(route.clone()).or_default().add(used);
            }
        }
        let uncounted = self.gaps.iter().map(|gap| gap.end.saturating_sub(gap.start.max(first))).sum();
        Ok(Activity {
            interval_seconds: span.interval(),
            intervals,
            routes,
            records: self.end - first,
            uncounted,
        })
    }

    fn extend_to(&mut self, end: u64) {
        if end < self.end {
            // The database was restored under a running server.
            *self = Self::default();
        }
        self.gaps.extend(Some(self.end..end).filter(|gap| !gap.is_empty()));
        self.end = end;
    }

    fn count(
        &mut self,
        chain: &dyn Snapshot,
        first: u64,
        now: i64,
        deadline: Instant,
    ) -> Result<(), LedgerError> {
        while let Some(gap) = self.gaps.last_mut().filter(|gap| gap.end > first) {
            let (from, to, mut is_late) = (gap.start.max(first), Some(Seq(gap.end - 1)), false);
            let query = Query { from: Some(Seq(from)), to, newest_first: true, ..Query::default() };
            chain.scan(&query, &mut |record| {
                if let Some((event, time)) = Event::of(&record).zip(second_of(&record)) {
                    for span in Span::ALL.into_iter().filter(|span| time >= span.start(now)) {
                        self.tallies.entry((span, span.floor(time))).or_default().add(&event);
                    }
                }
                (gap.end, is_late) = (record.seq.0, Instant::now() >= deadline);
                if is_late { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            if is_late && gap.end > from {
                break;
            }
            gap.end = from;
            self.gaps.pop_if(|gap| gap.is_empty());
        }
        Ok(())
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

    fn floor(self, second: i64) -> i64 {
        second - second.rem_euclid(self.interval())
    }

    fn start(self, now: i64) -> i64 {
        let (interval, intervals) = self.shape();
        self.floor(now) - interval * (intervals - 1)
    }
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

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    };

    use onus_ledger::{Clock, Entry, Options, Recorder};
    use serde_json::json;

    use super::*;

    #[test]
    fn each_record_is_counted_once_in_whatever_order_and_pieces_the_spans_are_read() {
        let (folder, second) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(1_800_000_000)));
        let (mut options, read) = (Options::default(), Arc::clone(&second));
        options.clock = Clock::new(move || Timestamp::from_second(read.load(Ordering::SeqCst)).unwrap());
        let ledger = Recorder::open(folder.path(), options).unwrap();
        let deny = |hours_later: i64, times| {
            second.fetch_add(hours_later * 3600, Ordering::SeqCst);
            let verdict = json!({"capability": "decision.decide", "result": {"decision": "DENY"}});
            for _ in 0..times {
                ledger.submit(Entry::verdict(&verdict, Vec::new()).unwrap()).wait().unwrap();
            }
        };
        let mut counter = Counter::default();
        let mut denied = |span| {
            let pieces = std::iter::repeat_with(|| {
                counter.read(&*ledger.snapshot().unwrap(), ledger.now(), span, Duration::ZERO).unwrap()
            });
            let whole = pieces.take(100).find(|activity| activity.uncounted == 0).unwrap();
            whole.intervals.iter().map(|interval| interval.outcomes.deny).sum::<u64>()
        };

        deny(0, 8);
        deny(48, 4);
        assert_eq!(denied(Span::Hour), 4);
        deny(2, 2);
        deny(2, 1);
        assert_eq!([Span::Hour, Span::Week, Span::Day, Span::Month].map(&mut denied), [1, 15, 7, 15]);
        deny(29 * 24, 0);
        assert_eq!([Span::Month, Span::Week].map(&mut denied), [7, 0]);
    }
}
