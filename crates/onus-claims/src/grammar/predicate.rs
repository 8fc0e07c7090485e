//! A predicate and whatever is joined to it, and the statements that they make.

use super::complements::Slot;
use super::main_verb::{starts_clause, starts_predicate};
use super::noun_list::List;
use super::verb_group::VerbGroup;
use super::{Parser, after, asides, before, relative, skip, span};
use crate::lexicon::{Class, Form};
use crate::phrase::{Phrase, Role, Shape};
use crate::statement::Tense;
use crate::text::{Token, Tokens, find, trim_marks};

/// A verb with its complements.
#[derive(Clone)]
pub(super) struct Predicate {
    pub(super) group: VerbGroup,
    pub(super) slots: Vec<Slot>,
}

impl Parser<'_> {
    /// Reads to the end of `tokens`. What is fronted holds for the predicates of a `main` clause.
    pub(super) fn predicates(&mut self, subject: &List, group: VerbGroup, mut tokens: &[Token], main: bool) {
        let mut predicate = Predicate { group, slots: Vec::new() };
        // Whether a participle after the predicate describes the subject.
        let mut describing = predicate.group.tense == Tense::Untensed;
        loop {
            let mut rest = self.complements(&mut predicate.group, &mut predicate.slots, tokens);
            describing |= predicate.describes_subject();
            rest = self.restrictive_clause(&mut predicate, rest, describing);
            rest = self.remark_on_object(&mut predicate, rest, describing);
            self.conclude(subject, &predicate, main);
            if trim_marks(rest).is_empty() || self.lost {
                return;
            }
            match predicate.next(rest, describing).filter(|(_, tail)| tail.len() < tokens.len()) {
                Some((next, tail)) => (predicate, tokens) = (next, tail),
                None => return self.remainder(rest, &predicate.group),
            }
        }
    }

    /// A clause with no comma before it narrows the noun: "sells phones that fold".
    fn restrictive_clause<'t>(
        &mut self,
        predicate: &mut Predicate,
        tokens: &'t [Token],
        describing: bool,
    ) -> &'t [Token] {
        let opens = tokens.first_has(&[Class::Relativizer]) || VerbGroup::participle(tokens).is_some();
        let is_only_slot = predicate.slots.len() == 1;
        let Some(slot) = predicate.slots.last_mut().filter(|_| opens) else { return tokens };
        let is_own_fact = describing && is_only_slot && predicate.group.is_copula();
        let is_named = slot.list.phrases.iter().all(Phrase::is_name);
        if describing && is_named && (predicate.group.tense == Tense::Untensed || !is_only_slot) {
            return tokens;
        }
        let (clause, rest) =
            find(tokens, |token| token.is(",")).filter(|_| is_own_fact).unwrap_or((tokens, &[]));
        for phrase in slot.list.phrases.iter_mut().filter(|phrase| !is_own_fact || phrase.is_ranked()) {
            phrase.links.push(relative(clause));
        }
        if is_own_fact { tokens } else { rest }
    }

    /// "…bought Acme, a bank", "…bought Acme, which lends", "…thanked its auditor, Ada Bell".
    fn remark_on_object<'t>(
        &mut self,
        predicate: &mut Predicate,
        tokens: &'t [Token],
        describing: bool,
    ) -> &'t [Token] {
        let count = predicate.slots.len();
        let (Some(remark), Some(slot)) = (after(tokens, &[","]), predicate.slots.last_mut()) else {
            return tokens;
        };
        let [object] = slot.list.phrases.as_slice() else { return tokens };
        let (remark, rest) = find(remark, |token| token.is(",")).unwrap_or((remark, &[]));
        let Some(first) = remark.first() else { return tokens };
        let is_name = remark.iter().all(Token::is_name);
        // After "a plant in Ohio", "which" may mean either.
        let is_clause = first.is("who") || first.is("which") && count == 1;
        let on_name =
            object.is_name() && (is_clause || first.has(Class::Article) && (count == 1 || !describing));
        let stops = rest.len() < 2
            || after(rest, &[","])
                .and_then(<[Token]>::first)
                .is_some_and(|next| next.has_any(&[Class::Preposition, Class::Conjunction]));
        if !(on_name || is_name) || !stops || self.insertion(std::slice::from_ref(object), remark).is_none() {
            return tokens;
        }
        if is_name {
            slot.list.phrases.push(Phrase::of(remark, Shape::Bare));
        }
        match after(rest, &[","]).filter(|rest| rest.first_has(&[Class::Preposition])) {
            Some(rest) => self.complements(&mut predicate.group, &mut predicate.slots, rest),
            None => rest,
        }
    }

    /// What is left is another clause, an addition that changes nothing, or a limit on the sentence.
    fn remainder(&mut self, tokens: &[Token], group: &VerbGroup) {
        let bare = skip(tokens, &[","]);
        let joined = after(bare, &["and", "but", "while", "whereas", "although", "though", "yet"]);
        // What ties "…, where she taught" to its place is not read, but she did teach.
        let tied =
            after(bare, &["where"]).or_else(|| after(after(bare, &["for", "in", "after"])?, &["which"]));
        let tied =
            tied.filter(|_| bare.len() < tokens.len() && group.tense == Tense::Past && group.is_plain());
        if let Some(clause) = tied {
            self.leave_unread(before(bare, clause));
        }
        let joined = joined.or(tied);
        if let Some(clause) = joined.filter(|clause| starts_clause(clause)) {
            let stated = self.statements.len();
            if self.clause(clause).is_some() {
                return;
            }
            self.statements.truncate(stated);
        }
        let has_comma = bare.len() < tokens.len();
        let adds = bare.first().is_some_and(|first| {
            let participle = first
                .verb()
                .is_some_and(|verb| matches!(verb.form, Form::Gerund) || verb.form.may_be_participle());
            first.has(Class::Relativizer)
                || first.is_any(&["and", "such", "eg"])
                || first.is("because") && !group.negated
                || has_comma
                    && (first.is("including") || first.has(Class::Article) || first.is_name() || participle)
        });
        let is_relative =
            bare.first().is_some_and(|first| first.has(Class::Relativizer) && !first.is("which"));
        let reports = bare.iter().any(Token::reports);
        let describes = group.is_copula() && has_comma && !group.negated && bare.first_is(&["with"]);
        if (adds || describes) && (is_relative || !reports && !asides::hedges(bare)) {
            self.leave_unread(bare);
        } else if !reports && !asides::hedges(bare) {
            self.tail.extend(Phrase::verbatim(bare).words.into_iter().map(|word| word.text));
        } else {
            self.limit_by(bare);
        }
    }
}

