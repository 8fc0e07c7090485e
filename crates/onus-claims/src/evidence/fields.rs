//! Holds a claim to the cells and values that it names. A model misreads these, and overlap cannot see them.

use std::collections::BTreeSet;

use super::denial::refuses;
use super::numbers::{amounts, first_unfounded};
use super::passages::{Gathered, LONGEST_SHORT_CLAIM};
use crate::claim::Claim;
use crate::knowledge_base::KnowledgeBase;
use crate::lexicon::{self, Class};
use crate::passage::{Field, Value};
use crate::terms;
use crate::text::{Token, Tokens, is_time};

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

impl KnowledgeBase {
    /// The word of the claim that names a field which says otherwise.
    pub(super) fn misread_field<'c>(&self, claim: &'c Claim, found: &Gathered<'c>) -> Option<&'c Token> {
        let fields: Vec<_> = found.nearby.iter().filter_map(|at| Some((*at, self.field(*at)?))).collect();
        let tokens = claim.tokens.as_slice();
        let misreads = |(at, field): &(usize, &Field)| {
            let place = mention(field, tokens)?;
            let word = tokens.get(place)?;
            let namesakes = || {
                fields.iter().filter(|(_, other)| {
                    other.label.last() == field.label.last()
                        && (field.value == Value::Amount
                            || other.label == field.label && other.within == field.within)
                })
            };
            let holds = match (field.value, stance(tokens, place)) {
                (_, Value::Unknown) | (Value::Text, Value::Yes) => true,
                (Value::Amount, _) => {
                    let stated: Vec<_> = namesakes().flat_map(|(at, _)| self.tokens_of(*at)).collect();
                    let own = figure_beside(tokens, place).filter(|_| amounts(&stated).next().is_some());
                    own.is_none_or(|own| first_unfounded(&stated, own, true).is_none())
                }
                (Value::Text, _) => {
                    self.tokens_of(*at).iter().any(refuses)
                        || field.within.is_none() && !found.shown.contains(at)
                }
                (_, said) => {
                    let scope = if field.value == Value::No { &found.shown } else { &found.nearby };
                    namesakes().any(|(_, other)| other.value == said)
                        || said == Value::Yes && self.is_in_prose(scope, word)
                }
            };
            (!holds).then_some(word)
        };
        let with_tokens = fields.iter().map(|(at, field)| (*field, self.tokens_of(*at)));
        let hours = || misread_hours(tokens, &with_tokens.collect::<Vec<_>>());
        let misread =
            fields.iter().find_map(misreads).or_else(|| tokens.iter().any(is_time).then(hours).flatten());
        misread.or_else(|| self.unlabelled(claim, found))
    }

    /// "Was delivered" or "is successful", of a record whose status is another or whose date is only expected.
    pub(super) fn other_state<'c>(&self, claim: &'c Claim, found: &Gathered<'c>) -> Option<&'c Token> {
        let labels = |at: &usize| self.field(*at).map_or(&[][..], |it| &it.label);
        let is_labelled =
            |at: &usize, words: &[&str]| words.iter().any(|it| labels(at).contains(&terms::stem(it)));
        let is_open = found.nearby.iter().any(|at| is_labelled(at, &["status"]))
            || found.shown.iter().any(|at| is_labelled(at, &["estimated", "expected", "planned", "due"]));
        let (before, [_, rest @ ..]) = crate::text::find(&claim.tokens, |it| it.has(Class::Be))? else {
            return None;
        };
        let is_to_come = before.iter().any(|it| it.has(Class::Modal) || it.is("to"));
        let state = rest.iter().find(|it| !it.is_adverb()).filter(|it| it.is_content())?;
        let is_stated =
            terms::of_token(state).iter().all(|term| self.any_has(&found.nearby, term, false, true));
        let is_plan = state.is_any(&["estimated", "expected", "scheduled", "due"]);
        (is_open && !is_to_come && !is_stated && !is_plan && !state.is_numeric()).then_some(state)
    }

    /// "6 days", where six days of the week have a field with a value.
    pub(super) fn days_listed(&self, found: &Gathered<'_>) -> Vec<Token> {
        let fields = || found.nearby.iter().filter_map(|at| self.field(*at));
        let is_listed =
            |day: &&&str| fields().any(|it| it.value == Value::Amount && it.label == [terms::stem(day)]);
        match DAYS.iter().filter(is_listed).count() {
            0 => Vec::new(),
            count => crate::text::tokenize(&format!("{count} days"), crate::text::Case::Ignored),
        }
    }

