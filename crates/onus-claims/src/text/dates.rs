//! Dates as English writes them. "01/02/2024" is ambiguous, so it stays a word that equals only itself.

use super::calendar::{Date, MONTHS};
use super::{Kind, Token, skip};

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
        let (name, rest) = skip(rest, &["of"]).split_first()?;
        (month(name).filter(|_| !name.is("may") || year_after(rest).is_some())?, Some(day), rest)
    } else {
        let month = month(first)?;
        match skip(rest, &["."]).split_first().and_then(|(next, rest)| Some((day(next)?, rest))) {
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
        skip(skip(tokens, &[","]), &["of"]).split_first().filter(|(year, _)| year.kind == Kind::Year)?;
    Some((year.text.parse().ok()?, rest))
}

fn iso(word: &str) -> Option<Date> {
    let (year, rest) = word.split_once('-').filter(|(year, rest)| year.len() == 4 && rest.len() == 5)?;
    let (month, day) = rest.split_once('-')?;
    let (month, day) = (month.parse().ok()?, day.parse().ok()?);
    let date = Date(Some(year.parse().ok()?), Some(month), Some(day));
    ((1..=12).contains(&month) && (1..=31).contains(&day)).then_some(date)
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
