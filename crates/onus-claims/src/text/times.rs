//! Gives each time of day one spelling: "9 pm", "9:00 P.M." and "21:0" are `21:00`.

use super::{Kind, Token};

pub(crate) fn is_time(token: &Token) -> bool {
    token.kind == Kind::Word && token.text.contains(':') && time(&token.text, "").is_some()
}

pub(super) fn merge(tokens: Vec<Token>) -> Vec<Token> {
    let mut merged = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let half = tokens.peek().filter(|next| matches!(next.text.as_str(), "am" | "pm"));
        let ends: Option<Vec<_>> = match token.text.as_str() {
            "noon" => Some(vec!["12:00".to_owned()]),
            "midnight" => Some(vec!["0:00".to_owned()]),
            text if text.starts_with(|first: char| first.is_ascii_digit()) => {
                text.splitn(2, '-').map(|end| time(end, half.map_or("", |half| &half.text))).collect()
            }
            _ => None,
        };
        let Some(ends) = ends else {
            merged.push(token);
            continue;
        };
        let has_half = half.is_some();
        let span =
            token.span.start..tokens.next_if(|_| has_half).map_or(token.span.end, |half| half.span.end);
        for (at, end) in ends.into_iter().enumerate() {
            merged.extend((at > 0).then(|| Token::new("to", span.clone(), Kind::Word)));
            merged.push(Token::new(end, span.clone(), Kind::Word));
        }
    }
    merged
}

/// `half` is the "am" or "pm" that follows, if one does.
fn time(word: &str, half: &str) -> Option<String> {
    let digits = word.trim_end_matches(|letter| "apm.".contains(letter));
    let own = word.strip_prefix(digits)?.replace('.', "");
    let half = if own.is_empty() { half } else { &own };
    let (hour, minute) = digits.split_once(':').or((!half.is_empty()).then_some((digits, "0")))?;
    // "3:1" is a score or a ratio, but programs write a whole hour as "9:0".
    let is_clock = minute.len() == 2 || minute == "0";
    let (hour, minute) =
        (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok().filter(|it| is_clock && *it < 60)?);
    let hour = match (half, hour) {
        ("am", 0..=12) => hour % 12,
        ("pm", 1..=12) => hour % 12 + 12,
        ("" | "pm", 0..=24) => hour % 24,
        _ => return None,
    };
    Some(format!("{hour}:{minute:02}"))
}