impl Predicate {
    /// Whether it says what the subject is, so that what is said of its noun is said of the subject.
    fn describes_subject(&self) -> bool {
        let is_noun = |slot: &Slot| {
            slot.role == Role::Object && slot.list.phrases.iter().all(|phrase| phrase.shape != Shape::Bare)
        };
        self.group.is_copula() && self.group.is_plain() && self.slots.first().is_some_and(is_noun)
    }

    /// The predicate that `tokens` go on with, and the rest of them.
    fn next<'t>(&self, tokens: &'t [Token], describing: bool) -> Option<(Self, &'t [Token])> {
        let bare = skip(tokens, &[","]);
        let joined = after(bare, &["and", "but"]);
        let rest = joined.unwrap_or(bare);
        let fresh = |(group, rest)| (Self { group, slots: Vec::new() }, rest);
        if describing && let Some(found) = self.description(tokens, rest) {
            return Some(fresh(found));
        }
        // "…, said a spokesman" has its subject after it.
        let attributes = joined.is_none() && rest.first()?.reports();
        if rest.len() == tokens.len() || attributes || starts_clause(rest) {
            return None;
        }
        let is_third = rest.first()?.is_known_as(Form::Third);
        // With only a comma before it, a participle may describe the object.
        let is_participle = VerbGroup::participle(rest).is_some_and(|(_, tail)| {
            !tail.first().is_some_and(|next| next.is_name() || next.is_determiner())
        });
        if starts_predicate(rest, self.group.base) || is_third {
            let is_finite = joined.is_some() || !is_participle || self.group.passive;
            return self.group.following(rest).filter(|_| is_finite).map(fresh);
        }
        let mut next = self.clone();
        let (_, rest) = span(rest, |token| token.has(Class::Filler));
        let rest = match after(rest, &["not"]) {
            Some(rest) if self.group.is_plain() => {
                next.group.negate();
                next.group.only = false;
                rest
            }
            None if joined.is_some() && bare.first()?.is("and") && !self.group.negated => rest,
            _ => return None,
        };
        // The verb is left out: "ships to Spain and to Peru", "sells tea in Spain and rice in Peru".
        let first = rest.first().filter(|first| !first.has(Class::Only) && !first.has(Class::Pronoun))?;
        let kept = if first.has(Class::Preposition) {
            let same = |slot: &Slot| {
                slot.role.is_any(&[&first.text]) || slot.role == Role::Subject && first.is("by")
            };
            let repeated = self.slots.iter().rposition(same);
            repeated.or(next.group.negated.then_some(self.slots.len()))?
        } else {
            self.slots.iter().position(|slot| slot.role == Role::Object)?
        };
        next.slots.truncate(kept);
        (first.is_content() || first.is_determiner() || first.has(Class::Preposition)).then_some((next, rest))
    }

    /// A relative clause or a participle that describes the subject: "is a film that won", "…, made in 1990".
    fn description<'t>(&self, tokens: &'t [Token], rest: &'t [Token]) -> Option<(VerbGroup, &'t [Token])> {
        let is_set_off = !before(tokens, rest).is_empty();
        let simple = |slot: &Slot| {
            slot.list.phrases.iter().all(|phrase| {
                phrase.links.iter().all(|link| !link.1.is_name() && link.1.shape == Shape::Bare)
            })
        };
        let is_adjacent = self.group.is_copula() && self.slots.len() == 1 && self.slots.iter().all(simple);
        // In "a firm based in Oslo that sells ink", the town does not sell it.
        let follows_place = self.group.passive
            && self
                .slots
                .iter()
                .all(|slot| slot.role.is_any(&["in"]) && slot.list.phrases.iter().all(Phrase::is_name))
            && !self.slots.is_empty();
        if let Some(clause) = after(rest, &["that", "who", "which"]) {
            let has_verb = starts_predicate(clause, true) || clause.first().is_some_and(Token::is_known_verb);
            return VerbGroup::finite(clause)
                .filter(|_| (is_adjacent || follows_place && !rest.first_is(&["which"])) && has_verb);
        }
        let follows_owner = self.group.is_copula() && !self.slots.iter().take(1).all(simple);
        let (group, tail) =
            VerbGroup::participle(rest).filter(|_| is_adjacent || is_set_off && !follows_owner)?;
        let has_object = tail.first().is_some_and(|next| next.is_name() || next.is_determiner());
        (!(group.passive && has_object && is_set_off)).then_some((group, tail))
    }
}
