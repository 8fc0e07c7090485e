//! Decisions by outcome, by kind and by date.

use std::{collections::BTreeMap, mem};

use jiff::{civil::Date, tz::Offset};
use serde::{Serialize, Serializer};

use super::{DecisionKind, Outcome, RecordTime};
use crate::listed::ROWS;

/// With decisions on more days than this, they are counted by month.
const DAYS: usize = 31;

/// How many decisions had each outcome.
pub type Outcomes = BTreeMap<Outcome, u64>;

/// How the decisions came out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Decisions {
    /// All of them.
    pub by_outcome: Outcomes,
    /// Those of each kind.
    pub by_kind: BTreeMap<DecisionKind, Outcomes>,
    /// Those of each day or month.
    #[serde(serialize_with = "Calendar::serialize")]
    by_date: Calendar,
}

#[derive(Clone, Debug, Default)]
struct Calendar {
    is_by_month: bool,
    /// A month is under its first day.
    dates: BTreeMap<Date, Outcomes>,
    /// Those of any month that the table has no room for.
    other: Outcomes,
}

impl Decisions {
    /// Those of each day in UTC, as `2026-10-31`, or of each month, as `2026-10`. Past 500 months, the rest are `other`.
    pub fn by_date(&self) -> impl Iterator<Item = (String, &Outcomes)> {
        self.by_date.rows()
    }

    pub(super) fn count(&mut self, at: RecordTime, kind: DecisionKind, outcome: Outcome) {
        let of_date = self.by_date.row(Offset::UTC.to_datetime(at.time).date());
        for outcomes in [&mut self.by_outcome, self.by_kind.entry(kind).or_default(), of_date] {
            *outcomes.entry(outcome).or_default() += 1;
        }
    }
}

impl Calendar {
    fn row(&mut self, day: Date) -> &mut Outcomes {
        if !self.is_by_month && self.dates.len() == DAYS && !self.dates.contains_key(&day) {
            self.is_by_month = true;
            for (day, outcomes) in mem::take(&mut self.dates) {
                let month = self.dates.entry(day.first_of_month()).or_default();
                outcomes.into_iter().for_each(|(outcome, count)| *month.entry(outcome).or_default() += count);
            }
        }
        let date = if self.is_by_month { day.first_of_month() } else { day };
        if self.dates.len() == ROWS && !self.dates.contains_key(&date) {
            return &mut self.other;
        }
        self.dates.entry(date).or_default()
    }

    fn rows(&self) -> impl Iterator<Item = (String, &Outcomes)> {
        let format = if self.is_by_month { "%Y-%m" } else { "%Y-%m-%d" };
        let dated =
            self.dates.iter().map(move |(date, outcomes)| (date.strftime(format).to_string(), outcomes));
        dated.chain((!self.other.is_empty()).then(|| ("other".to_owned(), &self.other)))
    }

    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.rows())
    }
}
