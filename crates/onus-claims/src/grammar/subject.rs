//! A clause's subject, and what is inserted between it and the verb.

use super::noun_list::{List, Place};
use super::verb_group::VerbGroup;
use super::{Parser, Purpose, after, asides, main_verb, relative, skip, span};
use crate::lexicon::Class;
use crate::phrase::{Argument, Phrase, Role, Shape};
use crate::statement::Statement;
use crate::text::{Token, Tokens, find, trim_marks};

impl Parser<'_> {
    pub(super) fn subject(&mut self, tokens: &[Token]) -> Option<List> {
        let has_insertion = tokens.last()?.is(",");
        let tokens = trim_marks(tokens);
        let split = find(tokens, |token| token.is(",")).filter(|_| has_insertion);
        let (mut head, inserted) = split.unwrap_or((tokens, &[]));
        if let Some((name, [_, suffix @ ..])) = find(head, |token| token.is(","))
            && name.len() > usize::from(self.purpose == Purpose::Source)
            && name.iter().chain(suffix).all(Token::is_name)
        {
            // "Ada Bell, OBE" in a source. In a claim, "Bergen, Norway" says where it is.
            match self.purpose {
                Purpose::Source => self.leave_unread(suffix),
                Purpose::Claim => {
                    let arguments = vec![
                        Argument(Role::Subject, Phrase::of(name, Shape::Bare)),
                        Argument(Role::preposition("in"), Phrase::of(suffix, Shape::Bare)),
                    ];
                    self.state(Statement { verb: "be".into(), arguments, ..Statement::default() });
                }
            }
            head = name;
        }
        self.in_subject = true;
        let subject = self.plain_subject(head);
        self.in_subject = false;
        let mut subject = subject?;
        let mut inserted = trim_marks(inserted);
        while !inserted.is_empty() {
            if self.purpose == Purpose::Source
                && let Some(alias) = self.other_name(inserted)
            {
                subject.phrases.extend(alias);
            }
            if self.insertion(&subject.phrases, inserted).is_some() {
                // "Its auditor, Ada Bell, resigned" says that she did.
                if inserted.iter().all(Token::is_name) {
                    subject.phrases.push(Phrase::of(inserted, Shape::Bare));
                }
                break;
            }
            let (first, rest) = find(inserted, |token| token.is(",")).unwrap_or((inserted, &[]));
            if self.insertion(&subject.phrases, first).is_none() {
                self.unread_insertion(&subject, first);
            }
            inserted = trim_marks(rest);
        }
        Some(subject)
    }

    fn plain_subject(&mut self, tokens: &[Token]) -> Option<List> {
        if matches!(tokens, [word] if word.is_any(&["this", "these", "those"])) {
            return None;
        }
        if matches!(tokens, [there] if there.is("there")) {
            return Some(List::one(Phrase::verbatim(tokens)));
        }
        let stated = self.statements.len();
        if let Some((mut list, rest)) = self.noun_list(tokens, Place::Subject)
            && let Some(links) = self.restrictions(rest)
        {
            for phrase in &mut list.phrases {
                phrase.links.extend(links.iter().cloned());
            }
            return Some(list);
        }
        self.statements.truncate(stated);
        let has_pronoun = tokens.any_has(&[Class::Pronoun, Class::Possessive]);
        (!has_pronoun).then(|| List::one(Phrase::verbatim(tokens)))
    }

    /// What narrows a subject: "in Spain", "that pay yearly".
    fn restrictions(&mut self, mut tokens: &[Token]) -> Option<Vec<Argument>> {
        let mut links = Vec::new();
        while let Some((first, rest)) = tokens.split_first() {
            let object = first.has(Class::Preposition).then(|| self.noun_phrase(rest)).flatten();
            match object {
                Some((mut phrases, rest)) if phrases.len() == 1 => {
                    links.push(Argument(Role::preposition(&first.text), phrases.pop()?));
                    tokens = rest;
                }
                _ if first.has(Class::Conjunction) || first.is_mark() => return None,
                _ => {
                    links.push(relative(tokens));
                    break;
                }
            }
        }
        Some(links)
    }

    /// Reads a relative clause, a participle or an apposition as statements about `subjects`. It is `None`,
    /// and nothing is stated, where the tokens are none of these.
    pub(super) fn insertion(&mut self, subjects: &[Phrase], tokens: &[Token]) -> Option<()> {
        let list = List { phrases: subjects.to_vec(), ..List::default() };
        if tokens.iter().all(Token::is_adverb) {
            self.fronted.adverbs.extend_from_slice(tokens);
            return Some(());
        }
        if let Some(contrasted) = after(tokens, &["unlike"]) {
            let (list, []) = self.noun_list(contrasted, Place::Cell)? else { return None };
            self.contrast.extend(list.phrases);
            return Some(());
        }
        let clause = after(tokens, &["which", "who"]).and_then(VerbGroup::finite);
        // "Tickets, bought online, are cheaper" may speak of some tickets only.
        let of_names = subjects.iter().all(|subject| subject.is_name() || subject.shape == Shape::Definite);
        let is_status = matches!(tokens, [.., word] if word.has(Class::Hedge)) && tokens.len() <= 2;
        let reduced = || VerbGroup::participle(tokens).filter(|_| of_names && !is_status);
        let apposition = || {
            let opens = tokens.first()?.has(Class::Article)
                || tokens.first()?.has(Class::Possessive)
                || tokens.get(1)?.is("'s");
            (opens && !main_verb::starts_clause(tokens)).then(|| (VerbGroup::copula(), tokens))
        };
        if let Some((group, rest)) = clause.or_else(reduced).or_else(apposition) {
            self.predicates(&list, group, rest, false);
            return Some(());
        }
        // "Its auditor, Ada Bell, …"
        let [described] = subjects else { return None };
        if described.is_name() || described.shape != Shape::Definite || !tokens.iter().all(Token::is_name) {
            return None;
        }
        self.state(Statement::copula(Phrase::of(tokens, Shape::Bare), described.clone()));
        Some(())
    }

    /// The name in "better known as Ada Bell".
    fn other_name(&mut self, tokens: &[Token]) -> Option<Vec<Phrase>> {
        let (_, rest) = span(tokens, |token| token.has_any(&[Class::Filler, Class::Manner]));
        let (_, rest) = span(after(rest, &["known", "called"])?, |token| token.has(Class::Manner));
        let rest = match find(rest, |token| token.is("name")) {
            Some((opening, [_, rest @ ..])) if opening.len() <= 3 => skip(rest, &["of"]),
            _ => skip(rest, &["as"]),
        };
        let (name, rest) = span(skip(rest, &["the"]), Token::is_name);
        (!name.is_empty() && rest.first().is_none_or(|next| next.is(",")))
            .then(|| vec![Phrase::of(name, Shape::Bare)])
    }

    fn unread_insertion(&mut self, subject: &List, tokens: &[Token]) {
        let reports = tokens.iter().any(Token::reports);
        let is_measure = matches!(tokens, [at, amount, _] if at.is("at") && amount.is_number());
        let narrows = tokens.first_has(&[Class::Preposition]) && !is_measure;
        if subject.phrases.iter().all(Phrase::is_name) && !reports && !narrows && !asides::hedges(tokens) {
            self.leave_unread(tokens);
        } else {
            self.limit_by(tokens);
        }
    }
}
