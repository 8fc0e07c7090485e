//! A date of which any part may be missing, and how two compare.

use std::cmp::Ordering;
use std::fmt;

pub(super) const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// A year, a month and a day, each where it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Date(pub(crate) Option<u16>, pub(crate) Option<u8>, pub(crate) Option<u8>);

impl Date {
    pub(crate) fn in_year(digits: &str) -> Option<Self> {
        let year = digits.parse().ok()?;
        (1000..2200).contains(&year).then_some(Self(Some(year), None, None))
    }

    /// Whether it has every part that `wider` gives.
    pub(crate) fn is_within(self, wider: Self) -> bool {
        wider.0.is_none_or(|_| self.0 == wider.0)
            && wider.1.is_none_or(|_| self.1 == wider.1)
            && wider.2.is_none_or(|_| self.2 == wider.2)
    }

    /// Whether a part that both give differs.
    pub(crate) fn differs_from(self, other: Self) -> bool {
        self.parts().zip(other.parts()).any(|pair| matches!(pair, (Some(a), Some(b)) if a != b))
    }

    /// Which is earlier, where the parts that both give settle it.
    pub(crate) fn order(self, other: Self) -> Option<Ordering> {
        self.parts()
            .zip(other.parts())
            .skip_while(|pair| *pair == (None, None))
            .map_while(|(a, b)| Some(a?.cmp(&b?)))
            .find(|order| order.is_ne())
    }

    pub(crate) fn year(self) -> Option<u16> {
        self.0
    }

    pub(crate) fn is_in_decade(self, word: &str) -> bool {
        self.0.is_some_and(|year| Some(year / 10) == decade(word))
    }

    pub(crate) fn is_year(self) -> bool {
        self.1.is_none()
    }

    pub(crate) fn without_year(self) -> Self {
        Self(None, self.1, self.2)
    }

    /// The year and the month's name, as terms to look up.
    pub(crate) fn terms(self) -> impl Iterator<Item = String> {
        self.0.map(|year| year.to_string()).into_iter().chain(self.month().map(str::to_owned))
    }

    fn month(self) -> Option<&'static str> {
        MONTHS.get(usize::from(self.1?).checked_sub(1)?).copied()
    }

    fn parts(self) -> impl Iterator<Item = Option<u16>> {
        [self.0, self.1.map(u16::from), self.2.map(u16::from)].into_iter()
    }
}

impl fmt::Display for Date {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (day, year) = (self.2.map(|day| day.to_string()), self.0.map(|year| year.to_string()));
        let parts: Vec<_> = [day.as_deref(), self.month(), year.as_deref()].into_iter().flatten().collect();
        formatter.write_str(&parts.join(" "))
    }
}

/// The first three digits of the years of "1990s", or of "nineties", which are the twentieth century's.
pub(crate) fn decade(word: &str) -> Option<u16> {
    const DECADES: [&str; 8] =
        ["twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties"];
    let named = (192..).zip(DECADES).find_map(|(decade, name)| (name == word).then_some(decade));
    named.or_else(|| word.strip_suffix("0s")?.parse().ok())
}
