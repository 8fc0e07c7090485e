//! Gives each number one spelling, with its unit after it: "$1.5 million" is `1500000 usd`.

use std::iter::Peekable;
use std::ops::Range;
use std::vec::IntoIter;

use super::{Date, Kind, Token, Tokens};
use crate::lexicon;

const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const CURRENCIES: [&str; 5] = ["usd", "eur", "gbp", "jpy", "inr"];

/// Pushes `word` if it is written in digits, perhaps with a unit or a scale attached ("5kg", "3bn").
pub(super) fn push_numeral(tokens: &mut Vec<Token>, word: &str, span: &Range<usize>) -> bool {
    let digits = word.trim_end_matches(|character: char| character.is_alphabetic());
    let suffix = word.strip_prefix(digits).unwrap_or_default();
    let Some(value) = decimal(digits) else { return false };
    let is_money = tokens.last().is_some_and(|last| last.kind == Kind::Symbol && is_currency(last));
    let suffix = match suffix {
        "k" if is_money => "thousand",
        "m" if is_money => "million",
        "b" if is_money => "billion",
        "bn" => "billion",
        _ if suffix.is_empty() || (suffix != "g" && lexicon::unit(suffix).is_some()) => suffix,
        _ => return false,
    };
    let is_year = word.len() == 4 && Date::in_year(word).is_some();
    tokens.push(Token::new(value, span.clone(), if is_year { Kind::Year } else { Kind::Number }));
    if !suffix.is_empty() {
        tokens.push(Token::new(suffix, span.clone(), Kind::Word));
    }
    true
}

/// Reads number words, scales and units.
pub(super) fn merge(tokens: Vec<Token>) -> Vec<Token> {
    let mut merged: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(mut token) = tokens.next() {
        if let Some(minutes) = half_hour(&token, &mut tokens) {
            merged.extend(minutes);
            continue;
        }
        let in_name = token.is_name() && (!merged.is_empty() || tokens.peek().is_some_and(Token::is_name));
        if let Some(value) = number_word(&token.text).filter(|_| !in_name) {
            token = Token::new(value.to_string(), token.span, Kind::Number);
        }
        if !token.is_number() {
            merged.push(token);
            continue;
        }
        for _ in 0..2 {
            let Some(zeros) = tokens.peek().and_then(|next| scale(&next.text)) else { break };
            let end = tokens.next().map_or(token.span.end, |next| next.span.end);
            token = Token::new(shifted(&token.text, zeros), token.span.start..end, Kind::Number);
        }
        if token.span.len() > token.text.len() {
            token = with_higher_part(&mut merged, &token).unwrap_or(token);
        }
        let prefix = merged
            .pop_if(|last| is_currency(last) && (last.kind == Kind::Symbol || token.kind != Kind::Year));
        let mut unit = prefix.or_else(|| tokens.next_if(|next| is_unit(next, &token)));
        if unit.is_none()
            && let Some(per) = tokens.next_if(|next| next.is("per"))
        {
            match tokens.next_if(|next| next.is("cent")) {
                Some(cent) => unit = Some(Token::new("percent", per.span.start..cent.span.end, Kind::Word)),
                None => {
                    merged.extend([token, per]);
                    continue;
                }
            }
        }
        match unit.and_then(|unit| Some(Token::new(lexicon::unit(&unit.text)?, unit.span, Kind::Unit))) {
            Some(unit) => merged.extend([Token { kind: Kind::Number, ..token }, unit]),
            None => merged.push(token),
        }
    }
    merged
}

/// "half an hour"
fn half_hour(half: &Token, rest: &mut Peekable<IntoIter<Token>>) -> Option<[Token; 2]> {
    let is_half = half.text == "half" && rest.next_if(|article| article.is("an")).is_some();
    let span = half.span.start..rest.next_if(|hour| is_half && hour.is("hour"))?.span.end;
    Some([Token::new("30", span.clone(), Kind::Number), Token::new("minute", span, Kind::Unit)])
}

