//! Cuts a sentence into tokens.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Kind, Token, Tokens, dates, numbers, times};
use crate::lexicon::{Class, Classes};

/// Whether capitals mark names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Case {
    /// They do, unless the sentence is all in capitals.
    Sentence,
    /// They do: the text is a name or a table cell.
    Fragment,
    Ignored,
}

pub(crate) fn tokenize(text: &str, case: Case) -> Vec<Token> {
    let cased = match case {
        Case::Sentence => text.chars().any(char::is_lowercase),
        Case::Fragment => true,
        Case::Ignored => false,
    };
    let mut tokens = Vec::with_capacity(text.len().min(256) / 4);
    let mut start = 0;
    while let Some(rest) = text.get(start..)
        && let Some(first) = rest.chars().next()
    {
        if rest.starts_with(super::MASK) {
            let length =
                rest.bytes().take(64).position(|byte| byte == b']').map_or(super::MASK.len(), |end| end + 1);
            let mask = rest.get(..length).unwrap_or(super::MASK);
            tokens.push(Token::new(mask, start..start + length, Kind::Word));
            start += length;
            continue;
        }
        if let Some((period, length)) =
            rate(rest).filter(|_| tokens.last().is_some_and(|it| it.span.end == start))
        {
            tokens.push(Token::new("per", start..start + 1, Kind::Word));
            push_word(&mut tokens, period, start + 1..start + length, false);
            start += length;
            continue;
        }
        let signed = matches!(first, '-' | '−' | '.')
            && rest.chars().nth(1).is_some_and(|next| next.is_ascii_digit())
            && text.get(..start).is_some_and(|before| before.is_empty() || before.ends_with([' ', '(']));
        let is_word = first.is_alphanumeric() || first == '°' || signed;
        let span = start..start + if is_word { word_length(rest) } else { first.len_utf8() };
        start = span.end;
        if is_word {
            push_word(&mut tokens, text.get(span.clone()).unwrap_or_default(), span, cased);
        } else if !(first == '.'
            && tokens.last().is_some_and(|last| last.span.end == span.start && is_abbreviated(last)))
        {
            tokens.extend(mark(first, span, text));
        }
    }
    dates::merge(numbers::merge(times::merge(tokens)))
}

/// The length of the word that `text` starts with. Hyphens, apostrophes and full stops inside it belong to it.
fn word_length(text: &str) -> usize {
    let mut characters = text.char_indices().peekable();
    let mut previous = characters.next().map_or(' ', |(_, first)| first);
    while let Some((at, character)) = characters.next() {
        let next = characters.peek().map_or(' ', |(_, next)| *next);
        let inside = match character {
            '/' if text.starts_with(char::is_numeric) && text.get(at..).and_then(rate).is_some() => false,
            '-' | '‑' | '\'' | '’' | '.' | '_' | '/' | '&' | '@' => next.is_alphanumeric(),
            ',' | ':' => previous.is_ascii_digit() && next.is_ascii_digit(),
            '+' | '#' => !next.is_alphanumeric(),
            _ => character.is_alphanumeric() || is_combining_mark(character),
        };
        if !inside {
            // The last full stop of "U.S." is part of it.
            let dotted = character == '.' && text.get(..at).is_some_and(is_initialism);
            return at + usize::from(dotted);
        }
        previous = character;
    }
    text.len()
}

/// What the "/mo" of "$5/mo" is a rate of, and its length.
fn rate(text: &str) -> Option<(&str, usize)> {
    let word = text.strip_prefix('/')?.split(|it: char| !it.is_alphanumeric()).next()?;
    let period = match word {
        "mo" => "month",
        "yr" => "year",
        "hr" => "hour",
        "month" | "year" | "week" | "day" | "hour" | "night" | "user" | "seat" => word,
        _ => return None,
    };
    Some((period, 1 + word.len()))
}

/// Whether a full stop after it is part of the word: "Dr.", "Ltd.", "B.".
fn is_abbreviated(token: &Token) -> bool {
    token.has_any(&[Class::Abbreviation, Class::FinalAbbreviation])
        || token.is_name() && token.text.len() == 1
}

fn is_initialism(word: &str) -> bool {
    word.contains('.') && word.split('.').all(|part| part.len() == 1 && part.chars().all(char::is_alphabetic))
}

