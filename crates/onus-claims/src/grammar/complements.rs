//! What follows a verb: objects, prepositional phrases, adverbs and clauses.

use super::main_verb::starts_clause;
use super::noun_list::{List, Place};
use super::noun_phrase::starts_time;
use super::verb_group::{VerbGroup, is_infinitive};
use super::{Parser, after, after_words, before, span};
use crate::lexicon::{Class, Form, Trait, has_trait};
use crate::phrase::{Phrase, Role, Shape};
use crate::quantity::Quantity;
use crate::text::{Token, Tokens, find};

/// A role, and the things that fill it in turn.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub(super) role: Role,
    pub(super) list: List,
}

#[derive(Debug, Default)]
pub(super) struct Fronted {
    pub(super) slots: Vec<Slot>,
    pub(super) adverbs: Vec<Token>,
}

impl Parser<'_> {
    /// Reads complements into `slots` for as long as there are any, and gives the rest.
    pub(super) fn complements<'t>(
        &mut self,
        group: &mut VerbGroup,
        slots: &mut Vec<Slot>,
        mut tokens: &'t [Token],
    ) -> &'t [Token] {
        while let Some(rest) = self.complement(group, slots, tokens) {
            tokens = rest;
        }
        tokens
    }

    fn complement<'t>(
        &mut self,
        group: &mut VerbGroup,
        slots: &mut Vec<Slot>,
        tokens: &'t [Token],
    ) -> Option<&'t [Token]> {
        let (first, rest) = tokens.split_first()?;
        let verbatim = |role: Role, words: &[Token]| Slot { role, list: List::one(Phrase::verbatim(words)) };
        let reports = group.verbs.iter().any(|verb| has_trait(verb, Trait::Reporting));
        let is_amount = Quantity::read(tokens).is_some();
        let opens_clause = first.is("that") && (reports || slots.is_empty());
        if opens_clause || reports && slots.is_empty() && (first.is_any(&[",", ":"]) || starts_clause(tokens))
        {
            // All that follows may be part of what is reported.
            slots.push(verbatim(Role::Complement, super::skip(tokens, &["that"])));
            return Some(&[]);
        }
        if after_words(tokens, &["rather", "than"]).or(after_words(tokens, &["instead", "of"])).is_some()
            && !slots.is_empty()
        {
            slots.push(verbatim(Role::Aside, tokens));
            return Some(&[]);
        }
        let is_new_role = |next: &Token| {
            next.has(Class::Preposition)
                && !next.is_any(&["including", "unlike", "like"])
                && !slots.iter().any(|slot| slot.role.is_any(&[&next.text]))
        };
        if first.is(",") && !slots.is_empty() && rest.first().is_some_and(is_new_role) {
            return Some(rest);
        }
        if starts_time(first, rest.first()) {
            let (time, rest) = tokens.split_at_checked(2)?;
            slots.push(verbatim(Role::Time, time));
            return Some(rest);
        }
        if first.has(Class::Only) && rest.first_has(&[Class::Preposition]) {
            let rest = self.complement(group, slots, rest)?;
            slots.last_mut()?.list.only = true;
            return Some(rest);
        }
        let modifies_noun = rest.first().is_some_and(|next| next.is_content() || next.is_determiner())
            && (first.has(Class::Only) || first.has(Class::Adjective) && slots.is_empty());
        if first.is_adverb() && !is_amount && !modifies_noun {
            let leads_to_participle = !slots.is_empty() && VerbGroup::participle(tokens).is_some();
            return (!leads_to_participle).then(|| {
                group.adverb(first);
                rest
            });
        }
        if after_words(tokens, &["as", "well"]).is_some_and(<[Token]>::is_empty) {
            return Some(&[]);
        }
        if first.has(Class::Preposition) && !(is_amount && slots.is_empty()) {
            return self.prepositional(group, slots, tokens);
        }
        if !slots.is_empty() && VerbGroup::participle(tokens).is_some() {
            return None;
        }
        let place = if group.negated { Place::DeniedObject } else { Place::Object };
        let (list, rest) = self.noun_list(tokens, place)?;
        let is_first = !group.passive && !slots.iter().any(|slot| slot.role == Role::Object);
        let follows_particle = slots.last().is_some_and(|slot| slot.role != Role::Time);
        slots.push(Slot {
            role: if is_first && !follows_particle { Role::Object } else { Role::Complement },
            list,
        });
        Some(rest)
    }

    fn prepositional<'t>(
        &mut self,
        group: &mut VerbGroup,
        slots: &mut Vec<Slot>,
        tokens: &'t [Token],
    ) -> Option<&'t [Token]> {
        let (first, rest) = tokens.split_first()?;
        // "out of", "as of", but not the "over" of "for over ten years".
        let (more, rest) = if Quantity::read(rest).is_some() {
            (&[][..], rest)
        } else {
            span(rest, |token| token.has(Class::Preposition))
        };
        let words: Vec<_> = std::iter::once(first).chain(more).map(|token| token.text.as_str()).collect();
        let role = Role::preposition(&words.join(" "));
        let is_gerund = rest.first().is_some_and(|it| it.is_known_as(Form::Gerund))
            && rest.get(1).is_some_and(|next| next.is_determiner() || next.is_name());
        let opens_clause = first.is_any(&["after", "before", "since", "as"]) && starts_clause(rest)
            || first.is("to") && is_infinitive(rest)
            || rest.first_is(&["being"]);
        if opens_clause || is_gerund {
            slots.push(Slot { role, list: List::one(Phrase::verbatim(rest)) });
            return Some(&[]);
        }
        if first.is("between") {
            let (_, second) = find(rest, |token| token.is("and"))?;
            let (_, tail) = self.noun_phrase(after(second, &["and"])?)?;
            slots.push(Slot { role, list: List::one(Phrase::verbatim(before(rest, tail))) });
            return Some(tail);
        }
        if rest.first().is_none_or(|next| next.is_mark() || next.has(Class::Conjunction)) {
            // A particle makes another verb: "called the sale off".
            group.modify(&words.join(" "));
            return Some(rest);
        }
        let has_object = slots.iter().any(|slot| slot.role == Role::Object);
        self.preposition = has_object.then(|| (first.text.clone(), rest.len()));
        let place = match (group.negated, has_object) {
            (true, _) => Place::DeniedObject,
            (false, true) => Place::Inner,
            (false, false) => Place::Object,
        };
        let (mut list, mut rest) = self.noun_list(rest, place)?;
        if role.is_any(&["in", "at", "from"]) && !group.negated {
            rest = wider_places(&mut list, rest);
        }
        let is_date = list.phrases.iter().all(|phrase| phrase.date.is_some());
        let is_measure = list.phrases.iter().any(|phrase| {
            phrase.quantity.is_some()
                && phrase.words.iter().all(|word| crate::lexicon::unit(&word.text).is_some())
        });
        let role = match role {
            _ if is_date && role.is_any(&["in", "on", "during"]) => Role::Time,
            _ if group.passive && role.is_any(&["by"]) && !is_date && !is_measure => Role::Subject,
            role => role,
        };
        slots.push(Slot { role, list });
        Some(rest)
    }
}

/// "in Bergen, Norway" is in Bergen and in Norway.
fn wider_places<'t>(list: &mut List, mut tokens: &'t [Token]) -> &'t [Token] {
    while list.phrases.iter().all(Phrase::is_name)
        && let Some(rest) = after(tokens, &[","])
        && let (name @ [_, ..], rest) = span(rest, Token::is_name)
        && rest.first().is_none_or(|next| next.is_any(&[",", "and"]) || next.has(Class::Preposition))
    {
        list.phrases.push(Phrase::of(name, Shape::Bare));
        tokens = rest;
    }
    tokens
}
