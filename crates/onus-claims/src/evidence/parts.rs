//! Splits a claim into sentences that must each hold, because a model passes what is mostly true.

use crate::grammar;
use crate::lexicon::Class;
use crate::text::{Token, spelled, trim_marks};

/// The parts of a claim, which together say all that it does. It is one part where it cannot be split.
pub(super) fn split(text: &str, tokens: &[Token]) -> Vec<String> {
    let tokens = trim_marks(tokens);
    let limits =
        |token: &Token| token.is_any(&["if", "unless", "whether", "either", "neither", "that", "when"]);
    let mut depth = 0_i32;
    for (at, token) in tokens.iter().enumerate().skip(2) {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        let (before, rest) = tokens.split_at(at);
        let (left, right) = (trim_marks(before), trim_marks(rest.get(1..).unwrap_or_default()));
        let is_joint = token.is(";")
            || token.is_any(&["and", "but"])
            || token.is_any(&["while", "whereas"]) && left.len() < before.len();
        if depth != 0 || !is_joint || left.iter().any(limits) && !token.is(";") {
            continue;
        }
        let Some((subject, predicate)) =
            grammar::subject_and_predicate(left).filter(|(_, predicate)| predicate.len() > 1)
        else {
            continue;
        };
        let is_named = subject.last().is_some_and(Token::is_name);
        let subject = spelled(text, subject);
        let second = match right {
            [pronoun, rest @ ..]
                if pronoun.is_any(&["it", "he", "she", "they"]) && grammar::starts_predicate(rest, true) =>
            {
                let is_other = pronoun.is_any(&["he", "she"]) && !is_named;
                with_subject(
                    split(text, right),
                    &pronoun.text,
                    if is_other { &pronoun.text } else { subject },
                )
            }
            _ if grammar::starts_predicate(right, false) && is_own_predicate(predicate, right) => {
                let sentence = format!("{subject} {}", spelled(text, right));
                split(&sentence, &crate::text::tokenize(&sentence, crate::text::Case::Sentence))
            }
            _ if token.is(";") && grammar::has_verb(right)
                || grammar::is_clause(right, left.len() < before.len()) =>
            {
                split(text, right)
            }
            _ => continue,
        };
        return std::iter::once(sentence(text, left)).chain(second).collect();
    }
    vec![sentence(text, tokens)]
}

fn with_subject(parts: Vec<String>, pronoun: &str, subject: &str) -> Vec<String> {
    let restated = |part: String| match part.split_once(' ') {
        Some((first, rest)) if first.eq_ignore_ascii_case(pronoun) => format!("{subject} {rest}"),
        _ => part,
    };
    parts.into_iter().map(restated).collect()
}

/// Whether the second verb stands without the first one's auxiliary: not in "was built in 1990 and sold in 1995".
fn is_own_predicate(first: &[Token], second: &[Token]) -> bool {
    let leans = second.iter().find(|token| !token.is_adverb()).is_some_and(Token::may_be_participle);
    let has_auxiliary = first.iter().any(|token| token.is_auxiliary() || token.has(Class::Relativizer));
    let has_object = second
        .iter()
        .skip_while(|token| token.is_adverb())
        .nth(1)
        .is_some_and(|next| next.is_determiner() || next.is_name() || next.is_number());
    !(leans && has_auxiliary)
        || has_object
            && !first.iter().any(|token| token.has_any(&[Class::Negator, Class::Modal, Class::Relativizer]))
}

fn sentence(text: &str, tokens: &[Token]) -> String {
    format!("{}.", spelled(text, tokens).trim_end_matches('.'))
}