    fn is_in_prose(&self, among: &BTreeSet<usize>, word: &Token) -> bool {
        let term = terms::stem(&word.text);
        let is_prose = |at: &&usize| self.passages.get(**at).is_some_and(|passage| passage.field().is_none());
        let is_value = |at: &&usize| {
            self.field(**at).is_some_and(|it| it.value == Value::Text && !it.label.contains(&term))
        };
        among.iter().filter(|at| is_prose(at) || is_value(at)).any(|at| self.retriever().holds(*at, &term))
    }

    /// A short claim that joins two cells of a row by another word than their column's, or by its verb turned round.
    fn unlabelled<'c>(&self, claim: &'c Claim, found: &Gathered<'c>) -> Option<&'c Token> {
        let field = self.field(found.main).filter(|field| field.value == Value::Text)?;
        let terms: Vec<_> = found.terms().collect();
        let own = || self.tokens_of(found.main);
        let is_agent = |it: &Token| {
            let label = field.label.last().map_or("", String::as_str);
            let doer = label.strip_suffix("er").or(label.strip_suffix("or")).unwrap_or_default();
            let is_active = !claim.tokens.any_is(&["by"]);
            let subject =
                claim.tokens.first().is_some_and(|first| own().iter().any(|it| first.text == it.text));
            doer.len() > 2
                && it.text.starts_with(doer.trim_end_matches('i'))
                && !it.text.contains(label)
                && is_active != subject
        };
        let other = terms
            .iter()
            .find(|it| it.token.is_known_verb() && !self.any_has(&found.nearby, &it.term, true, true));
        let is_about_cell = terms
            .iter()
            .any(|it| self.retriever().holds(found.main, &it.term) && !field.label.contains(&it.term));
        let turned = terms.iter().find(|it| is_agent(it.token));
        turned
            .or(other.filter(|_| !self.is_in_json(found.main)))
            .map(|it| it.token)
            .filter(|_| terms.len() < LONGEST_SHORT_CLAIM && is_about_cell)
    }
}

/// Where a claim names a field: by the last word of its label, or the last two as one, and by the object that holds it.
fn mention(field: &Field, tokens: &[Token]) -> Option<usize> {
    let last = field.label.last()?;
    let closed = field.label.last_chunk::<2>().map(|pair| terms::stem(&pair.concat()));
    let is_word = |term: &str| lexicon::Classes::of(term).meets(lexicon::Classes::FUNCTION) || term.len() < 3;
    let names = |(at, token): &(usize, &Token)| {
        let word = terms::stem(&token.text.replace('-', ""));
        let joined = tokens.before(*at).map(|it| terms::stem(&format!("{}{}", it.text, token.text)));
        word == *last && !is_word(last)
            || closed.is_some() && (closed.as_ref() == Some(&word) || closed == joined)
    };
    // Labels shorten words: `auto_renew`.
    let has_holder = |holder: &String| {
        tokens
            .iter()
            .any(|it| terms::stem(&it.text) == *holder || holder.len() > 3 && it.text.starts_with(holder))
    };
    // "Seating" is not the field "outdoor seating".
    let modifier = field.label.iter().rev().nth(1).filter(|it| field.value != Value::Amount && !is_word(it));
    let is_whole =
        |token: &Token| terms::stem(&token.text.replace('-', "")) != *last || modifier.is_none_or(has_holder);
    let (at, _) = tokens.iter().enumerate().filter(names).find(|(_, token)| is_whole(token))?;
    let is_own = field.within.as_ref().is_none_or(|holder| has_holder(holder) || field.label.len() > 1)
        || field.value == Value::Unknown && DAYS.iter().any(|day| terms::stem(day) == *last);
    is_own.then_some(at)
}

/// Whether the clause around a word asserts it, denies it, or says that it is not known.
fn stance(tokens: &[Token], at: usize) -> Value {
    let is_joint = |token: &&Token| {
        token.is_any(&["but", "while", "although", "though", "whereas", "however", ";", "despite"])
    };
    let (before, after) = tokens.split_at(at);
    let mut before: Vec<_> = before.iter().rev().take_while(|it| !is_joint(it)).collect();
    // In "has no garage, and offers a terrace" the denial ends at the next verb.
    let asserts = |pair: &[&Token]| matches!(pair, [verb, joint] if joint.is_any(&["and", ",", "it", "they", "there"]) && (verb.is_any(&["has", "is", "with"]) || verb.verb().is_some_and(|it| it.known && it.form == lexicon::Form::Third && terms::is_light(verb))));
    before.truncate(before.windows(2).position(asserts).unwrap_or(before.len()));
    let after: Vec<_> = after.iter().take_while(|it| !is_joint(it)).collect();
    let predicate =
        after.iter().skip_while(|it| !it.has(Class::Be)).take(3).filter(|_| {
            !before.iter().any(|it| it.is_auxiliary() || terms::is_light(it) && it.is_known_verb())
        });
    let is_denied =
        before.iter().any(|it| refuses(it) && !it.has(Class::Refusal) || it.text.starts_with("lack"))
            || predicate.clone().any(|it| refuses(it));
    let doubts = |it: &&Token| {
        it.is_any(&[
            "information",
            "unknown",
            "unclear",
            "specified",
            "mentioned",
            "listed",
            "whether",
            "data",
            "details",
        ])
    };
    if before.iter().chain(&after).any(doubts) && (is_denied || after.iter().any(|it| refuses(it))) {
        return Value::Unknown;
    }
    if is_denied { Value::No } else { Value::Yes }
}

