//! The terms under which claims and passages are compared: stems, numbers and the parts of dates.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

use crate::lexicon::{self, Class, Classes, Verb};
use crate::text::{Kind, Token};

pub(crate) type Terms = BTreeSet<String>;

pub(crate) fn of(tokens: &[Token]) -> Terms {
    tokens.iter().flat_map(of_token).collect()
}

pub(crate) fn of_token(token: &Token) -> Vec<String> {
    match token.kind {
        _ if !token.is_content() => Vec::new(),
        Kind::Symbol => Vec::new(),
        Kind::Date(date) => date.terms().map(|term| stem(&term)).collect(),
        Kind::Number | Kind::Year => vec![token.text.strip_suffix(".0").unwrap_or(&token.text).to_owned()],
        _ => token.canonical().split([' ', '-', '/', '_']).filter(|part| is_word(part)).map(stem).collect(),
    }
}

/// The term of a word with hyphens, written without them.
pub(crate) fn closed_up(token: &Token) -> Option<String> {
    token.text.contains('-').then(|| stem(&token.text.replace('-', "")))
}

pub(crate) fn stem(word: &str) -> String {
    let verb = Verb::of(word);
    let base = match verb.known {
        true => lexicon::synonym(&verb.lemma).map_or(verb.lemma, str::to_owned).into(),
        false => lexicon::singular(word),
    };
    Stemmer::create(Algorithm::English).stem(&base).into_owned()
}

/// Whether a word only frames what an answer says.
pub(crate) fn is_light(token: &Token) -> bool {
    const LIGHT: Classes = Classes::all(&[Class::Light, Class::Material]);
    let is_listed = |word: &str| Classes::of(word).meets(LIGHT);
    (token.kind == Kind::Word || token.is_name() && token.span.start == 0)
        && (is_listed(&token.text)
            || is_listed(&lexicon::singular(&token.text))
            || is_listed(&Verb::of(&token.text).lemma))
}

fn is_word(part: &str) -> bool {
    part.contains(char::is_alphanumeric) && !matches!(part, "of" | "the" | "and")
}