/// Spells out a unit that only its case tells from another: "Mb" is not "MB".
pub(super) fn with_unit_spelled_out(written: &str) -> Option<String> {
    const UNITS: [(&str, &str); 5] =
        [("Kb", "kilobit"), ("Mb", "megabit"), ("Gb", "gigabit"), ("Tb", "terabit"), ("mW", "milliwatt")];
    UNITS.into_iter().find_map(|(symbol, unit)| {
        let digits = written.strip_suffix(symbol).filter(|digits| !digits.contains(char::is_alphabetic))?;
        Some(format!("{digits}{unit}"))
    })
}

/// Takes the higher part of "two hundred and fifty" off `merged`, and gives the sum.
fn with_higher_part(merged: &mut Vec<Token>, low: &Token) -> Option<Token> {
    let joined = usize::from(merged.last()?.is("and"));
    let (before, [high, ..]) = merged.split_at_checked(merged.len().checked_sub(1 + joined)?)? else {
        return None;
    };
    let is_spelled =
        high.kind == Kind::Number && high.span.len() > high.text.len() + 3 && high.text.ends_with("00");
    let zeros = high.text.len() - high.text.trim_end_matches('0').len();
    let is_range = before.last_is(&["between"]);
    let sum = high.text.parse::<u64>().ok()?.checked_add(low.text.parse().ok()?);
    let sum = sum.filter(|_| is_spelled && !is_range && low.text.len() <= zeros)?;
    let (start, kept) = (high.span.start, before.len());
    merged.truncate(kept);
    Some(Token::new(sum.to_string(), start..low.span.end, Kind::Number))
}

fn is_unit(token: &Token, number: &Token) -> bool {
    let names_a_thing = number.kind == Kind::Year && token.is_name() && !is_currency(token);
    lexicon::unit(&token.text).is_some() && !names_a_thing
}

fn is_currency(token: &Token) -> bool {
    let is_sign_or_code = token.kind == Kind::Symbol || CURRENCIES.contains(&token.text.as_str());
    is_sign_or_code
        && token.kind != Kind::Unit
        && lexicon::unit(&token.text).is_some_and(|unit| CURRENCIES.contains(&unit))
}

/// The plain spelling of a number in English notation. "1,40" and "007" are none.
fn decimal(written: &str) -> Option<String> {
    let (sign, unsigned) = written.strip_prefix('-').map_or(("", written), |rest| ("-", rest));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    let whole = whole.replace(',', "");
    let digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let padded = whole.len() > 1 && whole.starts_with('0');
    if !digits || !grouped || padded || unsigned.is_empty() {
        return None;
    }
    let whole = if whole.is_empty() { "0" } else { &whole };
    // Trailing zeros stay, because version 3.10 is not version 3.1. A quantity drops them.
    Some(if fraction.is_empty() { format!("{sign}{whole}") } else { format!("{sign}{whole}.{fraction}") })
}

fn number_word(word: &str) -> Option<usize> {
    let small = |word: &str| SMALL.iter().position(|known| *known == word);
    let tens = |word: &str| Some(10 * (TENS.iter().position(|known| *known == word)? + 2));
    match word.split_once('-') {
        Some((high, low)) => Some(tens(high)? + small(low).filter(|low| *low < 10)?),
        None => small(word).or_else(|| tens(word)),
    }
}

fn scale(word: &str) -> Option<usize> {
    [("hundred", 2), ("thousand", 3), ("million", 6), ("billion", 9), ("trillion", 12)]
        .into_iter()
        .find_map(|(name, zeros)| (name == word).then_some(zeros))
}

/// Multiplies by a power of ten, on the digits, so that nothing is rounded.
fn shifted(value: &str, zeros: usize) -> String {
    let (sign, value) = value.strip_prefix('-').map_or(("", value), |rest| ("-", rest));
    let (whole, fraction) = value.split_once('.').unwrap_or((value, ""));
    let padded = format!("{fraction:0<zeros$}");
    let (moved, left) = padded.split_at_checked(zeros).unwrap_or((&padded, ""));
    let joined = format!("{whole}{moved}");
    let whole = Some(joined.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
    if left.is_empty() { format!("{sign}{whole}") } else { format!("{sign}{whole}.{left}") }
}
