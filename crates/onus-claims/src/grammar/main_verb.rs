//! Finds a clause's verb. Many English verbs are nouns too, so each candidate is weighed by its neighbours.

use super::{after, span};
use crate::lexicon::{self, Class, Form, Trait, Verb};
use crate::text::{Kind, Token, Tokens};

/// A candidate that weighs this much is the verb, whatever follows it.
const SURE: i32 = 7;
/// What a candidate must weigh to open a clause of its own after "and".
const LIKELY: i32 = 5;

/// Splits a clause before its verb and the adverbs that lead up to it.
pub(crate) fn split(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let at = after_insertion(tokens).or_else(|| first_verb(tokens))?;
    let leads_up = |token: &&Token| token.is_adverb() || token.has(Class::Negator);
    let at = at - tokens.get(1..at)?.iter().rev().take_while(leads_up).count();
    let has_ceased = matches!(tokens.get(..at)?, [.., no, longer] if no.is("no") && longer.is("longer"));
    tokens.split_at_checked(if has_ceased { at - 2 } else { at })
}

pub(crate) fn has_verb(tokens: &[Token]) -> bool {
    tokens.len() <= super::MAX_TOKENS && split(tokens).is_some()
}

/// Whether the tokens after "and" are a clause of their own. After a comma, any subject will do.
pub(crate) fn is_clause(tokens: &[Token], after_comma: bool) -> bool {
    let is_subject = |subject: &[Token]| !subject.any_has(&[Class::Relativizer]);
    starts_clause(tokens)
        || after_comma
            && split(tokens).is_some_and(|(subject, predicate)| {
                is_subject(subject)
                    && starts_predicate(predicate, true)
                    && super::verb_group::VerbGroup::participle(predicate).is_none()
            })
}

/// Whether the tokens start with a simple subject and its verb.
pub(super) fn starts_clause(tokens: &[Token]) -> bool {
    let in_subject = |token: &Token| {
        token.is_content()
            || token.is_determiner()
            || token.is_adverb()
            || token.has(Class::Pronoun)
            || token.is_any(&["'s", "never", "of"])
    };
    let (run, rest) = span(tokens, in_subject);
    let continues_predicate = starts_predicate(tokens, false) || run.iter().all(Token::is_adverb);
    let is_reduced = |at: usize| {
        let passive = tokens
            .get(at)
            .and_then(Token::verb)
            .is_some_and(|verb| verb.form.may_be_participle() && !verb.is(Trait::Intransitive));
        passive
            && tokens
                .get(at + 1)
                .is_none_or(|next| next.has_any(&[Class::Preposition, Class::Conjunction]) || next.is_mark())
    };
    !continues_predicate
        && (rest.first().is_some_and(Token::is_auxiliary)
            || (1..run.len()).any(|at| weight(tokens, at) >= Some(LIKELY) && !is_reduced(at)))
}

/// Whether the tokens start with a verb that shares an earlier subject. A base form counts if `base` is set.
pub(crate) fn starts_predicate(tokens: &[Token], base: bool) -> bool {
    let (_, tokens) = span(tokens, |token| token.is_adverb() || token.is("never"));
    let tokens = super::after_words(tokens, &["no", "longer"]).unwrap_or(tokens);
    let Some((first, rest)) = tokens.split_first() else { return false };
    let Some(verb) = first.verb() else { return first.is_auxiliary() };
    let next = rest.first();
    let takes_object = next.is_some_and(opens_object);
    match verb.form {
        Form::Gerund => false,
        Form::Base => base && verb.known && (verb.is(Trait::Plain) || takes_object),
        Form::Third if verb.known => {
            verb.is(Trait::Plain) || takes_object || next.is_some_and(Token::is_content)
        }
        Form::Third => takes_object,
        Form::Unchanging => takes_object,
        _ => takes_object || verb.known || next.is_some_and(|next| next.has(Class::Preposition)),
    }
}

/// In "Acme, a bank based in Oslo, lends", the verb comes straight after a comma.
fn after_insertion(tokens: &[Token]) -> Option<usize> {
    let comma = tokens.iter().position(|token| token.is(","))?;
    if first_verb(tokens.get(..comma)?)
        .is_some_and(|at| tokens.get(at).is_some_and(Token::is_auxiliary) || weight(tokens, at) >= Some(4))
    {
        return None;
    }
    let mut candidates = (comma + 2..tokens.len()).filter_map(|at| {
        let rest = after(tokens.get(at..)?, &[","])?;
        let (adverbs, rest) = span(rest, Token::is_adverb);
        let third = rest.first()?.is_known_as(Form::Third);
        (third || starts_predicate(rest, true)).then_some(at + 1 + adverbs.len())
    });
    let may_be_participle = |at: &usize| {
        tokens.get(*at).is_some_and(Token::may_be_participle) && !tokens.get(at + 1).is_some_and(opens_object)
    };
    candidates.clone().find(|at| !may_be_participle(at)).or_else(|| candidates.next_back())
}

