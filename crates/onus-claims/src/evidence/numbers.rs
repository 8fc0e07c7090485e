//! Whether the passages bear out a claim's numbers, dates and times.

use std::cmp::Ordering;

use crate::quantity::{Bound, Quantity};
use crate::text::{Case, Date, Kind, Token, Tokens, is_time, tokenize};

/// Units that are whole multiples of each other.
const SCALES: [&[(&str, u64)]; 2] = [
    &[("second", 1), ("minute", 60), ("hour", 3600), ("day", 86_400), ("week", 604_800)],
    &[("month", 1), ("year", 12), ("decade", 120), ("century", 1200)],
];

/// A number, with its unit or the word that it counts.
pub(super) struct Amount<'t> {
    pub(super) quantity: Quantity,
    pub(super) token: &'t Token,
    next: Option<&'t Token>,
}

pub(super) fn amounts(tokens: &[Token]) -> impl Iterator<Item = Amount<'_>> {
    tokens.iter().enumerate().filter(|(_, token)| token.is_number()).filter_map(|(at, token)| {
        let read = |start| Quantity::read(tokens.get(start..=at)?).filter(|(_, rest)| rest.is_empty());
        let (quantity, _) = (at.saturating_sub(3)..=at).find_map(read)?;
        Some(Amount { quantity, token, next: tokens.get(at + 1).filter(|next| next.is_content()) })
    })
}

impl Amount<'_> {
    pub(super) fn unit(&self) -> Option<&str> {
        self.next.filter(|next| next.kind == Kind::Unit).map(|unit| unit.text.as_str())
    }

    /// Whether it is in words: a writer's own count of what follows, as often as a figure from a source.
    pub(super) fn is_spelled(&self) -> bool {
        self.token.span.len() > self.token.text.len() && self.token.text.len() == 1 && self.unit().is_none()
    }

    fn counts_the_same(&self, other: &Self) -> bool {
        let word = |amount: &Self| amount.next.map(|next| crate::terms::stem(&next.text));
        word(self).is_some() && word(self) == word(other)
    }

    /// Whether one could be mistaken for the other.
    pub(super) fn is_of_a_kind_with(&self, other: &Self) -> bool {
        self.unit() == other.unit()
            && other.token.kind != Kind::Year
            && (self.unit().is_some() || other.next.is_none() || self.counts_the_same(other))
    }

    pub(super) fn follows_from(&self, stated: &Self) -> bool {
        let in_smallest = |amount: &Self, scale: &[(&str, u64)]| {
            let unit = crate::lexicon::singular(&amount.next?.text);
            let (_, size) = scale.iter().find(|(name, _)| *name == unit)?;
            let Quantity(bound, value) = &amount.quantity;
            Some(Quantity(*bound, value.parse::<u64>().ok()?.checked_mul(*size)?.to_string()))
        };
        let converts = |scale: &&[_]| {
            in_smallest(stated, scale)
                .zip(in_smallest(self, scale))
                .is_some_and(|(stated, own)| stated.suggests(&own))
        };
        let is_comparable = stated.token.kind != Kind::Year || stated.quantity.1 == self.quantity.1;
        let units_agree = self.unit().zip(stated.unit()).is_none_or(|(own, stated)| {
            // Sources say "58 degrees" where the scale is understood.
            own == stated || stated.starts_with("degree") && own.starts_with('°')
        });
        is_comparable && units_agree && stated.quantity.suggests(&self.quantity)
            || SCALES.iter().any(converts)
    }
}

