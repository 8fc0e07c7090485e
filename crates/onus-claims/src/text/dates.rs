//! Dates as English writes them. "01/02/2024" is ambiguous, so it stays a word that equals only itself.

use std::cmp::Ordering;
use std::fmt;

use super::{Kind, Token};

const MONTHS: [&str; 12] = [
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
    /// The date that a token is or may be.
    pub(crate) fn of(token: &Token) -> Option<Self> {
        match token.kind {
            Kind::Date(date) => Some(date),
            Kind::Year => Self::in_year(&token.text),
            _ => None,
        }
    }

    pub(crate) fn in_year(digits: &str) -> Option<Self> {
        digits
            .parse()
            .ok()
            .filter(|year| (1000..2200).contains(year))
            .map(|year| Self(Some(year), None, None))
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
        let parts: Vec<_> =
            self.2.map(|day| day.to_string()).into_iter().chain(self.month().map(str::to_owned)).collect();
        let parts: Vec<_> = parts.into_iter().chain(self.0.map(|year| year.to_string())).collect();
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

/// Makes one token of each date.
pub(super) fn merge(tokens: Vec<Token>) -> Vec<Token> {
    let mut merged: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter();
    loop {
        let found = date_at(tokens.as_slice(), merged.last());
        let Some(first) = tokens.next() else { return merged };
        merged.push(match found {
            Some((date, length)) => {
                let end =
                    tokens.by_ref().take(length - 1).last().map_or(first.span.end, |last| last.span.end);
                Token::new(date.to_string(), first.span.start..end, Kind::Date(date))
            }
            None => first,
        });
    }
}

/// The date that `tokens` start with, and how many tokens it takes.
fn date_at(tokens: &[Token], before: Option<&Token>) -> Option<(Date, usize)> {
    let (first, rest) = tokens.split_first()?;
    if let Some(date) = iso(&first.text) {
        return Some((date, 1));
    }
    let (month, day, rest) = if let Some(day) = day(first) {
        let (name, rest) = skip(rest, "of").split_first()?;
        (month(name).filter(|_| !name.is("may") || year_after(rest).is_some())?, Some(day), rest)
    } else {
        let month = month(first)?;
        match skip(rest, ".").split_first().and_then(|(next, rest)| Some((day(next)?, rest))) {
            Some((day, rest)) => (month, Some(day), rest),
            None => (month, None, rest),
        }
    };
    let (year, rest) = year_after(rest).map_or((None, rest), |(year, rest)| (Some(year), rest));
    // A month alone may be a person or a verb.
    let introduced =
        before.is_some_and(|word| word.is_any(&["in", "on", "since", "until", "before", "after", "during"]));
    let stands_alone = introduced && first.is_name() && !rest.first().is_some_and(Token::is_name);
    (year.is_some() || day.is_some() || stands_alone)
        .then_some((Date(year, Some(month), day), tokens.len() - rest.len()))
}

fn year_after(tokens: &[Token]) -> Option<(u16, &[Token])> {
    let (year, rest) =
        skip(skip(tokens, ","), "of").split_first().filter(|(year, _)| year.kind == Kind::Year)?;
    Some((year.text.parse().ok()?, rest))
}

fn skip<'a>(tokens: &'a [Token], text: &str) -> &'a [Token] {
    tokens.split_first().filter(|(first, _)| first.is(text)).map_or(tokens, |(_, rest)| rest)
}

fn iso(word: &str) -> Option<Date> {
    let (year, rest) = word.split_once('-').filter(|(year, rest)| year.len() == 4 && rest.len() == 5)?;
    let (month, day) = rest.split_once('-')?;
    let (month, day) = (month.parse().ok()?, day.parse().ok()?);
    ((1..=12).contains(&month) && (1..=31).contains(&day)).then_some(Date(
        Some(year.parse().ok()?),
        Some(month),
        Some(day),
    ))
}

fn month(token: &Token) -> Option<u8> {
    let text = token.text.as_str();
    let short = token.is_name() && (text.len() == 3 || text == "sept");
    (1..)
        .zip(MONTHS)
        .find_map(|(number, name)| (name == text || short && name.starts_with(text)).then_some(number))
}

fn day(token: &Token) -> Option<u8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| token.text.strip_suffix(ending));
    digits.unwrap_or(&token.text).parse().ok().filter(|day| (1..=31).contains(day))
}
