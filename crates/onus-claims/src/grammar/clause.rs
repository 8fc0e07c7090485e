//! A clause: what is fronted, the subject, and the predicate.

use super::noun_list::Place;
use super::verb_group::VerbGroup;
use super::{Parser, after, after_words, main_verb, skip, span};
use crate::lexicon::{Class, Form};
use crate::text::{Token, Tokens, find};

/// Openings that only tie a sentence to the one before.
const TRANSITIONS: [&[&str]; 5] =
    [&["in", "addition"], &["in", "fact"], &["in", "short"], &["in", "summary"], &["of", "course"]];

impl Parser<'_> {
    pub(super) fn clause(&mut self, tokens: &[Token]) -> Option<()> {
        let (tokens, participial) = self.fronted(skip(tokens, &["and", "but", "yet"]))?;
        let (subject, predicate) = main_verb::split(tokens)?;
        let (group, rest) = VerbGroup::finite(predicate)?;
        if matches!(subject, [it] if it.is("it")) && is_impersonal(&group, rest) {
            return None;
        }
        let subject = self.subject(subject)?;
        if self.topic.is_empty() {
            self.topic.clone_from(&subject.phrases);
        }
        self.subject.clone_from(&subject.phrases);
        if !participial.is_empty() && self.insertion(&subject.phrases, participial).is_none() {
            self.limit_by(participial);
        }
        self.predicates(&subject, group, rest, true);
        Some(())
    }

    /// Reads what comes before the subject. Gives the rest, and any phrase that describes the subject.
    fn fronted<'t>(&mut self, mut tokens: &'t [Token]) -> Option<(&'t [Token], &'t [Token])> {
        let mut participial: &[Token] = &[];
        loop {
            let (first, rest) = tokens.split_first()?;
            let to_comma = fronted_part(tokens);
            tokens = if first.is_adverb() && !first.has(Class::Only) && main_verb::has_verb(rest) {
                self.fronted.adverbs.push(first.clone());
                rest
            } else if let Some(rest) =
                TRANSITIONS.iter().find_map(|words| after(after_words(tokens, words)?, &[","]))
            {
                rest
            } else if let Some(rest) = after(tokens, &["unlike"]) {
                let (contrasted, rest) = find(rest, |token| token.is(","))?;
                let (list, []) = self.noun_list(contrasted, Place::Cell)? else { return None };
                self.contrast.extend(list.phrases);
                rest
            } else if first.is_any(&["although", "though", "whereas"]) {
                let (concession, rest) = find(rest, |token| token.is(","))?;
                self.clause(concession)?;
                rest
            } else if first.has(Class::Preposition) {
                self.fronted_phrase(tokens)?
            } else if let Some((phrase, rest)) = to_comma.filter(|(phrase, _)| describes_subject(phrase)) {
                participial = phrase;
                rest
            } else {
                return Some((tokens, participial));
            };
            tokens = skip(tokens, &[","]);
        }
    }

    /// "In Norway, …", or with no comma "In 2019 …".
    fn fronted_phrase<'t>(&mut self, tokens: &'t [Token]) -> Option<&'t [Token]> {
        let dated = matches!(tokens, [_, date, next, ..] if date.is_numeric() && (next.is_name() || next.is_determiner()));
        let (phrase, rest) = if dated { tokens.split_at_checked(2)? } else { fronted_part(tokens)? };
        let mut slots = Vec::new();
        if self.complements(&mut VerbGroup::default(), &mut slots, phrase).is_empty() {
            self.fronted.slots.extend(slots);
        } else {
            self.limit_by(phrase);
        }
        Some(rest)
    }
}

/// Splits at the comma that ends an opening phrase, which is the second in "In Bergen, Norway, Acme sells".
fn fronted_part(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let (phrase, rest) = find(tokens, |token| token.is(","))?;
    match span(skip(rest, &[","]), Token::is_name) {
        ([_, ..], tail @ [comma, next, ..])
            if comma.is(",")
                && next.is_name()
                && phrase.last()?.is_name()
                && !tail
                    .iter()
                    .skip(1)
                    .take_while(|token| token.verb().is_none() && !token.is_auxiliary())
                    .any(|token| token.is_any(&["and", "or"])) =>
        {
            Some((super::before(tokens, tail), tail))
        }
        _ => Some((phrase, rest)),
    }
}

/// In "it is likely that" or "it is best to", "it" stands for nothing before it.
fn is_impersonal(group: &VerbGroup, rest: &[Token]) -> bool {
    let (_, rest) = span(rest, |token| token.is_content() && !token.is_name());
    rest.first().is_some_and(|next| {
        next.is_any(&["that", "whether"])
            || group.is_copula() && next.is("to") && rest.get(1).is_some_and(Token::is_known_verb)
    })
}

/// "Founded in 1990", whose first word looks like a name for its capital.
fn describes_subject(phrase: &[Token]) -> bool {
    let Some((first, rest)) = phrase.split_first() else { return false };
    let verb = crate::lexicon::Verb::of(&first.text);
    let (_, rest) = span(rest, Token::is_adverb);
    verb.known
        && matches!(verb.form, Form::Participle | Form::PastOrParticiple)
        && rest.first_has(&[Class::Preposition])
        && !rest.iter().any(Token::is_auxiliary)
}
