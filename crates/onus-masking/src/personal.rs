//! Finding personal data. Account numbers count only when they pass their checksums.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{
    found::{Found, pattern},
    national,
};

/// The kinds of personal data that are masked, and that an instance can choose to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PersonalData {
    /// E-mail addresses.
    Email,
    /// International bank account numbers.
    Iban,
    /// Payment card numbers.
    Card,
    /// Social security, tax, identity and passport numbers.
    NationalId,
}

impl PersonalData {
    pub(crate) const ALL: [Self; 4] = [Self::Email, Self::Iban, Self::Card, Self::NationalId];

    pub(crate) fn find(self, text: &str) -> Vec<Found> {
        let (ranges, kind) = match self {
            Self::Email => (emails(text), "email"),
            _ if !text.bytes().any(|byte| byte.is_ascii_digit()) => return Vec::new(),
            Self::Iban => (ibans(text), "iban"),
            Self::Card => (cards(text), "card"),
            Self::NationalId => (national::find(text), national::KIND),
        };
        ranges.into_iter().map(|range| (range, kind)).collect()
    }
}

fn emails(text: &str) -> Vec<Range<usize>> {
    static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
        let letter = r"A-Za-z\u{c0}-\u{52f}";
        pattern(&format!(r"[{letter}0-9_][{letter}0-9._%+'-]*@(?:[{letter}0-9-]+\.)+[{letter}]{{2,}}"))
    });
    // `git@host` is an SSH login, and nobody's mailbox.
    EMAIL
        .find_iter(text)
        .filter(|found| !found.as_str().starts_with("git@"))
        .map(|found| found.range())
        .collect()
}

/// The countries whose IBANs have each length.
const IBAN_LENGTHS: [(usize, &str); 18] = [
    (15, "NO"),
    (16, "BE"),
    (18, "DK FI FK FO GL NL SD"),
    (19, "MK SI"),
    (20, "AT BA EE KZ LT LU MN XK"),
    (21, "CH HR LI LV"),
    (22, "BG BH CR DE GB GE IE ME RS VA"),
    (23, "AE GI IL IQ OM SO TL"),
    (24, "AD CZ ES MD PK RO SA SE SK TN VG"),
    (25, "LY PT ST"),
    (26, "IS TR"),
    (27, "BI DJ FR GR IT MC MR SM"),
    (28, "AL AZ BY CY DO GT HN HU LB NI PL SV"),
    (29, "BR EG PS QA UA"),
    (30, "JO KW MU YE"),
    (31, "MT SC"),
    (32, "LC"),
    (33, "RU"),
];

fn ibans(text: &str) -> Vec<Range<usize>> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b)([A-Za-z]{2})[0-9]{2}"));
    let iban_at = |start: usize, country: &str| {
        let (length, _) =
            IBAN_LENGTHS.iter().find(|(_, countries)| countries.contains(&country.to_uppercase()))?;
        let symbols = text.get(start..)?.char_indices().take(2 * length).filter(|&(_, c)| !is_separator(c));
        let symbols: Vec<_> =
            symbols.map_while(|(at, c)| Some((at, c.to_digit(36)?))).take(*length).collect();
        let end = start + symbols.get(length - 1)?.0 + 1;
        let rotated = symbols.iter().skip(4).chain(symbols.iter().take(4));
        let remainder =
            rotated.fold(0, |sum, (_, value)| (sum * if *value < 10 { 10 } else { 100 } + value) % 97);
        (remainder == 1 && !text.get(end..)?.starts_with(|c: char| c.is_ascii_alphanumeric()))
            .then_some(start..end)
    };
    START
        .captures_iter(text)
        .filter_map(|found| iban_at(found.get(1)?.start(), found.get(1)?.as_str()))
        .collect()
}

fn cards(text: &str) -> Vec<Range<usize>> {
    /// The lengths of the groups that cards are written in, besides all in one.
    const GROUPINGS: [&[usize]; 5] = [&[4, 4, 4, 4, 3], &[4, 4, 4, 4], &[4, 6, 5], &[4, 6, 4], &[4, 4, 4, 3]];
    // Whole words, so that digits inside a digest, or after a decimal point, start nothing.
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]+\.[0-9]+|[[:alnum:]]+"));

    let card_at = |start: usize, groups: &[usize]| {
        let (mut rest, mut digits) = (text.get(start..)?, String::new());
        for &length in groups {
            let (group, after) = rest.strip_prefix(is_separator).unwrap_or(rest).split_at_checked(length)?;
            if !group.bytes().all(|byte| byte.is_ascii_digit())
                || after.starts_with(|c: char| c.is_ascii_alphanumeric())
            {
                return None;
            }
            digits.push_str(group);
            rest = after;
        }
        is_card_number(&digits).then_some(start..text.len() - rest.len())
    };
    let starts = WORD.find_iter(text).filter_map(|word| match word.len() {
        4 => GROUPINGS.iter().find_map(|groups| card_at(word.start(), groups)),
        length @ 13..=19 => card_at(word.start(), &[length]),
        _ => None,
    });
    starts.collect()
}

fn is_separator(c: char) -> bool {
    matches!(c, ' ' | '-' | '\u{a0}')
}

/// Whether some network issues numbers of this prefix and length, and Luhn's check holds.
fn is_card_number(digits: &str) -> bool {
    let is_issued = matches!(
        (digits.as_bytes(), digits.len()),
        ([b'4', ..], 13 | 16 | 19)
            | ([b'5', ..] | [b'2', b'2'..=b'7', ..], 16)
            | ([b'3', b'4' | b'7', ..], 15)
            | ([b'3', b'0' | b'6' | b'8', ..], 14 | 16)
            | ([b'3', b'5', ..] | [b'6', ..], 16..=19)
    );
    let weighted =
        digits.bytes().rev().zip([1, 2].into_iter().cycle()).map(|(digit, by)| u32::from(digit - b'0') * by);
    is_issued && weighted.map(|value| value / 10 + value % 10).sum::<u32>() % 10 == 0
}