/// The number that a word counts or measures: "10 seats", "2 TB of storage", "a price of $5".
fn figure_beside(tokens: &[Token], at: usize) -> Option<&[Token]> {
    let is_link = |token: &&Token| token.is_any(&["of", "is", ":"]) || token.kind == crate::text::Kind::Unit;
    let before = tokens.get(..at)?.iter().rev().take_while(is_link).count();
    let after = tokens.get(at + 1..)?.iter().take_while(is_link).count();
    let counted =
        at.checked_sub(before + 1).filter(|number| tokens.get(*number).is_some_and(Token::is_number));
    let counted = counted.filter(|number| !tokens.before(*number).is_some_and(|it| it.is("of")));
    let number = counted
        .or(Some(at + after + 1)
            .filter(|number| after > 0 && tokens.get(*number).is_some_and(Token::is_number)))?;
    let is_plain = |at: &usize| tokens.get(*at).is_some_and(|it| !it.is_number());
    let start = (number.saturating_sub(2)..number).rev().take_while(is_plain).last().unwrap_or(number);
    tokens.get(start..=number + usize::from(is_plain(&(number + 1))))
}

/// A time that the claim gives for a day of the week whose field has another, or none.
fn misread_hours<'c>(claim: &'c [Token], fields: &[(&Field, Vec<Token>)]) -> Option<&'c Token> {
    let day_of = |word: &str| DAYS.iter().position(|day| *day == lexicon::singular(word));
    let stated = |day: usize| {
        fields.iter().find(|(field, _)| {
            field.label.iter().any(|it| DAYS.get(day).is_some_and(|day| terms::stem(day) == *it))
        })
    };
    (0..DAYS.len()).find_map(stated)?;
    // Runs of days and of times take turns, in either order.
    let mut runs = Vec::<(Vec<usize>, Vec<&Token>)>::new();
    for (at, token) in claim.iter().enumerate() {
        let is_range = claim.before(at).is_some_and(|it| it.is_any(&["to", "through", "-", "until"]));
        let ends: Vec<_> = token.text.split('-').filter_map(day_of).collect();
        let from = ends
            .first()
            .filter(|_| ends.len() > 1)
            .or(runs.last().and_then(|run| run.0.last()).filter(|_| is_range));
        let days: Vec<_> = match (lexicon::singular(&token.text).as_ref(), ends.last()) {
            ("weekday", _) => (0..5).collect(),
            ("weekend", _) => vec![5, 6],
            ("daily", _) => (0..7).collect(),
            ("day", _) if claim.before(at).is_some_and(|it| it.is("every") || it.text == "7") => {
                (0..7).collect()
            }
            (_, Some(to)) => from
                .map_or(vec![*to], |from| (0..=(to + 7 - from) % 7).map(|step| (from + step) % 7).collect()),
            _ => Vec::new(),
        };
        match runs.last_mut() {
            Some((own, _)) if !days.is_empty() && !own.is_empty() => own.extend(days),
            Some((_, times)) if is_time(token) && times.len() == 1 => times.push(token),
            _ if is_time(token) => runs.push((Vec::new(), vec![token])),
            _ if !days.is_empty() => runs.push((days, Vec::new())),
            _ => {}
        }
    }
    let has_exception = claim.any_is(&["except", "closed", "extended", "varying", "vary", "most"]);
    let pairs: Vec<_> = runs
        .chunks_exact(2)
        .map(|pair| (pair.iter().flat_map(|it| &it.0), pair.iter().flat_map(|it| &it.1)))
        .collect();
    let is_regular = runs.len().is_multiple_of(2)
        && pairs.iter().all(|(days, times)| days.clone().count() > 0 && times.clone().count() > 0);
    pairs.iter().enumerate().filter(|_| is_regular).find_map(|(at, (days, times))| {
        let is_overruled =
            |day: &&usize| pairs.iter().skip(at + 1).any(|(later, _)| later.clone().any(|it| it == *day));
        let mut days =
            days.clone().filter(|day| !(is_overruled(day) || has_exception && days.clone().count() > 4));
        days.find_map(|day| {
            let hours = stated(*day).map_or(&[][..], |(_, hours)| hours);
            times.clone().copied().find(|time| !hours.iter().any(|it| it.text == time.text))
        })
    })
}