/// The first number, date or time of the claim that is not in the passages, and does not follow from one that is.
pub(super) fn first_unfounded<'c>(
    passages: &[Token],
    claim: &'c [Token],
    with_spelled: bool,
) -> Option<&'c Token> {
    let stated: Vec<_> = amounts(passages).collect();
    let dates: Vec<_> = passages.iter().filter_map(Token::date).collect();
    let is_founded = |claimed: &Amount<'_>| {
        // "One" and "at least one" say no more than "a", "more than one" than a plural, and "zero" than "no".
        let is_article = claimed.is_spelled()
            && match (claimed.quantity.0, claimed.quantity.1.as_str()) {
                (Bound::Exactly | Bound::AtLeast | Bound::Above, "1") => true,
                (Bound::Exactly, "0") => passages.iter().any(super::denial::denies),
                _ => !with_spelled,
            };
        let is_claimed = |part: &str| {
            tokenize(part, Case::Ignored).first().is_some_and(|number| number.text == claimed.quantity.1)
        };
        let in_word = |token: &Token| {
            // The day of a date counts nothing.
            !token.is_number()
                && (claimed.next.is_none() || token.date().is_none())
                && token.text.split(['-', '/', ' ', ':', '+']).any(|part| {
                    is_claimed(part) || part.trim_matches(char::is_alphabetic) == claimed.quantity.1
                })
        };
        // The top of a scale: "4 out of 5".
        let before = claim.element_offset(claimed.token).and_then(|at| claim.get(at.checked_sub(2)?..at));
        let is_scale = !with_spelled
            && matches!(before, Some([out, of]) if out.is("out") && of.is("of"))
            && matches!(&*claimed.quantity.1, "5" | "10");
        claimed.token.kind == Kind::Year
            || is_scale
            || is_article
            || stated.iter().any(|stated| claimed.follows_from(stated))
            || passages.iter().any(in_word)
    };
    let is_dated = |(at, token): (usize, &Token)| {
        let Some(claimed) = token.date() else { return true };
        let order = match claim.before(at) {
            Some(word) if word.is("before") => Some(Ordering::Less),
            Some(word) if word.is("after") => Some(Ordering::Greater),
            _ => None,
        };
        // A report gives the day in one place and the year in another.
        let has_year = |year: u16| passages.iter().any(|token| token.text.contains(&year.to_string()));
        let has_day = |date: &Date| date.is_within(claimed.without_year()) && !date.differs_from(claimed);
        let is_named =
            || passages.iter().any(|word| claimed.2.is_none() && claimed.terms().any(|it| it == word.text));
        let in_order =
            |date: &Date| claimed.year().map_or(date.without_year(), |_| *date).order(claimed) == order;
        claimed.year().is_none_or(has_year)
            && (token.kind == Kind::Year || dates.iter().any(has_day) || is_named())
            || order.is_some() && dates.iter().any(in_order)
    };
    let is_timed = |token: &Token| !is_time(token) || passages.iter().any(|stated| same_time(stated, token));
    let amount = amounts(claim).find(|claimed| !is_founded(claimed)).map(|claimed| claimed.token);
    amount.or_else(|| {
        claim.iter().enumerate().find(|it| !is_dated(*it) || !is_timed(it.1)).map(|(_, token)| token)
    })
}

/// A time that is written without "pm" may be in either half of the day.
fn same_time(stated: &Token, claimed: &Token) -> bool {
    let parts = |time: &Token| {
        time.text.split_once(':').and_then(|(hour, rest)| Some((hour.parse::<u8>().ok()?, rest.to_owned())))
    };
    let is_bare = |time: &Token| time.span.len() == time.text.len();
    parts(stated).zip(parts(claimed)).is_some_and(|(one, other)| {
        one == other
            || (is_bare(stated) || is_bare(claimed)) && one.1 == other.1 && one.0 % 12 == other.0 % 12
    })
}

/// A number of the claim in the very place where its main passage has another: "40 pickers" for "50 pickers".
pub(super) fn first_changed<'c>(main: &[Token], claim: &'c [Token]) -> Option<&'c Token> {
    let (stated, own): (Vec<_>, Vec<_>) = (amounts(main).collect(), amounts(claim).collect());
    let is_dropped = |stated: &Amount<'_>| !own.iter().any(|own| own.follows_from(stated));
    let is_rival = |stated: &Amount<'_>, claimed: &Amount<'_>| {
        stated.counts_the_same(claimed) || stated.token.kind == Kind::Year && claimed.token.kind == Kind::Year
    };
    let is_changed = |claimed: &&Amount<'_>| {
        first_unfounded(main, std::slice::from_ref(claimed.token), false).is_some()
            && !stated.iter().any(|stated| claimed.follows_from(stated))
            && stated.iter().any(|stated| is_rival(stated, claimed) && is_dropped(stated))
    };
    own.iter().find(is_changed).map(|claimed| claimed.token)
}

/// A date that the passage has, but not after the claim's verb, which it gives another.
pub(super) fn first_misdated<'c>(main: &[Token], claim: &'c [Token]) -> Option<&'c Token> {
    fn dated(tokens: &[Token]) -> impl Iterator<Item = (&str, &Token)> {
        let words: Vec<_> = tokens.iter().filter(|token| token.is_content() || token.is_numeric()).collect();
        let pairs = words.clone().into_iter().zip(words.into_iter().skip(1));
        let pairs = pairs
            .filter(|(verb, date)| verb.is_known_verb() && matches!(date.kind, Kind::Year | Kind::Date(_)));
        pairs.map(|(verb, date)| (verb.text.as_str(), date))
    }
    let is_moved = |(verb, date): &(&str, &Token)| {
        let stated: Vec<_> =
            dated(main).filter(|(own, _)| own == verb).map(|(_, date)| date.clone()).collect();
        !stated.is_empty() && first_unfounded(&stated, std::slice::from_ref(date), false).is_some()
    };
    dated(claim).find(is_moved).map(|(_, date)| date)
}