fn first_verb(tokens: &[Token]) -> Option<usize> {
    let mut best: Option<(usize, i32)> = None;
    let mut in_relative = false;
    for (at, token) in tokens.iter().enumerate().skip(1) {
        let ends_stretch = token.is_any(&[",", ":", "to", "after", "before", "since", "as", "than"])
            || token.has_any(&[Class::Conjunction, Class::Relativizer, Class::Connective]);
        if ends_stretch && best.is_some_and(|(_, weight)| weight > 2) {
            break;
        }
        let weight = weight(tokens, at);
        if token.has(Class::Relativizer) {
            (in_relative, best) = (true, None);
        } else if in_relative {
            // The relative clause's own verb is not the one.
            let leads_on = token.is_auxiliary() && tokens.get(at + 1).is_some_and(Token::is_known_verb);
            in_relative = leads_on || !(token.is_auxiliary() || token.is_known_verb());
        } else if token.is_auxiliary() && !token.is_any(&["be", "been", "being"]) {
            return Some(at);
        } else if let Some(weight) = weight.filter(|weight| *weight > 0) {
            let is_past = token.verb().is_some_and(|verb| matches!(verb.form, Form::PastOrParticiple));
            let takes_object = tokens.get(at + 1).is_some_and(opens_object);
            if best.is_none_or(|(_, most)| weight > most && (!is_past || takes_object || most < 4)) {
                best = Some((at, weight));
            }
            if weight >= SURE && takes_object && !token.is_any(&["called", "named"]) {
                break;
            }
        }
    }
    best.map(|(at, _)| at)
}

/// How much speaks for the token at `at` being a finite verb, or `None` where it cannot be one.
fn weight(tokens: &[Token], at: usize) -> Option<i32> {
    let (subject, [token, rest @ ..]) = tokens.split_at_checked(at)? else { return None };
    let verb = token.verb()?;
    let previous =
        subject.iter().rev().find(|token| !token.is_adverb() && !token.is_any(&["never", "no", "longer"]))?;
    if !previous.is_content() && !previous.has(Class::Pronoun) && !previous.is_any(&["both", "each", "all"]) {
        return None;
    }
    // These count as content, since a claim must account for them, but a noun follows them.
    if previous.is_any(&["my", "our", "your"]) {
        return None;
    }
    let (_, rest) = span(rest, Token::is_adverb);
    let next = rest.first();
    let after_name = previous.is_name() || previous.has(Class::Pronoun);
    let form = match verb.form {
        Form::Gerund | Form::Participle => return None,
        Form::Third if !may_be_singular(subject, previous) => -3,
        Form::Third => 2 * i32::from(after_name),
        Form::Base | Form::Unchanging if may_be_plural(subject, previous) => 0,
        Form::Base => -4,
        Form::Unchanging => -1,
        Form::PastOrParticiple if next.is_some_and(|next| next.is("by")) => -3,
        Form::Past | Form::PastOrParticiple => 1 + i32::from(after_name),
    };
    let context = match next {
        Some(next) if opens_object(next) => 3,
        Some(next) if next.is_content() => 1,
        Some(next) if next.is("of") && !verb.is(Trait::Plain) => -3,
        None if !verb.is(Trait::Plain) && matches!(verb.form, Form::Base | Form::Third) => -2,
        _ => 0,
    };
    let reduced = verb.form == Form::PastOrParticiple
        && !after_name
        && next.is_some_and(|next| next.has(Class::Preposition));
    Some(listed(&verb) + form + context - 2 * i32::from(reduced))
}

fn listed(verb: &Verb) -> i32 {
    3 * i32::from(verb.known) + 2 * i32::from(verb.is(Trait::Plain))
}

fn opens_object(token: &Token) -> bool {
    token.opens_noun() || token.is_any(&["it", "them", "him"])
}

/// The word that the verb agrees with, if the subject goes on after it: "orders" in "orders from Spain".
fn head(subject: &[Token]) -> Option<&Token> {
    let ends = |token: &Token| {
        token.has_any(&[Class::Preposition, Class::Relativizer]) || token.is_known_as(Form::PastOrParticiple)
    };
    let at = subject.iter().skip(1).position(ends)?;
    subject.get(at)
}

fn may_be_singular(subject: &[Token], previous: &Token) -> bool {
    let head = head(subject).unwrap_or(previous);
    !(head.kind == Kind::Word && lexicon::is_plural(&head.text)) || subject.len() == 1
}

fn may_be_plural(subject: &[Token], previous: &Token) -> bool {
    let head = head(subject).unwrap_or(previous);
    lexicon::is_plural(&head.text)
        || matches!(head.text.as_str(), "they" | "we" | "you" | "i" | "staff" | "police" | "data")
        || subject.any_is(&["and", "nor"])
}