fn push_word(tokens: &mut Vec<Token>, written: &str, span: Range<usize>, cased: bool) {
    let folded = numbers::with_unit_spelled_out(written).unwrap_or_else(|| fold(written));
    let (stem, clitic) = split_clitic(&folded);
    let stem = match stem.strip_suffix('.') {
        Some(dotted) => dotted.replace('.', ""),
        None if is_initialism(stem) => stem.replace('.', ""),
        None => stem.to_owned(),
    };
    if !numbers::push_numeral(tokens, &stem, &span) {
        let opens = tokens.iter().rev().all(Token::is_mark) || tokens.last_is(&[":"]);
        let kind = if cased && is_name(written, &stem, opens) { Kind::Name } else { Kind::Word };
        let token = Token::new(stem, span.clone(), kind);
        // "Following the war" is "after the war", but "is following the plan" is not.
        let leads_on = |word: &Token| word.is_auxiliary() || word.has(Class::Preposition);
        if token.is_determiner()
            && !tokens.iter().rev().nth(1).is_some_and(leads_on)
            && let Some(last) = tokens.last_mut().filter(|last| last.text == "following")
        {
            *last = Token::new("after", last.span.clone(), Kind::Word);
        }
        if token.is_name() {
            join_name(tokens, &token);
        }
        tokens.push(token);
    }
    if let Some(clitic) = clitic {
        tokens.push(Token::new(clitic, span, if clitic == "'s" { Kind::Mark } else { Kind::Word }));
    }
}

/// Makes one name of "Acme, Inc." and of "Anna van Dijk", given the word that comes next.
fn join_name(tokens: &mut Vec<Token>, next: &Token) {
    let [.., name, between] = tokens.as_mut_slice() else { return };
    if name.is_name() && between.is_any(&["van", "von", "de", "del", "da", "di", "der", "bin", "la", "le"]) {
        between.kind = Kind::Name;
    } else if name.is_name()
        && between.is(",")
        && (next.has(Class::LegalForm) || next.text == "jr" || next.text == "sr")
    {
        tokens.pop();
    }
}

/// A capital marks a name, except on a function word that opens the sentence or is stressed ("NOT").
fn is_name(written: &str, folded: &str, opens: bool) -> bool {
    const STRESSED: Classes = Classes::all(&[
        Class::Negator,
        Class::Only,
        Class::Conditional,
        Class::Conjunction,
        Class::Be,
        Class::Do,
    ]);
    if !written.chars().any(char::is_uppercase) {
        return false;
    }
    let classes = Classes::of(folded);
    if written.len() > 1 && !written.chars().any(char::is_lowercase) {
        return !classes.meets(STRESSED) && !matches!(folded, "no" | "must" | "may" | "all" | "the");
    }
    let listed_adverb = classes.meets(Classes::ADVERB);
    let is_speaker = matches!(folded, "we" | "you" | "our" | "your" | "my");
    !(matches!(folded, "the" | "i") && (opens || folded == "the")
        || opens && (classes.meets(Classes::FUNCTION) || listed_adverb || is_speaker))
}

fn split_clitic(word: &str) -> (&str, Option<&'static str>) {
    match word {
        "cannot" | "can't" => return ("can", Some("not")),
        "won't" => return ("will", Some("not")),
        "shan't" => return ("shall", Some("not")),
        "it's" => return ("it", Some("is")),
        _ => {}
    }
    [("n't", "not"), ("'s", "'s"), ("'re", "are"), ("'ve", "have"), ("'ll", "will")]
        .into_iter()
        .find_map(|(ending, clitic)| Some((word.strip_suffix(ending)?, Some(clitic))))
        .unwrap_or((word, None))
}

fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    // Only the accents of European scripts go: elsewhere a combining mark makes another word. The
    // decomposition is canonical, because the compatible one would read 10² as 102.
    let plain = word.nfd().filter(|character| !('\u{300}'..='\u{36f}').contains(character));
    plain
        .flat_map(char::to_lowercase)
        .map(|character| match character {
            '’' => '\'',
            '‑' | '−' => '-',
            'µ' => 'μ',
            other => other,
        })
        .collect()
}

/// Quotation marks and Markdown emphasis make no token.
fn mark(character: char, span: Range<usize>, text: &str) -> Option<Token> {
    let before = text.get(..span.start).unwrap_or_default();
    let (spelling, kind) = match character {
        '\'' | '’' if before.trim_end().ends_with('s') && !before.ends_with("'s") => ("'s", Kind::Mark),
        '"' | '“' | '”' | '\'' | '‘' | '’' | '*' | '_' | '`' | '\u{feff}' | '®' | '™' => {
            return None;
        }
        '(' | '[' => ("(", Kind::Mark),
        ')' | ']' => (")", Kind::Mark),
        '-' | '–' | '—' => ("-", Kind::Mark),
        '&' => ("&", Kind::Name),
        ',' | ';' | ':' | '.' | '!' | '?' => (text.get(span.clone())?, Kind::Mark),
        _ if character.is_whitespace() => return None,
        _ => (text.get(span.clone())?, Kind::Symbol),
    };
    Some(Token::new(spelling, span, kind))
}
