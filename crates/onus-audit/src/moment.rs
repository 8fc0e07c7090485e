//! The times that bound a period.

use std::str::FromStr;

use jiff::{
    Timestamp,
    civil::{Date, Time},
    tz::Offset,
};

/// A time with its offset, or a date, which stands for its start in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(Timestamp);

impl From<Moment> for Timestamp {
    fn from(Moment(time): Moment) -> Self {
        time
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // A time of day with no offset could be anywhere's, so it is neither.
        let midnight = |date: Date| Offset::UTC.to_timestamp(date.to_datetime(Time::midnight()));
        let time = text.parse().or_else(|_| Date::strptime("%Y-%m-%d", text).and_then(midnight));
        time.map(Self)
            .map_err(|_| "expected a date such as 2026-10-01, or a time such as 2026-10-01T09:00:00Z")
    }
}
